"""`labels export`, `labels import` and `simulated-users`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli.command import Encoding, Invocation, Result
from policy_studio.cli.output import styled, table
from policy_studio.evidence.wording import counted

if TYPE_CHECKING:
    from rich.console import RenderableType

    from policy_studio.evidence.realism import Validation
    from policy_studio.evidence.resemblance import Profile, Spread


class Criterion(StrEnum):
    REALISTIC = "simulated_user_realistic"


def export(
    invocation: Invocation,
    run: Annotated[str, typer.Argument(help="A finished run of the simulated user to be labelled.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    criterion: Annotated[Criterion, typer.Option(help="What people are asked.")] = Criterion.REALISTIC,
    sample: Annotated[int, typer.Option(help="The draw's size. A larger one extends the stored draw.")] = 30,
    local: Annotated[
        bool, typer.Option("--local", help="Changes nothing: the sheet is always local.")
    ] = False,
) -> Result:
    """Write the stored draw as a sheet for people to label. It never shows a verdict."""
    from policy_studio.workflows.labels import draws, sheet
    from policy_studio.workflows.reports import files

    run = invocation.run_id(run)
    queue = draws.draw(invocation.studio, run, sample)
    files.write_text(out, sheet.write_sheet(queue.cards).decode())
    found = queue.validation
    text = [f"Wrote {counted(found.sampled, 'conversation')} to {out}.", *found.warnings]
    if found.sampled != sample:
        text.append(
            f"The stored draw has {found.sampled}."
            if found.sampled > sample
            else f"{run} has no more to draw."
        )
    if found.realistic_needed is None:
        invocation.note(found.sentence)
    else:
        text.append(
            f'{found.realistic_needed} of them must be realistic. Write yes or no in the column "passed", '
            f"then use `policy-studio labels import {out}`."
        )
    return Result({"out": out, **dict(found)}, text)


def import_(
    invocation: Invocation,
    file: Annotated[Path, typer.Argument(help="A filled-in sheet from `labels export`.")],
    encoding: Encoding = "utf-8",
) -> Result:
    """Store the answers in a label sheet, all or none."""
    from policy_studio.workflows.labels import draws, sheet
    from policy_studio.workflows.sets.sources import Source

    done = draws.import_sheet(invocation.studio, Source.read(file, sheet.MAX_SHEET_MB, encoding))
    counts = {"stored": done.stored, "blank": done.blank, "changed": done.changed}
    told = (
        f"Answers stored: {done.stored}. Changed from before: {done.changed}. Rows left blank: {done.blank}."
    )
    return Result(counts | dict(done.validation), [told, *_standing(done.validation)])


def simulated_users(
    invocation: Invocation,
    run: Annotated[str, typer.Argument(help="A run of the simulated user.")],
    real: Annotated[str | None, typer.Option(help="An imported run of real chats, to set beside it.")] = None,
) -> Result:
    """Show whether people found a run's simulated user realistic, and how it writes."""
    from policy_studio.workflows.labels.simulated_users import review

    found = review(invocation.studio, invocation.run_id(run), real and invocation.run_id(real))
    profiles = {"Simulated": found.simulated} | ({"Real": found.real} if found.real else {})
    text = [*_standing(found.validation), *(f"Note: {note}" for note in found.notes), "", _profiles(profiles)]
    more = {"notes": found.notes, "simulated": found.simulated, "real": found.real}
    return Result(dict(found.validation) | more, text)


def _standing(found: "Validation") -> "Iterator[RenderableType]":
    yield styled(found.sentence, "bold green" if found.validated else "bold")
    if found.sampled:
        yield f"Labelled: {found.labelled} of {found.sampled}. Looks: {found.looks}."
    yield from found.warnings


def _profiles(profiles: "dict[str, Profile]") -> "RenderableType":
    from policy_studio.evidence.wording import percent

    def spread(values: "Spread | None") -> str:
        return f"{values.median:g} ({values.p10:.0f} to {values.p90:.0f})" if values else ""

    columns = [
        (
            p.conversations,
            spread(p.user_messages),
            spread(p.user_message_characters),
            spread(p.answer_characters),
            None if p.cut_short is None else percent(p.cut_short),
            ", ".join(f"{ending} {number}" for ending, number in p.endings.items()),
        )
        for p in profiles.values()
    ]
    names = (
        "Conversations",
        "User messages",
        "Characters in a user message",
        "Characters in an answer",
        "Cut short",
        "Endings",
    )
    return table(("Median (10th to 90th percentile)", *profiles), zip(names, *columns, strict=True))
