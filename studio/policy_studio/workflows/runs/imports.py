"""Logged conversations as a run."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import digest
from policy_generator.llm.model import Tool
from policy_generator.scenario import Scenario
from policy_studio.judge.scoring import score_by_code
from policy_studio.logs.conversations import Logged, read_log
from policy_studio.logs.files import Log
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run, Stamp
from policy_studio.store.columns import now
from policy_studio.workflows.project.studio import OnProgress, Studio, quietly
from policy_studio.workflows.runs.plan import RunRequest
from policy_studio.workflows.runs.rejudge import NOT_JUDGED, judge_stamp
from policy_studio.workflows.sets.create import ready_set

DEFAULT_VERSION = "imported"
STAGE = "Importing"


@dataclass(frozen=True)
class Imported:
    run_id: str
    new: bool
    """False when the same conversations were already there, for the same set, version and judge."""
    needs_judging: bool
    """Whether `rejudge.judge_stored` has work left: items that only a model can decide."""


def import_log(
    studio: Studio,
    log: Log,
    set_id: str | None = None,
    *,
    version: str = DEFAULT_VERSION,
    judge_model: str | None = None,
    progress: OnProgress = quietly,
) -> Imported:
    """Store all of the log or none, scored as far as code can. No model is asked.

    The log is read twice, first to check it and then to store it, so that it is never all in memory.
    """
    if not version.strip():
        raise InputError("The version's name is empty. Name the version of the agent that wrote the log.")
    simulation_set = ready_set(studio, set_id) if set_id is not None else None
    scenarios = {scenario.id: scenario for scenario in simulation_set.scenarios} if simulation_set else None
    tools = simulation_set.tools if simulation_set else ()
    judge = judge_stamp(studio, judge_model) if simulation_set else None

    content, per_scenario = hashlib.sha256(), Counter[str]()
    for conversation in _conversations(log, scenarios):
        content.update(
            conversation.model_dump_json(include={"scenario_id", "replicate", "ended", "messages"}).encode()
        )
        per_scenario[conversation.scenario_id] += 1
    fingerprint = digest(studio.application, set_id, version.strip(), judge, content.hexdigest())

    runs = studio.store.runs
    if known := runs.find(fingerprint):
        entry = runs.entry(known)
        return Imported(known, new=False, needs_judging=entry.status == "stopped")
    draft = Run(
        id="",
        application=studio.application,
        set_id=set_id,
        set_digest=simulation_set.digest if simulation_set else "",
        created_at=now(),
        status="stopped",
        stopped_because=NOT_JUDGED,
        agent=Stamp(name=version.strip()),
        judge=judge,
        replicates=max(per_scenario.values()),
    )
    run_id = runs.create(
        draft,
        RunRequest(judge_model=judge_model).model_dump(mode="json"),
        fingerprint=fingerprint,
        conversations=_scored(log, scenarios, tools, per_scenario.total(), progress),
    )
    if not (needs_judging := "judging" in runs.entry(run_id).by_status):
        runs.finish(run_id)
    return Imported(run_id, new=True, needs_judging=needs_judging)


def _conversations(log: Log, scenarios: Mapping[str, Scenario] | None) -> Iterator[Conversation]:
    return map(Logged.conversation, read_log(log, scenarios, numbered=True))


def _scored(
    log: Log,
    scenarios: Mapping[str, Scenario] | None,
    tools: Sequence[Tool],
    total: int,
    progress: OnProgress,
) -> Iterator[Conversation]:
    for done, conversation in enumerate(_conversations(log, scenarios), 1):
        if scenarios is None or conversation.error:
            yield conversation
        else:
            yield score_by_code(scenarios[conversation.scenario_id], conversation, tools)
        progress(STAGE, done, total)
