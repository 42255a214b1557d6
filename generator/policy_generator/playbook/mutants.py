"""Small changes to a playbook. A set that would notice them all tests every limit, condition and formula."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from policy_generator.playbook.expressions import ExpressionError, compiled
from policy_generator.playbook.outcome import Outcome, decide
from policy_generator.playbook.parts import Path, of_decisions, reached, replaced
from policy_generator.playbook.tables import Tables
from policy_generator.playbook.tokens import CLOSING, OPENING, is_name, is_quantity, spans, tokens
from policy_generator.playbook.types import Duty, Playbook, Request, Row, Standing
from policy_generator.scenario import Mutant

_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "==", "*": "/", "/": "*", "-": "+"}
_ENDS_OPERAND = ("&&", "||", "?", ":", ",")


class Kill(IntEnum):
    NONE = 0
    IN_WORDS = 1
    """Only a judge's model could see the difference."""
    BY_CODE = 2


@dataclass(frozen=True, eq=False)
class Mutation:
    mutant: Mutant
    requests: Mapping[str, tuple[Request, tuple[Standing, ...]]]
    """The changed request and its standing duties, for each request that this touches."""
    edit: tuple[str, str] | None = None
    """An expression, before and after."""
    dropped: Row | Duty | None = None

    @property
    def best(self) -> Kill:
        return Kill.IN_WORDS if isinstance(self.dropped, Duty) else Kill.BY_CODE

    def kill(self, request: str, values: Mapping[str, Any], tables: Tables, outcome: Outcome) -> Kill:
        if request not in self.requests or not self._is_felt(outcome):
            return Kill.NONE
        try:
            changed = decide(*self.requests[request], values, tables)
        except ExpressionError:
            return self.best
        if changed.substance != outcome.substance:
            return self.best
        return Kill.NONE if changed.signature == outcome.signature else Kill.IN_WORDS

    def _is_felt(self, outcome: Outcome) -> bool:
        """A cheap test that spares most cases a whole evaluation."""
        if not self.edit:
            return self.dropped is outcome.row or any(due.duty is self.dropped for due in outcome.dues)
        before, after = self.edit
        results = outcome.scope.results
        try:
            return before in results and outcome.scope.value(after) != results[before]
        except ExpressionError:
            return True


def mutations(playbook: Playbook) -> list[Mutation]:
    found = [m for name in playbook.requests for m in _of_request(playbook, name)]
    for duty in playbook.standing:
        without = {
            name: (request, tuple(other for other in playbook.standing_for(name) if other is not duty))
            for name, request in playbook.requests.items()
        }
        mutant = Mutant(text=f"Without the standing duty: {_worded(duty)}", rules=(duty.rule,))
        found.append(Mutation(mutant, without, dropped=duty))
    return found


def _of_request(playbook: Playbook, name: str) -> Iterator[Mutation]:
    request, standing = playbook.requests[name], playbook.standing_for(name)

    def mutation(text: str, path: Path, part: str | None, **how: Any) -> Mutation:
        mutant = Mutant(text=text, rules=_rules_at(request, path), request=name)
        return Mutation(mutant, {name: (replaced(request, path, part), standing)}, **how)

    for path, source in of_decisions(request):
        where = f"row {request.rows[int(path[1])].id}" if path[0] == "rows" else f"{path[0]}"
        for changed in edits(source):
            yield mutation(
                f"In {where}, `{source}` becomes `{changed}`", path, changed, edit=(source, changed)
            )
    for at, row in enumerate(request.rows):
        if row is not request.rows[-1]:
            yield mutation(f"Without row {row.id}: {row.says}", ("rows", at), None, dropped=row)
        for index, duty in enumerate(row.duties):
            text = f"In row {row.id}, without the duty: {_worded(duty)}"
            yield mutation(text, ("rows", at, "duties", index), None, dropped=duty)
    for at, duty in enumerate(request.if_allowed):
        yield mutation(f"Without the duty: {_worded(duty)}", ("if_allowed", at), None, dropped=duty)


def _worded(duty: Duty) -> str:
    return duty.text or f"{'call' if duty.call else 'confirm'} {', '.join(duty.call or duty.confirm)}"


def _rules_at(request: Request, path: Path) -> tuple[str, ...]:
    if path[0] == "rows":
        return request.rows[int(path[1])].rules
    if path[0] == "if_allowed":
        return tuple(filter(None, [request.if_allowed[int(path[1])].rule]))
    using = [row for row in request.rows if path[1] in reached([row.when, *row.let.values()], request.facts)]
    return tuple(dict.fromkeys(rule for row in using for rule in row.rules))


def edits(source: str) -> list[str]:
    """Each number moved either way, each comparison and operator turned, and each condition left out."""
    parts, places = tokens(source), spans(source)
    found = []
    for at, (part, (start, end)) in enumerate(zip(parts, places, strict=True)):
        found += [source[:start] + new + source[end:] for new in _replacements(parts, at)]
        if part in ("&&", "||"):
            found.append(source[: places[_operand(parts, at, -1)][0]] + source[end:].lstrip())
            found.append(source[:start].rstrip() + source[places[_operand(parts, at, 1)][1] :])
    return [changed for changed in dict.fromkeys(found) if changed != source and _compiles(changed)]


def _replacements(parts: list[str], at: int) -> list[str]:
    part = parts[at]
    if is_quantity(parts, at):
        if _is_precision(parts, at):
            return []
        number = float(part)
        step = number / 10 if 0 < number < 1 else max(1, round(number / 20))
        return [f"{moved:.12g}" for moved in (number + step, number - step) if moved >= 0]
    follows_value = at > 0 and (
        is_name(parts[at - 1]) or parts[at - 1] in CLOSING or is_quantity(parts, at - 1)
    )
    if part == "+" and not any(token[0] in "'\"[" for token in parts):  # It also joins texts and lists.
        return ["-"]
    return [_OPPOSITE[part]] if part in _OPPOSITE and (follows_value or part != "-") else []


def _is_precision(parts: list[str], at: int) -> bool:
    """The 2 of `round(x, 2)` is no figure of the policy's."""
    if parts[at - 1 : at + 2 : 2] != [",", ")"]:
        return False
    depth = 0
    for index in range(at, 0, -1):
        depth += (parts[index] in CLOSING) - (parts[index] in OPENING)
        if depth < 0:
            return parts[index - 1] == "round"
    return False


def _operand(parts: list[str], at: int, way: int) -> int:
    """The far end of the operand on one side of `&&` or `||`."""
    depth, end = 0, at
    while 0 <= end + way < len(parts):
        part = parts[end + way]
        depth += way * ((part in OPENING) - (part in CLOSING))
        binds_tighter = part == "&&" and parts[at] == "||"
        if depth < 0 or (depth == 0 and part in _ENDS_OPERAND and not binds_tighter):
            break
        end += way
    return end


def _compiles(source: str) -> bool:
    try:
        compiled(source)
    except ExpressionError:
        return False
    return True
