"""What is stored, as the front ends read it. They never open the store themselves."""

from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import Progress
from policy_studio.store.records import RunEntry as RunEntry
from policy_studio.store.records import SetEntry as SetEntry
from policy_studio.store.work import NotFoundError as NotFoundError
from policy_studio.workflows.project.studio import Studio


def find_set(studio: Studio, set_id: str, *, scenarios: bool = True) -> SimulationSet:
    return studio.store.sets.get(set_id, scenarios=scenarios)


def list_sets(studio: Studio) -> list[SetEntry]:
    """The application's, newest first."""
    return studio.store.sets.entries(studio.application)


def set_progress(studio: Studio, set_id: str) -> Progress | None:
    return studio.store.sets.progress(set_id)


def find_run(studio: Studio, run_id: str, *, messages: bool = False) -> Run:
    return studio.store.runs.get(run_id, messages=messages)


def run_entry(studio: Studio, run_id: str) -> RunEntry:
    """Cheap enough to poll."""
    return studio.store.runs.entry(run_id)


def list_runs(studio: Studio, set_id: str | None = None) -> list[RunEntry]:
    """The set's, or else the application's. Newest first."""
    return studio.store.runs.entries(None if set_id else studio.application, set_id)


def is_cancelled(studio: Studio, run_id: str) -> bool:
    return studio.store.runs.cancelled(run_id)


def find_conversation(studio: Studio, run_id: str, key: tuple[str, int]) -> Conversation:
    return studio.store.conversations.get(run_id, key)


def earlier_attempts(studio: Studio, run_id: str, key: tuple[str, int]) -> list[Conversation]:
    return studio.store.conversations.earlier_attempts(run_id, key)


def under_way(studio: Studio, run_id: str, *statuses: str) -> list[Conversation]:
    """The conversations with these statuses, and what has been said in them so far."""
    return studio.store.conversations.having(run_id, *statuses)


def cancel_set(studio: Studio, set_id: str) -> None:
    studio.store.sets.cancel(set_id)


def cancel_run(studio: Studio, run_id: str) -> None:
    studio.store.runs.cancel(run_id)


def other_applications(studio: Studio) -> list[str]:
    """Those that have anything stored."""
    return [name for name in studio.store.registry.applications() if name != studio.application]
