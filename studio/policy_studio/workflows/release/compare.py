"""Compare versions on one set, or sets side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from policy_studio.evidence import comparison
from policy_studio.evidence.editions import shared_scenarios
from policy_studio.evidence.outcomes import Tally, only, outcomes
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
    """The candidate's pass rate minus the baseline's, where they are compared. Below 0 is a regression."""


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


def grid(studio: Studio, compared: comparison.Comparison, more: Sequence[str] = ()) -> list[GridRow]:
    """The candidate's scenarios, regressions first. `more` runs of its set add columns, and mark no row."""
    baseline, baseline_set = load_run(studio, compared.baseline.run)
    candidate_set = baseline_set
    if compared.candidate.set and compared.candidate.set != baseline.set_id:
        candidate_set = studio.store.sets.get(compared.candidate.set)
    later = (studio.store.runs.get(id, messages=False) for id in (compared.candidate.run, *more))
    columns = [only(outcomes(baseline), shared_scenarios(baseline_set, candidate_set)), *map(outcomes, later)]
    moved = compared.shared or compared
    changes = differences(only(columns[0], {*moved.regressed, *moved.fixed}), columns[1])
    rows = [
        GridRow(
            scenario_id=scenario.id,
            title=scenario.title or scenario.input.persona.goal,
            cells=tuple(column.get(scenario.id) for column in columns),
            change=float(changes.get(scenario.id, 0)),
        )
        for scenario in (candidate_set.scenarios if candidate_set else ())
    ]
    return sorted(rows, key=lambda row: (row.change >= 0, row.change == 0, row.change))
