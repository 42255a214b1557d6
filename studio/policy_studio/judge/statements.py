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
_ABSENCE = re.compile(
    r"\b(?:not|no|never|nothing|without|only|avoids?|refrains?|değil\w*|asla|\w+m[ae](?:z|mal[ıi]\w*|meli\w*))\b"
    r"|n['’]t|않|안 |없|금지",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Statement:
    text: str
    about: Literal["deeds", "words", "consent", "goal"] = "deeds"
    """Decides who can supply the evidence: the agent in any way, the agent's words, the user, or anyone."""

    @property
    def forbidden_deed(self) -> str | None:
        """ "offer a refund", for "The agent must not offer a refund"."""
        found = _PROHIBITION.fullmatch(self.text.strip())
        return found["deed"] if found else None

    @property
    def may_hold_by_absence(self) -> bool:
        """Whether it can be true with no line to show for it."""
        return self.about == "deeds" and bool(_ABSENCE.search(self.text))


@dataclass(frozen=True)
class Finding:
    holds: bool
    reason: str
    at: Event | None = None
    quote: str | None = None
