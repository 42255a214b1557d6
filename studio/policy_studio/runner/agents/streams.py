"""An agent's streamed reply: its events, and OpenAI's chunks joined into the answer that they spell."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from policy_studio.web import Reply

_EVENTS = "text/event-stream"
_LINES = ("application/x-ndjson", "application/jsonl")
_DONE = "[DONE]"


class ReplyError(Exception):
    """What is wrong with an endpoint's reply. It may quote the reply, secrets and all."""


@dataclass(frozen=True)
class Stream:
    events: list[Any]
    """The data of each: JSON, or else text."""
    closed: bool
    """Whether it ended with OpenAI's `[DONE]`."""

    @property
    def chunks(self) -> list[dict[str, Any]]:
        """The first choice of each event that is in OpenAI's form."""
        choices = (event.get("choices") for event in self.events if isinstance(event, dict))
        return [c[0] for c in choices if isinstance(c, list) and c and isinstance(c[0], dict)]


def read_stream(reply: Reply) -> Stream | None:
    """None for a reply that is not a stream."""
    kind = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind == _EVENTS:
        sent = _server_sent(reply.text)
    elif kind in _LINES:
        sent = [("", line) for line in reply.text.split("\n") if line.strip()]
    else:
        return None
    events: list[Any] = []
    for name, data in sent:
        if data.strip() == _DONE:
            return Stream(events, closed=True)
        events.append(event := _parsed(data))
        if _is_failure(name, event if isinstance(event, dict) else {}):
            raise ReplyError(f"the stream reported a failure: {data}")
    if events and isinstance(last := events[-1], str) and last.startswith("{") and len(last) > 1:
        raise ReplyError("the stream broke off in the middle of an event")
    return Stream(events, closed=False)


def joined(stream: Stream) -> dict[str, Any]:
    """The stream as one reply: each field as it last stood, with OpenAI's deltas put together."""
    whole: dict[str, Any] = {}
    for event in stream.events:
        if isinstance(event, dict):
            whole = merged(whole, {key: value for key, value in event.items() if value is not None})
    if not (chunks := stream.chunks):
        return whole
    deltas = [
        delta for chunk in chunks if isinstance(delta := chunk.get("delta") or chunk.get("message"), dict)
    ]
    message = {
        "content": "".join(d["content"] for d in deltas if isinstance(d.get("content"), str)),
        "refusal": "".join(d["refusal"] for d in deltas if isinstance(d.get("refusal"), str)),
        "tool_calls": whole_calls(call for delta in deltas for call in delta.get("tool_calls") or ()),
    }
    ending = next((chunk["finish_reason"] for chunk in reversed(chunks) if chunk.get("finish_reason")), None)
    return whole | {"choices": [{"message": message, "finish_reason": ending}]}


def whole_calls(pieces: Iterable[Any]) -> list[Any]:
    """Pieces belong to the last call with their `id`, or else with their `index`."""
    calls: list[Any] = []
    places: dict[tuple[str, str], int] = {}
    for piece in pieces:
        if not isinstance(piece, dict):
            calls.append(piece)
            continue
        marks = [(key, str(piece[key])) for key in ("id", "index") if piece.get(key) not in (None, "")]
        place = places.get(marks[0]) if marks else None
        if place is None or _starts_another(calls[place], piece):
            place = len(calls)
            calls.append({})
        calls[place] = _continued(calls[place], piece)
        places |= dict.fromkeys(marks, place)
    return calls


def merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    both = {k for k in old.keys() & new.keys() if isinstance(old[k], dict) and isinstance(new[k], dict)}
    return old | new | {key: merged(old[key], new[key]) for key in both}


def _is_failure(name: str, fields: dict[str, Any]) -> bool:
    """Of the agent. A tool's error is only its result."""
    kinds = [str(kind).lower() for kind in (name, fields.get("type"), fields.get("event"))]
    if any("tool" in kind for kind in kinds):
        return False
    flagged = bool(fields.get("error")) and not fields.keys() & {"name", "function"}
    return flagged or any(kind.endswith(("error", ".failed")) for kind in kinds)


def _starts_another(call: dict[str, Any], piece: dict[str, Any]) -> bool:
    """Some servers give every call the same id or index, and send each one whole."""
    so_far, more = (_fields(part).get("arguments") for part in (call, piece))
    whole = isinstance(_parsed(so_far) if isinstance(so_far, str) else so_far, dict)
    renamed = _fields(piece).get("name") not in (
        None,
        "",
        _fields(call).get("name") or _fields(piece).get("name"),
    )
    return renamed or (whole and bool(more) and more != so_far)


def _continued(call: dict[str, Any], piece: dict[str, Any]) -> dict[str, Any]:
    """Arguments come as text in pieces. Any other field is given once, or again whole."""
    call = dict(call)
    for key, value in piece.items():
        old = call.get(key)
        if key == "function" and isinstance(value, dict):
            call[key] = _continued(old if isinstance(old, dict) else {}, value)
        elif key == "arguments" and isinstance(old, str) and isinstance(value, str):
            call[key] = old if old == value and isinstance(_parsed(old), dict) else old + value
        elif value not in (None, "") or key not in call:
            call[key] = value
    return call


def _fields(call: dict[str, Any]) -> dict[str, Any]:
    function = call.get("function")
    return function if isinstance(function, dict) else call


def _server_sent(text: str) -> list[tuple[str, str]]:
    import httpx
    from httpx_sse import EventSource

    # The blank line ends a last event that lacks its own, which would otherwise be dropped in silence.
    response = httpx.Response(200, headers={"content-type": _EVENTS}, content=f"{text}\n\n".encode())
    return [(e.event, e.data) for e in EventSource(response).iter_sse() if e.data or e.event == "error"]


def _parsed(data: str) -> Any:
    """A bare number is a piece of text, such as the 25 of "$25"."""
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return data
    return value if isinstance(value, dict | list | str) else data
