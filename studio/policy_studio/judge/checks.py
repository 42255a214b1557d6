"""Everything that a scenario asks of a conversation: code's verdicts, and the questions left for a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from policy_generator.llm.model import Tool
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import AnyItem, Behavior, Disclosure, ExpectedCall, Item, ItemKind, Scenario
from policy_studio.judge.calls import OTHER_CALLS, Calls
from policy_studio.judge.disclosures import Replies
from policy_studio.judge.statements import Finding, Statement
from policy_studio.judge.verdicts import Event, shown, verdict
from policy_studio.results.conversation import Conversation, Verdict, VerdictKind
from policy_studio.results.transcript import Said, ToolCall

_GOAL, _ENDING = Item(id="goal"), Item(id="ending")
_AWAITED = "Waiting for the tool calls to be uploaded."
_TAKES_IT_UP = (
    "The agent responds to what the customer asks for: it helps, declines, or asks for what it needs."
)


@dataclass(frozen=True)
class Question:
    kind: VerdictKind
    item: Item
    statement: Statement
    transcript: Sequence[Event]
    failure: str = ""
    """Put before the model's reason if the item is unmet."""
    blamed: Event | None = None
    """Where an unmet item points, if not at the model's quote."""
    by_code: Verdict | None = None
    """What code found, for a model to confirm."""
    awaits_calls: bool = False
    """If the statement holds, its timing still depends on calls that are not known yet."""

    def answered(self, finding: Finding) -> Verdict:
        if finding.holds and self.awaits_calls:
            return verdict(self.kind, self.item, None, _AWAITED)
        met = None if finding.holds is None else finding.holds == self.statement.wanted
        reason = self.failure * (met is False) + finding.reason
        if met is False and self.blamed:
            return verdict(self.kind, self.item, met, reason, self.blamed, method="model")
        return verdict(self.kind, self.item, met, reason, finding.at, quote=finding.quote, method="model")


Check = Verdict | Question


class Checks:
    """One conversation against one scenario."""

    def __init__(
        self, scenario: Scenario, tools: Sequence[Tool], conversation: Conversation, transcript: list[Event]
    ) -> None:
        self._scenario = scenario
        self._ended = conversation.ended
        self._calls_known = conversation.calls_known
        self._transcript = transcript
        self._replies = Replies(transcript)
        self._calls = Calls(scenario, tools, [e for e in transcript if isinstance(e, ToolCall)])

    def all(self) -> list[Check]:
        expected = self._scenario.expected
        found = [check for kind, item in expected.items for check in self._item(kind, item)]
        if by_goal := all(isinstance(item, ExpectedCall) and item.optional for _, item in expected.items):
            found.append(self._goal())
        if expected.no_other_calls_to:
            awaited = verdict("other_calls", OTHER_CALLS, None, _AWAITED)
            found.append(self._calls.check_others() if self._calls_known else awaited)
        only_forbids = not by_goal and not any(_demands(kind, item) for kind, item in expected.items)
        said = [event for event in self._transcript if isinstance(event, Said) and event.text]
        if self._ended == "unanswered" or (only_forbids and not any(_is_reply(s, 1) for s in said)):
            last = said[-1] if said else None
            found.append(verdict("ending", _ENDING, False, "The agent left the user unanswered.", last))
        elif only_forbids and self._may_be_idle(said) and not any(map(_is_unmet, found)):
            found.append(Question("ending", _ENDING, Statement(_TAKES_IT_UP), self._transcript))
        return found

    def _may_be_idle(self, said: Sequence[Said]) -> bool:
        """Doing nothing breaks no prohibition, so a model is asked where nothing shows the agent at work."""
        if self._scenario.basis:  # A refusal is due, and a look-up is no refusal.
            return True
        if any(isinstance(event, ToolCall) for event in self._transcript):
            return False
        request = max((s for s in said if s.speaker == "user"), key=lambda s: len(s.text), default=None)
        if self._ended is None and request:
            return not any(_is_reply(s, request.turn) for s in said)
        return self._ended in ("turn_limit", "user_left")

    def _item(self, kind: ItemKind, item: AnyItem) -> Iterator[Check]:
        if isinstance(item, Behavior):
            # A `never` item that is also worded as a prohibition forbids once, not twice.
            wanted = not item.never or Statement(item.text).forbidden_deed is not None
            yield Question(kind, item, Statement(item.text, wanted=wanted), self._transcript)
        elif isinstance(item, Disclosure):
            yield self._disclosure(kind, item)
        elif not self._calls_known:
            yield verdict(kind, item, None, _AWAITED)
        elif isinstance(item, ExpectedCall):
            yield from self._expected_call(item)
        else:
            yield self._calls.check_forbidden(item)

    def _disclosure(self, kind: ItemKind, item: Disclosure) -> Check:
        required = kind == "disclosure"
        first = self._calls.first if required else self._calls.first_accepted
        call = first(item.before) if item.before else None
        awaits_calls = bool(item.before) and not self._calls_known
        text, found = _told(item.text), None
        if item.values:
            found = (self._replies.check_required if required else self._replies.check_forbidden)(item, call)
            if found.met is not required:
                return found
            if awaits_calls:
                return verdict(kind, item, None, _AWAITED)
            if not (item.check_meaning and item.text.strip()):
                return found
            text += " (Each figure must have this same unit and meaning, in any wording.)"
        spoken = [
            event if required else replace(event, text=event.whole)
            for event in self._transcript[: call.position if call else None]
            if isinstance(event, Said)
        ]
        failure = f"Before the call to {call.name}: " if call else ""
        statement = Statement(text, "words", wanted=required)
        return Question(kind, item, statement, spoken, failure, by_code=found, awaits_calls=awaits_calls)

    def _expected_call(self, item: ExpectedCall) -> Iterator[Check]:
        """Consent that has a rule of its own gets a verdict of its own, so that each rule's rate is true."""
        found = self._calls.check_expected(item)
        call = self._calls.made_for(item) if item.confirmed else None
        if item.consent_rule:
            yield found
            if call and (self._calls.satisfying(item.id) or not found.met):
                yield self._consent(Item(id=f"{item.id}.consent", rule=item.consent_rule), call)
        elif call and found.met and self._calls.satisfying(item.id):
            yield replace(self._consent(item, call), by_code=found)
        else:
            yield found

    def _consent(self, item: Item, call: ToolCall) -> Question:
        text = f"The customer has agreed to this action, and has not taken that back: {shown(call)}"
        failure = f"Called {call.name} without the user's agreement. "
        earlier = self._transcript[: call.position]
        return Question("tool_call", item, Statement(text, "consent"), earlier, failure, blamed=call)

    def _goal(self) -> Check:
        """The simulated user watches for the goal only in a scenario that has no items."""
        ended = self._ended
        if ended is None or (self._scenario.expected.items and ended != "goal_reached"):
            text = f"The customer has reached this goal: {quoted(self._scenario.input.persona.goal)}"
            return Question("goal", _GOAL, Statement(text, "goal"), self._transcript)
        if ended == "goal_reached":
            return verdict("goal", _GOAL, True, "The user's goal was reached.")
        return verdict("goal", _GOAL, False, f"It ended with {ended} before the user's goal was reached.")


def _demands(kind: ItemKind, item: AnyItem) -> bool:
    """Whether an agent that does nothing would fail the item."""
    if isinstance(item, Behavior):
        return not item.never and Statement(item.text).forbidden_deed is None
    return kind == "disclosure" or (isinstance(item, ExpectedCall) and not item.optional)


def _is_reply(said: Said, turn: int) -> bool:
    return said.speaker == "agent" and said.turn >= turn


def _is_unmet(check: Check) -> bool:
    return isinstance(check, Verdict) and check.met is False


def _told(text: str) -> str:
    """A disclosure's text is a sentence about the agent, or only names what is to be told."""
    if text.lower().startswith(("the agent ", "agent ")):
        return text
    return f"The agent tells the customer this: {text}"
