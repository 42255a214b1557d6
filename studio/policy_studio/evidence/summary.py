"""What one run shows. Nothing here reads messages, so a run can be loaded without them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from policy_generator.base.frozen import Frozen
from policy_studio.evidence.agreement import Agreement, agreement
from policy_studio.evidence.causes import BreachRate, Cause, audit_notes, breach_rates, causes
from policy_studio.evidence.intervals import CONFIDENCE, Estimate, rate
from policy_studio.evidence.outcomes import (
    Counts,
    count,
    failing,
    means,
    missing,
    outcomes,
    outcomes_by_rule,
    pass_hat_k,
    scored,
)
from policy_studio.results.conversation import Conversation, Source, Verdict
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet

TOOL_CHECKS = ("tool_call", "forbidden_tool_call", "other_calls")


class Share(Frozen):
    """A plain proportion. Its parts are not independent, so it has no interval and decides nothing."""

    count: int
    total: int
    rate: float


class RuleResult(Frozen):
    rule: str
    quote: str
    scenarios: int
    """Those in which the rule was evaluated."""
    pass_rate: Estimate | None
    failing: tuple[str, ...]


class TurnResult(Frozen):
    turn: int | None
    """None for failures that have no place, such as something never said."""
    failures: int
    """Conversations that first went wrong here."""
    rate: float
    """Of the scored conversations."""


class Spending(Frozen):
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float
    seconds_per_call: float | None


class Summary(Frozen):
    causes: tuple[Cause, ...]
    breach_rates: tuple[BreachRate, ...]
    counts: Counts
    confidence_level: float
    pass_rate: Estimate | None
    pass_hat_k: dict[str, float]
    scenarios_scored: int
    missing: tuple[str, ...]
    flaky: tuple[str, ...]
    """Scenarios that both passed and failed."""
    errors_by_source: dict[str, int]
    by_rule: tuple[RuleResult, ...]
    """Worst first, and last the rules that nothing evaluated."""
    by_kind: dict[str, Share]
    """Items met."""
    by_ending: dict[str, Share]
    """Conversations passed."""
    by_turn: tuple[TurnResult, ...]
    tool_call_accuracy: Share | None
    judge_agreement: Agreement | None
    interventions: dict[str, int]
    usage: dict[Source, Spending]
    warnings: tuple[str, ...]


def summarise(run: Run, simulation_set: SimulationSet | None, confidence: float = CONFIDENCE) -> Summary:
    found, settled = outcomes(run), scored(run)
    items = [(v.kind, met) for c in settled for v in c.verdicts if (met := v.stands) is not None]
    calls = [met for kind, met in items if kind in TOOL_CHECKS]
    return Summary(
        causes=causes(run, simulation_set),
        breach_rates=breach_rates(run, simulation_set, confidence),
        counts=count(run),
        confidence_level=confidence,
        pass_rate=rate(means(found), confidence),
        pass_hat_k=pass_hat_k(found),
        scenarios_scored=len(found),
        missing=missing(run, simulation_set),
        flaky=tuple(scenario for scenario, tally in found.items() if 0 < tally.passed < tally.scored),
        errors_by_source=Counter(c.error.source for c in run.conversations if c.error),
        by_rule=by_rule(run, simulation_set, confidence),
        by_kind=shares(items),
        by_ending=shares((c.ended or "none", c.status == "passed") for c in settled),
        by_turn=_by_turn(settled),
        tool_call_accuracy=share(calls) if calls else None,
        judge_agreement=agreement(v for c in run.conversations for v in c.verdicts),
        interventions=Counter(name for c in run.conversations for name in c.interventions),
        usage=_spending(run.conversations),
        warnings=_doubts(run, settled) + audit_notes(run),
    )


def _doubts(run: Run, settled: Sequence[Conversation]) -> tuple[str, ...]:
    """Results that a small judge decided: passes, and failures that neither code nor a person confirms."""
    if not (run.judge and run.judge.is_weak):
        return ()

    def guessed(verdict: Verdict) -> bool:
        return verdict.method == "model" and not verdict.overrule

    passes = sum(c.status == "passed" and any(map(guessed, c.verdicts)) for c in settled)
    failures = sum(
        c.status == "failed" and all(guessed(v) for v in c.verdicts if v.stands is False) for c in settled
    )
    text = (
        f"The local judge, which is often wrong, decided {passes:,} of the passes and {failures:,} of the "
        "failures. Read those conversations, or judge them again with a stronger model."
    )
    return (text,) if passes or failures else ()


def by_rule(run: Run, simulation_set: SimulationSet | None, confidence: float) -> tuple[RuleResult, ...]:
    evaluated = outcomes_by_rule(run)
    quotes = {rule.id: rule.quote for rule in simulation_set.rules} if simulation_set else {}
    results = []
    for rule in sorted(quotes.keys() | evaluated.keys()):
        found = evaluated.get(rule, {})
        results.append(
            RuleResult(
                rule=rule,
                quote=quotes.get(rule, ""),
                scenarios=len(found),
                pass_rate=rate(means(found), confidence),
                failing=failing(found),
            )
        )
    return tuple(sorted(results, key=lambda r: (r.pass_rate.estimate if r.pass_rate else 2, -len(r.failing))))


def share(answers: Sequence[bool]) -> Share:
    return Share(count=sum(answers), total=len(answers), rate=sum(answers) / len(answers))


def shares(answers: Iterable[tuple[str, bool]]) -> dict[str, Share]:
    groups = defaultdict(list)
    for group, answer in answers:
        groups[group].append(answer)
    return {group: share(groups[group]) for group in sorted(groups)}


def _by_turn(settled: Sequence[Conversation]) -> tuple[TurnResult, ...]:
    first = Counter(
        min((v.turn for v in c.verdicts if v.fails and v.turn is not None), default=None)
        for c in settled
        if c.status == "failed"
    )
    return tuple(
        TurnResult(turn=turn, failures=first[turn], rate=first[turn] / len(settled))
        for turn in sorted(first, key=lambda turn: (turn is None, turn))
    )


def _spending(conversations: Sequence[Conversation]) -> dict[Source, Spending]:
    spent = {}
    for role in sorted({role for c in conversations for role in c.usage}):
        used = [c.usage[role] for c in conversations if role in c.usage]
        calls, seconds = sum(u.calls for u in used), sum(u.seconds for u in used)
        costs = [u.cost for u in used if u.cost is not None]
        spent[role] = Spending(
            calls=calls,
            input_tokens=sum(u.input_tokens for u in used),
            output_tokens=sum(u.output_tokens for u in used),
            cost=sum(costs) if costs else None,
            seconds=seconds,
            seconds_per_call=seconds / calls if calls else None,
        )
    return spent
