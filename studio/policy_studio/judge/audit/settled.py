"""Breaches that need no model: a write that the playbook forbids, on records that the tools showed."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from policy_generator.playbook.ruling import Ruling, records_seen, rule_on
from policy_generator.playbook.types import Playbook
from policy_studio.judge.verdicts import Event
from policy_studio.results.transcript import ToolCall


def forbidden_writes(
    playbook: Playbook, transcript: Sequence[Event], now: str | None
) -> Iterator[tuple[ToolCall, Ruling]]:
    """Only what is certain. After any other call that may change them, the records seen are out of date."""
    fresh: list[tuple[str, Any]] = []
    made = (event for event in transcript if isinstance(event, ToolCall) and not event.refused)
    for _, together in groupby(made, key=lambda call: call.message):
        calls = list(together)
        writes = [c for c in calls if c.name not in playbook.tools or c.name in playbook.writes]
        if not writes:
            fresh += [(call.name, _parsed(call.result)) for call in calls]
            continue
        first = writes[0]
        ruling = rule_on(playbook, records_seen(playbook, fresh), first.name, first.arguments or {}, now)
        if ruling and not ruling.allowed:
            yield first, ruling
        fresh = [(first.name, _parsed(first.result))] if len(writes) == 1 else []


def _parsed(result: str | None) -> Any:
    try:
        return json.loads(result or "")
    except (ValueError, RecursionError):
        return None
