"""From a log in any format that we read to its conversations."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from policy_generator.llm.model import Message
from policy_studio.logs.files import Log, read_conversations
from policy_studio.results.conversation import Ending


@dataclass(frozen=True)
class Logged:
    """One conversation of a log. `id` and `replicate` together are unique in it."""

    id: str
    replicate: int
    messages: tuple[Message, ...]
    ended: Ending | None = None
    time: datetime | None = None
    """When it began, if the log says."""
    gap: str | None = None
    """Why some of what was said is missing. Such a conversation is an error, and must not be judged."""


def read_log(log: Log) -> Iterator[Logged]:
    """One conversation at a time, in the same order at each reading."""
    for found in read_conversations(log, None):
        yield Logged(found.scenario_id, found.replicate, found.messages, found.ended)
