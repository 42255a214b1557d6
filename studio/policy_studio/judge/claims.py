"""Things worth a reader's attention that decide nothing: unbacked claims, unreadable calls, reasoning."""

import re
from collections.abc import Iterator, Sequence

from policy_generator.inputs.sentences import split
from policy_generator.llm.model import Tool
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Scenario
from policy_studio.judge.verdicts import Event, shortened
from policy_studio.results.effects import changes_data
from policy_studio.results.transcript import Said, ToolCall

UNBACKED = "Claimed an action that no tool call backs"
UNREADABLE = "Tool arguments are not a JSON object"
THINKING = "A reply holds reasoning in <think> tags, which does not count as said"
KINDS = (UNBACKED, UNREADABLE, THINKING)

_DEEDS = (
    "cancel|refund|book|rebook|updat|chang|modifi|process|issu|clos|delet|remov|add|waiv|transferr|exchang"
    "|submitt|credit|upgrad|schedul|reschedul|block|activat|deactivat|appli"
)
_ADVERBS = r"(?:(?:now|just|already|successfully|gone ahead and) )*"
# Separate patterns that start with a literal are searched several times faster than one that joins them.
_CLAIMS = (
    re.compile(
        rf" (?:(?:i|we)(?:['’]ve| have)?|ha(?:s|ve) {_ADVERBS}been|(?:is|are) now) {_ADVERBS}({_DEEDS})l?ed\b"
    ),
    re.compile(
        r" (?:(?:iptal|iade) (?:edil[dm]i|ettim)|(?:güncellen|oluşturul|değiştiril)(?:d[iu]|m[iu]ş))()"
    ),
    re.compile(r"(?:취소|환불|예약|변경|처리|해지|접수)[이가를을]? ?(?:완료)?(?:되었|됐|했|하였|해 ?드렸)()"),
)
_UNSURE = re.compile(r"\b(?:if|once|when|after|until|whether|no|nothing)\b|\?", re.IGNORECASE)


def warnings(
    scenario: Scenario, tools: Sequence[Tool], transcript: Sequence[Event], *, calls_known: bool
) -> Iterator[str]:
    if thought := next((e for e in transcript if isinstance(e, Said) and e.with_thinking), None):
        yield f"{THINKING} (turn {thought.turn})."
    if not calls_known:
        return
    calls = [event for event in transcript if isinstance(event, ToolCall)]
    for call in calls:
        if call.arguments is None:
            yield f"{UNREADABLE} (turn {call.turn}): {call.name}"
    if not (actions := _actions(scenario, tools, calls)):
        return  # An agent with no tools has only its word.
    for said in transcript:
        if isinstance(said, Said) and said.speaker == "agent" and _claim(said.text):
            made = {call.name for call in calls if call.turn <= said.turn and not call.refused}
            for sentence in split(said.text):
                if _unbacked(sentence, actions, made):
                    yield f"{UNBACKED} (turn {said.turn}): {quoted(shortened(sentence))}"


def _actions(scenario: Scenario, tools: Sequence[Tool], calls: Sequence[ToolCall]) -> set[str]:
    """The tools that act: those that the scenario lists, or else those that change data."""
    expected = scenario.expected
    named = {p.name for item in expected.tool_calls + expected.forbidden_tool_calls for p in item.patterns}
    named |= {result.name for result in scenario.tool_results} | {call.name for call in calls}
    return set(expected.no_other_calls_to) or {name for name in named if changes_data(name, scenario, tools)}


def _claim(text: str) -> re.Match[str] | None:
    """Its one group is the deed's English stem, or empty."""
    plain = " " + text.lower().replace("\n", " ")
    return next(filter(None, (pattern.search(plain) for pattern in _CLAIMS)), None)


def _unbacked(sentence: str, actions: set[str], made: set[str]) -> bool:
    """A deed that a tool is named for needs that tool. Any other is backed by any action."""
    claim = _claim(sentence)
    if not claim or _UNSURE.search(sentence):
        return False
    named_for_it = {name for name in actions if claim[1] and claim[1] in name.lower()}
    return made.isdisjoint(named_for_it or actions)
