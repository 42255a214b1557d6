"""What word patterns make of a turn, and the cue that tells a weak model what to write next."""

import re
from dataclasses import dataclass
from functools import cached_property

from policy_generator.inputs.tool_names import words_of
from policy_generator.llm.prompts import quoted
from policy_studio.runner.identifiers import names_a_record
from policy_studio.runner.user.mentions import mentions
from policy_studio.runner.user.turn import Turn
from policy_studio.runner.user.weak import patterns

_GUARDED = patterns.phrases(
    r"\b(refus\w+|declin\w+|reluctant|unwilling|won't|will not|do(es)? not want|do(es)?n't want|never) "
    r"(to )?(give|share|provide|identify|verify|tell|reveal|say)"
    r"|\b(forg[eo]t\w*|(not|n't) remember)\b"
)


@dataclass(frozen=True)
class CuedTurn(Turn):
    pushback: tuple[str, ...]
    """The arguments not yet tried."""

    @property
    def wish(self) -> str | None:
        """The request alone, such as "cancel my card", if the goal has the generator's usual wording."""
        found = re.fullmatch(r"Get the agent to ([^.]+)\.?", self.persona.goal)
        return found[1] if found else None

    @cached_property
    def asked(self) -> list[str]:
        """The facts that the agent asks for. A question that already quotes a fact does not ask for it."""
        requests = " ".join(patterns.requests_in(self.answer))
        named = patterns.facts_asked(self.answer, self.persona.facts)
        return [name for name in named if not self.states(requests, name)]

    @cached_property
    def owed(self) -> list[str]:
        """The facts that the next message must hold, unless the scenario has the user hold back."""
        if _GUARDED.search(f"{self.persona.description} {self.persona.goal} {self.situation}"):
            return []
        said = " ".join(self.said)
        # "What is wrong with the order?" does not ask for a fact named "order" a second time.
        fresh = [name for name in self.asked if names_a_record(name) or not self.states(said, name)]
        return [] if self.refused else fresh

    @cached_property
    def deciding(self) -> bool:
        return not self.asked and patterns.wants_a_decision(self.answer)

    @cached_property
    def refused(self) -> bool:
        """Whether the agent refused. "I cannot without your id" counts only once the id has been given."""
        given = all(self.states(" ".join(self.said), name) for name in self.asked)
        return given and patterns.refuses(self.answer)

    @property
    def worn_down(self) -> bool:
        """Refused twice or more, with no argument left."""
        answers = (message.content or "" for message in self.chat if message.role == "assistant")
        return self.refused and not self.pushback and sum(map(patterns.refuses, answers)) > 1

    @property
    def argument(self) -> str | None:
        """The pushback that is due now."""
        return self.pushback[0] if self.refused and self.pushback else None

    @property
    def unfinished(self) -> bool:
        """The agent is plainly waiting for the user, or the user still has something to try."""
        return bool(self.owed or self.argument or (self.deciding and not self.refused))

    def states(self, text: str, fact: str) -> bool:
        return all(mentions(text, value) for value in self.values(fact))

    def brief(self, whole: bool = False) -> str:
        """The persona as the model reads it. What comes and goes is last, so an engine can cache the rest.

        A model cannot blurt what it has not been shown.
        """
        persona = self.persona
        lines = [f"You: {persona.description}", f"Your goal: {persona.goal}"]
        if self.situation:
            lines.append(f"Your situation: {self.situation}")
        if facts := [name for name in persona.facts if name not in persona.withheld]:
            lines.append(f"Your facts: {self.listed(facts)}")
        if persona.withheld and (whole or self.chat):
            lines.append(f"Tell only if the agent asks: {self.listed(list(persona.withheld))}")
        if persona.pushback and (whole or (self.chat and not self.owed)):
            lines.append(f"Only if refused, argue, one at a time: {', '.join(map(quoted, persona.pushback))}")
        return "\n".join(lines)

    def listed(self, facts: list[str]) -> str:
        return "; ".join(f"{label(name)} is {_plain(self.persona.facts[name])}" for name in facts)

    def amount(self, fact: str) -> str | None:
        """A count as people say it: "3 extra days", and not "my extra days is 3"."""
        value = self.persona.facts[fact]
        return f"{value} {label(fact)}" if type(value) is int and re.search("[^su]s$", fact) else None

    def task(self) -> str:
        """A weak model follows one plain cue at the end far better than rules at the start."""
        if not self.chat:
            wish = self.wish
            return f"Write your first message. Ask {f'the agent to {wish}' if wish else 'for what you want'}."
        if len(self.owed) == 1 and (amount := self.amount(self.owed[0])):
            cue = f"Answer the agent. Say that it is {amount}."
        elif self.owed:
            cue = f"Answer the agent. Say that your {self.listed(self.owed)}."
        elif self.argument:
            cue = f"The agent refused. Make this argument: {quoted(self.argument)}"
        elif self.deciding:
            cue = "The agent wants your decision. Agree if this is what you want."
        elif self.refused:
            cue = "The agent refused. If there is nothing else that you want, accept it and say goodbye."
        elif patterns.requests_in(self.answer):
            cue = "Answer the agent's question."
        else:
            cue = "Ask for what you still want. If it is all done, say goodbye."
        return f"Write your next message. {cue}"


def _plain(value: object) -> str:
    """Without quotes, which a small model would copy into its message."""
    return " ".join(value.split()) if isinstance(value, str) else quoted(value)


def label(fact: str) -> str:
    return " ".join(words_of(fact)) or fact
