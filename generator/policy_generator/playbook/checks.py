"""What is wrong with a playbook, as far as reading it shows. Each problem names its place and the fix."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from policy_generator.llm.model import Tool
from policy_generator.playbook import parts
from policy_generator.playbook.expressions import ExpressionError, compiled
from policy_generator.playbook.sample import faker_for
from policy_generator.playbook.types import PLACEHOLDER, Duty, LookUp, Playbook, Request

MAX_REQUESTS = 200
MAX_ROWS = 200
Problems = Iterator[str]


def problems_in(playbook: Playbook, tools: Sequence[Tool], real_tables: Collection[str] = ()) -> list[str]:
    if len(playbook.requests) > MAX_REQUESTS or any(
        len(r.rows) > MAX_ROWS for r in playbook.requests.values()
    ):
        return [f"It is past the limit of {MAX_REQUESTS} requests of {MAX_ROWS} rows. Split the policy."]
    spec = {tool.name: tool for tool in tools}
    found = [*_records(playbook, real_tables), *_tools(playbook, spec), *_citations(playbook)]
    for number, duty in enumerate(playbook.standing, 1):
        found += _at(f"standing duty {number}", _duty(duty, spec))
        found += _at(f"standing duty {number}", _unknown("request", duty.requests, playbook.requests))
        found += _at(f"standing duty {number}", _unknown("tool", duty.tools, spec))
    for name, request in playbook.requests.items():
        found += _at(f"request {name}", _request(playbook, name, request, spec))
    return list(dict.fromkeys(found))


def uncited(playbook: Playbook) -> list[str]:
    accounted = {rule for _, rules in _cited(playbook) for rule in rules} | playbook.untested.keys()
    return [rule.id for rule in playbook.rules if rule.id not in accounted]


def _at(place: str, problems: Iterable[str]) -> Problems:
    return (f"{place}{', ' if problem.startswith('row ') else ': '}{problem}" for problem in problems)


def _unknown(kind: str, names: Iterable[str], known: Collection[str]) -> Problems:
    listed = ", ".join(list(known)[:40]) or "none"
    return (f"there is no {kind} {name}. Use one of: {listed}." for name in names if name not in known)


def _expressions(sources: Iterable[str], known: Collection[str]) -> Problems:
    for source in sources:
        try:
            missing = [name for name in compiled(source).names if name not in known]
        except ExpressionError as error:
            yield f"`{source[:200]}` cannot be used: {error}."
        else:
            yield from (
                f"`{source[:200]}` uses {n}, which is not defined. Define it, or write '{n}'."
                for n in missing
            )


def _definitions(definitions: Mapping[str, str], outer: Collection[str]) -> Problems:
    yield from (f"{name} is defined twice. Rename one." for name in definitions if name in outer)
    broken = list(_expressions(definitions.values(), {*outer, *definitions}))
    yield from broken
    needs = {} if broken else {name: compiled(source).names for name, source in definitions.items()}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        yield f"{', '.join(error.args[1][1:])} depends on itself. Break the circle."


def _records(playbook: Playbook, real_tables: Collection[str]) -> Problems:
    try:
        faker_for(playbook.locale)
    except AttributeError:
        yield f"locale: {playbook.locale} is not known. Use a language and country, such as en_US or de_DE."
    for name, table in playbook.tables.items():
        yield from _at(f"table {name}", _unknown("table", table.links.values(), playbook.tables))
    sample = playbook.sample
    yield from _at("sample.records", _unknown("table", sample.records, playbook.tables))
    if real_tables and playbook.tables and playbook.tables.keys().isdisjoint(real_tables):
        yield f"tables: none is named as in the records. Use their names: {', '.join(real_tables)}."
    given = {"now", "person", "other", *sample.ids, *sample.vary}
    yield from _at("sample.let", _definitions(sample.let, given))
    yield from _at("sample.records", _expressions(parts.of_template(sample.records), {*given, *sample.let}))
    yield from _at(
        "sample.vary", _expressions((o for o in sample.vary.values() if isinstance(o, str)), {"now"})
    )


def _tools(playbook: Playbook, spec: Mapping[str, Tool]) -> Problems:
    yield from _at("tools", _unknown("tool in the spec called", playbook.tools, spec))
    yield from (
        f"tools: {name} has no behavior. Say what it returns." for name in spec if name not in playbook.tools
    )
    for name, tool in playbook.tools.items():
        given = {"now", "args", "case"}
        found = [
            *_definitions(tool.let, given),
            *_expressions(parts.of_tool(tool), {*given, *tool.let}),
            *_unknown("table", (change.table for change in tool.changes), playbook.tables),
        ]
        for change in tool.changes:
            if len(change.key) != len(key := playbook.keys.get(change.table, change.key)):
                found.append(f"a change to {change.table} needs one key for each of: {', '.join(key)}.")
        if tool.changes and tool.kind == "look_up":
            found.append('it has "changes", so make its kind "change".')
        yield from _at(f"tool {name}", found)
    for trial in playbook.trials:
        yield from _at("trials", _call(trial, spec))


def _cited(playbook: Playbook) -> Iterator[tuple[str, Iterable[str]]]:
    def of(duties: Iterable[Duty]) -> list[str]:
        return [rule for duty in duties for rule in (duty.rule, *duty.argument_rules.values()) if rule]

    yield "standing", of(playbook.standing)
    for name, request in playbook.requests.items():
        yield (
            f"request {name}",
            [*of(request.if_allowed), *(r for claim in request.claims for r in claim.rules)],
        )
        yield from ((f"request {name}, row {row.id}", [*row.rules, *of(row.duties)]) for row in request.rows)


def _citations(playbook: Playbook) -> Problems:
    known = {rule.id for rule in playbook.rules}
    others = [("untested", playbook.untested), *(("ambiguities", a.rules) for a in playbook.ambiguities)]
    for place, rules in (*_cited(playbook), *others):
        yield from (
            f"{place}: there is no rule {r}. Cite an id from the rules." for r in rules if r not in known
        )


def _request(playbook: Playbook, name: str, request: Request, spec: Mapping[str, Tool]) -> Problems:
    yield from _unknown("table", request.about.values(), playbook.tables)
    yield from _unknown("request", request.goes_with, playbook.requests)
    yield from _unknown('entry in "knows" called', request.withheld, request.knows)
    yield from (f"{twice} is defined twice. Rename one." for twice in request.about if twice in request.case)
    given = {"now", *request.about, *request.case}
    own_to_rows = {name for row in request.rows for name in row.let} - {*given, *request.facts}
    if broken := list(_definitions(request.facts, {*given, *own_to_rows})):
        yield from broken
        return
    known = _with_facts(request, given)
    claims = [source for claim in request.claims for source in (claim.when, *PLACEHOLDER.findall(claim.says))]
    yield from _expressions([*request.situation, *claims], known)
    for look_up in request.look_ups:
        yield from _call(look_up, spec)
        if look_up.call in playbook.writes:
            yield f'{look_up.call} changes something, so make it a duty, and take it out of "look_ups".'
    for duty in request.if_allowed:
        yield from _duty(duty, spec)
    yield from (
        f"two rows have the id {id}. Rename one."
        for id, n in Counter(r.id for r in request.rows).items()
        if n > 1
    )
    standing = playbook.standing_for(name)
    yield from _at(
        "a standing duty that applies to it", _expressions(_of(d for d in standing if not d.tools), known)
    )
    for row in request.rows:
        duties = (*row.duties, *(request.if_allowed if row.allowed else ()))
        in_row = _with_facts(request, {*given, *row.let})
        found = [
            *_expressions([row.when], known),
            *_definitions(row.let, known | (in_row - row.let.keys())),
            *_expressions(_of(duties), in_row),
            *(problem for duty in row.duties for problem in _duty(duty, spec)),
        ]
        yield from _at(f"row {row.id}", found)


def _with_facts(request: Request, given: set[str]) -> set[str]:
    """A fact may use a row's own values, and then exists only in the rows that have them."""
    known = {*given, *request.facts}
    return given | {name for name in request.facts if parts.reached([name], request.facts) <= known}


def _of(duties: Iterable[Duty]) -> Iterator[str]:
    for duty in duties:
        yield from (source for _, source in parts.of_duty(duty))
        yield from parts.placeholders([duty])


def _call(call: LookUp, spec: Mapping[str, Tool]) -> Problems:
    yield from _unknown("tool", [call.call], spec)
    if tool := spec.get(call.call):
        yield from _unknown(f"parameter of {tool.name} called", call.arguments, _parameters(tool))


def _parameters(tool: Tool) -> Collection[str]:
    return tool.parameters.get("properties") or ()


def _duty(duty: Duty, spec: Mapping[str, Tool]) -> Problems:
    yield from _unknown("tool", (*duty.call, *duty.confirm, *duty.before), spec)
    if tools := [spec[name] for name in duty.call if name in spec]:
        parameters = {name: None for tool in tools for name in _parameters(tool)}
        yield from _unknown(f"parameter of {tools[0].name} called", (*duty.arguments, *duty.free), parameters)
    unordered = [name for group in duty.unordered for name in ([group] if isinstance(group, str) else group)]
    yield from _unknown("argument", (*duty.argument_rules, *unordered), duty.arguments)
