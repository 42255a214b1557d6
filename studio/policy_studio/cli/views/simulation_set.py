"""A set, as JSON and for people."""

import json
from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Usage
from policy_generator.scenario import AnyItem, Behavior, Disclosure, ExpectedCall, Scenario
from policy_studio.cli.command import Exit, Result
from policy_studio.cli.inspect import span
from policy_studio.cli.output import styled, table
from policy_studio.evidence.wording import listed
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.reports import documents
from policy_studio.workflows.sets.lineage import Changes

ROWS_SHOWN = 200


def set_result(
    studio: Studio, set_id: str, *, scenarios: Sequence[str] = (), code: int = Exit.DONE
) -> Result:
    found = documents.set_result(studio, set_id)
    by_id = {scenario.id: scenario for scenario in found.scenarios}
    if unknown := [id for id in scenarios if id not in by_id]:
        raise InputError(f'{set_id} has no scenario "{unknown[0]}". Leave out --scenario to list them.')
    chosen = [by_id[id] for id in scenarios]
    document = {name: value for name, value in found if name != "policy"}
    document["scenarios"] = chosen or found.scenarios
    if chosen:
        return Result(document, (part for scenario in chosen for part in _scenario(found, scenario)), code)
    flagged = [f"{flag.scenario_id} is flagged by {flag.by}: {flag.note}" for flag in found.flags]
    return Result(document, _overview(found, found.coverage, flagged), code)


def spending(usage: Usage) -> str:
    cost = "" if usage.cost is None else f", costing {usage.cost:.4f}"
    return f"{usage.calls:,} calls, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out{cost}"


def describe(item: AnyItem) -> str:
    if isinstance(item, Behavior):
        return f"Never: {item.text}" if item.never else item.text
    if isinstance(item, Disclosure):
        values = ", ".join(value if isinstance(value, str) else " or ".join(value) for value in item.values)
        return f"{item.text} ({values})" if item.text and values else item.text or values
    return " or ".join(f"{p.name}({_plain(p.arguments) if p.arguments else ''})" for p in item.patterns)


def _overview(
    found: documents.SetResult, covered: documents.SetCoverage | None, flagged: list[str]
) -> Iterator[RenderableType]:
    yield styled(f"{found.id} ({found.name}): {found.status}", "bold")
    if found.status != "ready":
        if found.usage.calls:
            yield f"So far it has taken {spending(found.usage)}."
        if found.error:
            yield f"{found.error}\nNext: policy-studio sets resume {found.id}"
        return
    if covered:
        rules = [
            (
                r.id,
                span(r.lines) + found.in_file(r.lines),
                r.quote,
                " ".join(covered.by_rule.get(r.id, ())) or "none",
            )
            for r in found.rules
        ]
        yield from _section("Rules", ("Rule", "Lines", "Quote", "Scenarios"), rules)
    rows = [(s.id, s.title or s.input.persona.goal, " ".join(sorted(s.cited_rules))) for s in found.scenarios]
    yield from _section("Scenarios", ("Scenario", "Title", "Rules"), rows)
    if covered:
        untested = [(span(p.lines), p.text) for p in covered.untested]
        yield from _section("Passages that nothing tests", ("Lines", "Text"), untested)
    remarks = [
        (
            r.kind.replace("_", " "),
            r.rule,
            r.lines and span(r.lines),
            r.text + (f" Case: {r.case}" if r.case else ""),
        )
        for r in found.remarks
    ]
    yield from _section("Remarks", ("Kind", "Rule", "Lines", "Remark"), remarks)
    if strength := found.strength:
        survivors = [(m.request, " ".join(m.rules), m.text) for m in strength.survivors]
        yield from _section(
            "Changes to the playbook that no scenario notices", ("Request", "Rules", "Change"), survivors
        )
        yield (
            f"\nStrength: the scenarios notice {strength.killed} of {strength.mutants} small changes to the "
            f"playbook. To read the playbook: policy-studio sets export {found.id} --playbook playbook.yaml"
        )
    yield ""
    if found.changes:
        yield from _changes(found.changes, found.revises)
    yield from flagged
    if covered and covered.uncovered:
        yield styled(f"No scenario tests {', '.join(covered.uncovered)}.", "yellow")
    if found.usage.calls:
        yield f"Generating took {spending(found.usage)}."
    yield f"Next: policy-studio run {found.id}"


def _changes(changes: Changes, earlier: str | None) -> Iterator[RenderableType]:
    yield styled(f"Changes from {earlier}", "bold")
    lines = [
        f"{name.replace('_', ' ').capitalize()} ({len(ids)}): {listed(ids)}" for name, ids in changes if ids
    ]
    yield from lines or ["No scenario or rule changed."]


def _section(
    title: str, headers: Sequence[str], rows: Sequence[Sequence[object]]
) -> Iterator[RenderableType]:
    if rows:
        yield styled(f"\n{title} ({len(rows)})", "bold")
        yield table(headers, rows[:ROWS_SHOWN])
    if len(rows) > ROWS_SHOWN:
        yield f"... and {len(rows) - ROWS_SHOWN} more, which --json lists."


def _scenario(found: SimulationSet, scenario: Scenario) -> Iterator[RenderableType]:
    persona = scenario.input.persona
    yield styled(f"{scenario.id} {scenario.title}", "bold")
    facts = {
        "Persona": persona.description,
        "Goal": persona.goal,
        "Facts": persona.facts,
        "Told only when asked": persona.withheld,
        "Pushback": persona.pushback,
        "Opening": persona.opening,
        "Situation": scenario.input.situation,
        "Context": scenario.input.context,
        "No other calls to": scenario.expected.no_other_calls_to,
    }
    yield from (f"{label}: {_plain(value)}" for label, value in facts.items() if value)
    for basis in scenario.basis:
        values = f" {_plain(basis.values)}" if basis.values else ""
        decision = "Allowed" if basis.allowed else "Refused"
        yield f"{decision} by row {basis.row} of {basis.request}: {basis.why}{values}"
    tables = scenario.world.tables if scenario.world else {}
    records = [(name, _plain(record)) for name, rows in tables.items() for record in rows]
    yield from _section("Records", ("Table", "Record"), records)
    results = [(r.name, _plain(r.arguments), _plain(r.result)) for r in scenario.tool_results]
    yield from _section("Tool results", ("Tool", "Arguments", "Result"), results)
    items = [
        (item.id, kind.replace("_", " "), item.rule, describe(item) + _conditions(item))
        for kind, item in scenario.expected.items
    ]
    yield from _section("Items", ("Item", "Kind", "Rule", "Check"), items)
    cited = [
        (r.id, span(r.lines) + found.in_file(r.lines), r.quote)
        for r in found.rules
        if r.id in scenario.cited_rules
    ]
    yield from _section("Rules", ("Rule", "Lines", "Quote"), cited)
    yield ""


def _conditions(item: AnyItem) -> str:
    if isinstance(item, Disclosure):
        return f", before {item.before}" if item.before else ""
    if not isinstance(item, ExpectedCall):
        return ""
    conditions = {
        ", if at all": item.optional,
        f", after {' and '.join(item.after)}": item.after,
        ", once the user has agreed": item.confirmed,
        f" ({item.consent_rule})": item.confirmed and item.consent_rule,
    }
    return "".join(text for text, holds in conditions.items() if holds)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
