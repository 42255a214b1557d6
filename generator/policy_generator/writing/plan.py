"""From a playbook to the stories of a set, by code alone, with all that went wrong on the way."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from policy_generator.llm.model import Tool
from policy_generator.playbook.checks import problems_in, uncited
from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.mutants import Mutation, mutations
from policy_generator.playbook.scope import Scope
from policy_generator.playbook.tables import Database, Tables
from policy_generator.playbook.types import Playbook
from policy_generator.playbook.world import Backend
from policy_generator.scenario import Scenario, World
from policy_generator.writing import choosing, combining
from policy_generator.writing.cases import Case, Cases, Choice
from policy_generator.writing.proving import Referee, brittle_tools, flaw_of
from policy_generator.writing.search import Search
from policy_generator.writing.story import Story

MAX_PAIRS = 4
MAX_SURVIVORS = 12
STRONG_ENOUGH = 0.98
"""Below this share of mutants killed, the survivors are worth the model's attention."""


@dataclass(frozen=True)
class Inputs:
    policy: str
    tools: Sequence[Tool]
    database: Database
    count: int | None = None
    referee: Referee | None = None
    earlier: Sequence[Scenario] = ()
    """The scenarios of the set that is being revised."""
    conceded: Collection[str] = ()
    """The mutants that this earlier set did not kill either."""


@dataclass
class Plan:
    inputs: Inputs
    cases: Cases
    mutations: list[Mutation]
    carried: dict[Story, Scenario] = field(default_factory=dict)
    fresh: list[Story] = field(default_factory=list)
    """Most useful first."""
    valid: list[Case] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """What makes the playbook unfit for use."""
    gaps: list[str] = field(default_factory=list)
    """What makes the set weaker than it could be."""

    def story(self, *cases: Case) -> Story:
        return Story(self.cases.playbook, {tool.name: tool for tool in self.inputs.tools}, cases)

    def flaw_of(self, story: Story) -> str | None:
        return flaw_of(story, self.inputs.policy, self.inputs.referee)

    def filling(self, count: int, avoided_rows: Collection[tuple[str, str]] = ()) -> list[Story]:
        """Further stories, for a set that is to be larger than it needs to be."""
        tried = islice(choosing.more(self.valid, avoided_rows), 2 * count)
        stories = (self.story(self.cases.alone(case)) for case in tried)
        return list(islice((s for s in stories if not flaw_of(s, self.inputs.policy, None)), count))


class UnfitPlaybookError(Exception):
    def __init__(self, faults: Sequence[str], gaps: Sequence[str] = ()) -> None:
        super().__init__(" ".join(faults))
        self.faults, self.gaps = faults, gaps


def plan_for(
    playbook: Playbook, inputs: Inputs, tick: Callable[[int, int], None] = lambda done, of: None
) -> Plan:
    """Raises UnfitPlaybookError."""
    if faults := problems_in(playbook, inputs.tools, inputs.database):
        raise UnfitPlaybookError(faults)
    try:
        real = Tables(playbook.keys, inputs.database) if inputs.database else None
        plan = Plan(inputs, Cases(playbook, real), mutations(playbook))
        searches: dict[str, Search] = {}
        for name in playbook.requests:
            tick(len(searches), len(playbook.requests))
            searches[name] = Search(plan.cases, name, plan.mutations).run()
        _report(plan, searches)
        _choose(plan, [case for search in searches.values() for case in search.telling])
        _try_tools(plan)
    except ValueError as error:
        raise UnfitPlaybookError([f"{error}."]) from None
    if plan.faults:
        raise UnfitPlaybookError(list(dict.fromkeys(plan.faults)), plan.gaps)
    return plan


def _report(plan: Plan, searches: dict[str, Search]) -> None:
    is_real = plan.cases.real is not None
    for name, search in searches.items():
        plan.valid += search.valid
        errors = [
            f"request {name}: {error}{_shown(choice)}." for error, choice in islice(search.errors.items(), 3)
        ]
        # A real database has odd records, and no case needs them.
        (plan.gaps if is_real and search.valid else plan.faults).extend(errors)
        if not errors:
            cure = (
                "No record fits it"
                if is_real
                else 'Give the sample a knob that leads to it, or mend "when" or "only"'
            )
            plan.gaps += [
                f"request {name}, row {row}: no case reaches it. {cure}." for row in sorted(search.unreached)
            ]
    if not plan.valid and not plan.faults:
        plan.faults.append('No request has a case. Give the sample records, and check "about" and "only".')
    if missing := uncited(plan.cases.playbook):
        plan.gaps.append(f'Nothing cites {", ".join(missing)}. Test each, or say in "untested" why not.')


def _shown(choice: Choice) -> str:
    return f" (with {choice.key}: the knobs, and which record or option was taken)" if choice.size else ""


def _choose(plan: Plan, pool: Sequence[Case]) -> None:
    cases, inputs = plan.cases, plan.inputs
    plan.carried = dict(_carried(plan))
    wanted = [m for m in plan.mutations if m.mutant.text not in inputs.conceded]
    given = [story.cases[0] for story in plan.carried if len(story.cases) == 1]
    chosen = choosing.cover(pool, wanted, given)
    if plan.carried and inputs.count is not None:
        owed = choosing.owed(chosen, wanted, given)
        chosen.sort(key=lambda case: case not in owed)
        _make_room(plan, owed, inputs.count)
    plain = _sound(plan, [plan.story(cases.alone(case)) for case in chosen])
    claimed = [story.claim for story in plan.carried]
    claims = [
        replace(plan.story(case), claim=claim)
        for name, request in cases.playbook.requests.items()
        for claim in request.claims
        if claim not in claimed and (case := combining.claiming(cases, name, claim, pool))
    ]
    room = 0 if plan.carried else min(MAX_PAIRS, len(plain) // 6)
    pairs = islice((pair for pair in combining.pairs(cases, plain) if not plan.flaw_of(pair)), room)
    plan.fresh = [*plain, *_sound(plan, claims), *pairs]
    found = choosing.strength(plan.mutations, [*given, *pool])
    if found.killed < STRONG_ENOUGH * found.mutants and not cases.real:
        for name in dict.fromkeys(mutant.request for mutant in found.survivors):
            texts = [mutant.text for mutant in found.survivors if mutant.request == name][:MAX_SURVIVORS]
            plan.gaps.append(
                f"{f'request {name}' if name else 'standing'}: no case notices these changes. Add the knob "
                f"or option that would, or drop what is redundant. {' | '.join(texts)}"
            )


def _make_room(plan: Plan, owed: Sequence[Case], count: int) -> None:
    """In a set of a fixed size, the cases that an edit calls for replace those that add nothing."""
    plain = {story.cases[0]: story for story in plan.carried if len(story.cases) == 1 and not story.claim}
    useful = choosing.cover(list(plain), plan.mutations, owed)
    spare = [story for case, story in plain.items() if case not in useful]
    for story in spare[: min(len(owed), max(0, len(plan.carried) + len(owed) - count))]:
        del plan.carried[story]


def _sound(plan: Plan, stories: Sequence[Story]) -> list[Story]:
    flaws = {story: plan.flaw_of(story) for story in stories}
    worded = {f"{story.place}: {flaw.rstrip('.')}." for story, flaw in flaws.items() if flaw}
    tolerated = plan.cases.real is not None and len(worded) * 10 < len(stories)
    (plan.gaps if tolerated else plan.faults).extend(sorted(worded))
    return [story for story, flaw in flaws.items() if not flaw]


def _carried(plan: Plan) -> Iterator[tuple[Story, Scenario]]:
    playbook = plan.cases.playbook
    for scenario in plan.inputs.earlier:
        if not scenario.world or not scenario.basis or scenario.world.now != playbook.now:
            continue
        cases = [case for basis in scenario.basis if (case := plan.cases.restore(basis, scenario.world))]
        if len(cases) < len(scenario.basis):
            continue
        story, scope, said = plan.story(*cases), cases[0].outcome.scope, scenario.basis[0].claim
        try:
            claims = playbook.requests[cases[0].request].claims
            claim = next(
                (c for c in claims if said and scope.holds(c.when) and scope.filled(c.says) == said), None
            )
        except ExpressionError:
            continue
        if bool(claim) == bool(said) and not plan.flaw_of(story := replace(story, claim=claim)):
            yield story, scenario


def _try_tools(plan: Plan) -> None:
    playbook, stories = plan.cases.playbook, [*plan.carried, *plan.fresh]
    tables = plan.cases.sample({})
    world = World(now=playbook.now, keys=playbook.keys, tools=playbook.tools)
    scope = Scope(plan.cases.scope({}).values, tables, playbook.sample.let)
    small = Tables(playbook.keys, stories[0].world.tables) if plan.cases.real and stories else tables
    for trial in playbook.trials:
        try:
            Backend(world, small).call(trial.call, scope.each(trial.arguments))
        except ExpressionError as error:
            plan.faults.append(f"tool {trial.call}, in its trial: {error}.")
    first_of_request = {
        story.cases[0].request: story for story in reversed(stories) if story.cases[0].outcome.row.allowed
    }
    plan.gaps += dict(found for story in first_of_request.values() for found in brittle_tools(story)).values()
    tried = {trial.call for trial in playbook.trials} | {
        s.call.name for story in stories for s in story.play.steps
    }
    if untried := [name for name in playbook.tools if name not in tried]:
        plan.gaps.append(f'No case calls {", ".join(untried)}. Add a call of each to "trials".')
