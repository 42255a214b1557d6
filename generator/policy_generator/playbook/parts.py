"""Where a playbook's expressions stand, for checking and for mutating them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from policy_generator.base.frozen import Frozen
from policy_generator.playbook.expressions import compiled
from policy_generator.playbook.types import PLACEHOLDER, Duty, Request, Row
from policy_generator.scenario import ToolBehavior

Path = tuple[str | int, ...]
Found = Iterator[tuple[Path, str]]


def of_duty(duty: Duty, *at: str | int) -> Found:
    yield from (((*at, key), source) for key in ("when", "value") if (source := getattr(duty, key)))
    yield from (((*at, "arguments", name), source) for name, source in duty.arguments.items())


def of_row(row: Row, *at: str | int) -> Found:
    yield (*at, "when"), row.when
    yield from (((*at, "let", name), source) for name, source in row.let.items())
    for index, duty in enumerate(row.duties):
        yield from of_duty(duty, *at, "duties", index)


def of_decisions(request: Request) -> Found:
    """The expressions that say what the policy makes of a case, and the facts that only they use."""
    own = [found for index, row in enumerate(request.rows) for found in of_row(row, "rows", index)]
    own += [found for at, duty in enumerate(request.if_allowed) for found in of_duty(duty, "if_allowed", at)]
    deciding = reached([*(source for _, source in own), *placeholders(request.duties)], request.facts)
    given = reached(request.situation, request.facts)
    yield from (
        (("facts", name), source) for name, source in request.facts.items() if name in deciding - given
    )
    yield from own


def of_tool(tool: ToolBehavior) -> Iterator[str]:
    yield from (tool.returns, *tool.let.values(), *(rejection.when for rejection in tool.rejects))
    for change in tool.changes:
        yield from (*change.key, *change.set.values())


def of_template(template: Any) -> Iterator[str]:
    if isinstance(template, str) and template.startswith("="):
        yield template[1:]
    elif isinstance(template, dict | list):
        for part in [*template, *template.values()] if isinstance(template, dict) else template:
            yield from of_template(part)


def placeholders(duties: Iterable[Duty]) -> Iterator[str]:
    return (name for duty in duties for name in PLACEHOLDER.findall(f"{duty.text} {duty.asked or ''}"))


def reached(sources: Iterable[str], definitions: Mapping[str, str]) -> set[str]:
    """The names that these expressions need, directly or through definitions."""
    found: set[str] = set()
    waiting = list(sources)
    while waiting:
        fresh = compiled(waiting.pop()).names.keys() - found
        found |= fresh
        waiting += [definitions[name] for name in fresh if name in definitions]
    return found


def replaced(whole: Any, path: Path, part: Any) -> Any:
    """A copy of `whole` with `part` at `path`. None takes an element out of its tuple."""
    if not path:
        return part
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        inner = replaced(whole[step], rest, part)
        return (*whole[:step], *([] if inner is None else [inner]), *whole[step + 1 :])
    if isinstance(whole, Frozen):
        return whole.model_copy(update={step: replaced(getattr(whole, step), rest, part)})
    return {**whole, step: replaced(whole[step], rest, part)}
