"""A finished run as a folder, with its set and its realism labels: all that a gate needs of a baseline."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue

from policy_generator.base.documents import DEFAULT_ENCODING, read_text
from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen
from policy_generator.base.structured import load_lines
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Provenance, Run
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import Drawn, Label
from policy_studio.workflows.git import set_folder
from policy_studio.workflows.git.folders import (
    MAX_FOLDER_MB,
    as_json,
    read_json,
    require_export,
    write_folder,
)
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.plan import RunRequest, stored_request

MANIFEST, CONVERSATIONS, LABELS, SET = "run.json", "conversations.jsonl", "labels.json", "set"
FILES = (
    MANIFEST,
    CONVERSATIONS,
    LABELS,
    f"labelled/*/{MANIFEST}",
    f"labelled/*/{CONVERSATIONS}",
    *(f"{SET}/{name}" for name in set_folder.FILES),
)


class Manifest(Frozen):
    format: Literal[1]
    run: Run
    """Without its conversations, and with no id of the studio that it came from."""
    request: RunRequest


class Answer(Frozen):
    labelled_by: str
    realistic: bool
    note: str = ""


class Labelled(Frozen):
    run: int = Field(default=0, ge=0)
    """0 is the folder's own run. Any other is in labelled/, since a draw serves every run of its user."""
    scenario_id: str
    replicate: int = 0
    answers: tuple[Answer, ...] = ()


class Labels(Frozen):
    looks: int = Field(ge=1)
    conversations: tuple[Labelled, ...]


@dataclass(frozen=True)
class ImportedRun:
    run_id: str
    warnings: tuple[str, ...]


def export_run(studio: Studio, run_id: str, folder: Path) -> int:
    """Returns how many labels went with it."""
    run = studio.store.runs.get(run_id)
    if not (set_id := run.audit.set_id if run.audit else run.set_id) or run.replays:
        raise InputError(f"{run_id} is a replay or holds unscored chats, so it can be no baseline.")
    if run.status != "finished":
        raise InputError(f"{run_id} is not finished. Resume it with `policy-studio runs resume {run_id}`.")
    files = _run_files(studio, run)
    files |= {f"{SET}/{name}": text for name, text in set_folder.set_files(studio, set_id).items()}
    draw = studio.store.draws.find(set_id, run.simulated_user) if run.simulated_user else None
    if draw and draw.conversations:
        runs = list(dict.fromkeys([run_id, *(drawn.run_id for drawn in draw.conversations)]))
        for number, other in enumerate(runs[1:], 1):
            # Without its tags, it cannot be taken for the baseline.
            untagged = studio.store.runs.get(other).model_copy(update={"provenance": None})
            files |= {
                f"labelled/{number}/{name}": text for name, text in _run_files(studio, untagged).items()
            }
        answers: dict[Drawn, list[Answer]] = {drawn: [] for drawn in draw.conversations}
        for label in draw.labels:
            answers[label.conversation].append(
                Answer(labelled_by=label.labeller, realistic=label.answer, note=label.note)
            )
        listed = (
            Labelled(run=runs.index(id), scenario_id=scenario, replicate=replicate, answers=tuple(given))
            for (id, scenario, replicate), given in answers.items()
        )
        files[LABELS] = as_json(Labels(looks=draw.looks, conversations=tuple(listed)))
    write_folder(folder, files, MANIFEST, FILES)
    return len(draw.labels) if draw else 0


def import_run(studio: Studio, folder: Path, encoding: str = DEFAULT_ENCODING) -> ImportedRun:
    """Everything is checked before anything is stored. What the studio already has is not stored again."""
    require_export(folder, MANIFEST, "runs export")
    draft, manifest = set_folder.read_set(studio, folder / SET, encoding)
    labels = read_json(Labels, folder / LABELS, encoding) if (folder / LABELS).exists() else None
    drawn = labels.conversations if labels else ()
    runs = {
        number: _read_run(folder / "labelled" / str(number) if number else folder, draft, encoding)
        for number in sorted({0, *(entry.run for entry in drawn)})
    }
    unused = {(n, c.scenario_id, c.replicate) for n, read in runs.items() for c in read.run.conversations}
    for entry in drawn:
        if (key := (entry.run, entry.scenario_id, entry.replicate)) not in unused:
            raise InputError(f"{folder / LABELS}: {entry.scenario_id} is listed twice, or is not in the run.")
        unused.remove(key)

    set_id = set_folder.store_set(studio, draft, manifest).id
    ids = {number: _store_run(studio, read, set_id) for number, read in runs.items()}
    if not (labels and (user := runs[0].run.simulated_user)):
        return ImportedRun(ids[0], ())
    named = {Drawn(ids[entry.run], entry.scenario_id, entry.replicate): entry.answers for entry in drawn}
    if not (draw_id := studio.store.draws.restore(set_id, user, tuple(named), labels.looks)):
        return ImportedRun(ids[0], (f"Its labels were left out: {set_id} has another draw for this user.",))
    if given := [
        Label(c, a.labelled_by, a.realistic, a.note) for c, answers in named.items() for a in answers
    ]:
        studio.store.draws.label(draw_id, given)
    return ImportedRun(ids[0], ())


def _run_files(studio: Studio, run: Run) -> dict[str, str]:
    bare = {"id": "", "application": "", "set_id": None, "conversations": ()}
    audit = run.audit and run.audit.model_copy(update={"set_id": ""})
    request = stored_request(studio, run.id).model_copy(update={"failed_in": None, "tags": {}})
    return {
        MANIFEST: as_json(
            Manifest(format=1, run=run.model_copy(update=bare | {"audit": audit}), request=request)
        ),
        CONVERSATIONS: "".join(as_json(conversation, indent=None) for conversation in run.conversations),
    }


def _read_run(folder: Path, simulation_set: SimulationSet, encoding: str) -> Manifest:
    manifest = read_json(Manifest, folder / MANIFEST, encoding)
    run, path = manifest.run, folder / CONVERSATIONS
    if not run.audit and run.set_digest != simulation_set.digest:
        raise InputError(f"{folder}: its scenarios are not those that the run played. Export the run again.")
    known = {scenario.id for scenario in simulation_set.scenarios}
    found: dict[tuple[str, int], Conversation] = {}
    for where, row in load_lines(read_text(path, MAX_FOLDER_MB, encoding), str(path)):
        talk = validated(Conversation, row, where)
        if (key := (talk.scenario_id, talk.replicate)) in found or not (
            run.audit or talk.scenario_id in known
        ):
            raise InputError(
                f"{where}: {talk.scenario_id} is there twice, or is not in the set. Export it again."
            )
        found[key] = talk
    if not found:
        raise InputError(f"{path}: holds no conversations. Export the run again.")
    return manifest.model_copy(
        update={"run": run.model_copy(update={"conversations": tuple(found.values())})}
    )


def _store_run(studio: Studio, read: Manifest, set_id: str) -> str:
    runs, run = studio.store.runs, read.run
    here: dict[str, object] = {"application": studio.application}
    here |= {"audit": run.audit.model_copy(update={"set_id": set_id})} if run.audit else {"set_id": set_id}
    run = run.model_copy(update=here)
    with studio.store.locks.holding("import", 60):
        for entry in runs.entries(studio.application, run.set_id):
            if entry.created_at == run.created_at and runs.get(entry.id).conversations == run.conversations:
                runs.tag(entry.id, (run.provenance or Provenance()).tags)
                return entry.id
        request: dict[str, JsonValue] = read.request.model_dump(mode="json")
        return runs.create(run, request)
