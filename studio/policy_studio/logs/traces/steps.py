"""What is kept of a span, whichever format it came in."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from policy_studio.logs.messages.pieces import Json, identifier

Kind = Literal["model", "tool", "other"]

SESSION_KEYS = (
    *("session.id", "session_id", "sessionId", "langfuse.session.id", "ai.telemetry.metadata.sessionId"),
    *("traceloop.association.properties.session_id", "thread_id", "langsmith.metadata.thread_id"),
    *("gen_ai.conversation.id", "conversation_id", "gcp.vertex.agent.session_id"),
)
"""Best first: a team sets a session id itself, while a library may make up a conversation id for each run."""


@dataclass(frozen=True)
class Content:
    """What a span did. A model's input and output are messages; a tool's are its arguments and result."""

    kind: Kind = "other"
    input: Any = None
    output: Any = None
    instructions: Any = None
    tool: str | None = None
    call_id: str | None = None


@dataclass(frozen=True, eq=False)
class Step:
    trace: str
    id: str
    parent: str | None
    start: float
    end: float
    content: Content
    error: str | None = None
    labels: Json = field(default_factory=dict)
    """Its session ids and `scenario_id`."""
    gap: str | None = None
    """What the export is known to have left out."""
    event: Json | None = None
    """For a log record: it is an event of the span that is its parent."""


def labels(*sources: Json) -> Json:
    keys = (*SESSION_KEYS, "scenario_id")
    return {key: identifier(source[key]) for source in sources for key in keys if source.get(key)}


def parsed(value: Any) -> Any:
    """Attributes hold JSON as text, at times twice over."""
    for _ in range(2):
        if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
            with suppress(ValueError):
                value = json.loads(value)
    return value


def nested(attributes: Json, prefix: str) -> Any:
    """The value that was flattened into keys such as `prefix.0.role`, or else the one at `prefix`."""
    tree: Json = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}."):
            *path, last = key[len(prefix) + 1 :].split(".")
            branch = tree
            for name in path:
                if not isinstance(branch.get(name), dict):
                    branch[name] = {}
                branch = branch[name]
            branch.setdefault(last, value)
    return _with_lists(tree) if any(map(str.isdecimal, tree)) else parsed(attributes.get(prefix))


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if numbers := sorted(filter(str.isdecimal, tree), key=lambda n: (len(n), n)):
        return [_with_lists(tree[number]) for number in numbers]
    return {key: _with_lists(value) for key, value in tree.items()}
