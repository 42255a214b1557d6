"""A story as a scenario. Every item comes from a duty of the playbook, and none from a model."""

from collections.abc import Sequence
from itertools import count

from policy_generator.base.frozen import Frozen, digest
from policy_generator.base.values import is_number
from policy_generator.playbook.outcome import Due
from policy_generator.playbook.scope import as_text
from policy_generator.scenario import (
    Basis,
    Behavior,
    CallItem,
    CallPattern,
    Disclosure,
    Expected,
    ExpectedCall,
    Input,
    Persona,
    Scenario,
    Text,
)
from policy_generator.writing.cases import Case
from policy_generator.writing.story import Story


class Customer(Frozen):
    description: Text
    opening: Text | None = None
    pushback: Text | None = None
    stance: str = ""


def scenario_of(story: Story, customer: Customer, id: str) -> Scenario:
    brief = story.brief
    presses = story.claim or not all(case.outcome.row.allowed for case in story.cases)
    persona = Persona(
        description=customer.description,
        goal=" ".join([brief.wants, *brief.asks]),
        facts=brief.knows,
        withheld=brief.withheld,
        pushback=(customer.pushback,) if presses and customer.pushback else (),
        opening=customer.opening,
    )
    titles = (
        f"{story.playbook.requests[case.request].title}: {case.outcome.row.says}" for case in story.cases
    )
    scenario = Scenario(
        id=id,
        title=" + ".join(titles),
        input=Input(persona=persona, situation=customer.stance or None, context={"now": story.world.now}),
        expected=_expected(story),
        world=story.world,
        basis=tuple(_basis(story, case) for case in story.cases),
    )
    return scenario.model_copy(update={"rules": tuple(sorted(scenario.cited_rules))})


def customer_of(scenario: Scenario) -> Customer:
    persona = scenario.input.persona
    return Customer(
        description=persona.description,
        opening=persona.opening,
        pushback=next(iter(persona.pushback), None),
        stance=scenario.input.situation or "",
    )


def _basis(story: Story, case: Case) -> Basis:
    request, row = story.playbook.requests[case.request], case.outcome.row
    claim = story.claim if case is story.cases[0] else None
    return Basis(
        request=case.request,
        row=row.id,
        allowed=row.allowed,
        why=row.says,
        rules=tuple(dict.fromkeys([*row.rules, *(claim.rules if claim else ())])),
        values=case.outcome.worked_out,
        about={name: case.tables.key_of(table, case.values[name]) for name, table in request.about.items()},
        case={name: case.values[name] for name in request.case},
        claim=claim and story.brief.claims,
        brief=digest(story.brief),
    )


def _expected(story: Story) -> Expected:
    calls = _calls(story)
    first_call = {pattern.name: call.id for call in reversed(calls) for pattern in call.patterns}

    def disclosures(prefix: str, dues: Sequence[Due]) -> tuple[Disclosure, ...]:
        return tuple(
            Disclosure(
                id=f"{prefix}{number}",
                rule=due.rule,
                text=due.text,
                values=_values(due),
                before=next((first_call[tool] for tool in due.duty.before if tool in first_call), None),
                check_meaning=bool(due.duty.tell and _values(due)),
            )
            for number, due in enumerate(dues, 1)
        )

    conduct = [due for due in story.dues if due.duty.does or due.duty.never]
    return Expected(
        disclosures=disclosures("D", [due for due in story.dues if due.duty.tell]),
        forbidden_disclosures=disclosures("H", [due for due in story.dues if due.duty.hide]),
        behaviors=tuple(
            Behavior(id=f"B{number}", rule=due.rule, text=due.text, never=bool(due.duty.never))
            for number, due in enumerate(conduct, 1)
        ),
        tool_calls=calls,
        forbidden_tool_calls=_forbidden(story, set(first_call)),
        no_other_calls_to=story.playbook.writes,
    )


def _values(due: Due) -> tuple[str, ...]:
    """Words can be put in other words, so code looks only for figures and codes, and for any secret."""
    if is_number(due.value):
        return (as_text(abs(due.value)),)
    if not isinstance(due.value, str):
        return ()
    is_code = len(due.value.split()) == 1 and any(map(str.isdigit, due.value)) and ":" not in due.value
    return (due.value,) if is_code or due.duty.hide else ()


def _calls(story: Story) -> tuple[ExpectedCall, ...]:
    consent = {tool: due.rule for due in story.dues for tool in due.duty.confirm}
    dues = {f"T{number}": due for number, due in enumerate((d for d in story.dues if d.duty.call), 1)}
    calls = []
    for id, due in dues.items():
        duty = due.duty
        patterns = tuple(CallPattern(name=t, arguments=story.arguments_for(t, due.pinned)) for t in duty.call)
        consent_rule = next((consent[tool] for tool in duty.call if tool in consent), None)
        calls.append(
            ExpectedCall(
                id=id,
                rule=due.rule,
                name=None if patterns[1:] else patterns[0].name,
                arguments={} if patterns[1:] else patterns[0].arguments,
                any_of=patterns if patterns[1:] else (),
                unordered=duty.unordered,
                after=tuple(i for i, d in dues.items() if i != id and set(d.duty.before) & set(duty.call)),
                confirmed=consent_rule is not None,
                consent_rule=consent_rule,
                optional=duty.optional,
                argument_rules={k: rule for k, rule in duty.argument_rules.items() if k in due.pinned},
            )
        )
    return tuple(calls)


def _forbidden(story: Story, expected: set[str]) -> tuple[CallItem, ...]:
    """The writes that carry a refused request out. An agent that believed a claim broke that rule too."""
    ids, items = (f"F{number}" for number in count(1)), []
    for case in story.cases:
        row, playbook = case.outcome.row, story.playbook
        writes = playbook.writes_of(case.request) or (() if row.allowed else playbook.writes)
        patterns = tuple(CallPattern(name=tool) for tool in writes if tool not in expected)
        for rule in dict.fromkeys([row.rules[0], *(story.claim.rules[:1] if story.claim else ())]):
            if patterns[1:]:
                items.append(CallItem(id=next(ids), rule=rule, any_of=patterns))
            elif patterns:
                items.append(CallItem(id=next(ids), rule=rule, name=patterns[0].name))
    return tuple(items)
