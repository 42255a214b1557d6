"""Two runs: paired when only the agent differs, otherwise side by side."""

from collections.abc import Collection
from difflib import unified_diff
from typing import Literal

from policy_generator.base.frozen import Frozen
from policy_studio.evidence.editions import quotes, shared_scenarios, twins
from policy_studio.evidence.intervals import CONFIDENCE, Estimate, rate
from policy_studio.evidence.outcomes import Counts, Outcomes, count, means, only, outcomes, outcomes_by_rule
from policy_studio.evidence.paired import difference, differences, sign_flip_p
from policy_studio.evidence.wording import change_text, counted, listed
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet

Finding = Literal["better", "worse", "no_clear_difference"]
Standing = Literal["unchanged", "added", "removed"]
FINDINGS: dict[Finding, str] = {
    "better": "The candidate is better than the baseline",
    "worse": "The candidate is worse than the baseline",
    "no_clear_difference": "The evidence does not show which version is better",
}


class Side(Frozen):
    run: str
    set: str | None
    version: str
    counts: Counts
    pass_rate: Estimate | None


class RuleChange(Frozen):
    rule: str
    quote: str
    in_policy: Standing
    baseline: Estimate | None
    candidate: Estimate | None
    regressed: tuple[str, ...]
    fixed: tuple[str, ...]

    @property
    def changed(self) -> bool:
        """The same rate over another number of conversations is no change."""
        before, after = (side and side.estimate for side in (self.baseline, self.candidate))
        return bool(self.regressed or self.fixed) or before != after or self.in_policy != "unchanged"


class Shared(Frozen):
    """Runs of two sets, paired on the scenarios that both have unchanged."""

    pairs: int
    finding: Finding
    difference: Estimate
    regressed: tuple[str, ...]
    fixed: tuple[str, ...]


class Comparison(Frozen):
    paired: bool
    finding: Finding | None = None
    """None, like the difference, for runs that are not paired or not complete."""
    sentence: str
    difference: Estimate | None = None
    p_value: float | None = None
    regressed: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    pairs: int = 0
    left_out: tuple[str, ...] = ()
    """Scenarios of the set that one run or both lack."""
    shared: Shared | None = None
    confidence_level: float
    baseline: Side
    candidate: Side
    by_rule: tuple[RuleChange, ...]
    """Most regressions first."""
    policy_diff: str
    warnings: tuple[str, ...] = ()


def why_unpaired(baseline: Run, candidate: Run, *, across_revisions: bool = False) -> str | None:
    """What keeps two runs from being compared scenario by scenario."""
    runs = (baseline, candidate)
    if any(run.set_id is None for run in runs):
        return "logged chats have no scenarios"
    if any(run.replays for run in runs):
        return "a replay copies part of another run"
    same_set = baseline.set_digest == candidate.set_digest and (
        baseline.set_digest or baseline.set_id == candidate.set_id
    )
    if not (same_set or across_revisions):
        return "their scenarios differ"
    if baseline.simulated_user != candidate.simulated_user:
        return "their simulated users differ"
    if len({bool(run.judge and "audit" in run.judge.settings) for run in runs}) > 1:
        return "only one of them was audited"
    return None if _judged_alike(baseline, candidate) else "their judges differ"


def compare(
    baseline: Run,
    candidate: Run,
    baseline_set: SimulationSet | None,
    candidate_set: SimulationSet | None,
    confidence: float = CONFIDENCE,
) -> Comparison:
    before, after = outcomes(baseline), outcomes(candidate)
    changes = differences(before, after)
    unpaired = why_unpaired(baseline, candidate)
    if unpaired:
        withheld = f"The runs are not paired, because {unpaired}: side by side, they decide nothing."
    else:
        withheld = _unfinished(baseline) or _unfinished(candidate)
    if not withheld and not changes:
        withheld = "The runs have no scored scenario in common: play both versions on the whole set."
    compared: Collection[str] = () if withheld else changes.keys()
    shared = None
    if unpaired and _comparable_across(baseline, candidate):
        compared = shared_scenarios(baseline_set, candidate_set) & changes.keys()
        shared = _shared(only(before, compared), after, confidence) if compared else None
    side_by_side = Comparison(
        paired=not unpaired,
        sentence=_across(shared, len(after)) if shared else withheld,
        shared=shared,
        confidence_level=confidence,
        baseline=_side(baseline, before, confidence),
        candidate=_side(candidate, after, confidence),
        by_rule=_by_rule(baseline, candidate, baseline_set, candidate_set, confidence, compared),
        policy_diff=_policy_diff(baseline_set, candidate_set),
    )
    if withheld:
        return side_by_side
    change = difference(changes.values(), confidence)
    finding = _finding(change)
    left_out = tuple(s.id for s in candidate_set.scenarios if s.id not in changes) if candidate_set else ()
    scope = counted(len(changes), "scenario") + (f", leaving out {listed(left_out)}" if left_out else "")
    regressed, fixed = _moved(before, after)
    return side_by_side.model_copy(
        update={
            "finding": finding,
            "sentence": f"{FINDINGS[finding]}: {change_text(change)} over {scope}.",
            "difference": change,
            "p_value": sign_flip_p(changes.values()),
            "regressed": regressed,
            "fixed": fixed,
            "pairs": len(changes),
            "left_out": left_out,
        }
    )


def _finding(change: Estimate) -> Finding:
    return "worse" if change.high < 0 else "better" if change.low > 0 else "no_clear_difference"


def _comparable_across(baseline: Run, candidate: Run) -> bool:
    return not (
        why_unpaired(baseline, candidate, across_revisions=True)
        or _unfinished(baseline)
        or _unfinished(candidate)
    )


def _shared(before: Outcomes, after: Outcomes, confidence: float) -> Shared:
    change = difference(differences(before, after).values(), confidence)
    regressed, fixed = _moved(before, after)
    return Shared(
        pairs=len(before), finding=_finding(change), difference=change, regressed=regressed, fixed=fixed
    )


def _across(shared: Shared, scenarios: int) -> str:
    return (
        f"The sets differ, and share {shared.pairs:,} of the candidate's {counted(scenarios, 'scenario')}. "
        f"{FINDINGS[shared.finding]} on those: {change_text(shared.difference)}."
    )


def _judged_alike(baseline: Run, candidate: Run) -> bool:
    one, other = baseline.judge, candidate.judge
    if one == other or candidate.simulated_user or not (one and other):
        return one == other
    # Logs are imported weeks apart, and a judge model that decided nothing cannot have skewed them.
    verdicts = (v for run in (baseline, candidate) for c in run.conversations for v in c.verdicts)
    same_code = one.settings.get("checks") == other.settings.get("checks")
    return same_code and all(verdict.method == "code" for verdict in verdicts)


def _unfinished(run: Run) -> str:
    counts = count(run)
    if counts.error:
        return f"There is no comparison while {run.id} has {counted(counts.error, 'error')}: resume that run."
    if counts.pending:
        return f"There is no comparison while {run.id} has {counts.pending:,} pending: finish that run."
    return ""


def _side(run: Run, found: Outcomes, confidence: float) -> Side:
    pass_rate = rate(means(found), confidence)
    return Side(run=run.id, set=run.set_id, version=run.agent.name, counts=count(run), pass_rate=pass_rate)


def _moved(before: Outcomes, after: Outcomes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    changes = differences(before, after)
    return tuple(s for s, d in changes.items() if d < 0), tuple(s for s, d in changes.items() if d > 0)


def _by_rule(
    baseline: Run,
    candidate: Run,
    baseline_set: SimulationSet | None,
    candidate_set: SimulationSet | None,
    confidence: float,
    compared: Collection[str],
) -> tuple[RuleChange, ...]:
    old, new = quotes(baseline_set), quotes(candidate_set)
    before, after = outcomes_by_rule(baseline), outcomes_by_rule(candidate)

    def row(rule: str, quote: str, standing: Standing, was: Outcomes, now: Outcomes) -> RuleChange:
        regressed, fixed = _moved(only(was, compared), now)
        return RuleChange(
            rule=rule,
            quote=quote,
            in_policy=standing,
            baseline=rate(means(was), confidence),
            candidate=rate(means(now), confidence),
            regressed=regressed,
            fixed=fixed,
        )

    same = twins(baseline_set, candidate_set)
    rows = [
        row(r, new[r] or old[twin], "unchanged", before.get(twin, {}), after.get(r, {}))
        for r, twin in same.items()
    ]
    rows += [row(r, new[r], "added", {}, after.get(r, {})) for r in new.keys() - same.keys()]
    rows += [row(r, old[r], "removed", before.get(r, {}), {}) for r in old.keys() - same.values()]
    return tuple(sorted(rows, key=lambda r: (-len(r.regressed), -len(r.fixed), r.rule, r.in_policy)))


def _policy_diff(old: SimulationSet | None, new: SimulationSet | None) -> str:
    if not (old and new and old.policy and new.policy):
        return ""
    return "\n".join(
        unified_diff(old.policy.splitlines(), new.policy.splitlines(), old.id, new.id, lineterm="")
    )
