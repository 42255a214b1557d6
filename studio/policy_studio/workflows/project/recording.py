"""The recorded example: real runs that ship with the product, opened in a studio of their own.

That keeps its sets, runs and ids out of the user's database. A recording is a folder for each set, which
holds the set's export and those of its runs.
"""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from filelock import FileLock

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import digest
from policy_studio.evidence.causes import Cause, causes
from policy_studio.evidence.comparison import Comparison
from policy_studio.evidence.release import RELEASE_FILE
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import RunEntry
from policy_studio.workflows.git import run_folder
from policy_studio.workflows.git.folders import as_json, read_json
from policy_studio.workflows.project.config import FILE_NAME
from policy_studio.workflows.project.overview import usual_baseline
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.compare import compare
from policy_studio.workflows.release.requirements import USUAL_RULES, load_run, release_text

SHIPPED = Path(__file__).parents[2] / "recorded"
_RUN_FILES = (run_folder.MANIFEST, run_folder.CONVERSATIONS)
"""Not its labels: whoever opens the example has not found its simulated user realistic."""
_NOTE = "note.txt"


@dataclass(frozen=True)
class Example:
    studio: Studio
    recorded_at: datetime
    models: dict[str, list[str]]
    """Each model's roles."""
    note: str
    """What the models' names do not tell of how it was made."""
    simulation_set: SimulationSet
    run: RunEntry
    """The last that was played."""
    cause: Cause | None
    comparison: Comparison | None
    audit: RunEntry | None


def record(studio: Studio, run_ids: Sequence[str], folder: Path = SHIPPED, note: str = "") -> None:
    """Replace the recording in `folder`, once the new one is whole."""
    runs = sorted(map(studio.store.runs.entry, run_ids), key=lambda run: run.created_at)
    if not any(run.simulated_user for run in runs):
        raise InputError("A recording needs a run that was played. Name one.")
    for run in runs:
        if any(stamp and stamp.is_weak for stamp in (run.simulated_user, run.judge)) or run.counts["error"]:
            raise InputError(f"{run.id} has errors or a weak model. Record a complete run with strong ones.")
    with TemporaryDirectory() as name:
        made = Path(name, "recording")
        for number, run in enumerate(runs, 1):
            run_folder.export_run(studio, run.id, exported := Path(name, run.id))
            home = made / (run.audit.set_id if run.audit else run.set_id or "")
            shutil.copytree(exported / run_folder.SET, home / run_folder.SET, dirs_exist_ok=True)
            (home / f"run-{number}").mkdir()
            _drop_provenance(exported / run_folder.MANIFEST)
            for file in _RUN_FILES:
                shutil.copyfile(exported / file, home / f"run-{number}" / file)
        (made / FILE_NAME).write_text(yaml.safe_dump({"system": {"name": runs[0].application}}))
        (made / RELEASE_FILE).write_text(release_text(studio) or USUAL_RULES, encoding="utf-8")
        (made / _NOTE).write_text(f"{note}\n", encoding="utf-8")
        if (folder / FILE_NAME).exists():
            shutil.rmtree(folder)
        shutil.copytree(made, folder)


def _drop_provenance(path: Path) -> None:
    """A branch, a commit and tags belong to the checkout that the run was made in."""
    manifest = read_json(run_folder.Manifest, path, "utf-8")
    run = manifest.run.model_copy(update={"provenance": None})
    path.write_text(as_json(manifest.model_copy(update={"run": run})), encoding="utf-8")


@cache
def open_example(home: Path, recording: Path = SHIPPED) -> Example | None:
    """Unpacked under `home` on first use. None if there is no recording."""
    if not (recording / FILE_NAME).exists():
        return None
    files = sorted(path for path in recording.rglob("*") if path.is_file())
    folder = home / "recorded" / digest([path.read_text(encoding="utf-8") for path in files])
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / RELEASE_FILE).exists():
            _unpack(recording, folder)
    return _described(Studio.open(folder), (recording / _NOTE).read_text(encoding="utf-8").strip())


def _unpack(recording: Path, folder: Path) -> None:
    """The release rules come last, and so mark it as whole. Importing a run twice stores it once."""
    shutil.copyfile(recording / FILE_NAME, folder / FILE_NAME)
    studio = Studio.open(folder)
    for run in sorted(recording.glob("*/run-*"), key=lambda path: int(path.name.removeprefix("run-"))):
        with TemporaryDirectory() as name:
            shutil.copytree(
                run.parent / run_folder.SET, Path(name, run_folder.SET), copy_function=shutil.copyfile
            )
            for file in _RUN_FILES:
                shutil.copyfile(run / file, Path(name, file))
            run_folder.import_run(studio, Path(name))
    studio.store.close()
    shutil.copyfile(recording / RELEASE_FILE, folder / RELEASE_FILE)


def _described(studio: Studio, note: str) -> Example:
    runs = studio.store.runs.entries(studio.application)[::-1]
    recorded = [run for run in runs if run.simulated_user]
    last = recorded[-1]
    found = studio.store.sets.get(last.set_id or "")
    roles = [("scenarios", found.generator.rpartition("@")[0] if found.generator else None)]
    for run in runs:
        agent = run.agent.settings.get("model")
        roles += [
            ("agent", agent if isinstance(agent, str) else None),
            ("simulated user", run.simulated_user.name if run.simulated_user else None),
            ("judge", run.judge.name if run.judge else None),
        ]
    models: dict[str, list[str]] = {}
    for role, model in dict.fromkeys(roles):
        if model:
            models.setdefault(model, []).append(role)
    baseline = usual_baseline(studio, last)
    return Example(
        studio=studio,
        recorded_at=last.created_at,
        models=models,
        note=note,
        simulation_set=found,
        run=last,
        cause=next(iter(causes(*load_run(studio, last.id))), None),
        comparison=compare(studio, baseline, last.id) if baseline else None,
        audit=next((run for run in runs if run.audit), None),
    )
