"""Numbers and lists as the sentences, tables and reports show them."""

from collections.abc import Sequence

from policy_studio.evidence.intervals import Estimate

IDS_SHOWN = 5


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - IDS_SHOWN:,} more" if len(ids) > IDS_SHOWN else ""
    return ", ".join(ids[:IDS_SHOWN]) + more


def percent(share: float) -> str:
    """Never 100% or 0% for something that is not."""
    if 0 < share < 1:
        share = min(max(share, 0.001), 0.999)
    return f"{share:.1%}".replace(".0%", "%")


def rate_text(rate: Estimate | None) -> str:
    return f"{percent(rate.estimate)} ({percent(rate.low)} to {percent(rate.high)})" if rate else "not scored"


def change_text(change: Estimate | None) -> str:
    if change is None:
        return "not compared"
    return f"{change.estimate * 100:+.1f} points ({change.low * 100:+.1f} to {change.high * 100:+.1f})"
