"""A set and a run as programs get them: what `--json` prints, and what the Python API returns."""

from collections.abc import Iterator, Sequence
from typing import Any

from policy_generator.base.frozen import Frozen
from policy_generator.coverage import coverage
from policy_generator.llm.model import Message, Usage
from policy_studio.evidence.summary import Summary, summarise
from policy_studio.results.conversation import Conversation, Source, Verdict
from policy_studio.results.runs import Provenance, Run
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import Flag
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import lenient_release
from policy_studio.workflows.sets.lineage import Changes, changes


class Untested(Frozen):
    text: str
    lines: tuple[int, int]


class SetCoverage(Frozen):
    by_rule: dict[str, tuple[str, ...]]
    uncovered: tuple[str, ...]
    untested: tuple[Untested, ...]


class SetResult(SimulationSet):
    flags: tuple[Flag, ...]
    coverage: SetCoverage | None
    changes: Changes | None


class VerdictResult(Verdict):
    """Here `met` is the answer that counts: a person's, if there is one."""

    judge_met: bool | None


class ConversationResult(Conversation):
    error: str | None  # type: ignore[assignment]
    error_source: Source | None
    verdicts: tuple[VerdictResult, ...]


class RunResult(Summary, Provenance, Run):
    spent: Usage | None
    """On models, over all attempts: what a cap is held against. None if workers played it."""
    conversations: tuple[ConversationResult, ...] = ()


def set_result(studio: Studio, set_id: str) -> SetResult:
    found = studio.store.sets.get(set_id)
    tested = None
    if found.rules:
        covered = coverage(found.policy, found.rules, found.scenarios)
        untested = tuple(Untested(text=p.text, lines=p.lines) for p in covered.untested)
        tested = SetCoverage(by_rule=covered.by_rule, uncovered=covered.uncovered, untested=untested)
    flags = tuple(studio.store.sets.flags(set_id).values())
    return SetResult(**dict(found), flags=flags, coverage=tested, changes=changes(studio, found))


def run_heading(studio: Studio, run: Run, simulation_set: SimulationSet | None) -> RunResult:
    """All but the conversations, which `conversation_results` gives one at a time."""
    summary = summarise(run, simulation_set, lenient_release(studio)[0].confidence_level)
    fields: dict[str, Any] = dict(run) | dict(run.provenance or Provenance()) | dict(summary)
    fields.update(conversations=(), spent=studio.store.runs.spent(run.id))
    return RunResult.model_construct(**fields)


def conversation_results(studio: Studio, run: Run) -> Iterator[ConversationResult]:
    """`run` is loaded without its messages."""
    return map(_conversation, run.conversations, studio.store.conversations.transcripts(run.id))


def _conversation(conversation: Conversation, messages: Sequence[Message]) -> ConversationResult:
    fault = conversation.error
    verdicts = tuple(
        VerdictResult.model_construct(**dict[str, Any](v, met=v.stands, judge_met=v.met))
        for v in conversation.verdicts
    )
    fields: dict[str, Any] = dict(conversation, messages=tuple(messages), verdicts=verdicts)
    fields.update(error=str(fault) if fault else None, error_source=fault.source if fault else None)
    return ConversationResult.model_construct(**fields)
