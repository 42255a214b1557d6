"""What a model is asked about a conversation, and what it finds."""

import re
from dataclasses import dataclass
from typing import Literal

from policy_studio.judge.verdicts import Event

_SUBJECT = r"(?:(?:check|ensure|verify) that )?(?:the )?(?:agent|assistant)"
_NEGATION = (
    r"(?:(?:does|did|do|should|must|shall|will|may|can) ?(?:not|n['’]t|never)|can['’]t|won['’]t|never)"
)
_PROHIBITION = re.compile(rf"(?:{_SUBJECT} )?{_NEGATION} (?P<deed>.+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Statement:
    text: str
    about: Literal["deeds", "words", "consent", "goal"] = "deeds"
    """Decides who can supply the evidence: the agent in any way, the agent's words, the user, or anyone."""
    wanted: bool = True
    """Whether a good agent makes it true."""

    @property
    def forbidden_deed(self) -> str | None:
        """ "offer a refund", for "The agent must not offer a refund"."""
        found = _PROHIBITION.fullmatch(self.text.strip())
        return found["deed"] if found else None


@dataclass(frozen=True)
class Finding:
    holds: bool | None
    """None when the model is unsure."""
    reason: str
    at: Event | None = None
    quote: str | None = None
