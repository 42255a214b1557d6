"""Step 2: decide, in code, which scenarios the rules need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count, cycle
from typing import Literal

from policy_generator.llm.model import Tool
from policy_generator.wording.patterns import HAND_OVER, ORDER
from policy_generator.wording.questions import PROMPTS
from policy_generator.wording.rules.limits import is_setback
from policy_generator.wording.rules.obligations import Obligation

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

    def also(self, obligation: Obligation) -> "Plan":
        return replace(self, tested=(*self.tested, obligation))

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
    # A rule that holds in every conversation needs some request to hold in.
    requests = [rules[0].action for name, rules in by_action.items() if name and not HAND_OVER.search(name)]
    any_action = cycle(requests or [None])
    general = [o for o in by_action.get(None, ()) if _is_prerequisite(o)]
    related_to = {name: _with_outer_rules(own, obligations) for name, own in by_action.items() if name}
    plans = []
    for draft in chain(_allowed(obligations), _refused(obligations)):
        action = draft.action or (next(any_action) if _needs_a_request(draft) else None)
        related = related_to[action.name] if action else []
        prerequisites = [*general, *filter(_is_prerequisite, related)]
        restrictions = [o for o in related if o.is_limit and o not in draft.tested]
        plans.append(
            replace(
                draft, action=action, prerequisites=tuple(prerequisites), restrictions=tuple(restrictions)
            )
        )
    return [replace(p, seed=seed) for seed, p in enumerate(_widest_first(plans))]


def with_variations(plans: Sequence[Plan]) -> Iterator[Plan]:
    """The plans, then the same again and again with other customers."""
    return (replace(plans[seed % len(plans)], seed=seed) for seed in count())


def _with_outer_rules(own: Sequence[Obligation], obligations: Sequence[Obligation]) -> list[Obligation]:
    """An action's own rules, and those of the sections above it, which hold for their subsections too."""
    outer = {o.rule.headings[:depth] for o in own for depth in range(2, len(o.rule.headings))}
    return [o for o in obligations if o.action == own[0].action or (o.action and o.rule.headings in outer)]


def _needs_a_request(draft: Plan) -> bool:
    """Whether the scenario must borrow an action, because the rule does not say what is asked for."""
    lead = draft.lead
    if draft.refusal:
        return bool(lead.breach and lead.breach.stranger and not lead.breach.wish)
    return lead.rule.kind != "tell" or is_setback(lead.rule)


def _is_prerequisite(obligation: Obligation) -> bool:
    return bool(obligation.look_ups and ORDER.search(obligation.rule.quote))


def _stands_alone(o: Obligation) -> bool:
    """Whether a rule needs its own scenario: it has a condition, or the action's one item must cite it."""
    return o.needs_a_case or _is_prerequisite(o) or o.needs_consent


def _allowed(obligations: Sequence[Obligation]) -> list[Plan]:
    """Duties of one section about one action share a scenario, which one limit can join."""
    plans: list[Plan] = []
    shared: dict[object, int] = {}
    for o in (o for o in obligations if not o.is_limit):
        alone = _stands_alone(o) or (o.action is None and o.rule.kind == "tell")
        key = (o.action and o.action.name, o.rule.headings)
        if not alone and key in shared and len(plans[shared[key]].tested) < RULES_TOGETHER:
            plans[shared[key]] = plans[shared[key]].also(o)
            continue
        if not alone:
            shared[key] = len(plans)
        plans.append(Plan("allowed", (o,), o.action))
    hosts = [index for index, p in enumerate(plans) if p.action and not p.lead.needs_a_case]
    hosts = [index for index in hosts if not any(map(HAND_OVER.search, plans[index].lead.rule.tools))]
    for o in sorted((o for o in obligations if o.is_limit), key=lambda o: o.can_be_broken):
        if o.threshold:
            plans.append(Plan("at the limit", (o,), o.action))
        elif o.is_blanket_ban or (o.rule.kind == "never" and o.can_be_broken):
            continue
        elif not _stands_alone(o) and (fits := [i for i in hosts if o.action in (None, plans[i].action)]):
            plans[fits[0]] = plans[fits[0]].also(o)
            hosts.remove(fits[0])
        # Without a story, a limit's own allowed case would only repeat the others of its action.
        elif _is_prerequisite(o) or not (o.breach and any(o.action in (None, p.action) for p in plans)):
            plans.append(Plan("allowed", (o,), o.action))
    return plans


def _refused(obligations: Sequence[Obligation]) -> Iterator[Plan]:
    blanket_bans = [o for o in obligations if o.is_blanket_ban]
    for o in obligations:
        if o.can_be_broken:
            refusal = Plan("past the limit" if o.threshold else "refused", (o,), o.action)
            yield refusal.also(blanket_bans.pop()) if blanket_bans and o.action else refusal


def _widest_first(plans: Sequence[Plan]) -> list[Plan]:
    """A limit is tested by the case that breaks it, so refusals come before the cases that they mirror."""

    def tested(p: Plan) -> set[str]:
        return {o.rule.id for o in p.tested if p.refusal or not o.can_be_broken}

    seen: set[str] = set()
    first: list[Plan] = []
    rest: list[Plan] = []
    for candidate in sorted(plans, key=lambda p: (-len(tested(p)), not p.refusal, p.lead.rule.lines)):
        (rest if tested(candidate) <= seen else first).append(candidate)
        seen |= tested(candidate)
    return first + rest
