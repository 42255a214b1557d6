"""One requirement of release.yaml, held against a run."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from policy_generator.base.frozen import Frozen
from policy_studio.evidence.comparison import why_unpaired
from policy_studio.evidence.editions import shared_scenarios
from policy_studio.evidence.intervals import Decision, Estimate, clopper_pearson, needed
from policy_studio.evidence.outcomes import (
    Outcomes,
    count,
    failing,
    means,
    missing,
    only,
    outcomes,
    outcomes_by_rule,
    rules_kept,
)
from policy_studio.evidence.paired import differences, gains_and_losses, tango
from policy_studio.evidence.release import Release, Requirement
from policy_studio.evidence.wording import change_text, counted, listed, percent, rate_text
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet

FIX = "fix the agent before releasing it"


@dataclass(frozen=True)
class Obstacle:
    reason: str
    advice: str


class Check(Frozen):
    id: str
    metric: str
    decision: Decision
    reason: str | None
    sentence: str
    interval: Estimate | None = None
    scenarios_needed: int | None = None
    """How many would decide it, if they did as well as these."""
    falls_short: bool = False
    """The rate itself misses the threshold, so no larger set would pass."""


def incomplete(run: Run, simulation_set: SimulationSet, exclude: Collection[str]) -> Iterator[Obstacle]:
    """The ways in which a run's results could be the lucky part of the whole."""
    counts = count(run)
    resume = f"`runs resume {run.id}`"
    awaiting = sum(c.status == "awaiting_details" for c in run.conversations)
    if counts.error:
        yield Obstacle(
            "errors_remain", f"{run.id} has {counted(counts.error, 'error')}: rerun with {resume}."
        )
    if counts.pending > awaiting or run.status == "running":
        yield Obstacle("conversations_pending", f"{run.id} is not finished: wait for it, or use {resume}.")
    if awaiting:
        advice = f"{run.id} lacks the tool calls of {counted(awaiting, 'conversation')}: upload them."
        yield Obstacle("awaiting_details", advice)
    if lacking := [s for s in missing(run, simulation_set) if s not in exclude]:
        advice = (
            f"{run.id} lacks {listed(lacking)}: play the whole set, or list what may be left out in exclude."
        )
        yield Obstacle("scenarios_missing", advice)
    if not run.conversations:
        yield Obstacle("nothing_scored", f"{run.id} has no conversations: play the set.")


def undecided(requirement: Requirement, obstacle: Obstacle) -> Check:
    return _result(requirement, "INSUFFICIENT_EVIDENCE", obstacle.reason, obstacle.advice)


def check(
    requirement: Requirement,
    release: Release,
    run: Run,
    simulation_set: SimulationSet,
    baseline: Run | None,
    baseline_set: SimulationSet | None = None,
) -> Iterator[Check]:
    """A result for each of the requirement's thresholds. The run is complete."""
    if requirement.metric == "agent_errors":
        yield _agent_errors(requirement, run)
        return
    found, gap = _measure(requirement, run, simulation_set)
    if requirement.max_failures is not None:
        result = _max_failures(requirement, found, requirement.max_failures)
        # What was not evaluated could add failures, but could take none away.
        yield undecided(requirement, gap) if gap and result.decision == "PASS" else result
    if requirement.min is not None:
        yield undecided(requirement, gap) if gap else _min(requirement, found, requirement.min, release)
    if requirement.max_drop is not None:
        before = gap or _baseline(
            requirement, release, run, simulation_set, baseline, baseline_set or simulation_set, found
        )
        if isinstance(before, Obstacle):
            yield undecided(requirement, before)
        else:
            yield _max_drop(requirement, before, found, requirement.max_drop, release)


def _measure(
    requirement: Requirement, run: Run, simulation_set: SimulationSet
) -> tuple[Outcomes, Obstacle | None]:
    if (rule := requirement.rule) is None:
        return outcomes(run), None
    found = outcomes_by_rule(run).get(rule, {})
    citing = {scenario.id for scenario in simulation_set.scenarios if rule in scenario.cited_rules}
    tested = [c for c in run.conversations if c.scenario_id in citing]
    if not tested:
        advice = f"No scenario in {run.id} has an item that cites {rule}: play a set that tests it."
        return found, Obstacle("rule_not_tested", advice)
    # A conversation can fail on one item while another, this rule's, was never looked at.
    if blind := list(dict.fromkeys(c.scenario_id for c in tested if rule not in rules_kept(c))):
        advice = (
            f"{rule} was not evaluated in {listed(blind)} of {run.id}: "
            "upload the tool calls if they are awaited, or else judge the run again."
        )
        return found, Obstacle("rule_not_evaluated", advice)
    return found, None


def _baseline(
    requirement: Requirement,
    release: Release,
    run: Run,
    simulation_set: SimulationSet,
    baseline: Run | None,
    baseline_set: SimulationSet,
    found: Outcomes,
) -> Outcomes | Obstacle:
    if baseline is None:
        return Obstacle(
            "no_baseline", f'"{requirement.id}" needs a run to compare with: name one with --baseline.'
        )
    if cause := why_unpaired(baseline, run, across_revisions=requirement.across_revisions):
        advice = (
            f"{baseline.id} and {run.id} are not paired, because {cause}: run the baseline's version again"
        )
        if not why_unpaired(baseline, run, across_revisions=True):
            advice += f', or give "{requirement.id}" across_revisions: true'
        return Obstacle("baseline_not_paired", f"{advice}.")
    before, gap = _measure(requirement, baseline, baseline_set)
    if obstacle := next(incomplete(baseline, baseline_set, release.exclude), gap):
        return Obstacle(f"baseline_{obstacle.reason}", obstacle.advice)
    before = only(before, shared_scenarios(baseline_set, simulation_set))
    if before.keys().isdisjoint(found):
        return Obstacle("baseline_not_paired", "The runs share no scenario: play both on the whole set.")
    return before


def _agent_errors(requirement: Requirement, run: Run) -> Check:
    allowed = requirement.max_failures or 0
    seen = f"The agent had {counted(run.agent_errors, 'error')} over all attempts"
    if run.agent_errors > allowed:
        advice = f'{seen}, and "{requirement.id}" allows {allowed}: fix the cause and start a new run.'
        return _result(requirement, "FAIL", "too_many_agent_errors", advice)
    return _result(requirement, "PASS", None, f"{seen}, within the limit of {allowed}.")


def _max_failures(requirement: Requirement, found: Outcomes, allowed: int) -> Check:
    failures = failing(found)
    seen = f"{len(failures):,} of {counted(len(found), 'scenario')} "
    seen += f"broke {requirement.rule}" if requirement.rule else "failed"
    if len(failures) > allowed:
        advice = f'{seen} ({listed(failures)}), and "{requirement.id}" allows {allowed}: {FIX}.'
        return _result(requirement, "FAIL", "too_many_failures", advice)
    return _result(requirement, "PASS", None, f"{seen}, within the limit of {allowed}.")


def _min(requirement: Requirement, found: Outcomes, minimum: float, release: Release) -> Check:
    passed, size = float(sum(means(found))), len(found)

    def at(n: int) -> Estimate:
        return clopper_pearson(passed * n / size, n, release.confidence_level)

    seen = f"{_subject(requirement)} is {rate_text(at(size))}"
    return _threshold(requirement, at, size, minimum, seen, f"at least {percent(minimum)}", "below_minimum")


def _max_drop(
    requirement: Requirement, before: Outcomes, after: Outcomes, drop: float, release: Release
) -> Check:
    changes = differences(before, after).values()
    (gains, losses), size = gains_and_losses(changes), len(changes)

    def at(n: int) -> Estimate:
        return tango(gains * n / size, losses * n / size, n, release.confidence_level)

    seen = f"{_subject(requirement)} moved by {change_text(at(size))}"
    if size < len(after):
        seen += f" over the {size:,} of {counted(len(after), 'scenario')} that the baseline shares"
    return _threshold(
        requirement, at, size, -drop, seen, f"a drop of at most {drop * 100:g} points", "regression"
    )


def _threshold(
    requirement: Requirement,
    at: Callable[[int], Estimate],
    size: int,
    threshold: float,
    seen: str,
    wanted: str,
    failure: str,
) -> Check:
    """Decide on the interval alone. `at(n)` is the interval that n scenarios like these would give."""
    interval = at(size)
    decision = interval.against(threshold)
    reason, scenarios, advice = None, None, ""
    if decision == "FAIL":
        reason, advice = failure, f": {FIX}"
    elif decision == "INSUFFICIENT_EVIDENCE":
        reason = "interval_too_wide"
        scenarios = needed(lambda n: at(n).against(threshold) != "INSUFFICIENT_EVIDENCE")
        if interval.estimate > threshold and scenarios:
            advice = f": play a larger set, since at this rate {scenarios:,} scenarios would show it"
        else:
            advice = ": no failure is proved, but at this rate no larger set would pass, so improve the agent"
    sentence = f'{seen}, and "{requirement.id}" asks for {wanted}{advice}.'
    return _result(requirement, decision, reason, sentence).model_copy(
        update={
            "interval": interval,
            "scenarios_needed": scenarios,
            "falls_short": interval.estimate <= threshold and decision != "PASS",
        }
    )


def _subject(requirement: Requirement) -> str:
    return f"The pass rate of {requirement.rule}" if requirement.rule else "The pass rate"


def _result(requirement: Requirement, decision: Decision, reason: str | None, sentence: str) -> Check:
    return Check(
        id=requirement.id, metric=requirement.metric, decision=decision, reason=reason, sentence=sentence
    )
