"""The values that only the store hands out. Those shared by every package are in `results`."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from policy_generator.base.frozen import Frozen
from policy_studio.results.audit import AuditOf
from policy_studio.results.runs import Provenance, Stamp


class Progress(Frozen):
    stage: str
    done: int
    total: int


class Key(NamedTuple):
    """Names a conversation within its run."""

    scenario_id: str
    replicate: int


class Drawn(NamedTuple):
    """Names a conversation within the studio."""

    run_id: str
    scenario_id: str
    replicate: int


@dataclass(frozen=True)
class SetEntry:
    """A set as a list shows it."""

    id: str
    application: str
    name: str
    status: str
    error: str | None
    created_at: datetime
    revises: str | None
    scenarios: int
    progress: Progress | None


@dataclass(frozen=True)
class RunEntry:
    """A run as a list shows it."""

    id: str
    application: str
    set_id: str | None
    status: str
    stopped_because: str | None
    created_at: datetime
    agent: Stamp
    simulated_user: Stamp | None
    judge: Stamp | None
    replays: str | None
    by_status: dict[str, int]
    audit: AuditOf | None
    provenance: Provenance

    @property
    def counts(self) -> dict[str, int]:
        settled = {status: self.by_status.get(status, 0) for status in ("passed", "failed", "error")}
        return settled | {"pending": sum(self.by_status.values()) - sum(settled.values())}


@dataclass(frozen=True)
class Flag:
    scenario_id: str
    by: str
    note: str


@dataclass(frozen=True)
class Label:
    conversation: Drawn
    labeller: str
    answer: bool
    note: str = ""


@dataclass(frozen=True)
class Draw:
    """The conversations picked for realism labels, for one set and one version of the simulated user."""

    id: str
    set_id: str
    conversations: tuple[Drawn, ...]
    looks: int
    labels: tuple[Label, ...]
