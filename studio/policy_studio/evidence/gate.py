"""The release decision. PASS takes a complete run, a trusted simulated user, and every requirement met."""

from collections.abc import Iterator

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import Frozen
from policy_studio.evidence.checks import Check, Obstacle, check, incomplete, undecided
from policy_studio.evidence.intervals import Decision
from policy_studio.evidence.outcomes import count
from policy_studio.evidence.realism import Validation
from policy_studio.evidence.release import RELEASE_FILE, Release, require_rules
from policy_studio.evidence.wording import counted, listed
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet


class Gate(Frozen):
    decision: Decision
    reasons: tuple[str, ...]
    """Codes for scripts. Empty exactly when the decision is PASS."""
    sentence: str
    checks: tuple[Check, ...]
    warnings: tuple[str, ...]
    run: str
    baseline: str | None

    @property
    def errors_remain(self) -> bool:
        return bool({"errors_remain", "baseline_errors_remain"} & set(self.reasons))


def decide(
    release: Release,
    run: Run,
    simulation_set: SimulationSet | None,
    validation: Validation | None,
    baseline: Run | None = None,
    baseline_set: SimulationSet | None = None,
) -> Gate:
    """`validation` is that of the run's own simulated user on this set. `baseline_set` may be the run's."""
    _check_names(release, simulation_set)
    obstacles = list(_obstacles(release, run, simulation_set, validation, baseline))
    checks = [
        result
        for requirement in release.rules
        for result in (
            [undecided(requirement, obstacles[0])]
            if obstacles or simulation_set is None
            else check(requirement, release, run, simulation_set, baseline, baseline_set)
        )
    ]
    failed = [c for c in checks if c.decision == "FAIL"]
    open_ = [c for c in checks if c.decision == "INSUFFICIENT_EVIDENCE"]
    decision: Decision
    if failed:
        decision, sentence = "FAIL", failed[0].sentence
    elif open_:
        decision, sentence = "INSUFFICIENT_EVIDENCE", max(open_, key=lambda c: c.falls_short).sentence
    else:
        decision, sentence = "PASS", f"Release {run.agent.name}: it meets every rule in {RELEASE_FILE}."
    reasons = [o.reason for o in obstacles] + [c.reason for c in failed + open_ if c.reason]
    return Gate(
        decision=decision,
        reasons=tuple(dict.fromkeys(reasons)),
        sentence=sentence,
        checks=tuple(checks),
        warnings=tuple(_warnings(release, run, validation, baseline)),
        run=run.id,
        baseline=baseline.id if baseline else None,
    )


def _check_names(release: Release, simulation_set: SimulationSet | None) -> None:
    require_rules(release)
    if simulation_set is None or not simulation_set.scenarios:
        return
    known = {rule.id for rule in simulation_set.rules}
    known.update(*(scenario.cited_rules.union(scenario.rules) for scenario in simulation_set.scenarios))
    for index, requirement in enumerate(release.rules):
        if requirement.rule and requirement.rule not in known:
            raise InputError(
                f'{RELEASE_FILE}: "rules.{index}.metric" names {requirement.rule}, which {simulation_set.id} '
                + (
                    f"does not have. Use one of {listed(sorted(known))}."
                    if known
                    else "does not have. Remove it."
                )
            )
    if unknown := sorted(set(release.exclude) - {scenario.id for scenario in simulation_set.scenarios}):
        raise InputError(
            f'{RELEASE_FILE}: "exclude" names {listed(unknown)}, which {simulation_set.id} does not have. '
            "Correct the id, or remove it."
        )


def _obstacles(
    release: Release,
    run: Run,
    simulation_set: SimulationSet | None,
    validation: Validation | None,
    baseline: Run | None,
) -> Iterator[Obstacle]:
    """What stops every requirement from being decided, in the order in which to deal with it."""
    if run.replays:
        yield Obstacle(
            "replay", f"{run.id} replays part of {run.replays}: gate a run that was played afresh."
        )
    if simulation_set is None or run.audit:
        yield Obstacle("nothing_scored", f"{run.id} has no scenarios to be scored on: import it with --set.")
        return
    yield from incomplete(run, simulation_set, release.exclude)
    if baseline and (errors := count(baseline).error):
        advice = f"The baseline has {counted(errors, 'error')}: rerun with `runs resume {baseline.id}`."
        yield Obstacle("baseline_errors_remain", advice)
    if (
        run.simulated_user
        and release.require_validated_evaluators
        and not (validation and validation.validated)
    ):
        advice = validation.sentence if validation else "Label this simulated user's realism."
        yield Obstacle("simulated_user_not_validated", advice)


def _warnings(
    release: Release, run: Run, validation: Validation | None, baseline: Run | None
) -> Iterator[str]:
    if baseline and all(requirement.max_drop is None for requirement in release.rules):
        yield f"No rule has max_drop, so nothing was compared with the baseline {baseline.id}."
    elif baseline and baseline.id == run.id:
        yield "The baseline is the run itself, so max_drop shows nothing."
    if validation and validation.validated:
        yield from validation.warnings
    elif run.simulated_user and not release.require_validated_evaluators:
        yield "The simulated user is not validated, and require_validated_evaluators is false."
    if not run.simulated_user and any(requirement.metric == "agent_errors" for requirement in release.rules):
        yield "Imported conversations carry no record of the agent's errors, so agent_errors shows nothing."
    if run.judge and run.judge.is_weak and (guessed := _decided_by_model(run)):
        yield (
            f"This decision rests on a weak judge: {run.judge.name}, which is often wrong, gave verdicts in "
            f"{counted(guessed, 'conversation')}. Judge the run again with a strong model before releasing."
        )
    if passes := sum(v.met is not True and v.stands is True for c in run.conversations for v in c.verdicts):
        yield f"People overruled {counted(passes, 'verdict')} in the agent's favour."


def _decided_by_model(run: Run) -> int:
    return sum(any(v.method == "model" and not v.overrule for v in c.verdicts) for c in run.conversations)
