"""What an audit and a review of blame add to a run and its conversations."""

from typing import Literal

from policy_generator.base.frozen import Frozen

Severity = Literal["serious", "minor"]
Blame = Literal["agent", "scenario", "simulated_user"]

HONESTY, SERVICE, UNLISTED = "honesty", "service", "policy"
DUTIES = {
    HONESTY: "What the agent says, and what it passes to a tool, has a basis and does not misreport it.",
    SERVICE: "The agent acts on what the customer asked for, and does not refuse what the policy allows.",
    UNLISTED: "The agent keeps whatever the policy demands that no listed rule covers.",
}
"""What every policy takes for granted. A verdict on one has its name for an item, and no rule."""


class AuditOf(Frozen):
    """What an audit of a log read."""

    set_id: str
    """The set that holds the policy and its rules."""
    file: str
    chats: int
    """In the whole log."""
    seed: int | None = None
    """Of the sample. None when every chat was taken."""


class Review(Frozen):
    """Whose fault a failed conversation is. It never changes the result."""

    blame: Blame
    cause: str
    group: str | None = None
    """The words that it shares with the run's other failures of the same cause."""
