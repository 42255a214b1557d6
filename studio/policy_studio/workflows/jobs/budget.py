"""Counting what work spends on models, and stopping it before it passes a cap."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Annotated, NoReturn

from pydantic import Field
from pydantic_core import to_json

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Completion, Model, Request, Usage
from policy_studio.providers.prices import price_of
from policy_studio.providers.settings import ModelSettings
from policy_studio.workflows.jobs.supervision import StoppedError

STORE_SECONDS = 1
FRAMING_TOKENS = 500
"""What a provider wraps around a request, such as its instructions for using tools."""

Cap = Annotated[float | None, Field(gt=0, allow_inf_nan=False)]
"""The most that a set or a run may cost over all its attempts."""


def require_prices(cap: float | None, models: Iterable[ModelSettings]) -> None:
    for settings in models if cap else ():
        if price_of(settings) is None:
            raise InputError(
                f"A cost cap cannot be kept, because {settings.identity} has no known price. "
                'Give that model "prices: {input: 3, output: 15}", for a million tokens, or set no cap.'
            )


def _most_cost(settings: ModelSettings, request: Request) -> float:
    """No token is shorter than a byte. A model that spends its tokens on reasoning is asked a second time."""
    from policy_studio.providers.remote import REASONING_TOKENS

    sent = len(to_json([request.messages, request.tools, request.schema, request.choices], exclude_none=True))
    most = Usage(
        input_tokens=2 * (sent + FRAMING_TOKENS), output_tokens=2 * request.max_tokens + REASONING_TOKENS
    )
    return prices.cost(most) if (prices := price_of(settings)) else 0


class Budget:
    """Each call sets aside the most that it could cost, and waits until that fits under the cap.

    A call that can never fit is not refused, since its caller would record an error of the agent or the
    judge. It waits for ever, and `guard` stops the work around it.
    """

    def __init__(self, cap: float | None = None) -> None:
        self.cap = cap
        self.spent = Usage()
        self._set_aside: list[float] = []
        self._dearest: dict[str, float] = {}
        self._changed = asyncio.Condition()
        self._too_dear: float | None = None
        self._before = 0.0
        self._admitted = self._done = 0

    @asynccontextmanager
    async def recorded(
        self, earlier: Usage, store: Callable[[Usage], Awaitable[object]]
    ) -> AsyncIterator[None]:
        """Count on from what earlier attempts spent, and store the total as it grows and at the end."""

        async def keep_storing() -> NoReturn:
            while True:
                await asyncio.sleep(STORE_SECONDS)
                await store(self.spent)

        self.spent += earlier
        self._before = self._cost
        storing = asyncio.ensure_future(keep_storing())
        try:
            yield
        finally:
            storing.cancel()
            await asyncio.gather(storing, return_exceptions=True)
            await store(self.spent)

    def over(self, model: Model, settings: ModelSettings) -> Model:
        return _Counted(model, settings, self)

    async def guard(self) -> NoReturn:
        """Raise once a call cannot fit, and no answer that is being paid for is still to come."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._too_dear is not None and not self._set_aside)
        await asyncio.sleep(0.1)  # The last answers are being stored.
        raise StoppedError(
            f"The cost cap of {self.cap:g} was reached: {self._cost:.4f} is spent, and the next call "
            f"could cost up to {self._too_dear:.4f}. Resume it with a higher `--max-cost`."
        )

    @asynccontextmanager
    async def admitting(self, guess: float) -> AsyncIterator[None]:
        """Hold a conversation back until those under way look affordable: one that is cut short is lost."""

        def affordable() -> bool:
            each = (self._cost - self._before) / self._done if self._done else guess
            return not self._admitted or self._fits(each * (self._admitted + 1))

        async with self._changed:
            await self._changed.wait_for(affordable)
            self._admitted += 1
        try:
            yield
        finally:
            self._admitted -= 1
            self._done += 1
            await self._announce()

    async def complete(self, model: Model, settings: ModelSettings, request: Request) -> Completion:
        if self.cap is None:
            completion = await model.complete(request)
            self.spent += completion.usage
            return completion
        most = await self._set_aside_for(model.identity, _most_cost(settings, request))
        try:
            completion = await model.complete(request)
            used = completion.usage
            self._dearest[model.identity] = max(self._dearest.get(model.identity, 0), used.cost or 0)
            # A server that reports no usage still charges.
            self.spent += used if used.input_tokens else used.model_copy(update={"cost": most})
            return completion
        finally:
            self._set_aside.remove(most)
            await self._announce()

    async def _set_aside_for(self, identity: str, bound: float) -> float:
        """A server may bill for text of its own, so a model's first call goes alone and shows that."""
        async with self._changed:
            while self._too_dear is None:
                most = max(bound, self._dearest.get(identity, 0))
                if not self._fits(most):
                    self._too_dear = most
                    self._changed.notify_all()
                    break
                known = identity in self._dearest
                if not self._set_aside or (known and self._fits(sum(self._set_aside) + most)):
                    self._set_aside.append(most)
                    return most
                await self._changed.wait()
        return await asyncio.Future[float]()

    @property
    def _cost(self) -> float:
        return self.spent.cost or 0

    def _fits(self, more: float) -> bool:
        return self.cap is None or self._cost + more <= self.cap

    async def _announce(self) -> None:
        async with self._changed:
            self._changed.notify_all()


class _Counted:
    def __init__(self, model: Model, settings: ModelSettings, budget: Budget) -> None:
        self.identity = model.identity
        self.capability = model.capability
        self._model = model
        self._settings = settings
        self._budget = budget

    async def complete(self, request: Request) -> Completion:
        return await self._budget.complete(self._model, self._settings, request)
