"""Hosted services through pydantic-ai's direct API, which keeps up with their formats and their models."""

import asyncio
import json
import re
import warnings
from typing import Any, NamedTuple, cast

from pydantic_ai import direct, exceptions
from pydantic_ai import messages as ai
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings as Options
from pydantic_ai.tools import ToolDefinition

from policy_generator.llm.model import Completion, Function, FunctionCall, Message, Request, Usage
from policy_studio.providers.retries import RefusedError, TransientError
from policy_studio.providers.services import hosted_model, http_client, own_options
from policy_studio.providers.settings import ModelSettings
from policy_studio.providers.wire import (
    ABOUT_THE_SCHEMA,
    Answer,
    RejectedError,
    declined,
    is_closed,
    with_schema_in_prompt,
)
from policy_studio.web import Reply, no_reply

STREAMED_ABOVE = 16_384
"""Output tokens. A connection that stays silent for minutes is dropped by many networks."""
_ADAPTABLE = {"temperature": r"\btemperature\b", "cache": r"cache", "stream": r"\bstream"}

# Every request has a temperature, and a model that takes none is no news to the user.
warnings.filterwarnings("ignore", r".*(Sampling parameters|`temperature`)", UserWarning, r"pydantic_ai\.")


class _Prepared(NamedTuple):
    request: Request
    refused: frozenset[str]
    enforced: bool
    """Whether the service is asked to hold the answer to the schema."""


class Hosted:
    def __init__(
        self, settings: ModelSettings, key: str | None, headers: dict[str, str], *, without_v1: bool = False
    ) -> None:
        """`without_v1` is for a gateway that serves Anthropic's API right under its own path."""
        self._client = http_client(settings, without_v1)
        self._model = hosted_model(settings, key, self._client)
        self._options = own_options(settings, key, headers)
        self._hottest = 1 if settings.provider in ("anthropic", "bedrock") else 2
        # On Bedrock, streaming is a permission of its own.
        self._refused = frozenset({"stream"} if settings.provider == "bedrock" else ())
        self._refused_schemas: list[dict[str, Any]] = []

    async def aclose(self) -> None:
        await self._client.aclose()

    def prepare(self, request: Request) -> _Prepared:
        """Strict decoding refuses an open schema or, worse, empties its free-form objects."""
        enforced = (
            request.schema is not None
            and self._model.profile.get("supports_json_schema_output", False)
            and request.schema not in self._refused_schemas
            and is_closed(request.schema)
        )
        return _Prepared(request, self._refused, enforced)

    def adapt(self, prepared: _Prepared, request: Request, complaint: str) -> None:
        named = {name for name, pattern in _ADAPTABLE.items() if re.search(pattern, complaint)}
        self._refused |= named
        if prepared.enforced and request.schema and (ABOUT_THE_SCHEMA.search(complaint) or not named):
            self._refused_schemas.append(request.schema)

    async def send(self, prepared: _Prepared, seconds: float) -> Answer:
        try:
            async with asyncio.timeout(seconds):
                response = await self._ask(prepared)
        except exceptions.ModelHTTPError as error:
            raise RejectedError(_as_reply(error)) from None
        except exceptions.ContentFilterError as error:
            raise declined(error.message) from None
        except (TimeoutError, exceptions.ModelConnectionError) as error:
            raise no_reply(error, seconds) from None
        except exceptions.UserError as error:
            raise RefusedError(error.message, lasting=False) from None
        except Exception as error:  # The SDKs do not check a reply's shape, so a wrong one raises anything.
            raise TransientError(f"the reply is not a whole answer: {error}") from None
        return _read(response)

    async def _ask(self, prepared: _Prepared) -> ai.ModelResponse:
        request = prepared.request
        wanted = {
            "max_tokens": request.max_tokens,
            "temperature": min(request.temperature, self._hottest),
            # Only an agent sends the same chat again. For the other roles, caching it would only cost more.
            "cache": {"messages": bool(request.tools)},
        }
        options = {name: value for name, value in wanted.items() if name not in prepared.refused}
        arguments: dict[str, Any] = {
            "model_settings": cast(Options, options | self._options),
            "model_request_parameters": _parameters(prepared),
            "instrument": False,  # The agent may share this process, and its traces are not for our prompts.
        }
        chat = _chat(with_schema_in_prompt(request))
        if request.max_tokens <= STREAMED_ABOVE or "stream" in prepared.refused:
            return await direct.model_request(self._model, chat, **arguments)
        async with direct.model_request_stream(self._model, chat, **arguments) as stream:
            async for _ in stream:
                pass
        if (response := stream.get()).finish_reason is None:
            raise EOFError("the stream broke off")
        return response


def _parameters(prepared: _Prepared) -> ModelRequestParameters:
    request = prepared.request
    system = [ai.InstructionPart(m.content) for m in request.messages if m.role == "system" and m.content]
    tools = [
        ToolDefinition(
            name=t.name, description=t.description, parameters_json_schema=t.parameters, strict=False
        )
        for t in request.tools
    ]
    if not (prepared.enforced and request.schema):
        return ModelRequestParameters(instruction_parts=system, function_tools=tools)
    answer = OutputObjectDefinition(request.schema, name="answer")
    return ModelRequestParameters(
        instruction_parts=system, function_tools=tools, output_mode="native", output_object=answer
    )


def _chat(messages: tuple[Message, ...]) -> list[ai.ModelMessage]:
    """The results of one round of calls must share a message."""
    names = {call.id: call.function.name for message in messages for call in message.tool_calls}
    chat: list[ai.ModelMessage] = []
    for message in messages:
        text, call = message.content or "", message.tool_call_id or ""
        if message.role == "assistant":
            chat += _said(message)
        elif message.role != "system":
            part = ai.ToolReturnPart(names[call], text, call) if call else ai.UserPromptPart(text)
            if chat and isinstance(last := chat[-1], ai.ModelRequest):
                last.parts = [*last.parts, part]
            else:
                chat.append(ai.ModelRequest([part]))
    return chat


def _said(message: Message) -> list[ai.ModelMessage]:
    """The model's own turn goes back exactly as it came, signatures and all."""
    if message.thoughts and message.thoughts.startswith('[{"parts"'):
        return ai.ModelMessagesTypeAdapter.validate_json(message.thoughts)
    parts: list[ai.ModelResponsePart] = [ai.TextPart(message.content)] if message.content else []
    parts += [ai.ToolCallPart(c.function.name, c.function.arguments, c.id) for c in message.tool_calls]
    return [ai.ModelResponse(parts)] if parts else []


def _read(response: ai.ModelResponse) -> Answer:
    details = response.provider_details or {}
    ending = details.get("finish_reason")
    if response.finish_reason == "content_filter":
        raise declined(details.get("refusal") or details.get("block_reason") or ending)
    if response.finish_reason == "error" or response.state != "complete":
        raise TransientError(f"the generation failed partway ({details.get('error') or ending})")
    used = response.usage
    completion = Completion(
        "".join(part.content for part in response.parts if isinstance(part, ai.TextPart)),
        Usage(calls=1, input_tokens=used.input_tokens, output_tokens=used.output_tokens),
        truncated=response.finish_reason == "length",
        tool_calls=tuple(
            FunctionCall(
                id=c.tool_call_id, function=Function(name=c.tool_name, arguments=c.args_as_json_str())
            )
            for c in response.tool_calls
        ),
        cache_read_tokens=used.cache_read_tokens,
        cache_write_tokens=used.cache_write_tokens,
        thoughts=ai.ModelMessagesTypeAdapter.dump_json([response]).decode(),
    )
    thought = any(isinstance(part, ai.ThinkingPart) for part in response.parts)
    counted = any(used.details.get(name) for name in ("reasoning_tokens", "thoughts_tokens"))
    return Answer(completion, thought or counted)


def _as_reply(error: exceptions.ModelHTTPError) -> Reply:
    """The SDKs differ in whether they unwrap an error's body."""
    body = error.body
    if isinstance(body, dict) and "error" not in body:
        body = {"error": {"message": body["Error"].get("Message")} if "Error" in body else body}
    text = body if isinstance(body, str) else json.dumps(body, default=str)
    return Reply(error.status_code, error.headers or {}, text)
