"""Telling from a tool's result that it refused the call, which therefore changed nothing."""

import json
import re
from contextlib import suppress

from pydantic import JsonValue

_ERROR_KEYS = frozenset({"error", "errors", "err", "iserror", "errormessage", "errorcode", "exception"})
_SUCCESS_KEYS = frozenset({"ok", "success", "succeeded", "successful"})
_STATUS_KEYS = frozenset({"status", "statuscode", "httpstatus", "code", "result", "outcome", "type"})
_WRAPPERS = frozenset({"detail", "message", "result", "output", "response"})
_NO_ERROR = frozenset({"", "0", "none", "null", "false", "no", "ok", "success", "no error"})
_FAILED = re.compile(r"error|failed|failure|denied|rejected|refused|declined|not found|invalid|[45]\d\d")
_DECISIONS = {"denied": "den[yi]", "rejected": "reject", "refused": "refus", "declined": "declin"}
_OPENS_WITH_FAILURE = re.compile(
    r"\W{0,20}(?:tool[ _](?:use[ _]|call |execution )?|http |(?:input )?validation )?"
    r"(?:\w{0,40}(?:error|exception)(?![\w-])(?!\W{1,3}(?:none|null|false|0)\b)|traceback|an error occurred"
    r"|fail(?:ed|ure)|denied|rejected|refused|declined|invalid|unauthori[sz]ed|forbidden|unable to|could not"
    r"|cannot|no such|(?:permission|access) denied|[45]\d\d:? (?:bad|not|unauth|forbid|confl|unproc|intern)"
    r"|(?:[\w#'\"-]{1,40} ){0,3}not[ _]found)",
    re.IGNORECASE,
)
_MALFORMED = re.compile(
    r"invalid[ _](?:argument|param|input)|validation ?error|unknown tool|must be a JSON object"
    r"|(?:missing|unexpected) .{0,30}(?:argument|parameter)|required (?:property|parameter|argument|field)",
    re.IGNORECASE,
)
_READ = 200


def is_refusal(result: JsonValue, asked: str = "") -> bool:
    """Only the top of a result counts: a record may well tell of an error that is not this call's.

    `asked` is the call as text. The status "rejected" is a success when the call was `reject_claim`.
    """
    if isinstance(result, str):
        with suppress(ValueError, RecursionError):
            result = json.loads(result)
    if isinstance(result, str):
        return bool(_OPENS_WITH_FAILURE.match(result.lstrip()[:_READ])) and not _asked_for(result, asked)
    if not isinstance(result, dict):
        return result is False
    fields = {re.sub(r"[_ -]", "", key).casefold(): value for key, value in result.items()}
    if flags := [fields[key] for key in _SUCCESS_KEYS & fields.keys() if isinstance(fields[key], bool)]:
        return not all(flags) or fields.get("iserror") is True
    if any(fields[key] and _plain(fields[key]) not in _NO_ERROR for key in _ERROR_KEYS & fields.keys()):
        return True
    if len(fields) == 1 and fields.keys() <= _WRAPPERS:
        return is_refusal(next(iter(fields.values())), asked)
    statuses = (_plain(fields[key]) for key in _STATUS_KEYS & fields.keys())
    return any(_FAILED.fullmatch(status) and not _asked_for(status, asked) for status in statuses)


def _asked_for(status: str, asked: str) -> bool:
    stem = _DECISIONS.get(_plain(status))
    return bool(stem and re.search(stem, asked, re.IGNORECASE))


def is_malformed(refusal: str | None) -> bool:
    """Whether the tool turned the call away unread, as against looking and finding nothing."""
    return bool(refusal and _MALFORMED.search(refusal[:_READ]))


def as_refusal(result: str | None) -> str:
    """How a result that was flagged as an error is stored: OpenAI's chat form has no place for the flag."""
    if result and is_refusal(result):
        return result
    return json.dumps(
        {"error": result if result and _plain(result) not in _NO_ERROR else True}, ensure_ascii=False
    )


def _plain(value: JsonValue) -> str:
    return str(value).strip().casefold().replace("_", " ")
