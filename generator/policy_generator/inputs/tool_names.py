"""What a tool's name says about it, for specs that do not say whether it changes data."""

import re

READS = frozenset(
    {"authenticate", "calculate", "check", "count", "describe", "fetch", "find", "get", "list", "look"}
    | {"lookup", "query", "read", "retrieve", "search", "show", "think", "validate", "verify", "view"}
)
WRITES = frozenset(
    {"activate", "add", "apply", "block", "book", "cancel", "change", "close", "create", "deactivate"}
    | {"delete", "escalate", "exchange", "freeze", "issue", "modify", "refund", "remove", "return", "send"}
    | {"set", "submit", "suspend", "transfer", "update"}
)
_ALSO_NOUNS = frozenset({"exchange", "issue", "refund", "return", "transfer"})
_READ_NOUNS = frozenset({"details", "eligibility", "history", "info", "policy", "rate", "status"})


def words_of(name: str) -> list[str]:
    """`cardId`, `card_id` and `Card ID` all give card, id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def named_as_write(name: str) -> bool | None:
    """The first verb decides, and None means that there is none. `refund_status` has no verb: it reads."""
    words = words_of(name)
    reads = not (READS | _READ_NOUNS).isdisjoint(words)
    for word in words:
        if word in READS or (word in WRITES and not (reads and word in _ALSO_NOUNS)):
            return word in WRITES
    return False if reads else None
