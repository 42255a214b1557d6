"""Tool calling for a model that has none: a constrained choice of action, then constrained arguments."""

import json
import uuid
from dataclasses import replace

from policy_generator.llm.model import Completion, Function, FunctionCall, Message, Provider, Request, Tool

REPLY = "reply"


class PromptedTools:
    def __init__(self, model: Provider) -> None:
        self._model = model

    @property
    def identity(self) -> str:
        return self._model.identity

    async def complete(self, request: Request) -> Completion:
        if not request.tools:
            return await self._model.complete(request)
        tools = {tool.name: tool for tool in request.tools}
        chat = _as_plain_chat(request)
        plain = replace(request, tools=())
        actions = (*_not_just_called(request), REPLY)
        question = f"Which action comes next? Answer with one of: {', '.join(actions)}."
        choice = await self._model.complete(replace(plain, messages=_asking(chat, question), choices=actions))
        if not (tool := tools.get(choice.text.strip())):
            answer = await self._model.complete(replace(plain, messages=chat))
            return replace(answer, usage=choice.usage + answer.usage)
        question = f"Write the arguments for {tool.name} as JSON, with values from this chat."
        schema = {"type": "object", "additionalProperties": False} | _enforceable(tool.parameters)
        filled = await self._model.complete(replace(plain, messages=_asking(chat, question), schema=schema))
        call = FunctionCall(id=uuid.uuid4().hex[:9], function=Function(name=tool.name, arguments=filled.text))
        return Completion("", choice.usage + filled.usage, filled.truncated, (call,))


def _not_just_called(request: Request) -> list[str]:
    """Each tool once between two user messages, since a small model would call it for ever."""
    called: set[str] = set()
    for message in request.messages:
        called = set() if message.role == "user" else called | {c.function.name for c in message.tool_calls}
    return [tool.name for tool in request.tools if tool.name not in called]


def _as_plain_chat(request: Request) -> tuple[Message, ...]:
    """The chat without roles that the model's template may lack: a result is told to it as input."""
    calls = {call.id: call.function for message in request.messages for call in message.tool_calls}
    system = [message.content or "" for message in request.messages if message.role == "system"]
    system += ["Your tools:", *map(_described, request.tools)]
    chat: tuple[Message, ...] = (Message(role="system", content="\n".join(system)),)
    for message in request.messages:
        if call := calls.get(message.tool_call_id or ""):
            chat = _asking(chat, f"(You called {call.name} with {call.arguments}. Result: {message.content})")
        elif message.content and message.role != "system":
            chat += (Message(role=message.role, content=message.content),)
    return chat


def _asking(chat: tuple[Message, ...], text: str) -> tuple[Message, ...]:
    """Many chat templates refuse two user messages in a row."""
    if chat[-1].role == "user":
        chat, text = chat[:-1], f"{chat[-1].content}\n\n{text}"
    return (*chat, Message(role="user", content=text))


def _described(tool: Tool) -> str:
    return f"- {tool.name}({', '.join(tool.parameters.get('properties', {}))}): {tool.description}"


def _enforceable(schema: dict[str, object]) -> dict[str, object]:
    """Without `uniqueItems`, which the engine's grammar rejects."""
    kept: dict[str, object] = json.loads(
        json.dumps(schema), object_hook=lambda node: {k: v for k, v in node.items() if k != "uniqueItems"}
    )
    return kept
