"""Which failures of a model server are worth another try, and after how long."""

import json
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from policy_studio.web import PROXY_ADVICE, TRY_LATER, Reply

T = TypeVar("T")
LONGEST_WAIT = 120
_CONNECT_ATTEMPTS = 3
_SPENT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|billing_(hard_limit|not_active|error)|credit[_ ]balance"
    r"|exceeded your current quota(?!.*(retry|per.?minute))|(spend|usage)[_ ]limit|quotaId\W+\w*PerDay",
    re.IGNORECASE | re.DOTALL,
)
_BAD_KEY = re.compile(r"(?i)(invalid|incorrect).{0,10}api.?key|api.?key.{0,10}(not valid|invalid)")
_MODERATED = re.compile(r"(?i)flagged|moderation|content.?(filter|policy|management)")
_WAIT_IN_BODY = re.compile(r'(?i)(?:"retryDelay":\s*"|(?:retry|try again) in )(\d+(?:\.\d+)?)s')
_NO_MODEL = re.compile(r"(?i)model_not_found|invalid model|model.{0,80}(not found|does not exist)")


@dataclass
class TransientError(Exception):
    cause: str
    after: float = 0
    """The wait that the server asked for."""
    first_wait: float = 0.25
    unreachable: bool = False
    advice: str = TRY_LATER


@dataclass
class RefusedError(Exception):
    cause: str
    advice: str = ""
    lasting: bool = True
    """Whether every other request would be refused too."""


def failure(reply: Reply, key_variable: str | None) -> TransientError | RefusedError:
    cause = f"HTTP {reply.status}: {_complaint(reply.text)}"
    if reply.status == 402 or _SPENT.search(reply.text):
        return RefusedError(cause, "The quota is spent: check the account's billing.")
    if reply.status in (400, 403) and _MODERATED.search(reply.text):
        return RefusedError(cause, "A content filter stopped this one request.", lasting=False)
    if reply.status == 407:
        return RefusedError(cause, PROXY_ADVICE)
    if 300 <= reply.status < 400:
        return RefusedError(reply.redirect, "Check base_url.")
    if reply.status in (401, 403) or _BAD_KEY.search(reply.text):
        advice = (
            f"Check the key in {key_variable}."
            if key_variable
            else 'Check the key, or add "api_key_env" to the model.'
        )
        return RefusedError(cause, advice)
    if reply.status in (408, 409, 429) or reply.status >= 500:
        in_body = _WAIT_IN_BODY.search(reply.text)
        after = _retry_after(reply.headers) or (float(in_body[1]) if in_body else 0)
        return TransientError(cause, after, 1 if reply.status == 429 else 0.25)
    if reply.status in (404, 405) or reply.status < 400 or _NO_MODEL.search(reply.text):
        return RefusedError(cause, "Check the model's name and base_url.")
    return RefusedError(cause, lasting=False)


async def with_retries(attempt: Callable[[], Awaitable[T]], retries: int, was_up: bool) -> T:
    """A server that has answered before may be restarting. One that never has is given up on sooner."""
    try:
        return await attempt()  # Outside tenacity, whose bookkeeping is a twentieth of a run's CPU time.
    except TransientError as error:
        failed = [error]

    async def again() -> T:
        if failed:
            raise failed.pop()
        return await attempt()

    def stop(state: RetryCallState) -> bool:
        error = _error_of(state)
        never_up = error.unreachable and not was_up and state.attempt_number >= _CONNECT_ATTEMPTS
        return never_up or error.after > LONGEST_WAIT or state.attempt_number > retries

    retrying = AsyncRetrying(
        retry=retry_if_exception_type(TransientError), stop=stop, wait=_wait, reraise=True
    )
    return await retrying(again)


def _wait(state: RetryCallState) -> float:
    """With jitter, so that requests refused together do not come back together."""
    error = _error_of(state)
    if error.after > 0:
        return error.after * random.uniform(1, 1.2)
    backoff: float = min(30, error.first_wait * 2 ** (state.attempt_number - 1))
    return backoff * random.uniform(0.5, 1)


def _error_of(state: RetryCallState) -> TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransientError)
    return error


def _complaint(text: str) -> str:
    """Gemini wraps its error in a list, and OpenRouter gives the cause apart from its own message."""
    try:
        body = json.loads(text)
        error = (body[0] if isinstance(body, list) else body)["error"]
        if not isinstance(error, dict):
            return str(error)
        more = error.get("metadata") or {}
        cause = more.get("raw") or more.get("reasons")
        return f"{error['message']}: {_complaint(str(cause))}" if cause else str(error["message"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return text


def _retry_after(headers: Mapping[str, str]) -> float:
    """In milliseconds, in seconds or as a date."""
    value = headers.get("retry-after", "0")
    try:
        return float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0
