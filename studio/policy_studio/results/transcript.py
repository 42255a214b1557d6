"""A conversation's messages as events in order: words, and calls with their results."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import JsonValue

from policy_generator.llm.model import Message
from policy_studio.results.refusals import is_refusal

_THINKING = re.compile(r"<(/?)think(?:ing)?(?:\s[^<>]{0,100})?>", re.IGNORECASE)


@dataclass(frozen=True)
class Said:
    """Words from the user or the agent, at `position` among a transcript's events."""

    position: int
    turn: int
    speaker: Literal["user", "agent"]
    text: str
    with_thinking: str | None = None
    """The agent's message as it was sent, if it holds reasoning that `text` leaves out."""

    @property
    def whole(self) -> str:
        return self.with_thinking or self.text


@dataclass(frozen=True)
class ToolCall:
    position: int
    turn: int
    name: str
    arguments: dict[str, JsonValue] | None
    """None when `raw_arguments` is not a JSON object."""
    raw_arguments: str
    result: str | None
    message: int = 0
    """The index of the message that made it. Calls that share one were sent together, none after another."""

    @cached_property
    def refused(self) -> bool:
        """Whether it changed nothing: its arguments could not be read, or the tool answered with an error."""
        return self.arguments is None or is_refusal(self.result, f"{self.name} {self.raw_arguments}")


def events(messages: Sequence[Message]) -> list[Said | ToolCall]:
    """The transcript in order, each call joined to its result. A message's words precede its calls."""
    found: list[Said | ToolCall] = []
    results = _results(messages)
    turn = 0
    for index, message in enumerate(messages):
        turn += message.role == "user"
        if message.content and message.role == "user":
            found.append(Said(len(found), turn, "user", message.content))
        elif message.content and message.role == "assistant":
            text = spoken(message.content)
            found.append(
                Said(len(found), turn, "agent", text, message.content if text != message.content else None)
            )
        for number, call in enumerate(message.tool_calls):
            name, raw = call.function.name, call.function.arguments
            result = results.get((index, number))
            found.append(ToolCall(len(found), turn, name, parse_arguments(raw), raw, result, index))
    return found


def spoken(answer: str) -> str:
    """Without what stands in `<think>` tags. Either tag may be missing, as when a template supplied it."""
    kept: list[str] = []
    start, depth = 0, 0
    for tag in _THINKING.finditer(answer):
        if not depth:
            kept += [] if tag[1] else [answer[start : tag.start()]]
        start, depth = tag.end(), max(0, depth - 1) if tag[1] else depth + 1
    return " ".join([*kept, "" if depth else answer[start:]]).strip() if start else answer


def _results(messages: Sequence[Message]) -> dict[tuple[int, int], str | None]:
    """By message and place in it. Calls that share an id and wait together are answered in order."""
    results: dict[tuple[int, int], str | None] = {}
    waiting: defaultdict[str | None, deque[tuple[int, int]]] = defaultdict(deque)
    turn_start = 0
    for index, message in enumerate(messages):
        if message.role == "user":
            turn_start = index
        for number, call in enumerate(message.tool_calls):
            if waiting[call.id] and waiting[call.id][0][0] < turn_start:
                waiting[call.id].clear()  # One left unanswered in an earlier turn must not take this result.
            waiting[call.id].append((index, number))
        if message.role == "tool" and waiting[message.tool_call_id]:
            results[waiting[message.tool_call_id].popleft()] = message.content
    return results


def parse_arguments(raw: str) -> dict[str, JsonValue] | None:
    try:
        value = json.loads(raw or "{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
