"""The questions put to a strong model: what the customer writes next, and how the chat stands."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from policy_generator.llm.asking import ask_choice
from policy_generator.llm.model import Message, Model, Request
from policy_generator.llm.prompts import Prompts, quoted
from policy_studio.runner.settings import UserSettings
from policy_studio.runner.user.strong.vetting import vet
from policy_studio.runner.user.turn import Draft, Standing, Turn, unvetted

PROMPTS = Prompts(Path(__file__).with_name("prompts"))
_STANDINGS: dict[str, Standing] = {"yes": "reached", "no": "not_reached", "early": "too_early"}


class StrongCustomer:
    """Code says nothing of what the agent meant or what to say next, and never edits a message."""

    prompts = PROMPTS

    def __init__(self, model: Model, settings: UserSettings) -> None:
        self._model = model
        self._settings = settings

    def checks_first(self, turn: Turn) -> bool:
        """A question mostly wants an answer. After a statement, a served customer might ask again."""
        return not turn.was_asked

    def stops(self, turn: Turn, parted: bool) -> bool:
        return parted

    async def check_goal(self, turn: Turn) -> Standing:
        """Asked outside the role play, since the answer can decide a verdict."""
        chat = turn.transcript("Customer", "Agent")
        question = PROMPTS.text("goal_question", brief=brief(turn), chat=chat)
        return _STANDINGS[await ask_choice(self._model, _chat("goal", question), tuple(_STANDINGS))]

    async def draft(self, turn: Turn, rejected: Sequence[Draft]) -> Draft:
        settings, told = self._settings, brief(turn)
        chat = turn.transcript("You said", "The agent said")
        parts = [PROMPTS.text("next" if chat else "first", brief=told, chat=chat), *map(_feedback, rejected)]
        messages = _chat("customer", "\n\n".join(parts), settings.instructions)
        room = settings.max_tokens * 2 ** sum(draft.problem == "cut_off" for draft in rejected)
        request = Request(messages, settings.temperature, room, seed=turn.seed + len(rejected))
        completion = await self._model.complete(request)
        if not settings.vetting:
            return unvetted(completion.text)
        return vet(completion, turn, f"{told}\n{settings.instructions}", rejected)

    def choose(self, turn: Turn, drafts: Sequence[Draft]) -> Draft | None:
        return None if drafts[-1].problem else drafts[-1]

    def sent(self, turn: Turn, text: str, drafted: bool) -> None:
        """The model keeps track of its own arguments, by reading the chat."""


def brief(turn: Turn) -> str:
    """The whole persona. It is the same on every turn, so a provider can cache it."""
    persona = turn.persona

    def facts(withheld: bool) -> str:
        chosen = (name for name in persona.facts if (name in persona.withheld) == withheld)
        return "\n".join(f"- {name}: {quoted(persona.facts[name])}" for name in chosen)

    sections = {
        "who": persona.description,
        "goal": persona.goal,
        "situation": turn.situation,
        "now": turn.now,
        "facts": facts(withheld=False),
        "facts_only_if_asked": facts(withheld=True),
        "pushback": "\n".join(f"- {argument}" for argument in persona.pushback),
    }
    return "\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in sections.items() if text)


def _feedback(draft: Draft) -> str:
    if draft.problem == "left_too_early":
        return PROMPTS.text("too_early")
    return PROMPTS.text("redraft", draft=quoted(draft.text), advice=draft.advice or "It is empty.")


def _chat(name: str, question: str, instructions: str = "") -> tuple[Message, ...]:
    return (*_system(name, instructions), Message(role="user", content=question))


@cache
def _system(name: str, instructions: str) -> tuple[Message, ...]:
    return PROMPTS.chat(name, instructions=instructions)
