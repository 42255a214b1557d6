"""Finding the cases of one request that reach each row and kill each mutant.

It starts from the ordinary case, and changes one thing at a time in each case that showed something new.
The cases that it keeps are therefore odd in as few ways as they can be.
"""

import heapq
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.mutants import Kill, Mutation
from policy_generator.writing.cases import Case, Cases, Choice

MAX_TRIES = 1500
PATIENCE = 350
"""Tries that show nothing new, after which the search leaves a strategy."""
MAX_OPTIONS = 150
"""Of one name's options, such as a real table's records, that are tried from one case."""


class Search:
    def __init__(self, cases: Cases, request: str, mutations: Sequence[Mutation]) -> None:
        self._cases, self._request = cases, request
        self._random = random.Random(request)
        self._knobs = cases.knobs_for(request)
        self._alive = {m: Kill.NONE for m in mutations if request in m.requests and m.mutant.request}
        self._sizes: dict[str, int] = {}
        self._tried: set[str] = set()
        self._seen: set[object] = set()
        self._parents: list[tuple[bool, int, int, Choice]] = []
        self._order = count()
        self._idle = 0
        self.unreached = {row.id for row in cases.playbook.requests[request].rows}
        self._unclaimed = list(cases.playbook.requests[request].claims)
        self.valid: list[Case] = []
        self.telling: list[Case] = []
        """The cases that reached a row, killed a mutant or fitted a claim before any other did."""
        self.errors: dict[str, Choice] = {}

    def run(self) -> "Search":
        self._try(Choice())
        self._queue(Choice(), telling=True)
        while self._is_open() and (self._parents or self._is_patient()):
            if self._parents and self._is_patient():
                for choice in self._neighbours(heapq.heappop(self._parents)[-1]):
                    self._try(choice)
            elif not self._leap():
                break
        return self

    def _is_open(self) -> bool:
        return bool(self._alive or self.unreached or self._unclaimed) and len(self._tried) < MAX_TRIES

    def _is_patient(self) -> bool:
        return self._idle < PATIENCE or (bool(self.unreached) and self._idle < MAX_TRIES / 2)

    def _leap(self) -> bool:
        """Several changes at once, for what no single step leads to. True if that showed something."""
        for _ in range(PATIENCE // 2):
            choice = self._random.choice([Choice(), *(case.choice for case in self.telling if case.choice)])
            for _ in range(self._random.randint(2, 4)):
                choice = self._random.choice([choice, *self._neighbours(choice, each=1)])
            self._idle += 1
            self._try(choice)
            if not self._idle:
                return True
        return False

    def _neighbours(self, parent: Choice, each: int = MAX_OPTIONS) -> Iterator[Choice]:
        for knob, values in self._knobs.items():
            for at in self._some(range(len(values)), each):
                yield replace(parent, knobs={**parent.knobs, knob: values[at]})
        for name, size in list(self._sizes.items()):
            for at in self._some(range(1, size), each):
                yield replace(parent, picks={**parent.picks, name: at})

    def _some(self, indexes: range, most: int) -> Sequence[int]:
        return indexes if len(indexes) <= most else self._random.sample(indexes, most)

    def _try(self, choice: Choice) -> None:
        if choice.key in self._tried or not self._is_open():
            return
        self._tried.add(choice.key)
        self._idle += 1
        sizes: dict[str, int] = {}
        try:
            case = self._cases.make(self._request, choice, sizes=sizes)
            if case:
                self._weigh(case, choice)
            elif choice.size == 1:  # A second change may make sense of it.
                self._queue(choice, telling=True)
        except ExpressionError as error:
            self.errors.setdefault(str(error), choice)
        self._sizes |= {name: max(size, self._sizes.get(name, 0)) for name, size in sizes.items()}

    def _weigh(self, case: Case, choice: Choice) -> None:
        self.valid.append(case)
        outcome = case.outcome
        truths = frozenset(pair for pair in outcome.scope.results.items() if isinstance(pair[1], bool))
        claimed = [claim for claim in self._unclaimed if outcome.scope.holds(claim.when)]
        telling = outcome.row.id in self.unreached or bool(claimed)
        self.unreached.discard(outcome.row.id)
        self._unclaimed = [claim for claim in self._unclaimed if claim not in claimed]
        for mutation, so_far in list(self._alive.items()):
            if (kill := mutation.kill(case.request, case.values, case.tables, outcome)) > so_far:
                telling, self._alive[mutation] = True, kill
                if kill == mutation.best:
                    del self._alive[mutation]
        if telling:
            self.telling.append(case)
            self._idle = 0
        if telling or truths not in self._seen:
            self._seen.add(truths)
            self._queue(choice, telling)

    def _queue(self, choice: Choice, telling: bool) -> None:
        heapq.heappush(self._parents, (not telling, choice.size, next(self._order), choice))
