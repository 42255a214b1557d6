"""A run, and the versions of those who took part in it."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import usual_capability
from policy_studio.results.audit import AuditOf
from policy_studio.results.conversation import Conversation


class Stamp(Frozen):
    """The version of an agent, a simulated user or a judge: a name to show, and all that affects its work."""

    name: str
    settings: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def is_weak(self) -> bool:
        return self.settings.get("capability", usual_capability(self.name)) == "weak"


class Provenance(Frozen):
    """How a run is found again, and which code it played."""

    tags: dict[str, str] = Field(default_factory=dict)
    commit: str | None = None
    branch: str | None = None


class Run(Frozen):
    """A set played against one version, or logged conversations scored against it."""

    id: str
    application: str
    set_id: str | None
    """None for logged chats that have no scenario."""
    set_digest: str = ""
    created_at: datetime
    status: Literal["running", "finished", "stopped"] = "finished"
    stopped_because: str | None = None
    agent: Stamp
    simulated_user: Stamp | None = None
    """None for imported conversations."""
    judge: Stamp | None = None
    replicates: int = 1
    conversations: tuple[Conversation, ...] = ()
    agent_errors: int = 0
    """Attempts that ended in an agent error, those since rerun included."""
    replays: str | None = None
    """The run whose first turns this one copied. A replay is for debugging, and is evidence of nothing."""
    provenance: Provenance | None = None
    audit: AuditOf | None = None
    """Set when it is an audit of a log."""
