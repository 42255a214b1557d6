"""Handing a run to workers, and following it. The run goes on whether or not anyone follows."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from policy_generator.base.frozen import digest
from policy_generator.scenario import Scenario
from policy_studio.store.records import RunEntry
from policy_studio.workflows.jobs.supervision import POLL_SECONDS
from policy_studio.workflows.project.studio import OnProgress, Studio
from policy_studio.workflows.runs.participants import Cast
from policy_studio.workflows.runs.plan import unattended

TASK = "conversation"
STAGE = "Conversations"
PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class Workers:
    """Asks for a run to be played by workers. `warn` hears when none has it in hand."""

    warn: Callable[[str], object]


async def enqueue(studio: Studio, run: RunEntry, cast: Cast) -> None:
    """One job for each conversation that is left, in place of whatever jobs the run had."""
    store = studio.store
    locks = _locks(store.sets.get(run.set_id).scenarios if run.set_id else (), cast)
    store.queue.clear(run.id)
    async with store.queue.app().open_async() as app:
        jobs = [
            app.configure_task(TASK, queue=run.id, lock=locks.get(key.scenario_id)).make_new_job(
                scenario_id=key.scenario_id, replicate=key.replicate
            )
            for key, _, _ in store.conversations.unfinished(run.id)
        ]
        await app.job_manager.batch_defer_jobs_async(jobs)
    store.runs.hand_to_workers(run.id)


async def follow(studio: Studio, run_id: str, progress: OnProgress, warn: Callable[[str], object]) -> None:
    """Report on the run until it ends. Being interrupted cancels it, as it would a run in this process."""
    store = studio.store
    attended: float | None = time.monotonic()
    try:
        while True:
            run = await store.patiently(store.runs.entry, run_id)
            total = sum(run.by_status.values())
            progress(STAGE, total - run.counts["pending"], total)
            if run.status != "running":
                return
            if not (warning := await store.patiently(unattended, studio, run_id)):
                attended = time.monotonic()
            elif attended and time.monotonic() - attended > PATIENCE_SECONDS:
                warn(warning)
                attended = None
            await asyncio.sleep(POLL_SECONDS)
    except asyncio.CancelledError:
        store.runs.cancel(run_id)
        raise


def _locks(scenarios: Iterable[Scenario], cast: Cast) -> dict[str, str]:
    """A job takes one lock, so all scenarios that are linked by shared records take the same one."""
    needs = {scenario.id: records for scenario in scenarios if (records := cast.records(scenario))}
    linked: dict[str, set[str]] = {}
    for records in needs.values():
        group = set(records).union(*(linked.get(record, ()) for record in records))
        linked |= dict.fromkeys(group, group)
    return {id: digest(min(linked[min(records)])) for id, records in needs.items()}
