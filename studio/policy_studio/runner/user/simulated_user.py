"""The simulated user: a model that plays a persona, and code that decides when it may stop."""

from collections.abc import Sequence

from policy_generator.base.frozen import digest
from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Message, Metered, Model, Usage
from policy_generator.scenario import Scenario
from policy_studio.results.conversation import Ending
from policy_studio.results.runs import Stamp
from policy_studio.runner.settings import UserSettings
from policy_studio.runner.user import vetting
from policy_studio.runner.user.steps import PROMPTS, Moves
from policy_studio.runner.user.turn import Turn
from policy_studio.runner.user.vetting import Draft
from policy_studio.web import storable

REVISION = 2
"""Raise it when a change to the cues or to vetting alters how users behave: people must then label afresh."""


class SimulatedUser:
    def __init__(self, model: Model, settings: UserSettings | None = None) -> None:
        self.model = model
        self.settings = settings or UserSettings()

    @property
    def stamp(self) -> Stamp:
        settings = self.settings.model_dump(mode="json", exclude={"overlap"})
        version = {"model": self.model.identity, "prompts": digest(PROMPTS.digest, REVISION)}
        return Stamp(name=self.model.identity, settings=version | settings)

    def actor(self, scenario: Scenario, replicate: int, replay: Sequence[str] = ()) -> "Actor":
        return Actor(self.model, self.settings, scenario, replicate, replay)


class Actor:
    """The user of one conversation. It keeps the scenario's input, and nothing of its items or tools."""

    def __init__(
        self, model: Model, settings: UserSettings, scenario: Scenario, replicate: int, replay: Sequence[str]
    ) -> None:
        persona = scenario.input.persona
        self._model = Metered(model)
        self._settings = settings
        self._input = scenario.input
        self._identity = (scenario.id, replicate)
        self._script = tuple(replay) or tuple(filter(None, [persona.opening]))
        self._max_turns = max(persona.max_turns or settings.max_turns, len(self._script))
        self._pushback = persona.pushback
        self._leaving = False
        self.interventions: list[str] = []
        self.warnings: list[str] = []

    @property
    def usage(self) -> Usage:
        return self._model.usage

    async def respond(self, chat: Sequence[Message]) -> tuple[str, None] | tuple[None, Ending]:
        """The next message or the ending. A parting message is delivered too, so the agent can act on it."""
        from policy_studio.runner.user.graph import take_turn

        moves = self._moves(chat)
        turn = moves.turn
        if len(turn.said) < len(self._script):
            return self._say(self._script[len(turn.said)], turn, cued=False)
        staying = self._settings.vetting and turn.unfinished
        if (left := self._leaving and not staying) or len(turn.said) >= self._max_turns:
            if await moves.goal_reached():
                return None, "goal_reached"
            return None, "user_left" if left else "turn_limit"
        drafts = await take_turn(moves)
        if not drafts:
            return None, "goal_reached"
        chosen = self._choose(drafts, turn)
        if not chosen.text:
            return None, "user_left"
        self._leaving = chosen.leaving
        return self._say(chosen.text, turn, cued=True)

    def _moves(self, chat: Sequence[Message]) -> Moves:
        seed = int(digest(self._identity, len(chat)), 16) % 2**30
        turn = Turn(self._input.persona, self._input.situation or "", tuple(chat), self._pushback, seed)
        return Moves(self._model, self._settings, turn)

    def _say(self, text: str, turn: Turn, cued: bool) -> tuple[str, None]:
        due = turn.argument if cued else None
        if turn.chat:
            self._pushback = tuple(p for p in self._pushback if p != due and not vetting.argues(text, p))
        return storable(text), None

    def _choose(self, drafts: Sequence[Draft], turn: Turn) -> Draft:
        self.interventions += [name for draft in drafts for name in draft.caught]
        if not drafts[-1].problem:
            return drafts[-1]
        if turn.argument:
            return Draft(turn.argument)
        if turn.wish and any(draft.problem == "off_goal" for draft in drafts):
            return Draft(f"Could you {turn.wish}?")
        for draft in reversed(drafts):
            if draft.problem in vetting.TOLERABLE:
                flaw = draft.problem.replace("_", " ")
                self.warnings.append(f"Turn {len(turn.said) + 1}: redrafts did not cure the user's {flaw}.")
                return draft
        problems = ", ".join(str(draft.problem) for draft in drafts)
        raise UnusableAnswerError(
            f"{self._model.identity} wrote no usable message in {len(drafts)} drafts ({problems}). "
            "Run it again, or choose a stronger model."
        )
