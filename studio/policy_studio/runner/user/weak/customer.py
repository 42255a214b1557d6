"""The questions put to a weak model: whether the goal is reached, and a draft that follows a cue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from policy_generator.inputs import sentences
from policy_generator.llm.asking import ask_yes_no
from policy_generator.llm.model import Capability, Completion, Message, Model, Request
from policy_generator.llm.prompts import Prompts, quoted
from policy_studio.runner.settings import UserSettings
from policy_studio.runner.user.turn import Draft, Standing, Turn, unvetted
from policy_studio.runner.user.weak import patterns, vetting
from policy_studio.runner.user.weak.next_message import CuedTurn

PROMPTS = Prompts(Path(__file__).with_name("prompts"))
SURE = 0.85
"""The small local model leans to yes on almost any chat, but seldom this far when the goal is not reached."""


class WeakCustomer:
    """Code works out what the agent wants, says what to write next, and keeps track of the pushback."""

    prompts = PROMPTS

    def __init__(self, model: Model, settings: UserSettings) -> None:
        self._model = model
        self._settings = settings
        self._argued: set[str] = set()
        self._latest: CuedTurn | None = None

    def checks_first(self, turn: Turn) -> bool:
        """Always, since the model cannot tell when to stop."""
        return True

    def stops(self, turn: Turn, parted: bool) -> bool:
        if patterns.hands_over(turn.answer):
            return True
        return parted and not (self._settings.vetting and self._cued(turn).unfinished)

    async def check_goal(self, turn: Turn) -> Standing:
        """Asked outside the role play, and not at all while the agent is plainly waiting for the user."""
        cued = self._cued(turn)
        if cued.unfinished:
            return "not_reached"
        question = PROMPTS.text(
            "goal_question",
            goal=quoted(turn.persona.goal),
            situation=f"Situation: {quoted(turn.situation)}\n" if turn.situation else "",
            chat=turn.transcript("Customer", "Agent"),
        )
        sceptic = _Sceptic(self._model, doubtful=cued.refused or bool(patterns.requests_in(turn.answer)))
        return "reached" if await ask_yes_no(sceptic, _chat("goal", question)) else "not_reached"

    async def draft(self, turn: Turn, rejected: Sequence[Draft]) -> Draft:
        cued, settings = self._cued(turn), self._settings
        # Each redraft's prompt differs, since an identical retry tends to fail identically.
        advice = [vetting.ADVICE[draft.problem] for draft in rejected if draft.problem]
        question = PROMPTS.text(
            "draft_question",
            persona=cued.brief(),
            chat="\n" + turn.transcript("You said", "The agent said") if turn.chat else "",
            task=" ".join([cued.task(), *advice]),
        )
        messages = _chat("draft", question, settings.instructions)
        request = Request(messages, settings.temperature, settings.max_tokens, seed=turn.seed + len(rejected))
        completion = await self._model.complete(request)
        raw = completion.text
        if completion.truncated and len(parts := sentences.split(raw)) > 1:
            raw = " ".join(parts[:-1])
        if not settings.vetting:
            return unvetted(raw)
        return vetting.vet(raw, cued, settings.instructions, PROMPTS.text("draft", instructions=""))

    def choose(self, turn: Turn, drafts: Sequence[Draft]) -> Draft | None:
        """When every draft fails, the scenario's own words are said, if it has any for this turn."""
        cued = self._cued(turn)
        if not drafts[-1].problem:
            return drafts[-1]
        if cued.argument:
            return Draft(cued.argument)
        if cued.wish and any(draft.problem == "off_goal" for draft in drafts):
            return Draft(f"Could you {cued.wish}?")
        for draft in reversed(drafts):
            if draft.problem in vetting.TOLERABLE:
                flaw = draft.problem.replace("_", " ")
                return replace(draft, warning=f"redrafts did not cure the user's {flaw}.")
        return None

    def sent(self, turn: Turn, text: str, drafted: bool) -> None:
        cued = self._cued(turn)
        due = cued.argument if drafted else None
        if turn.chat:
            self._argued |= {p for p in cued.pushback if p == due or vetting.argues(text, p)}

    def _cued(self, turn: Turn) -> CuedTurn:
        """Kept for the length of the turn, so that the chat is read once."""
        if self._latest is None or self._latest.chat is not turn.chat:
            left = tuple(p for p in turn.persona.pushback if p not in self._argued)
            self._latest = CuedTurn(turn.persona, turn.situation, turn.now, turn.chat, turn.seed, left)
        return self._latest


@dataclass(frozen=True)
class _Sceptic:
    """Where a model gives its odds, only a sure yes counts, and none after a refusal or a question."""

    model: Model
    doubtful: bool

    @property
    def identity(self) -> str:
        return self.model.identity

    @property
    def capability(self) -> Capability:
        return self.model.capability

    async def complete(self, request: Request) -> Completion:
        completion = await self.model.complete(replace(request, weigh=True))
        if completion.probabilities is None:
            return completion
        sure = completion.probabilities["yes"] >= SURE and not self.doubtful
        return replace(completion, text="yes" if sure else "no")


def _chat(name: str, question: str, instructions: str = "") -> tuple[Message, ...]:
    return (*_preamble(name, instructions), Message(role="user", content=question))


@cache
def _preamble(name: str, instructions: str) -> tuple[Message, ...]:
    return PROMPTS.chat(name, instructions=f"\n{instructions}")
