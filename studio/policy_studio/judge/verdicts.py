"""Building a verdict from an item and the event that decided it."""

from typing import Literal

from policy_generator.scenario import Item
from policy_studio.results.conversation import Verdict, VerdictKind
from policy_studio.results.transcript import Said, ToolCall

Event = Said | ToolCall
MAX_QUOTE = 600


def shown(event: Event) -> str:
    return event.text if isinstance(event, Said) else f"{event.name}({event.raw_arguments})"


def shortened(text: str) -> str:
    return text if len(text) <= MAX_QUOTE else text[:MAX_QUOTE] + "…"


def verdict(
    kind: VerdictKind,
    item: Item,
    met: bool | None,
    reason: str,
    at: Event | None = None,
    *,
    quote: str | None = None,
    method: Literal["code", "model"] = "code",
) -> Verdict:
    return Verdict(
        item=item.id,
        kind=kind,
        rule=item.rule,
        met=met,
        method=method,
        turn=at.turn if at else None,
        quote=shortened(quote or shown(at)) if at else None,
        reason=shortened(reason),
    )
