"""Auditing the stored chats of a log, many at once."""

from policy_generator.llm.together import each
from policy_studio.store.records import Key, RunEntry
from policy_studio.workflows.jobs.supervision import StoppedError
from policy_studio.workflows.project.studio import OnProgress, Studio
from policy_studio.workflows.runs.participants import Cast
from policy_studio.workflows.runs.recorder import Recorder

STAGE = "Auditing"


async def audit_chats(
    studio: Studio, run: RunEntry, cast: Cast, recorder: Recorder, progress: OnProgress
) -> None:
    """Only the chats in hand are in memory."""
    store = studio.store
    rulebook = store.sets.get(run.audit.set_id if run.audit else "", scenarios=False)
    left = store.conversations.unfinished(run.id)
    total = sum(run.by_status.values())

    async def work(waiting: tuple[Key, int, str]) -> None:
        key, attempt, _ = waiting
        if not cast.outage():
            chat = await store.patiently(store.conversations.get, run.id, key)
            recorder.record(attempt, await cast.judged(run.id, rulebook, None, chat))

    def report(stage: str, done: int, of: int) -> None:
        if not cast.outage():
            progress(stage, total - of + done, total)

    await each(STAGE, work, left, progress=report, concurrency=cast.concurrency)
    if cause := cast.outage():
        raise StoppedError(cause)
