"""Starting and resuming a run."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from policy_generator.base.errors import InputError
from policy_generator.scenario import Scenario
from policy_studio.results.conversation import Conversation
from policy_studio.runner.schedule import schedule
from policy_studio.store.conversations import UNFINISHED
from policy_studio.store.ownership import OwnedError
from policy_studio.store.records import RunEntry
from policy_studio.workflows.audits.chats import audit_chats
from policy_studio.workflows.jobs.dispatch import STAGE, Workers, enqueue, follow
from policy_studio.workflows.jobs.supervision import StoppedError, supervised, watch
from policy_studio.workflows.project.studio import OnProgress, Studio, quietly
from policy_studio.workflows.runs.estimate import estimate_conversations
from policy_studio.workflows.runs.participants import Cast
from policy_studio.workflows.runs.plan import RunRequest, plan_run
from policy_studio.workflows.runs.recorder import Recorder
from policy_studio.workflows.runs.spending import request_to_resume, within_budget


def start_run(
    studio: Studio,
    set_id: str,
    request: RunRequest,
    progress: OnProgress = quietly,
    on_stored: Callable[[str], object] = lambda run_id: None,
    *,
    workers: Workers | None = None,
) -> str:
    """Play and judge a set, and return the run's id. Bad configuration is refused before there is a run."""
    if workers:
        _refuse_cap(request)
        studio.store.queue.prepare()
    draft, request = plan_run(studio, set_id, request)
    cast = Cast(studio, request)

    async def begin() -> str:
        async with cast.connected():
            stamped = draft.model_copy(update=cast.stamps())
            run_id = studio.store.runs.create(stamped, request.model_dump(mode="json"))
            on_stored(run_id)
            await _carry_out(studio, studio.store.runs.entry(run_id), cast, progress, workers)
            return run_id

    return asyncio.run(begin())


def resume_run(
    studio: Studio,
    run_id: str,
    progress: OnProgress = quietly,
    concurrency: int | None = None,
    *,
    workers: Workers | None = None,
    max_cost: float | None = None,
) -> None:
    """Do whatever a stored run has left: what waits, what was cut short, and every error."""
    store = studio.store
    run = store.runs.entry(run_id)
    undone = run.by_status.keys() & {"error", *UNFINISHED} or store.conversations.partly_judged(run_id)
    if run.status == "finished" and not undone:
        return
    if store.runs.with_workers(run_id) and store.queue.live_workers(run_id):
        raise OwnedError(run_id)
    request = request_to_resume(studio, run_id, concurrency, max_cost)
    if workers:
        _refuse_cap(request)
        store.queue.prepare()
        if not run.simulated_user:
            raise InputError(f"{run_id} was imported, so it has nothing to play. Leave out --workers.")
    studio = studio.for_application(run.application)
    cast = Cast(studio, request, playing=bool(workers) or _needs_playing(studio, run))

    async def carry_on() -> None:
        async with cast.connected():
            if changed := cast.differences(run):
                raise InputError(
                    f"{run_id} cannot be resumed, since its results would mix two set-ups: "
                    f"{'; '.join(changed)}. Undo that, or start a new run."
                )
            if max_cost:
                store.runs.set_cap(run_id, max_cost)
            await _carry_out(studio, run, cast, progress, workers)

    asyncio.run(carry_on())


def _refuse_cap(request: RunRequest) -> None:
    if request.max_cost:
        raise InputError(
            "A cost cap is kept by one process, so workers cannot play this run. Leave out --workers."
        )


async def _carry_out(
    studio: Studio, run: RunEntry, cast: Cast, progress: OnProgress, workers: Workers | None
) -> None:
    store = studio.store
    with suppress(StoppedError), store.runs.owning(run.id) as keep:
        if run.set_id:
            store.runs.stamp(run.id, cast.stamps())
        store.conversations.retry_errors(run.id, partial(_next_attempt, run))
        store.conversations.change(run.id, store.conversations.partly_judged(run.id), _judged_again)
        store.conversations.abandon_running(run.id)
        if workers:
            await enqueue(studio, run, cast)
        else:
            await _play_here(studio, run, cast, progress, keep)
    if workers:
        await follow(studio, run.id, progress, workers.warn)
        if store.runs.entry(run.id).status == "finished":
            await cast.explain(run.id, progress)


async def _play_here(
    studio: Studio, run: RunEntry, cast: Cast, progress: OnProgress, keep: Callable[[], None]
) -> None:
    store = studio.store
    recorder = Recorder(store, run.id)

    async def work() -> None:
        await (audit_chats if run.audit else _work_through)(studio, run, cast, recorder, progress)
        await recorder.flush()
        await cast.explain(run.id, progress)

    try:
        capped = within_budget(studio, run.id, cast.budget, work())
        await supervised(capped, watch(store, store.runs, run.id, keep), recorder.keep_writing())
    finally:
        await recorder.flush()
        await store.patiently(store.conversations.abandon_running, run.id)
    await store.patiently(store.runs.finish, run.id)


async def _work_through(
    studio: Studio, run: RunEntry, cast: Cast, recorder: Recorder, progress: OnProgress
) -> None:
    if run.set_id is None:
        return
    store = studio.store
    simulation_set = store.sets.get(run.set_id)
    scenarios = {scenario.id: scenario for scenario in simulation_set.scenarios}
    left: dict[tuple[str, int], tuple[int, str]] = {
        key: (attempt, status)
        for key, attempt, status in store.conversations.unfinished(run.id)
        if status == "judging" or run.simulated_user
    }
    total = sum(run.by_status.values())
    guess = estimate_conversations(studio, run.set_id, cast.models, 1).usage.cost if cast.budget.cap else None

    async def work(scenario: Scenario, replicate: int) -> None:
        key = (scenario.id, replicate)
        attempt, status = left[key]
        if status == "judging":
            conversation = await store.patiently(store.conversations.get, run.id, key)
        else:
            conversation = Conversation(scenario_id=scenario.id, replicate=replicate)
        async with cast.budget.admitting(guess or 0):
            await cast.see_through(
                run.id, scenario, simulation_set, conversation, partial(recorder.record, attempt)
            )
        del left[key]
        progress(STAGE, total - len(left), total)

    progress(STAGE, total - len(left), total)
    jobs = [(scenarios[id], replicate) for id, replicate in left]
    if cause := await schedule(
        jobs, work, concurrency=cast.concurrency, records=cast.records, stop=cast.outage
    ):
        raise StoppedError(cause)


def _needs_playing(studio: Studio, run: RunEntry) -> bool:
    if not run.simulated_user:
        return False
    errors = studio.store.conversations.having(run.id, "error")
    unplayed = run.by_status.keys() & {"waiting", "running"}
    return bool(unplayed) or any(c.error and c.error.source != "judge" for c in errors)


def _judged_again(conversation: Conversation) -> Conversation:
    usage = {role: used for role, used in conversation.usage.items() if role != "judge"}
    return conversation.with_(status="judging", error=None, usage=usage)


def _next_attempt(run: RunEntry, broken: Conversation) -> Conversation | None:
    """A judge's error keeps its transcript: playing again would let a bad conversation be redrawn."""
    if broken.error and broken.error.source == "judge":
        return _judged_again(broken)
    if not run.simulated_user:
        return None
    return Conversation(scenario_id=broken.scenario_id, replicate=broken.replicate)
