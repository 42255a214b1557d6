"""Test a support agent against its written policy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from policy_studio.api import InputError, Studio
    from policy_studio.runner.handle import Case

__all__ = ["InputError", "Studio", "current_case"]


def current_case() -> "Case":
    """The conversation that the calling agent is in."""
    from policy_studio.runner.handle import current

    return current()


def __getattr__(name: str) -> object:
    """The API is loaded on first use, so that pytest, --help and an agent's import stay quick."""
    if name in __all__:
        return getattr(import_module("policy_studio.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
