"""What the two ways of reaching a served model share: `compatible`, our own, and `hosted`, pydantic-ai's."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from policy_generator.llm.model import Completion, Message, Request
from policy_studio.providers.retries import RefusedError
from policy_studio.web import Reply

ABOUT_THE_SCHEMA = re.compile(r"response.?format|output.?(format|config)|schema|json.?(mode|object)|grammar")


class Answer(NamedTuple):
    completion: Completion
    reasoned: bool
    may_cut: bool = False
    """Whether the server is of a kind that is known to drop part of a long prompt in silence."""


@dataclass
class RejectedError(Exception):
    """The server answered with an error, which may say how to ask instead."""

    reply: Reply


class Wire(Protocol):
    def prepare(self, request: Request) -> Any:
        """What would be sent now. Two of these are equal unless asking again could help."""

    async def send(self, prepared: Any, seconds: float) -> Answer:
        """One attempt. Raises RejectedError, NoReplyError, TransientError or RefusedError."""

    def adapt(self, prepared: Any, request: Request, complaint: str) -> None:
        """From now on, leave out or replace what the complaint names."""

    async def aclose(self) -> None: ...


def declined(why: str | None) -> RefusedError:
    """A refusal or a filtered answer is about this prompt alone, and is never an answer."""
    cause = f"the model refused, or a content filter stopped its answer ({why or 'no reason was given'})"
    return RefusedError(cause, "Reword what it objects to, or name another model.", lasting=False)


def with_schema_in_prompt(request: Request) -> tuple[Message, ...]:
    """A server may not enforce a schema, so it is said too. It goes last, after the text that is cached."""
    if not request.schema:
        return request.messages
    *earlier, last = request.messages
    schema = json.dumps(request.schema, ensure_ascii=False)
    content = f"{last.content or ''}\n\nAnswer with one JSON object that fits this JSON Schema:\n{schema}"
    return (*earlier, last.model_copy(update={"content": content}))


def is_closed(schema: dict[str, Any]) -> bool:
    """Whether strict decoding can express it: no recursion, no free-form object and no value of any type."""
    definitions = schema.get("$defs", {})

    def closed(node: Any, entered: frozenset[str]) -> bool:
        if not isinstance(node, dict):
            return False
        if "$ref" in node:
            name = node["$ref"].removeprefix("#/$defs/")
            return name not in entered and closed(definitions.get(name), entered | {name})
        parts = [part for key in ("anyOf", "oneOf", "allOf", "prefixItems") for part in node.get(key, ())]
        if node.get("type") == "object":
            if node.get("additionalProperties") or node.get("patternProperties") or "properties" not in node:
                return False
            parts += node["properties"].values()
        elif node.get("type") == "array" and not parts:
            parts = [node.get("items")]
        typed = parts or node.keys() & {"type", "enum", "const"}
        return bool(typed) and all(closed(part, entered) for part in parts)

    return closed(schema, frozenset())
