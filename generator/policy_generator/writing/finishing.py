"""From settled stories to a set: its scenarios, its strength, and remarks for the policy's author."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from policy_generator.base.frozen import digest
from policy_generator.generated import Generated
from policy_generator.llm.failures import GenerationError
from policy_generator.llm.model import Model
from policy_generator.llm.together import Progress
from policy_generator.playbook.file import playbook_text
from policy_generator.playbook.mutants import mutations
from policy_generator.playbook.types import Ambiguity, Playbook
from policy_generator.scenario import Remark, Scenario, Strength
from policy_generator.writing import choosing
from policy_generator.writing.cases import Cases
from policy_generator.writing.cross_check import Dispute
from policy_generator.writing.dressing import dress, plainly
from policy_generator.writing.items import customer_of, scenario_of
from policy_generator.writing.plan import Plan
from policy_generator.writing.settling import Settled
from policy_generator.writing.story import Story

MOST_DISPUTED = 1 / 3
"""Past this share the playbook or its reader is unsound, and what is left would only look like a set."""
_UNCHECKED = (
    "The model is weak, so it did not cross-check the playbook, and customers speak the playbook's own words."
)


async def finish(
    settled: Settled, model: Model, used_ids: Iterable[str], progress: Progress, concurrency: int
) -> Generated:
    plan, disputes = settled.plan, settled.disputes
    if len(disputes) > max(1, MOST_DISPUTED * (len(settled.stories) + len(plan.carried))):
        first = disputes[0]
        raise GenerationError(
            f"Reading the policy afresh, {model.identity} disagreed with the playbook on {len(disputes)} "
            f"cases. The first is {first.story.place}. {first.difference} Try again, or use a stronger "
            "generator model."
        )
    disputed = {dispute.story for dispute in disputes}
    carried = {story: earlier for story, earlier in plan.carried.items() if story not in disputed}
    kept = {s: _kept(s, old) for s, old in carried.items() if digest(s.brief) == old.basis[0].brief}
    kept = dict(list(kept.items())[: plan.inputs.count])
    stories = _new_stories(
        plan, [s for s in (*carried, *settled.stories) if s not in {*kept, *disputed}], disputes, len(kept)
    )
    briefs = [story.brief for story in stories]
    is_weak = model.capability == "weak"
    customers = list(map(plainly, briefs)) if is_weak else await dress(briefs, model, progress, concurrency)
    last = max((int(id[2:]) for id in used_ids if id.startswith("S-") and id[2:].isdecimal()), default=0)
    ids = (f"S-{number:02}" for number in count(last + 1))
    scenarios = (*kept.values(), *map(scenario_of, stories, customers, ids))
    if not scenarios:
        raise GenerationError(f"No case of the playbook is left. {' '.join(d.difference for d in disputes)}")
    playbook = _with_disputes(plan.cases.playbook, disputes)
    remarks = [
        *_remarks(playbook, plan, scenarios),
        *([Remark(kind="weak_model", text=_UNCHECKED)] * is_weak),
    ]
    return Generated(
        rules=playbook.rules,
        scenarios=scenarios,
        remarks=tuple(remarks),
        playbook=playbook_text(playbook),
        strength=choosing.strength(plan.mutations, [case for s in (*kept, *stories) for case in s.cases]),
    )


def strength_of(playbook: Playbook, scenarios: Sequence[Scenario]) -> Strength:
    cases = Cases(playbook)
    restored = (cases.restore(basis, s.world) for s in scenarios for basis in s.basis if s.world)
    return choosing.strength(mutations(playbook), [case for case in restored if case])


def _kept(story: Story, earlier: Scenario) -> Scenario:
    """A change to a tool that the scenario never calls is no reason to call the scenario changed."""
    again = scenario_of(story, customer_of(earlier), earlier.id)
    old_tools = earlier.world.tools if earlier.world else {}
    called = (step.call.name for step in story.play.steps)
    if old_tools.keys() == story.world.tools.keys() and all(
        old_tools[n] == story.world.tools[n] for n in called
    ):
        return again.model_copy(update={"world": earlier.world})
    return again


def _new_stories(plan: Plan, stories: list[Story], disputes: Sequence[Dispute], kept: int) -> list[Story]:
    """As many as were asked for, in the playbook's order, each with people of its own."""
    if plan.inputs.count is not None:
        stories = stories[: plan.inputs.count - kept]
        doubtful = {
            (case.request, case.outcome.row.id) for dispute in disputes for case in dispute.story.cases
        }
        stories += plan.filling(plan.inputs.count - kept - len(stories), doubtful)
    rows = [(name, row.id) for name, request in plan.cases.playbook.requests.items() for row in request.rows]
    stories.sort(key=lambda s: (len(s.cases), rows.index((s.cases[0].request, s.cases[0].outcome.row.id))))
    recast = (replace(s, cases=plan.cases.recast(s.cases, f"{kept + n}")) for n, s in enumerate(stories, 1))
    return [old if plan.flaw_of(new) else new for old, new in zip(stories, recast, strict=True)]


def _with_disputes(playbook: Playbook, disputes: Sequence[Dispute]) -> Playbook:
    """A dispute stays in the playbook until someone settles it, so revisions keep showing it."""
    found = [
        Ambiguity(
            rules=d.story.rules, text=f"{d.difference} The reader's reasons: {d.explanation}", case=d.case
        )
        for d in {dispute.story.place: dispute for dispute in disputes}.values()
    ]
    known = {ambiguity.case for ambiguity in playbook.ambiguities}
    return playbook.model_copy(
        update={"ambiguities": (*playbook.ambiguities, *(a for a in found if a.case not in known))}
    )


def _remarks(playbook: Playbook, plan: Plan, scenarios: Sequence[Scenario]) -> Iterator[Remark]:
    rules = {rule.id: rule for rule in playbook.rules}
    for ambiguity in playbook.ambiguities:
        rule = rules[ambiguity.rules[0]]
        yield Remark(
            kind="ambiguity", text=ambiguity.text, case=ambiguity.case, rule=rule.id, lines=rule.lines
        )
    cited = {rule for scenario in scenarios for rule in scenario.cited_rules}
    for rule in playbook.rules:
        if rule.id not in cited:
            text = f"No scenario tests this rule. {playbook.untested.get(rule.id, '')}".strip()
            yield Remark(kind="uncovered", text=text, rule=rule.id, lines=rule.lines)
    reached = {(case.request, case.outcome.row.id) for case in plan.valid}
    for name, request in playbook.requests.items():
        for row in request.rows:
            if (name, row.id) not in reached:
                text = f'No record or case reaches row "{row.id}" of "{request.title}": {row.says}'
                yield Remark(kind="dropped", text=text, rule=row.rules[0], lines=rules[row.rules[0]].lines)
