"""A run's tags, commit and branch, and finding a run by them."""

import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from policy_generator.base.errors import InputError
from policy_studio.results.runs import Provenance
from policy_studio.store.records import RunEntry
from policy_studio.workflows.project.studio import Studio

MAX_TAG_LENGTH = 200
TAGS_LISTED = 30
SHORTEST_COMMIT = 7


def parse_tags(texts: Iterable[str]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for text in texts:
        key, _, value = (part.strip() for part in text.partition("="))
        if not (key and value and text.isprintable() and len(text) <= MAX_TAG_LENGTH):
            raise InputError(
                f'"{text[:MAX_TAG_LENGTH]}" is not a tag. Write KEY=VALUE, such as release=2.1, '
                f"on one line of at most {MAX_TAG_LENGTH} characters."
            )
        if tags.setdefault(key, value) != value:
            raise InputError(f'The tag "{key}" is given two values. Keep one.')
    return tags


def provenance(studio: Studio, tags: Mapping[str, str]) -> Provenance:
    """The tags, with the commit and branch that are checked out where studio.yaml is."""
    return Provenance(
        tags=parse_tags(f"{key}={value}" for key, value in tags.items()),
        commit=_git(studio.folder, "rev-parse", "HEAD"),
        branch=_git(studio.folder, "branch", "--show-current"),
    )


def tag_run(studio: Studio, run_id: str, tags: Mapping[str, str]) -> RunEntry:
    """Add tags. One that the run already has takes the new value."""
    studio.store.runs.tag(run_id, tags)
    return studio.store.runs.entry(run_id)


def has_tags(run: RunEntry, wanted: Mapping[str, str]) -> bool:
    """`branch` and `commit` count as tags, and a commit may be shortened as git shortens it."""
    known = _tags(run)
    return all(
        known.get(key) == value
        or (key == "commit" and len(value) >= SHORTEST_COMMIT and known.get(key, "").startswith(value))
        for key, value in wanted.items()
    )


def run_named(studio: Studio, name: str) -> str:
    """A run's id. KEY=VALUE names the application's newest finished run with that tag."""
    return tagged_runs(studio, parse_tags([name]))[0].id if "=" in name else name


def tagged_runs(studio: Studio, wanted: Mapping[str, str]) -> list[RunEntry]:
    """The application's finished runs that have all these tags, newest first. Tags must match a run."""
    runs = [
        r for r in studio.store.runs.entries(studio.application) if r.status == "finished" and not r.replays
    ]
    if (found := [run for run in runs if has_tags(run, wanted)]) or not wanted:
        return found
    known = [f"{key}={value}" for run in runs for key, value in _tags(run).items()]
    known = sorted(dict.fromkeys(known), key=lambda tag: tag.startswith("commit="))
    more = f" and {len(known) - TAGS_LISTED} more" if len(known) > TAGS_LISTED else ""
    raise InputError(
        f"No finished run of {studio.application} has {' and '.join(map('='.join, wanted.items()))}. "
        + (f"Its tags are {', '.join(known[:TAGS_LISTED])}{more}." if known else "None has any tags yet.")
    )


def _tags(run: RunEntry) -> dict[str, str]:
    made = run.provenance
    return {
        key: value for key, value in (("branch", made.branch), ("commit", made.commit)) if value
    } | made.tags


def _git(folder: Path, *arguments: str) -> str | None:
    """None outside a repository, and on a machine without git."""
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, text=True, errors="replace", check=True
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip() or None
