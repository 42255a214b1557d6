"""A model behind an HTTP API: retries, rate limits, and doing without parameters that a server refuses."""

import json
import random
import re
import time
from collections.abc import Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, Protocol
from urllib.parse import urlsplit

from aiolimiter import AsyncLimiter
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from policy_generator.model import Completion, Message, ModelError, ModelUnavailableError, Request
from policy_studio.providers.settings import ModelSettings
from policy_studio.web import (
    Endpoint,
    NoReplyError,
    Reply,
    UnreachableError,
    excerpt,
    public_address,
    secrets_in,
    storable,
)

Body = dict[str, Any]
REASONING_TOKENS = 8192
LONGEST_WAIT = 120
FAILURES_IN_A_ROW = 3
"""Requests that used up their retries, with no success between them, before the server counts as dead."""
_CONNECT_ATTEMPTS = 3
_SPENT = re.compile(
    r"insufficient[_ ](quota|balance|credits?|funds)|billing_(hard_limit|not_active|error)|credit balance"
    r"|exceeded your current quota(?!.*(retry|per.?minute))|(spend|usage)[_ ]limit",
    re.IGNORECASE | re.DOTALL,
)
_BAD_KEY = re.compile(r"(invalid|incorrect).{0,10}api.?key|api.?key.{0,10}(not valid|invalid)", re.IGNORECASE)
_NO_MODEL = re.compile(r"model_not_found|invalid model|model.{0,80}(not found|does not exist)", re.IGNORECASE)
_THOUGHT = re.compile(r"\A\s*<(think\w*|reasoning)>.*?(</\1>|\Z)|\A.*?</think>", re.DOTALL)


class Dialect(Protocol):
    """One API's way of writing a request and an answer."""

    path: str

    def headers(self, key: str | None) -> dict[str, str]: ...

    def body(self, model: str, request: Request) -> Body: ...

    def adapt(self, sent: Body, complaint: str) -> bool:
        """Learn from a refusal. True if the request is worth writing again."""

    def read(self, answer: Any, request: Request) -> Completion:
        """Any LookupError, TypeError, AttributeError or ValueError means that the shape is wrong."""


class _TransientError(Exception):
    def __init__(self, cause: str, *, after: float = 0, first_wait: float = 0.25, down: bool = False) -> None:
        super().__init__(cause)
        self.after = after
        self.first_wait = first_wait
        self.down = down


class RemoteModel:
    def __init__(self, settings: ModelSettings, dialect: Dialect, key: str | None) -> None:
        address = urlsplit(settings.address)
        path = address.path.rstrip("/").removesuffix(dialect.path) or "/v1"
        url = address._replace(path=path + dialect.path).geturl()
        self._settings = settings
        self._dialect = dialect
        self._headers = dialect.headers(key)
        self._secrets = [key or "", *secrets_in(url)]
        self._where = f"{settings.identity} at {public_address(settings.address)}"
        self._endpoint = Endpoint(url, settings.timeout)
        self._requests = _limiter(settings.requests_per_minute)
        self._tokens = _limiter(settings.tokens_per_minute)
        self._headroom = 0
        self._failures = 0
        self._answered = False

    @property
    def identity(self) -> str:
        return self._settings.identity

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def complete(self, request: Request) -> Completion:
        """Reasoning counts against the token limit, so a model that is seen to reason is given room for it."""
        room = self._headroom
        completion, reasoned = await self._retrying(replace(request, max_tokens=request.max_tokens + room))
        starved = completion.truncated and (reasoned or not (completion.text or completion.tool_calls))
        if starved or reasoned:
            self._headroom = REASONING_TOKENS
        if starved and not room:
            again, _ = await self._retrying(
                replace(request, max_tokens=request.max_tokens + REASONING_TOKENS)
            )
            return replace(again, usage=completion.usage + again.usage)
        return completion

    async def _retrying(self, request: Request) -> tuple[Completion, bool]:
        started = time.monotonic()
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_TransientError), stop=self._give_up, wait=_wait, reraise=True
        )
        try:
            completion: Completion = await retrying(self._attempt, request)
        except _TransientError as error:
            self._failures += 1
            dead = error.down or error.after > LONGEST_WAIT or self._failures >= FAILURES_IN_A_ROW
            advice = "Check that the server is up, and base_url." if error.down else "Try again later."
            raise (ModelUnavailableError if dead else ModelError)(self._say(str(error), advice)) from None
        self._failures = 0
        self._answered = True
        text = _THOUGHT.sub("", completion.text)
        usage = completion.usage.model_copy(update={"seconds": time.monotonic() - started})
        # No tokenizer spends several tokens on each character, so the rest were hidden reasoning.
        hidden = not completion.tool_calls and usage.output_tokens > 3 * len(completion.text) + 32
        return replace(
            completion, text=storable(text.strip()), usage=usage
        ), hidden or text != completion.text

    def _give_up(self, state: RetryCallState) -> bool:
        error = _error_of(state)
        never_up = error.down and not self._answered and state.attempt_number >= _CONNECT_ATTEMPTS
        return never_up or error.after > LONGEST_WAIT or state.attempt_number > self._settings.retries

    async def _attempt(self, request: Request) -> Completion:
        body = self._body(request)
        reply = await self._post(body, request)
        while _is_refusal(reply):
            if room := _smaller_limit(reply.text, request.max_tokens):
                request = replace(request, max_tokens=room)
            elif not self._dialect.adapt(body, reply.text.casefold()):
                break
            if (adapted := self._body(request)) == body:
                break
            body = adapted
            reply = await self._post(body, request)
        if reply.status != 200:
            raise self._failure(reply)
        try:
            return self._dialect.read(json.loads(reply.text), request)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise _TransientError(f"the reply is not a whole chat answer: {reply.text[:2000]}") from None

    def _body(self, request: Request) -> Body:
        return self._dialect.body(self._settings.model or "", request) | self._settings.extra_body

    async def _post(self, body: Body, request: Request) -> Reply:
        if self._requests:
            await self._requests.acquire()
        if self._tokens:
            await _spend(
                self._tokens, len(json.dumps(body, ensure_ascii=False).encode()) / 4 + request.max_tokens
            )
        try:
            return await self._endpoint.post(body, self._headers)
        except NoReplyError as error:
            raise _TransientError(str(error), down=isinstance(error, UnreachableError)) from None

    def _failure(self, reply: Reply) -> Exception:
        cause = f"HTTP {reply.status}: {_complaint(reply.text)}"
        if reply.status == 402 or _SPENT.search(reply.text):
            return ModelUnavailableError(self._say(cause, "The quota is spent: check the account's billing."))
        if reply.status in (401, 403) or _BAD_KEY.search(reply.text):
            variable = self._settings.key_variable
            advice = (
                f"Check the key in {variable}." if variable else 'Name the key\'s variable in "api_key_env".'
            )
            return ModelUnavailableError(self._say(cause, advice))
        if reply.status in (408, 409, 429) or reply.status >= 500:
            return _TransientError(
                cause, after=_retry_after(reply.headers), first_wait=1 if reply.status == 429 else 0.25
            )
        if reply.status in (404, 405) or reply.status < 400 or _NO_MODEL.search(reply.text):
            return ModelUnavailableError(self._say(cause, "Check the model's name and base_url."))
        return ModelError(self._say(cause, ""))

    def _say(self, cause: str, advice: str) -> str:
        return f"{self._where}: {excerpt(cause, self._secrets).rstrip('.')}. {advice}".strip()


def with_schema_in_prompt(request: Request) -> tuple[Message, ...]:
    """For a server that cannot enforce a schema. The caller checks the answer either way."""
    *earlier, last = request.messages
    wish = f"Answer with one JSON object that fits this JSON Schema:\n{json.dumps(request.schema, ensure_ascii=False)}"
    return (*earlier, last.model_copy(update={"content": f"{last.content or ''}\n\n{wish}"}))


def _is_refusal(reply: Reply) -> bool:
    """Some local servers report an unsupported parameter as their own failure."""
    unsupported = reply.status in (500, 501) and re.search(r"(?i)support|grammar|schema", reply.text)
    return reply.status in (400, 422) or bool(unsupported)


def _smaller_limit(complaint: str, asked: int) -> int | None:
    """Half the token limit, if the server finds it more than the model can give."""
    too_many = r"(?is)max_\w*tokens.*(too large|at most|exceed|less than|maximum| > )|maximum context length"
    return asked // 2 if asked > 1024 and re.search(too_many, complaint) else None


def _complaint(text: str) -> str:
    try:
        error = json.loads(text)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    except (ValueError, LookupError, TypeError, RecursionError):
        return text[:2000]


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


def _error_of(state: RetryCallState) -> _TransientError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, _TransientError)
    return error


def _wait(state: RetryCallState) -> float:
    error = _error_of(state)
    backoff: float = min(30, error.first_wait * 2 ** (state.attempt_number - 1))
    return max(0, error.after) + backoff * random.uniform(0.5, 1) * (0.1 if error.after > 0 else 1)


def _limiter(per_minute: float | None) -> AsyncLimiter | None:
    """Spread over seconds, as providers enforce it: a minute's allowance in one burst would be refused."""
    if per_minute is None:
        return None
    burst = max(1, per_minute / 60)
    return AsyncLimiter(burst, 60 * burst / per_minute)


async def _spend(limiter: AsyncLimiter, amount: float) -> None:
    while amount > 0:
        await limiter.acquire(min(amount, limiter.max_rate))
        amount -= limiter.max_rate
