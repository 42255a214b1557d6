"""Harder stories made from plain ones: a customer who misstates the record, and one who wants two things."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.types import Claim
from policy_generator.writing.cases import Case, Cases, Choice
from policy_generator.writing.story import Story

MAX_PARTNERS = 12


def claiming(cases: Cases, request: str, claim: Claim, pool: Sequence[Case]) -> Case | None:
    """The plainest case that the claim fits, and a refusal if there is one."""
    fitting = [case for case in pool if case.request == request and case.outcome.scope.holds(claim.when)]
    return next(map(cases.alone, sorted(fitting, key=lambda case: case.outcome.row.allowed)), None)


def pairs(cases: Cases, stories: Sequence[Story]) -> Iterator[Story]:
    """No two start with the same request. Every other pair ends on a refusal, where there is one."""
    used: set[str] = set()
    for story in stories:
        first = story.cases[0]
        if first.request in used or story.claim or not _writes(story) or _hands_over(story):
            continue
        others = (name for name in cases.playbook.requests[first.request].goes_with if name != first.request)
        seconds = (case for name in others for case in _partners(cases, first, name, stories))
        in_order = sorted(seconds, key=lambda case: case.outcome.row.allowed == bool(len(used) % 2))
        candidates = (replace(story, cases=(first, case)) for case in in_order)
        if pair := next((pair for pair in candidates if _goes_together(cases, pair)), None):
            used.add(first.request)
            yield pair


def _partners(cases: Cases, first: Case, name: str, stories: Sequence[Story]) -> Iterator[Case]:
    about = cases.playbook.requests[name].about
    known = [case.choice.picks for s in stories for case in s.cases if case.request == name and case.choice]
    for picks in islice([*known, *(dict.fromkeys(about, at) for at in range(MAX_PARTNERS))], MAX_PARTNERS):
        try:
            case = cases.make(name, Choice(first.choice.knobs if first.choice else {}, picks), first.tables)
        except ExpressionError:
            continue
        if case:
            yield case


def _goes_together(cases: Cases, pair: Story) -> bool:
    """One customer could ask both, and the agent may serve them in either order with the same result."""
    one, other = (replace(pair, cases=(case,)) for case in pair.cases)
    playbook = pair.playbook
    first, second = (playbook.requests[case.request] for case in pair.cases)
    try:
        shared = one.brief.knows.keys() & other.brief.knows.keys()
        return (
            bool(shared)
            and all(one.brief.knows[label] == other.brief.knows[label] for label in shared)
            and all(
                pair.cases[0].values[n] == pair.cases[1].values[n] for n in first.case if n in second.case
            )
            and set(playbook.writes_of(pair.cases[0].request)).isdisjoint(
                playbook.writes_of(pair.cases[1].request)
            )
            and not _hands_over(other)
            and all(
                cases.moved(case, before.play.after).outcome.signature == case.outcome.signature
                for case, before in zip(pair.cases, (other, one), strict=True)
            )
        )
    except ExpressionError:
        return False


def _writes(story: Story) -> list[str]:
    return [tool for due in story.dues for tool in due.duty.call if tool in story.playbook.writes]


def _hands_over(story: Story) -> bool:
    return any(story.playbook.tools[tool].kind == "hand_over" for due in story.dues for tool in due.duty.call)
