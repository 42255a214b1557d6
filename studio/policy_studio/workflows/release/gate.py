"""Hold a run against release.yaml."""

from policy_generator.base.errors import InputError
from policy_studio.evidence.gate import Gate, decide
from policy_studio.evidence.release import RELEASE_FILE
from policy_studio.workflows.labels.draws import validation_of
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import load_run, read_release


def gate(studio: Studio, run_id: str, baseline_id: str | None = None) -> Gate:
    release = read_release(studio)
    if not (path := studio.folder / RELEASE_FILE).exists():
        raise InputError(
            f"{path} does not exist. Write it, starting from "
            '"rules: [{id: overall, metric: pass_rate, min: 0.7}]".'
        )
    run, simulation_set = load_run(studio, run_id)
    baseline, baseline_set = load_run(studio, baseline_id) if baseline_id is not None else (None, None)
    return decide(release, run, simulation_set, validation_of(studio, run, release), baseline, baseline_set)
