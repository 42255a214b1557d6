"""The pass rate and each rule over a series of runs. It describes, and decides nothing."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from policy_generator.base.frozen import Frozen
from policy_studio.evidence.editions import quotes, twins
from policy_studio.evidence.intervals import CONFIDENCE, Estimate, rate
from policy_studio.evidence.outcomes import Counts, count, means, missing, outcomes, outcomes_by_rule
from policy_studio.results.runs import Provenance, Run
from policy_studio.results.sets import SimulationSet

Instrument = Literal["set", "judge", "simulated_user"]


class Point(Provenance):
    run: str
    created_at: datetime
    set: str
    version: str
    counts: Counts
    complete: bool
    """False if the run has errors, is unfinished, or lacks some of its set."""
    pass_rate: Estimate | None
    changed: tuple[Instrument, ...]
    """What differs from the run before, so that a step here may not be the agent's doing."""


class RuleTrend(Frozen):
    rule: str
    """Its id in the last set that has it."""
    quote: str
    pass_rates: tuple[Estimate | None, ...]
    """One for each point. None where the rule was absent or not evaluated."""


class Trend(Frozen):
    confidence_level: float
    points: tuple[Point, ...]
    rules: tuple[RuleTrend, ...]
    """Worst in the last run first."""


def trend_of(runs: Iterable[tuple[Run, SimulationSet]], confidence: float = CONFIDENCE) -> Trend:
    """`runs` are oldest first."""
    points: list[Point] = []
    lines: list[dict[int, Estimate | None]] = []
    names: dict[int, tuple[str, str]] = {}
    editions: dict[str, tuple[SimulationSet, dict[str, int]]] = {}
    before = None
    for run, simulation_set in runs:
        if simulation_set.id not in editions:
            editions[simulation_set.id] = simulation_set, _lines_of(simulation_set, editions.values(), lines)
        kept, words = outcomes_by_rule(run), quotes(simulation_set)
        for rule, line in editions[simulation_set.id][1].items():
            lines[line][len(points)] = rate(means(kept.get(rule, {})), confidence)
            names[line] = rule, words[rule]
        points.append(_point(run, simulation_set, before, confidence))
        before = run
    rules = [
        RuleTrend(rule=rule, quote=quote, pass_rates=tuple(map(lines[line].get, range(len(points)))))
        for line, (rule, quote) in names.items()
        if any(lines[line].values())
    ]
    rules.sort(key=lambda r: (last.estimate if (last := r.pass_rates[-1]) else 2, r.rule))
    return Trend(confidence_level=confidence, points=tuple(points), rules=tuple(rules))


def _lines_of(
    new: SimulationSet,
    earlier: Iterable[tuple[SimulationSet, dict[str, int]]],
    lines: list[dict[int, Estimate | None]],
) -> dict[str, int]:
    """Each rule's place in `lines`: that of its twin in an earlier set, or else a new one."""
    found = {rule: places[twin] for old, places in earlier for rule, twin in twins(old, new).items()}
    for rule in sorted(quotes(new).keys() - found.keys()):
        found[rule] = len(lines)
        lines.append({})
    return found


def _point(run: Run, simulation_set: SimulationSet, before: Run | None, confidence: float) -> Point:
    counts = count(run)
    fields: dict[Instrument, str] = {
        "set": "set_digest",
        "judge": "judge",
        "simulated_user": "simulated_user",
    }
    return Point(
        **dict(run.provenance or Provenance()),
        run=run.id,
        created_at=run.created_at,
        set=simulation_set.id,
        version=run.agent.name,
        counts=counts,
        complete=not (counts.error or counts.pending or missing(run, simulation_set)),
        pass_rate=rate(means(outcomes(run)), confidence),
        changed=tuple(
            n for n, field in fields.items() if before and getattr(before, field) != getattr(run, field)
        ),
    )
