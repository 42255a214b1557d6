"""The few cases that together reach every row and kill every mutant, and the strength of a set."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, cycle, zip_longest

from policy_generator.playbook.mutants import Kill, Mutation
from policy_generator.scenario import Strength
from policy_generator.writing.cases import Case


def cover(pool: Sequence[Case], mutations: Sequence[Mutation], given: Sequence[Case] = ()) -> list[Case]:
    """What `given` needs from `pool`, most useful first, so that any first few make a good small set."""
    kills = {case: {m: kill for m in mutations if (kill := _kill(m, case))} for case in (*pool, *given)}
    best: dict[Mutation, Kill] = {}
    for mutation, kill in chain.from_iterable(found.items() for found in kills.values()):
        best[mutation] = max(kill, best.get(mutation, Kill.NONE))
    goals: dict[Case, set[object]] = {
        case: {(case.request, case.outcome.row.id), *(m for m, kill in found.items() if kill == best[m])}
        for case, found in kills.items()
    }
    rules = {case: {*case.outcome.row.rules, *(due.rule for due in case.outcome.dues)} for case in kills}
    met = {goal for case in given for goal in goals[case]}
    cited = {rule for case in given for rule in rules[case]}
    chosen: list[Case] = []
    while useful := [case for case in pool if not goals[case] <= met]:
        chosen.append(max(useful, key=lambda case: (len(rules[case] - cited), len(goals[case] - met))))
        met |= goals[chosen[-1]]
        cited |= rules[chosen[-1]]
    return chosen


def owed(added: Sequence[Case], mutations: Sequence[Mutation], given: Sequence[Case]) -> list[Case]:
    """Those of `added` that kill a mutant which survives `given`."""
    alive = [m for m in mutations if not any(_kill(m, case) for case in given)]
    return [case for case in added if any(_kill(m, case) for m in alive)]


def more(valid: Iterable[Case], avoided_rows: Collection[tuple[str, str]] = ()) -> Iterator[Case]:
    """Cases without end, from each row in turn."""
    by_row: dict[tuple[str, str], list[Case]] = {}
    for case in valid:
        by_row.setdefault((case.request, case.outcome.row.id), []).append(case)
    rows = [reversed(cases) for row, cases in by_row.items() if row not in avoided_rows]
    return chain.from_iterable(zip_longest(*map(cycle, rows)))


def strength(mutations: Sequence[Mutation], cases: Sequence[Case]) -> Strength:
    survivors = tuple(m.mutant for m in mutations if not any(_kill(m, case) for case in cases))
    return Strength(killed=len(mutations) - len(survivors), mutants=len(mutations), survivors=survivors)


def _kill(mutation: Mutation, case: Case) -> Kill:
    return mutation.kill(case.request, case.values, case.tables, case.outcome)
