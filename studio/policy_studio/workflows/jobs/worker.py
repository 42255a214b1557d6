"""A worker: it takes conversations from the queue, and sees each through just as a local run does."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from policy_generator.base.errors import InputError
from policy_studio.results.runs import Stamp
from policy_studio.runner.agents.targets import load_target
from policy_studio.store.conversations import UNFINISHED
from policy_studio.store.database import StoreError
from policy_studio.store.queue import DEAD_AFTER_SECONDS, HEARTBEAT_SECONDS
from policy_studio.store.records import RunEntry
from policy_studio.workflows.jobs.dispatch import TASK
from policy_studio.workflows.jobs.supervision import POLL_SECONDS, StoppedError, supervised
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.participants import Cast
from policy_studio.workflows.runs.plan import stored_request
from policy_studio.workflows.runs.recorder import Recorder

if TYPE_CHECKING:
    from procrastinate import App

IDLE_SECONDS = 2
"""After so long with nothing to do for one run, a worker looks at the others."""


class Worker:
    """Serves the application's runs, oldest first."""

    def __init__(self, studio: Studio, concurrency: int, say: Callable[[str], object]) -> None:
        studio.store.queue.prepare()
        self.conversations = 0
        self._studio = studio
        self._concurrency = concurrency
        self._say = say
        self._told: set[str] = set()
        self._imported = _import_versions(studio)

    def serve(self) -> NoReturn:
        # Its own log repeats, with tracebacks, the outages that are reported here.
        for name in ("procrastinate", "psycopg"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._say(f"Waiting for runs of {self._studio.application} in {self._studio.store.database}.")
        runs = self._studio.store.runs
        while True:
            try:
                for run_id in runs.for_workers(application=self._studio.application):
                    self._offer(runs.entry(run_id))
            except StoreError as error:
                if not error.transient:
                    raise
                self._once(f"{error} Trying again.")
            time.sleep(POLL_SECONDS)

    def _offer(self, run: RunEntry) -> None:
        try:
            asyncio.run(self._take(run, Cast(self._studio, stored_request(self._studio, run.id))))
        except StoreError:
            raise
        except InputError as error:
            self._once(f"Refusing {run.id}: {error}")

    async def _take(self, run: RunEntry, cast: Cast) -> None:
        async with cast.connected():
            if changed := cast.differences(run):
                raise InputError(f"{'; '.join(changed)}. Restart this worker with the run's configuration.")
            if self._imported.get(run.agent.name, run.agent) != run.agent:
                raise InputError(
                    "the agent's code was edited after this worker imported it. Restart the worker."
                )
            self._once(f"Working on {run.id}.")
            shift = _Shift(self._studio, run, cast)
            try:
                await shift.work(self._concurrency)
            finally:
                self.conversations += shift.done

    def _once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._say(text)


class _Shift:
    """A spell of work on one run. It ends with the run, or when the queue has nothing for this worker."""

    def __init__(self, studio: Studio, run: RunEntry, cast: Cast) -> None:
        self.done = 0
        self._store = studio.store
        self._run = run
        self._cast = cast
        self._set = studio.store.sets.get(run.set_id or "")
        self._scenarios = {scenario.id: scenario for scenario in self._set.scenarios}
        self._recorder = Recorder(studio.store, run.id)
        self._in_hand = 0
        self._last_busy = time.monotonic()

    async def work(self, concurrency: int) -> None:
        from procrastinate import RetryStrategy
        from procrastinate.exceptions import ConnectorException
        from psycopg import OperationalError

        store = self._store
        app = store.queue.app()
        # A job that is cut short, by a shutdown or an outage of the database, goes back to the queue.
        app.task(name=TASK, retry=RetryStrategy())(self._job)
        try:
            async with app.open_async():
                taking = app.run_worker_async(
                    queues=[self._run.id],
                    concurrency=concurrency,
                    delete_jobs="successful",
                    listen_notify=False,
                    fetch_job_polling_interval=POLL_SECONDS,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    shutdown_graceful_timeout=0,
                    install_signal_handlers=False,
                )
                await supervised(taking, self._oversee(app), self._recorder.keep_writing())
        except (StoppedError, ConnectorException, OperationalError):
            pass  # The next shift, here or elsewhere, picks up from what is stored.
        finally:
            await self._recorder.flush()
        if (await store.patiently(store.runs.entry, self._run.id)).status == "stopped":
            await store.patiently(store.conversations.abandon_running, self._run.id)

    async def _job(self, scenario_id: str, replicate: int) -> None:
        store, run_id = self._store, self._run.id
        self._in_hand += 1
        try:
            attempt, conversation = await store.patiently(
                store.conversations.current, run_id, (scenario_id, replicate)
            )
            if conversation.status in UNFINISHED and not self._cast.outage():
                record = partial(self._recorder.record, attempt)
                await self._cast.see_through(
                    run_id, self._scenarios[scenario_id], self._set, conversation, record
                )
                # Counted first: once the last result is stored, the run ends and this job may be cancelled.
                self.done += 1
                await self._recorder.flush()
            if cause := self._cast.outage():
                await store.patiently(store.runs.stop, run_id, cause)
        except StoreError:
            raise
        except Exception as error:  # It would fail again on every worker, for ever.
            await store.patiently(store.runs.stop, run_id, f"A worker failed on {scenario_id}: {error!r}")
        finally:
            self._in_hand -= 1
            self._last_busy = time.monotonic()

    async def _oversee(self, app: "App") -> NoReturn:
        from procrastinate.exceptions import ConnectorException

        store, run = self._store, self._run
        while self._in_hand or time.monotonic() - self._last_busy < IDLE_SECONDS:
            await store.patiently(store.runs.finish_if_done, run.id)
            if not await store.patiently(store.runs.with_workers, run.id):
                break
            with suppress(ConnectorException):  # Another worker got there first, or the server is away.
                jobs = app.job_manager
                for job in await jobs.get_stalled_jobs(
                    task_name=TASK, seconds_since_heartbeat=DEAD_AFTER_SECONDS
                ):
                    await jobs.retry_job(job)
            await asyncio.sleep(POLL_SECONDS)
        raise StoppedError


def _import_versions(studio: Studio) -> dict[str, Stamp]:
    """Python imports a module once, so note now which code this process will be running."""
    stamps = {}
    for name, version in studio.versions().items():
        if version.callable or version.respond:
            with suppress(InputError):  # Reported if a run asks for that version.
                stamps[name] = load_target(version, studio.folder).stamp(name)
    return stamps
