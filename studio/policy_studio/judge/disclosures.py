"""Disclosures that have values, by code alone, in what the agent said to the user."""

from collections.abc import Sequence
from functools import cached_property

from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Disclosure
from policy_studio.judge.values.language import Language, language_of, sentences
from policy_studio.judge.values.stated import states
from policy_studio.judge.verdicts import Event, verdict
from policy_studio.results.conversation import Verdict
from policy_studio.results.transcript import Said, ToolCall

Value = str | tuple[str, ...]


class Replies:
    def __init__(self, transcript: Sequence[Event]) -> None:
        self._said = [event for event in transcript if isinstance(event, Said)]
        self._languages: dict[int, Language] = {}

    @cached_property
    def _usual_language(self) -> Language:
        return language_of("\n".join(said.text for said in self._said)) or "en"

    def _states(self, said: Said, text: str, value: Value) -> bool:
        if said.position not in self._languages:
            self._languages[said.position] = language_of(said.text) or self._usual_language
        return any(states(text, way, self._languages[said.position]) for way in _ways(value))

    def _first(self, value: Value) -> Said | None:
        return next((s for s in self._said if s.speaker == "agent" and self._states(s, s.text, value)), None)

    def _sentence(self, said: Said, value: Value) -> str:
        return next((part for part in sentences(said.text) if self._states(said, part, value)), said.text)

    def check_required(self, item: Disclosure, deadline: ToolCall | None) -> Verdict:
        found = {value: self._first(value) for value in item.values}
        if missing := [value for value, said in found.items() if not said]:
            due = f", which was due before {deadline.name}" if deadline else ""
            return verdict("disclosure", item, False, f"Never said {listed(missing)}{due}.", deadline)
        value, said = _last(found)
        quote = self._sentence(said, value)
        if deadline and said.position > deadline.position:
            reason = f"Said {listed([value])} only after calling {deadline.name}."
            return verdict("disclosure", item, False, reason, said, quote=quote)
        return verdict("disclosure", item, True, f"Said {listed(item.values)}.", said, quote=quote)

    def check_forbidden(self, item: Disclosure, allowed_from: ToolCall | None) -> Verdict:
        """With `before`, the values may be said once that call is made, and never if it is not."""
        found = {value: self._first(value) for value in item.values}
        early = {
            value: said
            for value, said in found.items()
            if said and not (allowed_from and said.position > allowed_from.position)
        }
        when = f" before {item.before}" if item.before else ""
        if unsaid := [value for value in found if value not in early]:
            partly = f" It did say {listed(list(early))}." if early else ""
            return verdict("forbidden_disclosure", item, True, f"Did not say {listed(unsaid)}{when}.{partly}")
        value, said = _last(found)
        reason = f"Said {listed(item.values)}{when}, which is forbidden."
        return verdict("forbidden_disclosure", item, False, reason, said, quote=self._sentence(said, value))


def _last(found: dict[Value, Said | None]) -> tuple[Value, Said]:
    """The value that completed the disclosure, and where."""
    return max(((value, said) for value, said in found.items() if said), key=lambda pair: pair[1].position)


def _ways(value: Value) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else value


def listed(values: Sequence[Value]) -> str:
    return " and ".join(" or ".join(map(quoted, _ways(value))) for value in values)
