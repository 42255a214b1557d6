"""All that is known of a run, gathered once for every form of report."""

from dataclasses import dataclass

from policy_generator.base.errors import InputError
from policy_studio.evidence.comparison import Comparison, compare
from policy_studio.evidence.gate import Gate, decide
from policy_studio.evidence.realism import Validation
from policy_studio.evidence.summary import Summary, summarise
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.labels.draws import validation_of
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import load_run, read_release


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
    release = read_release(studio)
    confidence = release.confidence_level
    run, simulation_set = load_run(studio, run_id, messages=True)
    validation = validation_of(studio, run, release)
    baseline, baseline_set = load_run(studio, baseline_id) if baseline_id else (None, None)
    gate, no_gate = None, "No release rules are set: write them in release.yaml to get a decision."
    if release.rules:
        try:
            gate = decide(release, run, simulation_set, validation, baseline)
        except InputError as error:  # Rules written for another set should not withhold this one's results.
            no_gate = str(error)
    return Report(
        run=run,
        simulation_set=simulation_set,
        summary=summarise(run, simulation_set, confidence),
        validation=validation,
        comparison=compare(baseline, run, baseline_set, simulation_set, confidence) if baseline else None,
        gate=gate,
        no_gate=no_gate,
        excluded=release.exclude,
    )
