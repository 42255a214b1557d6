"""What someone has typed into a form and not yet sent. It outlives their tab, and only they see it."""

from collections.abc import Mapping
from typing import Any

from policy_studio.workflows.project.studio import Studio


def load_draft(studio: Studio, owner: str, form: str) -> dict[str, Any]:
    return studio.store.drafts.get(owner, form)


def save_draft(studio: Studio, owner: str, form: str, fields: Mapping[str, Any]) -> None:
    """Fields that are not named stay as they are."""
    studio.store.drafts.put(owner, form, fields)


def discard_draft(studio: Studio, owner: str, form: str) -> None:
    studio.store.drafts.discard(owner, form)
