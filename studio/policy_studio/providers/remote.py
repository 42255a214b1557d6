"""A model behind an HTTP API: rate limits, room for reasoning, and doing without what the server refuses."""

import json
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from aiolimiter import AsyncLimiter

from policy_generator.llm.model import Completion, ModelError, ModelUnavailableError, Request, Usage
from policy_studio.providers.cut_prompts import PromptCheck
from policy_studio.providers.portable_tools import PortableTools
from policy_studio.providers.retries import LONGEST_WAIT, RefusedError, TransientError, failure, with_retries
from policy_studio.providers.settings import ModelSettings
from policy_studio.providers.wire import Answer, RejectedError, Wire
from policy_studio.web import NoReplyError, Reply, UnreachableError, excerpt, public_address, storable

REASONING_TOKENS = 8192
FEWEST_TOKENS = 16
"""The Responses API, and so the gateways in front of it, refuse a lower limit."""
TOKENS_IN_A_TIMEOUT = 4096
"""A model's `timeout` is for an answer of up to this length. A longer one gets time in proportion."""
FAILURES_IN_A_ROW = 3
"""Requests that used up their retries, with no success between them, before the server counts as dead."""
_SMALLEST_ROOM = 1024
_THOUGHT = re.compile(r"\A\s*<(think\w*|reasoning)>.*?(</\1>|\Z)|\A.*?</think>", re.DOTALL)
_STARVED = re.compile(r"output limit was reached|must be greater than .?thinking")
_PAST_THE_OUTPUT_LIMIT = re.compile(
    r"max(imum)?[\w ]{0,20}tokens.*(too large|at most|exceed|less than|maximum|range| > )", re.DOTALL
)
_PAST_THE_CONTEXT = re.compile(r"context.(length|limit|window|size)")
_WANTS_RESPONSES = re.compile(r"v1/responses|responses api")


class RemoteModel:
    """`fallback` opens a second way in, for a gateway that turns out not to serve the first."""

    def __init__(
        self,
        settings: ModelSettings,
        wire: Wire,
        secrets: Sequence[str],
        fallback: Callable[[], Wire] | None = None,
    ) -> None:
        self._settings = settings
        self._wires = [wire]
        self._fallback = fallback
        self._secrets = secrets
        self._requests = _limiter(settings.requests_per_minute)
        self._tokens = _limiter(settings.tokens_per_minute)
        self._check = PromptCheck(self._count_tokens) if settings.starts_on_chat_completions else None
        self._reasons = False
        self._room = REASONING_TOKENS
        self._output_limit: int | None = None
        self._failures = 0
        self._was_up = False

    @property
    def identity(self) -> str:
        return self._settings.identity

    async def aclose(self) -> None:
        for wire in self._wires:
            await wire.aclose()

    async def complete(self, request: Request) -> Completion:
        try:
            if not request.tools:
                return await self._with_room(request)
            tools = PortableTools(request.tools)
            return tools.inward(await self._with_room(tools.outward(request)))
        except RefusedError as error:
            raise self._error(error.cause, error.advice, error.lasting) from None
        except TransientError as error:
            self._failures += 1
            dead = error.unreachable or error.after > LONGEST_WAIT or self._failures >= FAILURES_IN_A_ROW
            raise self._error(error.cause, error.advice, dead) from None

    async def _with_room(self, request: Request) -> Completion:
        """Reasoning counts against the token limit, so a model that is seen to reason gets room for it.

        A long answer gets the room at once, since finding out would mean paying for it twice.
        """
        roomy = self._reasons or request.max_tokens > REASONING_TOKENS
        completion, reasoned, _ = await self._answer(request, roomy)
        starved = completion.truncated and (reasoned or not (completion.text or completion.tool_calls))
        self._reasons = self._reasons or starved or reasoned
        if starved and not roomy:
            again = (await self._answer(request, roomy=True)).completion
            return replace(again, usage=completion.usage + again.usage)
        return completion

    async def _answer(self, request: Request, roomy: bool) -> Answer:
        started = time.monotonic()
        answer = await self._persistently(request, roomy)
        if self._check:
            await self._check.verify(request, answer)
        completion = answer.completion
        text = _THOUGHT.sub("", completion.text)
        tidied = replace(
            completion,
            text=storable(text.strip()),
            usage=completion.usage.model_copy(update={"seconds": time.monotonic() - started}),
            thoughts=completion.thoughts if request.tools else None,
        )
        return Answer(tidied, answer.reasoned or text != completion.text)

    async def _count_tokens(self, request: Request) -> int:
        return (await self._persistently(request, roomy=False)).completion.usage.input_tokens

    async def _persistently(self, request: Request, roomy: bool) -> Answer:
        answer = await with_retries(
            lambda: self._attempt(request, roomy), self._settings.retries, self._was_up
        )
        self._failures = 0
        self._was_up = True
        return answer

    async def _attempt(self, asked: Request, roomy: bool) -> Answer:
        """Sends again at once for as long as the server's complaint leads to a different request."""
        seconds = self._settings.timeout * max(1, asked.max_tokens / TOKENS_IN_A_TIMEOUT)
        limit = max(FEWEST_TOKENS, asked.max_tokens + (self._room if roomy else 0))
        request = _limited(asked, min(limit, self._output_limit or limit))
        wire = self._wires[-1]
        prepared = wire.prepare(request)
        while True:
            await self._wait_for_allowance(request)
            try:
                return await wire.send(prepared, seconds)
            except NoReplyError as error:
                unreachable = isinstance(error, UnreachableError)
                raise TransientError(str(error), unreachable=unreachable, advice=error.advice) from None
            except RejectedError as error:
                reply = error.reply
            complaint = reply.text.casefold()
            if _is_about_the_request(reply) and _STARVED.search(complaint):
                return Answer(Completion("", Usage(calls=1), truncated=True), reasoned=True)
            if self._fallback and wire is self._wires[0] and _needs_another_way(reply):
                self._wires[1:] = self._wires[1:] or [self._fallback()]
            elif lower := self._lower_limit(reply, request.max_tokens, asked.max_tokens):
                request = _limited(request, lower)
            elif _is_about_the_request(reply) and not _is_too_long(complaint):
                wire.adapt(prepared, request, complaint)
            tried, wire = (wire, prepared), self._wires[-1]
            prepared = wire.prepare(request)
            if (wire, prepared) == tried:
                raise failure(reply, self._settings.key_variable)

    def _lower_limit(self, reply: Reply, sent: int, visible: int) -> int | None:
        """A token limit that may be taken where `sent` was too high, for the model or for the account."""
        complaint = reply.text.casefold()
        if sent <= _SMALLEST_ROOM:
            return None
        if reply.status == 413 and "token" in complaint:  # The limit counts against a minute's tokens.
            self._room = min(self._room, max(_SMALLEST_ROOM, sent // 2 - visible))
            return sent // 2
        if not (_is_about_the_request(reply) and _is_too_long(complaint)):
            return None
        if re.search(r"context|prompt|input.? tokens", complaint):  # It holds for this prompt alone.
            return sent * 2 // 3
        exclusive = "exclusive" in complaint
        named = [int(number) - exclusive for number in re.findall(r"(?<![\w-])\d{4,6}(?![\w-])", complaint)]
        self._output_limit = max((number for number in named if number < sent), default=None)
        return self._output_limit or sent // 2

    async def _wait_for_allowance(self, request: Request) -> None:
        if self._requests:
            await self._requests.acquire()
        if self._tokens:
            sent = [part.model_dump(mode="json") for part in (*request.messages, *request.tools)]
            size = len(json.dumps([sent, request.schema], ensure_ascii=False).encode())
            await _spend(self._tokens, size / 4 + request.max_tokens)

    def _error(self, cause: str, advice: str, lasting: bool) -> ModelError:
        where = f"{self.identity} at {public_address(self._settings.address)}"
        message = f"{where}: {excerpt(cause, self._secrets).rstrip('.')}. {advice}".strip()
        return ModelUnavailableError(message) if lasting else ModelError(message)


def _limited(request: Request, max_tokens: int) -> Request:
    return request if request.max_tokens == max_tokens else replace(request, max_tokens=max_tokens)


def _is_too_long(complaint: str) -> bool:
    return bool(_PAST_THE_OUTPUT_LIMIT.search(complaint) or _PAST_THE_CONTEXT.search(complaint))


def _needs_another_way(reply: Reply) -> bool:
    complaint = reply.text.casefold()
    no_such_path = reply.status in (404, 405) and "model" not in complaint
    return no_such_path or (reply.status < 500 and bool(_WANTS_RESPONSES.search(complaint)))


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
