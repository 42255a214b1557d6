"""What the simulated user can do on its turn: ask whether the goal is reached, write a draft, vet it."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from policy_generator.llm.asking import ask_yes_no
from policy_generator.llm.model import Capability, Completion, Message, Model, Request
from policy_generator.llm.prompts import Prompts, quoted
from policy_studio.runner.settings import UserSettings
from policy_studio.runner.user import phrases as reading
from policy_studio.runner.user import vetting
from policy_studio.runner.user.turn import Turn
from policy_studio.runner.user.vetting import Draft

PROMPTS = Prompts(Path(__file__).with_name("prompts"))
SURE = 0.85
"""The small local model leans to yes on almost any chat, but seldom this far when the goal is not reached."""


@dataclass(frozen=True)
class Moves:
    model: Model
    settings: UserSettings
    turn: Turn

    async def goal_reached(self) -> bool:
        """Asked outside the role play, and not at all while the agent is plainly waiting for the user."""
        turn = self.turn
        if not turn.chat or turn.unfinished:
            return False
        chat = turn.transcript("Customer", "Agent")
        question = PROMPTS.text("goal_question", goal=quoted(turn.persona.goal), chat=chat)
        doubtful = turn.refused or bool(reading.requests_in(turn.answer))
        return await ask_yes_no(_Sceptic(self.model, doubtful), _chat("goal", question))

    async def write(self, rejected: tuple[Draft, ...]) -> str:
        turn, settings = self.turn, self.settings
        # Each redraft's prompt differs, since an identical retry tends to fail identically.
        advice = [vetting.ADVICE[draft.problem] for draft in rejected if draft.problem]
        question = PROMPTS.text(
            "draft_question",
            persona=turn.brief(),
            chat="\n" + turn.transcript("You said", "The agent said") if turn.chat else "",
            task=" ".join([turn.task(), *advice]),
        )
        messages = _chat("draft", question, settings.instructions)
        request = Request(messages, settings.temperature, settings.max_tokens, seed=turn.seed + len(rejected))
        completion = await self.model.complete(request)
        if completion.truncated and len(parts := reading.sentences(completion.text)) > 1:
            return " ".join(parts[:-1])
        return completion.text

    def vet(self, raw: str) -> Draft:
        if not self.settings.vetting:
            return vetting.unvetted(raw)
        examples = PROMPTS.text("draft", instructions="") if self.model.capability == "weak" else None
        return vetting.vet(raw, self.turn, self.settings.instructions, examples)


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
