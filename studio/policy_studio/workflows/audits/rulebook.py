"""The set that holds what an audit judges by: a policy, its rules and the tools."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from policy_generator.base.errors import InputError
from policy_generator.inputs.policy import Passage, sentences
from policy_generator.inputs.rule_ids import numbered
from policy_generator.scenario import Rule
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.create import ready_set
from policy_studio.workflows.sets.sources import Source, inspect

_NO_RULES = ("heading", "table_header", "front_matter", "divider")
MAX_LEAD = 120


def rulebook(
    studio: Studio, set_id: str | None, policy: Source | None, tools: Source | None
) -> SimulationSet:
    """That set, or else one with no scenarios that is not stored yet."""
    if set_id and not (policy or tools):
        return with_policy(ready_set(studio, set_id))
    if set_id or not policy:
        raise InputError(
            "An audit needs either a set, or a policy and perhaps its tool spec. Give one of them."
        )
    read = inspect(policy, tools)
    return SimulationSet(
        id="",
        application=studio.application,
        name=f"{PurePath(policy.name).stem} (audit)",
        status="ready",
        created_at=now(),
        policy=policy.text,
        tools=read.tools,
        rules=tuple(numbered(list(_sentences(read.passages)))),
    )


def with_policy(found: SimulationSet) -> SimulationSet:
    if not found.policy:
        raise InputError(
            f"{found.id} has only scenarios, and an audit needs a policy. Use a set that has one."
        )
    return found


def stored_rulebook(studio: Studio, book: SimulationSet) -> str:
    """Its id. Audits against the same policy and tools share one set."""
    if book.id:
        return book.id
    sets = studio.store.sets
    for entry in sets.entries(studio.application):
        if entry.status == "ready" and not entry.scenarios:
            known = sets.get(entry.id)
            if (known.policy, known.tools, known.rules) == (book.policy, book.tools, book.rules):
                return known.id
    return sets.create(book)


def _sentences(passages: Sequence[Passage]) -> Iterator[Rule]:
    """Each sentence is a rule, so none is left out. One that demands nothing simply never applies."""
    for passage in passages:
        for piece in sentences(passage) if passage.kind not in _NO_RULES else ():
            introduces = piece.text.rstrip("*_ \n").endswith((":", "："))
            if any(map(str.isalpha, piece.text)) and not introduces:
                lead = " ".join(passage.lead.split())[-MAX_LEAD:]
                yield Rule(
                    id="", quote=piece.text, lines=piece.lines, headings=passage.headings, condition=lead
                )
