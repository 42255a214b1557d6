"""A conversation's messages as events in order: words, and calls with their results."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from policy_generator.llm.model import Message


@dataclass(frozen=True)
class Said:
    """Words from the user or the agent, at `position` among a transcript's events."""

    position: int
    turn: int
    speaker: Literal["user", "agent"]
    text: str


@dataclass(frozen=True)
class ToolCall:
    position: int
    turn: int
    name: str
    arguments: dict[str, JsonValue] | None
    """None when `raw_arguments` is not a JSON object."""
    raw_arguments: str
    result: str | None


def events(messages: Sequence[Message]) -> list[Said | ToolCall]:
    """The transcript in order, each call joined to its result. A message's words precede its calls."""
    found: list[Said | ToolCall] = []
    turn = 0
    for index, message in enumerate(messages):
        turn += message.role == "user"
        if message.content and message.role in ("user", "assistant"):
            found.append(
                Said(len(found), turn, "user" if message.role == "user" else "agent", message.content)
            )
        for call in message.tool_calls:
            later = (messages[i] for i in range(index + 1, len(messages)))
            result = next((m.content for m in later if m.tool_call_id == call.id), None)
            raw = call.function.arguments
            found.append(ToolCall(len(found), turn, call.function.name, parse_arguments(raw), raw, result))
    return found


def parse_arguments(raw: str) -> dict[str, JsonValue] | None:
    try:
        value = json.loads(raw or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
