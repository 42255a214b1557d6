"""Judging stored conversations, without playing any."""

import asyncio
from contextlib import suppress
from functools import partial

from policy_generator.base.errors import InputError
from policy_generator.scenario import Scenario
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Stamp
from policy_studio.runner.schedule import schedule
from policy_studio.store.columns import now
from policy_studio.store.records import RunEntry
from policy_studio.workflows.jobs.supervision import StoppedError, supervised, watch
from policy_studio.workflows.project.studio import OnProgress, Studio, quietly
from policy_studio.workflows.runs.participants import Cast
from policy_studio.workflows.runs.plan import settle_audit, stored_request
from policy_studio.workflows.runs.recorder import Recorder
from policy_studio.workflows.runs.spending import within_budget

STAGE = "Judging"
NOT_JUDGED = "Its conversations are stored but not yet judged. Resume it to judge them."


def judge_stamp(studio: Studio, judge_model: str | None, *, audit: bool = False) -> Stamp:
    """Refuses an unknown model or a missing key, and contacts nothing."""
    from policy_studio.judge.audit.auditor import with_audit
    from policy_studio.judge.scoring import Judge
    from policy_studio.providers.connect import connect

    async def read() -> Stamp:
        async with connect(studio.model("judge", judge_model)) as model:
            return with_audit(Judge(model).stamp) if audit else Judge(model).stamp

    return asyncio.run(read())


def finished_run(studio: Studio, run_id: str) -> tuple[RunEntry, str]:
    """A run that is at rest and has scenarios to be judged by, with its set's id."""
    run = studio.store.runs.entry(run_id)
    if run.audit:
        raise InputError(
            f"{run_id} is an audit of a log. For another judge's view, audit the log with that one."
        )
    if run.set_id is None:
        raise InputError(f"{run_id} holds chats that have no scenario. Import them with --set to score them.")
    if run.status == "running":
        raise InputError(f"{run_id} is still running. Wait for it to end.")
    if run.by_status.keys() & {"waiting", "running"}:
        raise InputError(
            f"{run_id} is not fully played. Finish it with `policy-studio runs resume {run_id}`."
        )
    return run, run.set_id


def copy_for_judging(
    studio: Studio,
    run_id: str,
    judge_model: str | None = None,
    *,
    fresh: bool = False,
    audit: bool | None = None,
) -> str:
    """A new run of the same transcripts, waiting for `judge_stored`. The first keeps its verdicts.

    Unless `fresh`, a question that the same model has answered for the first run is not asked again.
    Unless `audit` says, it is audited if the first was.
    """
    _, set_id = finished_run(studio, run_id)
    request = stored_request(studio, run_id)
    audit = bool(request.audit) if audit is None else audit
    request = request.model_copy(update={"max_cost": None, "judge_model": judge_model, "audit": audit})
    settle_audit(studio, studio.store.sets.get(set_id, scenarios=False), request)
    source = studio.store.runs.get(run_id)
    changes = {
        "created_at": now(),
        "status": "stopped",
        "stopped_because": NOT_JUDGED,
        "judge": judge_stamp(studio, judge_model, audit=audit),
        "conversations": tuple(map(unjudged, source.conversations)),
    }
    copy_id = studio.store.runs.create(source.model_copy(update=changes), request.model_dump(mode="json"))
    if not fresh:
        studio.store.answers.copy(run_id, copy_id)
    return copy_id


def unjudged(conversation: Conversation) -> Conversation:
    """Ready for a judge, with what people decided. One that broke before its judging stays an error."""
    if conversation.error and conversation.error.source != "judge":
        return conversation
    usage = {role: used for role, used in conversation.usage.items() if role != "judge"}
    return conversation.with_messages(conversation.messages).with_(usage=usage)


def judge_stored(
    studio: Studio, run_id: str, progress: OnProgress = quietly, concurrency: int | None = None
) -> None:
    """Judge each conversation that waits for it. No agent is loaded, and no error is run again."""
    store = studio.store
    request = stored_request(studio, run_id)
    request = request.model_copy(update={"concurrency": concurrency or request.concurrency})
    cast = Cast(studio, request, playing=False)

    async def attend() -> None:
        async with cast.connected():
            with suppress(StoppedError), store.runs.owning(run_id) as keep:
                recorder = Recorder(store, run_id)
                try:
                    work = _judge_each(studio, run_id, cast, recorder, progress)
                    work = within_budget(studio, run_id, cast.budget, work)
                    await supervised(work, watch(store, store.runs, run_id, keep), recorder.keep_writing())
                finally:
                    await recorder.flush()
                store.runs.finish(run_id)

    asyncio.run(attend())


async def _judge_each(
    studio: Studio, run_id: str, cast: Cast, recorder: Recorder, progress: OnProgress
) -> None:
    """A judge that is down stops nothing: code's verdicts cost nothing, and its own fail at once."""
    store = studio.store
    if not (set_id := store.runs.entry(run_id).set_id):
        return
    simulation_set = store.sets.get(set_id)
    scenarios = {scenario.id: scenario for scenario in simulation_set.scenarios}
    left: dict[tuple[str, int], int] = {
        key: attempt for key, attempt, status in store.conversations.unfinished(run_id) if status == "judging"
    }
    total = len(left)

    async def work(scenario: Scenario, replicate: int) -> None:
        key = (scenario.id, replicate)
        conversation = await store.patiently(store.conversations.get, run_id, key)
        await cast.see_through(
            run_id, scenario, simulation_set, conversation, partial(recorder.record, left[key])
        )
        del left[key]
        progress(STAGE, total - len(left), total)

    await schedule([(scenarios[id], replicate) for id, replicate in left], work, concurrency=cast.concurrency)
    await recorder.flush()
    await cast.explain(run_id, progress)
