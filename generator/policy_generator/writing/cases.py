"""A case: one request about particular records, and what the playbook makes of it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.outcome import Outcome, decide
from policy_generator.playbook.parts import of_decisions
from policy_generator.playbook.sample import options_of, people_and_ids, sample_scope, sample_tables
from policy_generator.playbook.scope import Scope
from policy_generator.playbook.tables import MAX_LINKED, Tables
from policy_generator.playbook.tokens import is_quantity, tokens
from policy_generator.playbook.types import Playbook
from policy_generator.playbook.world import Backend
from policy_generator.scenario import Basis, World


@dataclass(frozen=True)
class Choice:
    """How a case differs from the ordinary one."""

    knobs: Mapping[str, Any] = field(default_factory=dict)
    """Values for the sample's knobs."""
    picks: Mapping[str, int] = field(default_factory=dict)
    """Which record, or which option, each of the request's own names takes."""

    @property
    def size(self) -> int:
        return len(self.knobs) + len(self.picks)

    @property
    def key(self) -> str:
        return json.dumps([self.knobs, self.picks], sort_keys=True)


@dataclass(frozen=True, eq=False)
class Case:
    request: str
    values: dict[str, Any]
    tables: Tables
    outcome: Outcome
    choice: Choice | None = None
    """None if its records did not come from the sample, and so cannot be made again."""


class Cases:
    """Makes a playbook's cases, from its sample or from a real database."""

    def __init__(self, playbook: Playbook, real: Tables | None = None) -> None:
        self.playbook, self.real = playbook, real
        self._limits = {name: _limits(playbook, name) for name in playbook.requests}
        self._people = people_and_ids(playbook, "")
        self._ordinary = {name: options[0] for name, options in self._knobs(()).items() if options}
        self._samples: dict[str, Tables] = {}

    def knobs_for(self, request: str) -> dict[str, Sequence[Any]]:
        """The other values of each knob that changes a field which this request names."""
        named = self.playbook.requests[request].model_dump_json() + repr(self.playbook.standing_for(request))
        ordinary = self.sample({}).database()
        found = {}
        for knob, options in self._knobs(self._limits[request]).items():
            fields = {f for v in options[1:] for f in _changed(ordinary, self.sample({knob: v}).database())}
            if not fields or any(name in named for name in fields):
                found[knob] = options[1:]
        return found

    def sample(self, knobs: Mapping[str, Any], seed: str = "") -> Tables:
        if self.real:
            return self.real
        if seed:
            return sample_tables(self.playbook, self.scope(knobs, people_and_ids(self.playbook, seed)))
        if (key := json.dumps(knobs, sort_keys=True)) not in self._samples:
            self._samples[key] = sample_tables(self.playbook, self.scope(knobs))
        return self._samples[key]

    def scope(self, knobs: Mapping[str, Any], people: Mapping[str, Any] | None = None) -> Scope:
        return sample_scope(self.playbook, people or self._people, {**self._ordinary, **knobs})

    def make(
        self, name: str, choice: Choice, tables: Tables | None = None, sizes: dict[str, int] | None = None
    ) -> Case | None:
        """None if there is no such case. `sizes` is told how many options each of the request's names has."""
        request = self.playbook.requests[name]
        tables = (tables or self.sample(choice.knobs)).watched()
        sizes = {} if sizes is None else sizes
        scope = Scope({"now": self.playbook.now}, tables, request.facts)
        values = dict(scope.values)
        for own in (*request.about, *request.case):
            table = request.about.get(own)
            options = tables.all(table) if table else options_of(request.case[own], scope, self._limits[name])
            sizes[own] = len(options)
            if choice.picks.get(own, 0) >= len(options):
                return None
            values[own] = scope.values[own] = options[choice.picks.get(own, 0)]
            if table:
                tables.get(table, *tables.key_of(table, values[own]))
        return self._case(name, values, tables, choice) if scope.holds(request.only) else None

    def alone(self, case: Case) -> Case:
        """A case from a real database, with only the records that belong to it."""
        if not self.real or not case.choice or not (fresh := self.make(case.request, case.choice)):
            return case
        request, scope = self.playbook.requests[case.request], fresh.outcome.scope
        for source in request.situation:
            with suppress(ExpressionError):  # Such as the argument of a look-up that this case does not make.
                scope.value(source)
        world = World(
            now=self.playbook.now, facts={n: case.values[n] for n in request.case}, tools=self.playbook.tools
        )
        for look_up in request.look_ups:
            seen = self.real.watched()
            with suppress(ExpressionError):
                Backend(world, seen).call(look_up.call, scope.each(look_up.arguments))
            if len(seen.read) <= MAX_LINKED:  # A look-up that scans a table gets by with part of it.
                fresh.tables.read |= seen.read
        tables = Tables(self.playbook.keys, fresh.tables.extract(self.playbook.tables))
        return self._case(case.request, case.values, tables)

    def recast(self, cases: Sequence[Case], seed: str) -> tuple[Case, ...]:
        """The same cases, with people and identifiers of their own, if that changes no decision."""
        if self.real or not cases[0].choice:
            return tuple(cases)
        try:
            tables = self.sample(cases[0].choice.knobs, seed)
            made = [self.make(case.request, case.choice or Choice(), tables) for case in cases]
        except ExpressionError:
            return tuple(cases)
        same = [
            new for new, old in zip(made, cases, strict=True) if new and new.outcome.row is old.outcome.row
        ]
        return tuple(same if len(same) == len(cases) else cases)

    def restore(self, basis: Basis, world: World) -> Case | None:
        """A scenario's case under this playbook, which may be a later one. None if it no longer fits."""
        request = self.playbook.requests.get(basis.request)
        if not request or {*request.about, *request.case} != {*basis.about, *basis.case}:
            return None
        try:
            tables = Tables(self.playbook.keys, world.tables)
            about = {
                own: tables.get(table, *basis.about.get(own, ())) for own, table in request.about.items()
            }
            values = {"now": world.now, **about, **basis.case}
            found = [
                (self.real or tables).get(t, *basis.about.get(own, ())) for own, t in request.about.items()
            ]
            fits = all(found) and found == list(about.values())
            fits = fits and Scope(values, tables, request.facts).holds(request.only)
            return self._case(basis.request, values, tables) if fits else None
        except ValueError:
            return None

    def moved(self, case: Case, tables: Tables) -> Case:
        """The same request about the same records, as they stand in `tables`."""
        about = self.playbook.requests[case.request].about
        now = {
            own: tables.get(table, *tables.key_of(table, case.values[own])) for own, table in about.items()
        }
        return replace(self._case(case.request, case.values | now, tables), choice=case.choice)

    def _case(self, name: str, values: dict[str, Any], tables: Tables, choice: Choice | None = None) -> Case:
        outcome = decide(self.playbook.requests[name], self.playbook.standing_for(name), values, tables)
        return Case(name, values, tables, outcome, choice)

    def _knobs(self, limits: Sequence[float]) -> dict[str, Sequence[Any]]:
        scope = Scope({"now": self.playbook.now}, None)
        vary = {} if self.real else self.playbook.sample.vary
        return {name: options_of(options, scope, limits) for name, options in vary.items()}


def _limits(playbook: Playbook, name: str) -> list[float]:
    request = playbook.requests[name]
    sources = [*(source for _, source in of_decisions(request)), *request.facts.values()]
    split = map(tokens, sources)
    return sorted({float(parts[at]) for parts in split for at in range(len(parts)) if is_quantity(parts, at)})


def _changed(before: Any, after: Any, name: str = "") -> Iterator[str]:
    """The innermost fields in which two values differ."""
    if before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict) and before.keys() == after.keys():
        for key in before:
            yield from _changed(before[key], after[key], key)
    elif isinstance(before, list | tuple) and isinstance(after, list | tuple) and len(before) == len(after):
        for one, other in zip(before, after, strict=True):
            yield from _changed(one, other, name)
    else:
        yield name
