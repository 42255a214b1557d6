"""The simulated user: a model that plays a persona, and the ending that its conversation comes to."""

from collections.abc import Sequence

from policy_generator.base.frozen import digest
from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Message, Metered, Model, Usage
from policy_generator.scenario import Scenario
from policy_studio.results.conversation import Ending
from policy_studio.results.runs import Stamp
from policy_studio.runner.settings import UserSettings
from policy_studio.runner.user.strong.customer import StrongCustomer
from policy_studio.runner.user.turn import Customer, Draft, Turn
from policy_studio.runner.user.weak.customer import WeakCustomer
from policy_studio.web import storable

REVISION = 3
"""Raise it when a change to the code alters how users behave: people must then label afresh."""


def _customer_for(model: Model) -> type[StrongCustomer] | type[WeakCustomer]:
    return WeakCustomer if model.capability == "weak" else StrongCustomer


class SimulatedUser:
    def __init__(self, model: Model, settings: UserSettings | None = None) -> None:
        self.model = model
        self.settings = settings or UserSettings()

    @property
    def stamp(self) -> Stamp:
        settings = self.settings.model_dump(mode="json", exclude={"overlap"})
        prompts = digest(_customer_for(self.model).prompts.digest, REVISION)
        version = {"model": self.model.identity, "prompts": prompts}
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
        self._customer: Customer = _customer_for(model)(self._model, settings)
        self._settings = settings
        self._input = scenario.input
        self._identity = (scenario.id, replicate)
        self._script = tuple(replay) or tuple(filter(None, [persona.opening]))
        self._max_turns = max(persona.max_turns or settings.max_turns, len(self._script))
        self._parted = False
        self.interventions: list[str] = []
        self.warnings: list[str] = []

    @property
    def usage(self) -> Usage:
        return self._model.usage

    async def respond(self, chat: Sequence[Message]) -> tuple[str, None] | tuple[None, Ending]:
        """The next message or the ending. A parting message is delivered too, so the agent can act on it."""
        from policy_studio.runner.user.graph import Progress, take_turn

        customer, turn = self._customer, self._turn(chat)
        if len(turn.said) < len(self._script):
            return self._say(turn, self._script[len(turn.said)], drafted=False)
        standing = None
        stopping, out_of_turns = customer.stops(turn, self._parted), len(turn.said) >= self._max_turns
        if stopping or out_of_turns:
            standing = await customer.check_goal(turn)
            if standing == "reached":
                return None, "goal_reached"
            if stopping and standing == "not_reached":
                return None, "user_left"
            if out_of_turns:
                return None, "turn_limit"
            self.interventions.append("left_too_early")
        done = await take_turn(Progress(customer, self._settings, turn, standing))
        self.interventions += [name for draft in done.drafts for name in draft.caught]
        if done.standing == "reached":
            return None, "goal_reached"
        chosen = self._choose(turn, done.drafts)
        if not chosen.text:
            if done.standing == "too_early":
                self.warnings.append("The user left although it seemed to have more to say or to wait for.")
            return None, "user_left"
        self._parted = chosen.leaving
        return self._say(turn, chosen.text, drafted=True)

    def _turn(self, chat: Sequence[Message]) -> Turn:
        given = self._input
        seed = int(digest(self._identity, len(chat)), 16) % 2**30
        now = str(given.context.get("now") or "")  # The one part of the agent's context that anyone knows.
        return Turn(given.persona, given.situation or "", now, tuple(chat), seed)

    def _say(self, turn: Turn, text: str, drafted: bool) -> tuple[str, None]:
        self._customer.sent(turn, text, drafted)
        return storable(text), None

    def _choose(self, turn: Turn, drafts: Sequence[Draft]) -> Draft:
        if (chosen := self._customer.choose(turn, drafts)) is None:
            problems = ", ".join(str(draft.problem) for draft in drafts)
            raise UnusableAnswerError(
                f"{self._model.identity} wrote no usable message in {len(drafts)} drafts ({problems}). "
                "Run it again, or choose a stronger model."
            )
        if chosen.warning:
            self.warnings.append(f"Turn {len(turn.said) + 1}: {chosen.warning}")
        return chosen
