"""Conversations for people: why one failed, or all that was said."""

from collections.abc import Iterator
from textwrap import indent

from rich.console import RenderableType

from policy_studio.cli.inspect import span
from policy_studio.cli.output import styled
from policy_studio.cli.views.simulation_set import describe
from policy_studio.evidence.causes import BLAMED
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.results.transcript import Said, ToolCall, events
from policy_studio.workflows.project.lookup import earlier_attempts, find_conversation
from policy_studio.workflows.project.studio import Studio

_COLOURS = {"passed": "green", "failed": "red", "error": "yellow"}
_ANSWERS = {True: ("met", "green"), False: ("NOT MET", "red"), None: ("not evaluated", "yellow")}


class Transcripts:
    """Fetches the messages of only those conversations that are shown."""

    def __init__(self, studio: Studio, run: Run, simulation_set: SimulationSet | None) -> None:
        self._studio = studio
        self._run = run
        self._rules = {rule.id: rule for rule in simulation_set.rules} if simulation_set else {}
        self._set = simulation_set
        self._scenarios = {s.id: s for s in simulation_set.scenarios} if simulation_set else {}

    def problem(self, conversation: Conversation) -> Iterator[RenderableType]:
        yield from self._heading(conversation)
        happened = self._events(conversation)
        for verdict in conversation.verdicts:
            if verdict.stands is False:
                yield from self._verdict(conversation, verdict)
                # Something that never happened has no turn, so show how the conversation ended.
                turn = verdict.turn if verdict.turn is not None or not happened else happened[-1].turn
                if shown := [_line(event) for event in happened if event.turn == turn]:
                    yield f"    Turn {turn}{', the last' if verdict.turn is None else ''}:"
                    yield indent("\n".join(shown), "      ")
        yield ""

    def whole(self, conversation: Conversation) -> Iterator[RenderableType]:
        yield from self._heading(conversation)
        key = (conversation.scenario_id, conversation.replicate)
        for number, earlier in enumerate(earlier_attempts(self._studio, self._run.id, key), 1):
            yield f"  Attempt {number} ended in an error: {earlier.error}"
        for event in self._events(conversation):
            first, _, rest = _line(event).partition("\n")
            yield f"  {event.turn:>2} {first}" + (f"\n{indent(rest, '     ')}" if rest else "")
        for verdict in conversation.verdicts:
            yield from self._verdict(conversation, verdict)
        yield from (f"  Warning: {warning}" for warning in conversation.warnings)
        yield ""

    def _events(self, conversation: Conversation) -> list[Said | ToolCall]:
        key = (conversation.scenario_id, conversation.replicate)
        return events(find_conversation(self._studio, self._run.id, key).messages)

    def _heading(self, conversation: Conversation) -> Iterator[RenderableType]:
        scenario = self._scenarios.get(conversation.scenario_id)
        replicate = f", replicate {conversation.replicate}" if self._run.replicates > 1 else ""
        ending = f" ({conversation.ended.replace('_', ' ')})" if conversation.ended else ""
        title = f": {scenario.title}" if scenario and scenario.title else ""
        heading = f"{conversation.scenario_id}{replicate} {conversation.status.upper()}{ending}{title}"
        yield styled(heading, f"bold {_COLOURS.get(conversation.status, '')}")
        if conversation.error:
            yield f"  {conversation.error}"
        if (review := conversation.review) and conversation.status == "failed" and not self._run.audit:
            yield f"  Reviewed as {BLAMED[review.blame]}: {' '.join(review.cause.split())}"

    def _verdict(self, conversation: Conversation, verdict: Verdict) -> Iterator[RenderableType]:
        scenario = self._scenarios.get(conversation.scenario_id)
        items = {item.id: describe(item) for _, item in scenario.expected.items} if scenario else {}
        minor = verdict.stands is False and not verdict.fails
        answer, colour = ("minor breach", "yellow") if minor else _ANSWERS[verdict.stands]
        what = f", {verdict.kind.replace('_', ' ')}: {items[verdict.item]}" if verdict.item in items else ""
        yield styled(f"  {verdict.item} {answer}{what}", colour)
        if rule := self._rules.get(verdict.rule or ""):
            place = span(rule.lines) + (self._set.in_file(rule.lines) if self._set else "")
            yield f'    Rule {rule.id}, line {place}: "{" ".join(rule.quote.split())}"'
        elif verdict.rule:
            yield f"    Rule {verdict.rule}"
        yield f"    Reason (by {verdict.method}): {verdict.reason}"
        if verdict.quote:
            yield f"    Evidence: {' '.join(verdict.quote.split())}"
        if overrule := verdict.overrule:
            yield f"    Reviewed by {overrule.by}: {overrule.reason}"


def _line(event: Said | ToolCall) -> str:
    label: str
    if isinstance(event, Said):
        label, text = event.speaker, event.text
    else:
        label, text = "tool", f"{event.name}({event.raw_arguments}) -> {event.result}"
    # Indented, so that a line in a message cannot pass for another speaker's.
    return f"{label + ':':<7}" + text.replace("\n", "\n       ")
