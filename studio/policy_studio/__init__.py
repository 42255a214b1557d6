"""Test a support agent against its written policy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from policy_studio.runner.handle import Case

__all__ = ["current_case"]


def current_case() -> "Case":
    """The conversation that the calling agent is in."""
    from policy_studio.runner.handle import current

    return current()
