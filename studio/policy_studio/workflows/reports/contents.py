"""All that is known of a run, gathered once for every form of report."""

from dataclasses import dataclass

from policy_studio.evidence.comparison import Comparison
from policy_studio.evidence.gate import Gate
from policy_studio.evidence.realism import Validation
from policy_studio.evidence.summary import Summary, summarise
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.labels.draws import validation_of
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.decision import decision
from policy_studio.workflows.release.requirements import lenient_release, load_run


@dataclass(frozen=True)
class Report:
    run: Run
    simulation_set: SimulationSet | None
    summary: Summary
    validation: Validation | None
    comparison: Comparison | None
    gate: Gate | None
    no_gate: str
    """Why there is no decision, when `gate` is None."""
    excluded: tuple[str, ...]


def gather(studio: Studio, run_id: str, baseline_id: str | None = None) -> Report:
    release, _ = lenient_release(studio)
    run, simulation_set = load_run(studio, run_id, messages=True)
    decided = decision(studio, run_id, baseline_id)
    return Report(
        run=run,
        simulation_set=simulation_set,
        summary=summarise(run, simulation_set, release.confidence_level),
        validation=validation_of(studio, run, release),
        comparison=decided.comparison,
        gate=decided.gate,
        no_gate=decided.no_gate,
        excluded=release.exclude,
    )
