"""What a message is made of, in any form: words, calls and results."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from policy_studio.results.refusals import as_refusal

Role = Literal["system", "user", "assistant", "tool"]
Json = dict[str, Any]

ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "params", "input_parameters", "inputParameters")
NAME_KEYS = ("name", "toolName", "tool_name")
CALL_ID_KEYS = ("call_id", "toolCallId", "tool_call_id", "tool_use_id", "toolUseId")
MEDIA = frozenset(
    {"image", "image_url", "input_image", "input_audio", "audio", "video", "file", "input_file", "document"}
    | {"blob", "uri", "binary", "media", "image-url", "audio-url", "video-url", "document-url"}
)

_BESIDE_ARGUMENTS = frozenset(
    {"id", "type", "function", "turn", "index", "state", "status", "result", "output", "error", "is_error"}
    | {"description", "reasoning", "step", *ARGUMENT_KEYS, *NAME_KEYS, *CALL_ID_KEYS}
)
_ABOUT_A_CALL = re.compile("meta|provider|extra|caller|cache|approval|tool_?call", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


class NotRecordedError(ValueError):
    """The log shows that something was said, and leaves out what."""


@dataclass(frozen=True, slots=True)
class Words:
    role: Role
    text: str


@dataclass(frozen=True, slots=True)
class Call:
    id: str | None
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Result:
    id: str | None
    text: str
    name: str | None = None


Piece = Words | Call | Result


def as_text(value: object) -> str:
    """Text as it is and anything else as JSON, less the halves of emoji that cutting a string leaves."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def first(fields: Mapping[str, Any], *keys: str) -> Any:
    """The value under the first of these keys that has one."""
    return next((fields[key] for key in keys if fields.get(key) not in (None, "")), None)


def identifier(value: object) -> str | None:
    return None if value in (None, "") else as_text(value)


def an_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def a_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def read_call(call: object) -> Call:
    """Arguments stay as the agent wrote them: if they are not JSON, that is for the judge to find."""
    fields = an_object(call) | an_object(an_object(call).get("function"))
    if not isinstance(name := first(fields, *NAME_KEYS), str) or not name.strip():
        raise ValueError('a tool call has no "name". Give it {"name": ..., "arguments": ...}.')
    given = [fields[key] for key in ARGUMENT_KEYS if fields.get(key) is not None]
    arguments = next((each for each in given if each not in ("", "{}", {})), None)
    stray = [
        key
        for key, value in fields.items()
        if key not in _BESIDE_ARGUMENTS and value not in (None, "", {}, [])
    ]
    if given:  # Beside arguments that are empty, only an object could be the real ones.
        stray = [key for key in stray if isinstance(fields[key], dict) and not _ABOUT_A_CALL.search(key)]
    if stray and arguments is None:
        raise ValueError(
            f'a tool call has {json.dumps(min(stray))} and no "arguments". Rename it, or add them.'
        )
    written = as_text(next(iter(given), "{}") if arguments is None else arguments)
    return Call(identifier(first(fields, *CALL_ID_KEYS, "id")), as_text(name.strip()), written)


def read_result(fields: Json, content: object, *, failed: bool = False) -> Result:
    """`fields` say which call it answers, and may flag it as an error."""
    failed |= first(fields, "is_error", "isError") is True or fields.get("status") in ("error", "failed")
    failed |= bool(fields.get("error"))
    if content in (None, "") and not isinstance(fields.get("error"), bool):
        content = fields.get("error")
    text = _result_text(content)
    return Result(
        identifier(first(fields, *CALL_ID_KEYS)),
        as_refusal(text) if failed else text,
        identifier(first(fields, *NAME_KEYS)),
    )


def _result_text(content: object) -> str:
    if isinstance(content, list) and content:
        texts = [_block_text(an_object(block)) for block in content]
        if None not in texts:
            return "\n".join(map(as_text, texts))
    return "" if content is None else as_text(content)


def _block_text(block: Json) -> object:
    kind = str(block.get("type"))
    if kind in MEDIA:
        return f"[{kind}]"
    if kind in ("text", "input_text", "output_text") or block.keys() in ({"text"}, {"json"}):
        return first(block, "text", "json")
    return None
