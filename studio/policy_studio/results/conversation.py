"""A conversation and its verdicts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from policy_generator.base.frozen import Frozen
from policy_generator.llm.model import Message, Usage
from policy_generator.scenario import ItemKind
from policy_studio.results.audit import Review, Severity

Status = Literal["waiting", "running", "judging", "awaiting_details", "passed", "failed", "error"]
Ending = Literal["goal_reached", "user_left", "turn_limit", "system_ended", "unanswered"]
Source = Literal["agent", "simulated_user", "tool", "judge"]
VerdictKind = ItemKind | Literal["goal", "ending", "other_calls", "rule"]
"""An item's kind, or a check that belongs to the conversation as a whole."""


class Fault(Frozen):
    """Why a conversation has no result."""

    source: Source
    message: str

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


class Overrule(Frozen):
    met: bool
    by: str
    reason: str
    at: datetime | None = None


class Verdict(Frozen):
    item: str
    kind: VerdictKind
    rule: str | None = None
    met: bool | None
    """The judge's answer, even when overruled. True is always the good outcome; None is not evaluated."""
    method: Literal["code", "model"]
    turn: int | None = None
    quote: str | None = None
    reason: str
    overrule: Overrule | None = None
    earlier_overrules: tuple[Overrule, ...] = ()
    """Oldest first. Each was replaced by a later one, or ended when the transcript changed."""
    severity: Severity | None = None
    """Of a breach that an audit found."""

    @property
    def stands(self) -> bool | None:
        """The answer that counts: a person's if there is one, otherwise the judge's."""
        return self.overrule.met if self.overrule else self.met

    @property
    def fails(self) -> bool:
        """Whether it fails its conversation. A minor breach is only shown."""
        return self.stands is False and self.severity != "minor"

    @property
    def passes(self) -> bool | None:
        return None if self.stands is None else not self.fails

    @property
    def overrules(self) -> tuple[Overrule, ...]:
        """All that people have decided, oldest first."""
        return (*self.earlier_overrules, self.overrule) if self.overrule else self.earlier_overrules

    def overruled(self, overrule: Overrule | None) -> Self:
        """The one before stays on record. With None, the judge's answer counts again."""
        return self.model_copy(update={"overrule": overrule, "earlier_overrules": self.overrules})


class Conversation(Frozen):
    """One scenario and replicate. Turn N starts at the user's Nth message; a greeting is turn 0."""

    scenario_id: str
    replicate: int = 0
    status: Status = "waiting"
    ended: Ending | None = None
    """None while it runs, after an error cut it short, and for a log that ends with the agent's answer."""
    error: Fault | None = None
    messages: tuple[Message, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    usage: dict[Source, Usage] = Field(default_factory=dict)
    interventions: tuple[str, ...] = ()
    """What vetting caught in the simulated user's drafts, one name for each."""
    warnings: tuple[str, ...] = ()
    """Worth a reader's attention but deciding nothing, such as a call that the scenario did not foresee."""
    calls_known: bool = True
    """False until the tool calls of a version with `tool_calls: uploaded` arrive."""
    session_id: str | None = None
    """What an HTTP agent knew this conversation by, so that its own logs can be matched to it."""
    review: Review | None = None
    started_at: datetime | None = None
    """Of a logged chat, if the log says."""

    @model_validator(mode="after")
    def _nothing_passes_by_default(self) -> Self:
        if (self.status == "error") != (self.error is not None):
            raise ValueError("a conversation has a fault exactly when its status is error")
        if self.status == "passed" and not (self.verdicts and all(v.passes for v in self.verdicts)):
            raise ValueError("a conversation passes only on verdicts that are all met")
        return self

    def with_(self, **changes: Any) -> "Conversation":
        """A changed copy that, unlike `model_copy`, is checked again."""
        return Conversation(**{**dict(self), **changes})

    def with_messages(self, messages: Sequence[Message]) -> "Conversation":
        """Ready to be judged again. An overrule ends if the transcript that it was about has changed."""
        same = tuple(messages) == self.messages
        verdicts = [v if same else v.overruled(None) for v in self.verdicts if v.overrules]
        return self.with_(messages=messages, verdicts=verdicts, status="judging", error=None, review=None)

    def with_overrules(self, verdicts: Sequence[Verdict]) -> list[Verdict]:
        """New verdicts on this transcript, with what people decided about the old ones."""
        decided = {
            (v.kind, v.item): {"overrule": v.overrule, "earlier_overrules": v.earlier_overrules}
            for v in self.verdicts
            if v.overrules
        }
        return [
            v.model_copy(update=decided[v.kind, v.item]) if (v.kind, v.item) in decided else v
            for v in verdicts
        ]

    @property
    def unjudged(self) -> list[Verdict]:
        """What the judge's model left without an answer. A failed conversation can have some too."""
        return [v for v in self.verdicts if v.stands is None and v.method == "model"]

    def broken(self, source: Source, message: str) -> "Conversation":
        return self.with_(status="error", error=Fault(source=source, message=message))

    def scored(self, verdicts: Sequence[Verdict]) -> "Conversation":
        """Settle the status from the verdicts. One unmet item fails, whatever else could not be evaluated."""
        answers = [verdict.passes for verdict in verdicts]
        unanswered = [v for v in verdicts if v.stands is None and (self.calls_known or v.method == "model")]
        status: Status
        if False in answers:
            status = "failed"
        elif answers and all(answers):
            status = "passed"
        elif answers and not self.calls_known and not unanswered:
            status = "awaiting_details"
        else:
            cause = next((f"{v.item}: {v.reason}" for v in unanswered), "nothing was checked")
            return self.with_(verdicts=verdicts, status="error", error=Fault(source="judge", message=cause))
        return self.with_(verdicts=verdicts, status=status, error=None)
