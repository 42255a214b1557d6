"""Draw conversations for people to label, and keep their answers."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from policy_generator.base.errors import InputError
from policy_studio.evidence.realism import Answers, Validation, extend_draw, fingerprint, spoken, validate
from policy_studio.evidence.release import Release
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run, Stamp
from policy_studio.store.records import Draw, Drawn, Label
from policy_studio.workflows.labels.sheet import Card, Row, read_sheet
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import read_release
from policy_studio.workflows.sets.sources import Source

SAMPLE = 30
MAX_SAMPLE = 2000
ANONYMOUS = "anonymous"


@dataclass(frozen=True)
class Queue:
    """The stored draw, as labellers may see it."""

    cards: tuple[Card, ...]
    validation: Validation


@dataclass(frozen=True)
class Imported:
    stored: int
    blank: int
    changed: int
    """Answers that replaced the same labeller's opposite one."""
    validation: Validation


def draw(studio: Studio, run_id: str, sample: int = SAMPLE) -> Queue:
    """`extend`, and the cards for a sheet."""
    release = read_release(studio)
    stored = extend(studio, run_id, sample)
    return Queue(tuple(cards_of(studio, stored).values()), _validation(stored, release))


def extend(studio: Studio, run_id: str, sample: int) -> Draw:
    """The one draw of the run's set and simulated user, extended from this run if it is below `sample`."""
    if not 1 <= sample <= MAX_SAMPLE:
        raise InputError(f"The sample is {sample}. Give a size from 1 to {MAX_SAMPLE:,}.")
    if (stored := draw_of(studio, run_id)) and len(stored.conversations) >= sample:
        return stored
    run = _drawable(studio.store.runs.get(run_id))

    def more(drawn: tuple[Drawn, ...]) -> list[Drawn]:
        chosen = extend_draw(run, [_conversation(studio, entry) for entry in drawn], sample)
        if not drawn and not chosen:
            raise InputError(f"{run_id} has only errors. Rerun them with `runs resume {run_id}`.")
        return [Drawn(run_id, c.scenario_id, c.replicate) for c in chosen]

    return studio.store.draws.extend(*_subject(studio, run_id), more)


def draw_of(studio: Studio, run_id: str) -> Draw | None:
    return studio.store.draws.find(*_subject(studio, run_id))


def cards_of(studio: Studio, stored: Draw) -> dict[Drawn, Card]:
    inputs = {scenario.id: scenario.input for scenario in studio.store.sets.get(stored.set_id).scenarios}
    cards = {}
    for id, entry, conversation in _named(studio, stored):
        told = inputs[entry.scenario_id]
        cards[entry] = Card(id, told.persona, told.situation, tuple(spoken(conversation)), conversation.ended)
    return cards


def label(studio: Studio, card_id: str, realistic: bool, labeller: str = "", note: str = "") -> None:
    """Store one answer at once."""
    _store(studio, [Row("This label", card_id, realistic, labeller, note)])


def import_sheet(studio: Studio, sheet: Source) -> Imported:
    """All or nothing. A blank row leaves earlier answers as they are."""
    if not (rows := list(read_sheet(sheet.text, sheet.name))):
        raise InputError(
            f"{sheet.name}: has no rows under its header. Export the sheet again, and fill it in."
        )
    release = read_release(studio)
    before, labels = _store(studio, rows)
    replaced = ((old, labels.get((old.conversation, old.labeller), old)) for old in before.labels)
    return Imported(
        stored=len(labels),
        blank=sum(row.realistic is None for row in rows),
        changed=sum(old.answer != new.answer for old, new in replaced),
        validation=_validation(studio.store.draws.get(before.id), release),
    )


def validation(studio: Studio, run_id: str) -> Validation:
    return _validation(draw_of(studio, run_id), read_release(studio))


def validation_of(studio: Studio, run: Run, release: Release) -> Validation | None:
    """None for imported conversations, which have no simulated user."""
    if not (run.set_id and run.simulated_user):
        return None
    return _validation(studio.store.draws.find(run.set_id, run.simulated_user), release)


def _subject(studio: Studio, run_id: str) -> tuple[str, Stamp]:
    run = studio.store.runs.entry(run_id)
    if not (run.set_id and run.simulated_user):
        raise InputError(
            f"{run_id} was imported, so it has no simulated user and needs no realism labels. "
            "Name a run made by `policy-studio run`."
        )
    return run.set_id, run.simulated_user


def _drawable(run: Run) -> Run:
    if run.replays:
        raise InputError(f"{run.id} is a replay, so its user's words are copies. Draw from {run.replays}.")
    if any(conversation.status in ("waiting", "running", "judging") for conversation in run.conversations):
        raise InputError(
            f"{run.id} is not finished, and a draw from it would favour short conversations. "
            f"Wait for it, or use `runs resume {run.id}`."
        )
    return run


def _store(studio: Studio, rows: list[Row]) -> tuple[Draw, dict[tuple[Drawn, str], Label]]:
    """The draw as it was, and the answers that were stored."""
    stored = studio.store.draws.get(rows[0].id.rpartition("-")[0])
    if stored is None:
        raise _outside(rows[0])
    known = {id: entry for id, entry, _ in _named(studio, stored)}
    labels: dict[tuple[Drawn, str], Label] = {}
    for row in rows:
        if row.id not in known:
            raise _outside(row)
        if row.realistic is not None:
            new = Label(known[row.id], labeller_named(row.labelled_by), row.realistic, row.note)
            if labels.setdefault((new.conversation, new.labeller), new).answer != new.answer:
                raise InputError(
                    f'{row.where}: an earlier row has the opposite answer from "{new.labeller}". '
                    'Keep one of them, or name each person in "labelled_by".'
                )
    studio.store.draws.label(stored.id, list(labels.values()))
    return stored, labels


def _outside(row: Row) -> InputError:
    return InputError(
        f'{row.where}: the conversation "{row.id[:60]}" is not in the draw. '
        "Leave the first column as it was exported, and import into the studio that it came from."
    )


def labeller_named(name: str) -> str:
    """However a person types their name, their new answer must replace their old one."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()) or ANONYMOUS


def _conversation(studio: Studio, entry: Drawn) -> Conversation:
    return studio.store.conversations.get(entry.run_id, (entry.scenario_id, entry.replicate))


def _named(studio: Studio, stored: Draw) -> Iterable[tuple[str, Drawn, Conversation]]:
    """An id names the draw and the words, so it leads to no verdict and fits no other conversation."""
    for entry in stored.conversations:
        conversation = _conversation(studio, entry)
        yield f"{stored.id}-{fingerprint(conversation)}", entry, conversation


def _validation(stored: Draw | None, release: Release) -> Validation:
    given = defaultdict(list)
    for label in stored.labels if stored else ():
        given[label.conversation].append(label.answer)
    drawn = [Answers(entry.scenario_id, given[entry]) for entry in (stored.conversations if stored else ())]
    looks = stored.looks if stored else 0
    return validate(drawn, looks, release.minimum_simulated_user_realism, release.confidence_level)
