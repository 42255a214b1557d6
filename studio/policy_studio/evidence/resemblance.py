"""How a run's users write, to set simulated ones beside real ones. It describes and never decides."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median, quantiles

from policy_generator.base.frozen import Frozen
from policy_studio.evidence.realism import spoken
from policy_studio.results.runs import Run


class Spread(Frozen):
    mean: float
    p10: float
    median: float
    p90: float


class Profile(Frozen):
    run: str
    conversations: int
    user_messages: Spread | None
    user_message_characters: Spread | None
    """Characters, because a word is a different amount of text in each language."""
    answer_characters: Spread | None
    cut_short: float | None
    """The share of conversations that hit the turn limit or were left unanswered."""
    endings: dict[str, int]


def measurements(run: Run) -> dict[str, list[int]]:
    """The values behind a profile's spreads, for charts."""
    talks = [spoken(c) for c in _complete(run).conversations]
    return {
        "user_messages": [sum(said.speaker == "user" for said in talk) for talk in talks],
        "user_message_characters": [len(s.text) for talk in talks for s in talk if s.speaker == "user"],
        "answer_characters": [len(s.text) for talk in talks for s in talk if s.speaker == "agent"],
    }


def profile(run: Run) -> Profile:
    endings = Counter(c.ended or "none" for c in _complete(run).conversations)
    total = endings.total()
    return Profile(
        run=run.id,
        conversations=total,
        cut_short=(endings["turn_limit"] + endings["unanswered"]) / total if total else None,
        endings=dict(endings.most_common()),
        **{name: _spread(values) for name, values in measurements(run).items()},
    )


def _complete(run: Run) -> Run:
    """Without the conversations that are under way or that an error interrupted."""
    over = tuple(
        c
        for c in run.conversations
        if c.messages and c.status != "running" and not (c.error and c.error.source != "judge")
    )
    return run.model_copy(update={"conversations": over})


def _spread(values: Sequence[int]) -> Spread | None:
    if not values:
        return None
    deciles = quantiles(values, n=10, method="inclusive") if len(values) > 1 else values
    return Spread(mean=fmean(values), p10=deciles[0], median=median(values), p90=deciles[-1])
