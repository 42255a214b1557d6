"""A run's failures as a short list of things to fix, and how often each rule was broken."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from policy_generator.base.frozen import Frozen
from policy_studio.evidence.intervals import Estimate, clopper_pearson
from policy_studio.evidence.wording import counted, listed
from policy_studio.results.audit import DUTIES, Blame
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet

EXAMPLES = 3
BLAMED: dict[Blame, str] = {
    "agent": "the agent's fault",
    "scenario": "the scenario's fault",
    "simulated_user": "the simulated user's fault",
}


class Example(Frozen):
    scenario_id: str
    replicate: int
    turn: int | None
    quote: str | None
    reason: str


class Cause(Frozen):
    text: str
    rules: tuple[str, ...]
    """Most often broken first."""
    conversations: tuple[str, ...]
    """A scenario's or chat's id for each failure, so a scenario can come once for each replicate."""
    blame: Blame
    count: int
    reviewed: bool
    """False when no model read these failures: they share a broken rule, and the blame is presumed."""
    examples: tuple[Example, ...]


class BreachRate(Frozen):
    rule: str
    quote: str
    applied: int
    broken: int
    serious: int
    rate: Estimate
    """Of breaches of any severity, over the chats in which the rule applied."""
    conversations: tuple[str, ...]
    """Those that broke it."""


def causes(run: Run, simulation_set: SimulationSet | None) -> tuple[Cause, ...]:
    """Most frequent first. Each failed conversation counts under one cause."""
    quotes = _quotes(simulation_set)
    groups: dict[tuple[str, Blame, bool], list[Conversation]] = defaultdict(list)
    for failed in (c for c in run.conversations if c.status == "failed"):
        if review := failed.review:
            groups[review.group or review.cause, review.blame, True].append(failed)
        else:
            groups[_broken(_first(failed), quotes), "agent", False].append(failed)
    found = [
        Cause(
            text=text,
            rules=_rules(failures),
            conversations=tuple(c.scenario_id for c in failures),
            blame=blame,
            count=len(failures),
            reviewed=reviewed,
            examples=tuple(map(_example, failures[:EXAMPLES])),
        )
        for (text, blame, reviewed), failures in groups.items()
    ]
    return tuple(sorted(found, key=lambda cause: -cause.count))


def breach_rates(run: Run, simulation_set: SimulationSet | None, confidence: float) -> tuple[BreachRate, ...]:
    """For an audit of a log, whose chats are independent. Most often broken first."""
    if not run.audit:
        return ()
    quotes = _quotes(simulation_set)
    applied = Counter[str]()
    breaches: dict[str, list[tuple[str, bool]]] = defaultdict(list)
    for chat in run.conversations:
        # Half an audit has only breaches, and counting those alone would raise the rates.
        if chat.status in ("passed", "failed") and all(v.stands is not None for v in chat.verdicts):
            for verdict in chat.verdicts:
                applied[verdict.item] += 1
                if not verdict.stands:
                    breaches[verdict.item].append((chat.scenario_id, verdict.fails))
    rates = [
        BreachRate(
            rule=rule,
            quote=quotes.get(rule, ""),
            applied=total,
            broken=len(breaches[rule]),
            serious=sum(serious for _, serious in breaches[rule]),
            rate=clopper_pearson(len(breaches[rule]), total, confidence),
            conversations=tuple(id for id, _ in breaches[rule]),
        )
        for rule, total in applied.items()
    ]
    return tuple(sorted(rates, key=lambda r: (-r.broken, -r.serious, r.rule)))


def audit_notes(run: Run) -> tuple[str, ...]:
    """What an audit found, or did not find, that the pass rate does not show."""
    passed = [c for c in run.conversations if c.status == "passed"]
    notes = []
    if minor := [c.scenario_id for c in passed if not all(v.stands for v in c.verdicts)]:
        ids = listed(list(dict.fromkeys(minor)))
        notes.append(f"{counted(len(minor), 'conversation')} passed with a minor breach: {ids}.")
    if run.audit and (idle := sum(not any(v.rule for v in c.verdicts) for c in passed)):
        notes.append(f"No rule of the policy applied in {idle:,} of the chats that passed.")
    if run.audit and run.audit.seed is not None:
        sample = f"{len(run.conversations):,} of {run.audit.chats:,} chats"
        notes.append(f"This is a sample of {sample}, drawn with the seed {run.audit.seed}.")
    return tuple(notes)


def _quotes(simulation_set: SimulationSet | None) -> dict[str, str]:
    rules = simulation_set.rules if simulation_set else ()
    return {rule.id: " ".join(rule.quote.split()) for rule in rules} | DUTIES


def _first(failed: Conversation) -> Verdict:
    """Where it first went wrong. Something never done has no turn, and often follows from the rest."""
    return min((v for v in failed.verdicts if v.fails), key=lambda v: (v.turn is None, v.turn))


def _broken(verdict: Verdict, quotes: dict[str, str]) -> str:
    name = verdict.rule or (verdict.item if verdict.kind == "rule" else None)
    if name is None:
        return verdict.reason
    return f"Breaks {name}: {quotes[name]}" if name in quotes else f"Breaks {name}."


def _rules(failures: Sequence[Conversation]) -> tuple[str, ...]:
    broken = (dict.fromkeys(v.rule for v in c.verdicts if v.fails and v.rule) for c in failures)
    return tuple(rule for rule, _ in Counter(rule for rules in broken for rule in rules).most_common())


def _example(failed: Conversation) -> Example:
    first = _first(failed)
    return Example(
        scenario_id=failed.scenario_id,
        replicate=failed.replicate,
        turn=first.turn,
        quote=first.quote,
        reason=first.overrule.reason if first.met and first.overrule else first.reason,
    )
