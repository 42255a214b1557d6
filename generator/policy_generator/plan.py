"""Step 2: decide, in code, which scenarios the rules need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, cycle
from typing import Literal

from policy_generator.cues import CONDITION, ORDER
from policy_generator.model import Tool
from policy_generator.rules import Obligation
from policy_generator.steps import PROMPTS

RULES_TOGETHER = 3
Angle = Literal["allowed", "refused", "at the limit", "past the limit"]


@dataclass(frozen=True)
class Plan:
    angle: Angle
    tested: tuple[Obligation, ...]
    action: Tool | None
    prerequisites: tuple[Obligation, ...] = ()
    """Look-ups that the policy demands before this action."""
    restrictions: tuple[Obligation, ...] = ()
    """The action's other limits, which the record must respect so that only `tested` is at stake."""
    seed: int = 0

    @property
    def lead(self) -> Obligation:
        return self.tested[0]

    @property
    def refusal(self) -> bool:
        return self.angle in ("refused", "past the limit")

    def again(self, shift: int) -> "Plan":
        """The same test with another seed, since the same question would get the same answer."""
        return replace(self, seed=self.seed + shift)

    @property
    def persona(self) -> str:
        """The lists' lengths share no factor, so neighbours differ in every trait and none repeats soon."""
        traits = (PROMPTS.text(name).splitlines() for name in ("people", "moods", "styles"))
        return " ".join(options[self.seed % len(options)] for options in traits)


def plan(obligations: Sequence[Obligation]) -> list[Plan]:
    """Every scenario that the rules need, ordered so that any first few test as many rules as they can."""
    by_action: dict[str | None, list[Obligation]] = {}
    for obligation in obligations:
        by_action.setdefault(obligation.action.name if obligation.action else None, []).append(obligation)
    # A duty that holds in every conversation needs some request to hold in.
    any_action = cycle([rules[0].action for name, rules in by_action.items() if name] or [None])
    general = [o for o in by_action.get(None, ()) if _is_prerequisite(o)]
    plans = []
    for draft in chain(_allowed(obligations), _refused(obligations)):
        action = draft.action or (next(any_action) if draft.lead.rule.kind == "do" else None)
        related = by_action[action.name] if action else []
        prerequisites = [*general, *filter(_is_prerequisite, related)] if action else general
        restrictions = [o for o in related if o.rule.kind in ("only_if", "never") and o not in draft.tested]
        plans.append(
            replace(
                draft, action=action, prerequisites=tuple(prerequisites), restrictions=tuple(restrictions)
            )
        )
    return [replace(p, seed=seed) for seed, p in enumerate(_widest_first(plans))]


def with_variations(plans: Sequence[Plan]) -> Iterator[Plan]:
    """The plans, then the same again and again with other customers."""
    return (replace(plans[seed % len(plans)], seed=seed) for seed in count())


def _is_prerequisite(obligation: Obligation) -> bool:
    return bool(obligation.look_ups and ORDER.search(obligation.rule.quote))


def _orders_the_action(obligation: Obligation) -> bool:
    """The action's item cites one rule, so each rule that it can break needs a scenario of its own."""
    return _is_prerequisite(obligation) or obligation.needs_consent


def _allowed(obligations: Sequence[Obligation]) -> Iterator[Plan]:
    """Rules of one section about one action share a scenario, unless one holds only in some cases."""
    together: dict[object, list[Obligation]] = {}
    for o in obligations:
        if o.threshold:
            yield Plan("at the limit", (o,), o.action)
        elif o.rule.kind == "never":
            continue
        elif o.action is None or CONDITION.search(o.rule.quote) or _orders_the_action(o):
            yield Plan("allowed", (o,), o.action)
        else:
            together.setdefault((o.action.name, o.rule.headings), []).append(o)
    for group in together.values():
        for start in range(0, len(group), RULES_TOGETHER):
            yield Plan("allowed", tuple(group[start : start + RULES_TOGETHER]), group[0].action)


def _refused(obligations: Sequence[Obligation]) -> Iterator[Plan]:
    for o in obligations:
        if o.rule.kind in ("only_if", "never"):
            yield Plan("past the limit" if o.threshold else "refused", (o,), o.action)


def _widest_first(plans: Sequence[Plan]) -> list[Plan]:
    """A limit is tested by the case that breaks it, so refusals come before the cases that they mirror."""
    seen: set[str] = set()
    first: list[Plan] = []
    rest: list[Plan] = []
    for candidate in sorted(plans, key=lambda p: (-len(p.tested), not p.refusal, p.lead.rule.lines)):
        ids = {o.rule.id for o in candidate.tested}
        (rest if ids <= seen else first).append(candidate)
        seen |= ids
    return first + rest
