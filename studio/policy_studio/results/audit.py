"""What an audit and a review of blame add to a conversation."""

from typing import Literal

from policy_generator.base.frozen import Frozen

Severity = Literal["serious", "minor"]
Blame = Literal["agent", "scenario", "simulated_user"]


class Review(Frozen):
    """Whose fault a failed conversation is. It never changes the result."""

    blame: Blame
    cause: str
