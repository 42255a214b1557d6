"""Asking a model on a local server, and what the hosted services' documents say that they answer."""

import asyncio
import json
from pathlib import Path

from policy_generator.llm.model import Message, ModelError, Request, Tool
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import ModelSettings
from policy_studio.runner.agents.targets import load_target
from policy_studio.runner.play import play
from policy_studio.runner.settings import UserSettings, VersionSettings
from policy_studio.runner.user.simulated_user import SimulatedUser
from support.servers import Raw, user_model
from support.talk import scenario

KEY = "test-key-0123456789"
CHAT = (Message(role="system", content="Be brief."), Message(role="user", content="Is it?"))
QUESTION = Request(CHAT, max_tokens=8, seed=5)
CLOSED = {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]}
FREE_FORM = {"type": "object", "properties": {"facts": {"type": "object", "additionalProperties": True}}}
RECURSIVE = {
    "$defs": {"Node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}},
    "$ref": "#/$defs/Node",
}


def refusal(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def ask(server, *requests, provider="openai_compatible", **settings):
    """Each request's completion or error, in turn on one connection."""

    async def run():
        declared = {"provider": provider, "model": "m", "base_url": server.url + "/v1"} | settings
        async with connect(ModelSettings(**declared)) as model:
            for request in requests or [QUESTION]:
                try:
                    outcomes.append(await model.complete(request))
                except ModelError as error:
                    outcomes.append(error)

    outcomes = []
    asyncio.run(run())
    return outcomes if len(outcomes) > 1 else outcomes[0]


def prompted(server, provider="openai_compatible", **settings):
    """Two turns with a `prompt` agent that has one tool."""

    async def run():
        declared = {"provider": provider, "model": "m", "base_url": server.url + "/v1"} | settings
        async with connect(ModelSettings(**declared)) as model:
            target = load_target(VersionSettings(prompt_text="Help."), Path(), model)
            user = SimulatedUser(user_model(), UserSettings(max_turns=2))
            return await play(scenario(), 0, target, user, tools=(Tool(name="get_fee"),))

    return asyncio.run(run())


def events(*data, end=""):
    """A server-sent stream. An event with a `type` is named after it, as the hosted services do."""
    lines = (
        (f"event: {d['type']}\n" if isinstance(d, dict) and "type" in d else "")
        + f"data: {d if isinstance(d, str) else json.dumps(d)}\n\n"
        for d in data
    )
    return Raw(200, "".join(lines) + end, {"content-type": "text/event-stream; charset=utf-8"})


def claude(*content, stop_reason="end_turn", **usage):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    used = {"input_tokens": 5, "output_tokens": 2} | usage
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
    return message | {"content": blocks, "stop_reason": stop_reason, "usage": used}


def claude_stream(text):
    return [
        {"type": "message_start", "message": claude(stop_reason=None)},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 2}},
        {"type": "message_stop"},
    ]


def gpt(*output, status="completed", **fields):
    """Of the Responses API."""
    items = [
        gpt_message(type="output_text", text=o, annotations=[]) if isinstance(o, str) else o for o in output
    ]
    used = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-6.1-sol"}
    return response | {"status": status, "output": items, "usage": used} | fields


def gpt_message(**part):
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}


def gpt_stream(text):
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return [
        {"type": "response.created", "response": gpt(status="in_progress")},
        {"type": "response.output_text.delta", "delta": text, "logprobs": []} | place,
        {"type": "response.completed", "response": gpt(text)},
    ]


def gemini(*parts, ending="STOP"):
    content = {"role": "model", "parts": [{"text": p} if isinstance(p, str) else p for p in parts]}
    used = {"promptTokenCount": 5, "candidatesTokenCount": 2, "totalTokenCount": 7}
    return {"candidates": [{"content": content, "finishReason": ending}], "usageMetadata": used}


def bedrock(*content, ending="end_turn"):
    message = {"role": "assistant", "content": [{"text": c} if isinstance(c, str) else c for c in content]}
    used = {"inputTokens": 5, "outputTokens": 2, "totalTokens": 7}
    return {"output": {"message": message}, "stopReason": ending, "usage": used, "metrics": {"latencyMs": 1}}
