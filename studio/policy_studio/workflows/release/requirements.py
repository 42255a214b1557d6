"""What every question about evidence starts from: release.yaml, and a run with its set."""

from policy_generator.base.documents import read_text
from policy_generator.base.errors import InputError
from policy_studio.evidence.release import MAX_RELEASE_MB, RELEASE_FILE, Release, parse_release
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project.studio import Studio


def read_release(studio: Studio) -> Release:
    """The file beside studio.yaml. Without one there are the defaults, and no rules."""
    path = studio.folder / RELEASE_FILE
    if path.exists():
        return parse_release(read_text(path, MAX_RELEASE_MB), str(path))
    if (near := path.with_suffix(".yml")).exists():
        raise InputError(f"{near} is not read. Rename it to {RELEASE_FILE}.")
    return Release()


def load_run(studio: Studio, run_id: str, *, messages: bool = False) -> tuple[Run, SimulationSet | None]:
    run = studio.store.runs.get(run_id, messages=messages)
    if run.audit:
        return run, studio.store.sets.get(run.audit.set_id, scenarios=False)
    return run, studio.store.sets.get(run.set_id) if run.set_id else None
