"""A model behind an HTTP API: rate limits, room for reasoning, and doing without refused parameters."""

import json
import re
import time
from dataclasses import replace
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from aiolimiter import AsyncLimiter

from policy_generator.llm.model import Completion, Message, ModelError, ModelUnavailableError, Request, Usage
from policy_studio.providers.retries import LONGEST_WAIT, RefusedError, TransientError, failure, with_retries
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
FAILURES_IN_A_ROW = 3
"""Requests that used up their retries, with no success between them, before the server counts as dead."""
_THOUGHT = re.compile(r"\A\s*<(think\w*|reasoning)>.*?(</\1>|\Z)|\A.*?</think>", re.DOTALL)
_LIMIT_TOO_HIGH = re.compile(
    r"max_\w*tokens.*(too large|at most|exceed|less than|maximum| > )|maximum context length", re.DOTALL
)


class Answer(NamedTuple):
    completion: Completion
    reasoned: bool


class Dialect(Protocol):
    """One API's way of writing a request and an answer."""

    path: str

    def headers(self, key: str | None) -> dict[str, str]: ...

    def body(self, model: str, request: Request) -> Body: ...

    def adapt(self, sent: Body, complaint: str) -> None:
        """From now on, leave out or replace what the complaint names."""

    def read(self, answer: Any, request: Request) -> Answer:
        """Any LookupError, TypeError, AttributeError or ValueError means that the shape is wrong."""


class RemoteModel:
    def __init__(self, settings: ModelSettings, dialect: Dialect, key: str | None) -> None:
        address = urlsplit(settings.address)
        path = address.path.rstrip("/").removesuffix(dialect.path) or "/v1"
        url = address._replace(path=path + dialect.path).geturl()
        self._settings = settings
        self._dialect = dialect
        self._headers = dialect.headers(key)
        self._secrets = [key or "", *secrets_in(url)]
        self._endpoint = Endpoint(url, settings.timeout)
        self._requests = _limiter(settings.requests_per_minute)
        self._tokens = _limiter(settings.tokens_per_minute)
        self._headroom = 0
        self._failures = 0
        self._was_up = False

    @property
    def identity(self) -> str:
        return self._settings.identity

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def complete(self, request: Request) -> Completion:
        """Reasoning counts against the token limit, so a model that is seen to reason gets room for it."""
        room = self._headroom
        completion, reasoned = await self._answer(request, room)
        starved = completion.truncated and (reasoned or not (completion.text or completion.tool_calls))
        if starved or reasoned:
            self._headroom = REASONING_TOKENS
        if starved and not room:
            again, _ = await self._answer(request, REASONING_TOKENS)
            return replace(again, usage=completion.usage + again.usage)
        return completion

    async def _answer(self, request: Request, headroom: int) -> Answer:
        started = time.monotonic()
        roomy = replace(request, max_tokens=request.max_tokens + headroom) if headroom else request
        try:
            answer = await with_retries(lambda: self._attempt(roomy), self._settings.retries, self._was_up)
        except RefusedError as error:
            raise self._error(error.cause, error.advice, error.lasting) from None
        except TransientError as error:
            self._failures += 1
            dead = error.unreachable or error.after > LONGEST_WAIT or self._failures >= FAILURES_IN_A_ROW
            advice = "Check base_url, and that the server is up." if error.unreachable else "Try again later."
            raise self._error(error.cause, advice, dead) from None
        self._failures = 0
        self._was_up = True
        completion = answer.completion
        text = _THOUGHT.sub("", completion.text)
        usage = completion.usage.model_copy(update={"seconds": time.monotonic() - started})
        reasoned = answer.reasoned or text != completion.text
        return Answer(replace(completion, text=storable(text.strip()), usage=usage), reasoned)

    async def _attempt(self, request: Request) -> Answer:
        body = self._body(request)
        reply = await self._post(body, request)
        while _is_about_the_request(reply):
            complaint = reply.text.casefold()
            if "output limit was reached" in complaint:  # OpenAI's answer when reasoning took every token.
                return Answer(Completion("", Usage(calls=1), truncated=True), reasoned=True)
            if not _LIMIT_TOO_HIGH.search(complaint):
                self._dialect.adapt(body, complaint)
            elif request.max_tokens > 1024:
                request = replace(request, max_tokens=request.max_tokens // 2)
            if (adapted := self._body(request)) == body:
                break
            body = adapted
            reply = await self._post(body, request)
        if reply.status != 200:
            raise failure(reply, self._settings.key_variable)
        try:
            return self._dialect.read(json.loads(reply.text), request)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise TransientError(f"the reply is not a whole chat answer: {reply.text}") from None

    def _body(self, request: Request) -> Body:
        return self._dialect.body(self._settings.model or "", request) | self._settings.extra_body

    async def _post(self, body: Body, request: Request) -> Reply:
        if self._requests:
            await self._requests.acquire()
        if self._tokens:
            prompt_tokens = len(json.dumps(body, ensure_ascii=False).encode()) / 4
            await _spend(self._tokens, prompt_tokens + request.max_tokens)
        try:
            return await self._endpoint.post(body, self._headers)
        except NoReplyError as error:
            raise TransientError(str(error), unreachable=isinstance(error, UnreachableError)) from None

    def _error(self, cause: str, advice: str, lasting: bool) -> ModelError:
        where = f"{self.identity} at {public_address(self._settings.address)}"
        message = f"{where}: {excerpt(cause, self._secrets).rstrip('.')}. {advice}".strip()
        return ModelUnavailableError(message) if lasting else ModelError(message)


def with_schema_in_prompt(request: Request) -> tuple[Message, ...]:
    """For a server that may not enforce a schema. The caller checks the answer either way."""
    *earlier, last = request.messages
    schema = json.dumps(request.schema, ensure_ascii=False)
    content = f"{last.content or ''}\n\nAnswer with one JSON object that fits this JSON Schema:\n{schema}"
    return (*earlier, last.model_copy(update={"content": content}))


def _is_about_the_request(reply: Reply) -> bool:
    """Some local servers report an unsupported parameter as their own failure."""
    unsupported = reply.status in (500, 501) and re.search(r"(?i)support|grammar|schema", reply.text)
    return reply.status in (400, 422) or bool(unsupported)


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
