"""Conversations reduced to scenarios. Replicates are not independent, so nothing pools them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from math import comb
from statistics import fmean

from policy_generator.base.frozen import Frozen
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet


class Counts(Frozen):
    passed: int
    failed: int
    error: int
    pending: int


@dataclass(frozen=True)
class Tally:
    """The replicates of one scenario that have a result."""

    passed: int
    scored: int

    @cached_property
    def mean(self) -> Fraction:
        return Fraction(self.passed, self.scored)


_tally = cache(Tally)
"""A large run has few different tallies."""

Outcomes = Mapping[str, Tally]
"""By scenario id."""


def count(run: Run) -> Counts:
    seen = Counter(conversation.status for conversation in run.conversations)
    passed, failed, error = seen["passed"], seen["failed"], seen["error"]
    return Counts(passed=passed, failed=failed, error=error, pending=seen.total() - passed - failed - error)


def scored(run: Run) -> list[Conversation]:
    return [c for c in run.conversations if c.status in ("passed", "failed")]


def missing(run: Run, simulation_set: SimulationSet | None) -> tuple[str, ...]:
    """The set's scenarios that the run has no conversation for."""
    present = {conversation.scenario_id for conversation in run.conversations}
    return tuple(s.id for s in simulation_set.scenarios if s.id not in present) if simulation_set else ()


def outcomes(run: Run) -> Outcomes:
    return _tallied((c.scenario_id, c.status == "passed") for c in scored(run))


def outcomes_by_rule(run: Run) -> dict[str, Outcomes]:
    """For each rule, the scenarios in which it was evaluated."""
    answers = defaultdict(list)
    for conversation in scored(run):
        for rule, kept in rules_kept(conversation).items():
            answers[rule].append((conversation.scenario_id, kept))
    return {rule: _tallied(found) for rule, found in answers.items()}


def rules_kept(conversation: Conversation) -> dict[str, bool]:
    """One unmet item breaks a rule. Short of that, one item not evaluated leaves the rule out."""
    answers = defaultdict(set)
    for verdict in conversation.verdicts:
        if verdict.rule:
            answers[verdict.rule].add(verdict.passes)
    return {rule: False not in seen for rule, seen in answers.items() if False in seen or None not in seen}


def only(found: Outcomes, scenarios: Collection[str]) -> Outcomes:
    return {scenario: tally for scenario, tally in found.items() if scenario in scenarios}


def means(found: Outcomes) -> list[Fraction]:
    return [tally.mean for tally in found.values()]


def failing(found: Outcomes) -> tuple[str, ...]:
    """Scenarios with any failing replicate."""
    return tuple(scenario for scenario, tally in found.items() if tally.passed < tally.scored)


def pass_hat_k(found: Outcomes) -> dict[str, float]:
    """The chance that k tries of a scenario all pass, for every k that all the scenarios can speak to."""
    most = min((tally.scored for tally in found.values()), default=0)
    return {
        str(k): fmean(comb(t.passed, k) / comb(t.scored, k) for t in found.values())
        for k in range(1, most + 1)
    }


def _tallied(answers: Iterable[tuple[str, bool]]) -> Outcomes:
    by_scenario = defaultdict(list)
    for scenario, passed in answers:
        by_scenario[scenario].append(passed)
    return {scenario: _tally(sum(passes), len(passes)) for scenario, passes in by_scenario.items()}
