"""What every question about evidence starts from: release.yaml, and a run with its set."""

import os

import yaml

from policy_generator.base.documents import read_text
from policy_generator.base.errors import InputError
from policy_generator.base.structured import check_size
from policy_studio.evidence.release import MAX_RELEASE_MB, RELEASE_FILE, Release, parse_release, require_rules
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.reports.files import write_text

USUAL_RULES = """\
rules:
- {id: overall, metric: pass_rate, min: 0.7}
- {id: no-regression, metric: pass_rate, max_drop: 0.1, across_revisions: true}
- {id: stable, metric: agent_errors, max_failures: 0}
"""


def read_release(studio: Studio) -> Release:
    """The file beside studio.yaml. Without one there are the defaults, and no rules."""
    return parse_release(release_text(studio), str(studio.folder / RELEASE_FILE))


def lenient_release(studio: Studio) -> tuple[Release, str | None]:
    """For what only describes, which a mistake in the file must not hide: the defaults, and that mistake."""
    try:
        return read_release(studio), None
    except InputError as error:
        return Release(), str(error)


def release_text(studio: Studio) -> str:
    """Empty if there is no file."""
    path = studio.folder / RELEASE_FILE
    if path.exists():
        return read_text(path, MAX_RELEASE_MB)
    if (near := path.with_suffix(".yml")).exists():
        raise InputError(f"{near} is not read. Rename it to {RELEASE_FILE}.")
    return ""


def release_yaml(release: Release) -> str:
    data = release.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def may_edit_release(studio: Studio) -> bool:
    """A team keeps its rules out of the browser's reach by making the file read-only."""
    path = studio.folder / RELEASE_FILE
    return os.access(studio.folder, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def save_release(studio: Studio, text: str, replacing: str = "") -> None:
    """`replacing` is the text that the editor began from, so that a colleague's edit is not lost."""
    check_size(text, RELEASE_FILE, MAX_RELEASE_MB)
    require_rules(parse_release(text))
    if not may_edit_release(studio):
        raise InputError(f"{RELEASE_FILE} is read-only here. Ask whoever runs this studio to change it.")
    with studio.store.locks.holding("release", 10):
        if release_text(studio) not in (replacing, text):
            raise InputError(f"{RELEASE_FILE} has changed since you opened it. Read it again before saving.")
        write_text(studio.folder / RELEASE_FILE, text)


def load_run(studio: Studio, run_id: str, *, messages: bool = False) -> tuple[Run, SimulationSet | None]:
    run = studio.store.runs.get(run_id, messages=messages)
    if run.audit:
        return run, studio.store.sets.get(run.audit.set_id, scenarios=False)
    return run, studio.store.sets.get(run.set_id) if run.set_id else None
