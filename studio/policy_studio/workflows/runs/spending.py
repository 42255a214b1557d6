"""What a run has spent on models, held against its cap."""

from collections.abc import Awaitable
from functools import partial
from typing import TypeVar

from policy_generator.base.errors import validated
from policy_generator.llm.model import Usage
from policy_studio.workflows.jobs.budget import Budget
from policy_studio.workflows.jobs.supervision import supervised
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.plan import RunRequest, stored_request

T = TypeVar("T")


def spent_by(studio: Studio, run_id: str) -> Usage:
    """Workers and older releases keep no total, so there it is the sum of the stored conversations."""
    if (spent := studio.store.runs.spent(run_id)) is not None:
        return spent
    conversations = studio.store.runs.get(run_id, messages=False).conversations
    return sum((used for c in conversations for used in c.usage.values() if used.input_tokens), Usage())


def request_to_resume(
    studio: Studio, run_id: str, concurrency: int | None, max_cost: float | None
) -> RunRequest:
    """The stored request, with whatever is given in place of its own."""
    given = {"concurrency": concurrency, "max_cost": max_cost}
    changes = {name: value for name, value in given.items() if value is not None}
    return validated(RunRequest, dict(stored_request(studio, run_id)) | changes, "The run")


async def within_budget(studio: Studio, run_id: str, budget: Budget, work: Awaitable[T]) -> T:
    """Raises StoppedError at the cap."""
    store = studio.store
    async with budget.recorded(
        spent_by(studio, run_id), partial(store.patiently, store.runs.report_spending, run_id)
    ):
        return await supervised(work, budget.guard())
