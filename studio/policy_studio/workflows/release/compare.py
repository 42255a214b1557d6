"""Compare versions on one set, or sets side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from policy_studio.evidence import comparison
from policy_studio.evidence.outcomes import Tally, outcomes
from policy_studio.evidence.paired import differences
from policy_studio.workflows.labels.draws import validation_of
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import lenient_release, load_run

NOT_VALIDATED = "The simulated user is not validated on this set, so this may not hold for real customers."


@dataclass(frozen=True)
class GridRow:
    scenario_id: str
    title: str
    cells: tuple[Tally | None, ...]
    """One for each run. None where it has no result."""
    change: float
    """The lowest pass rate among the paired later runs, minus the first run's. Below 0 is a regression."""


def compare(studio: Studio, baseline_id: str, candidate_id: str) -> comparison.Comparison:
    release, mistake = lenient_release(studio)
    baseline, baseline_set = load_run(studio, baseline_id)
    candidate = studio.store.runs.get(candidate_id, messages=False)
    candidate_set = baseline_set
    if candidate.set_id != baseline.set_id:
        candidate_set = studio.store.sets.get(candidate.set_id) if candidate.set_id else None
    found = comparison.compare(baseline, candidate, baseline_set, candidate_set, release.confidence_level)
    validation = validation_of(studio, candidate, release)
    doubted = (found.finding or found.shared) and validation and not validation.validated
    warnings = (NOT_VALIDATED if doubted else None, mistake)
    return found.model_copy(update={"warnings": tuple(filter(None, warnings))})


def grid(studio: Studio, baseline_id: str, candidate_ids: Sequence[str]) -> list[GridRow]:
    """The baseline's scenarios against the runs, regressions first. Other scenarios' runs stay blank."""
    baseline, simulation_set = load_run(studio, baseline_id)
    candidates = [studio.store.runs.get(id, messages=False) for id in candidate_ids]
    before = outcomes(baseline)
    after = [outcomes(run) if run.set_digest == baseline.set_digest else {} for run in candidates]
    changes = [
        differences(before, found)
        for run, found in zip(candidates, after, strict=True)
        if not comparison.why_unpaired(baseline, run)
    ]
    rows = [
        GridRow(
            scenario_id=scenario.id,
            title=scenario.title or scenario.input.persona.goal,
            cells=tuple(found.get(scenario.id) for found in (before, *after)),
            change=float(min((moved[scenario.id] for moved in changes if scenario.id in moved), default=0)),
        )
        for scenario in (simulation_set.scenarios if simulation_set else ())
    ]
    return sorted(rows, key=lambda row: (row.change >= 0, row.change == 0, row.change))
