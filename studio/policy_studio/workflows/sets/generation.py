"""One attempt at generating a stored set: watched, counted, and built on the set that it revises."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NoReturn

from pydantic import AfterValidator, Field

from policy_generator.base.frozen import Frozen
from policy_generator.generated import Generated, Previous
from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.failures import GenerationError
from policy_generator.llm.model import Model
from policy_generator.playbook.types import local_time
from policy_studio.providers.connect import connect
from policy_studio.results.sets import Origin, SimulationSet
from policy_studio.store.records import Progress
from policy_studio.workflows.jobs.budget import Budget, Cap, require_prices
from policy_studio.workflows.jobs.supervision import POLL_SECONDS, supervised, watch
from policy_studio.workflows.project.studio import OnProgress, Studio
from policy_studio.workflows.sets.edits import as_generated, edit_again, strength_after
from policy_studio.workflows.sets.lineage import (
    inherited_flags,
    ready_ancestor,
    used_rule_ids,
    used_scenario_ids,
)

MAX_COUNT = 10_000
Table = tuple[dict[str, Any], ...]


class SetRequest(Frozen):
    """What generating needs besides the policy and the tools. It is stored, for resuming."""

    count: int | None = Field(default=None, ge=1, le=MAX_COUNT)
    records: Table | dict[str, Table] = ()
    model: str | None = None
    playbook: str | None = None
    now: Annotated[str, AfterValidator(local_time)] | None = None
    max_cost: Cap = None


class Generation:
    """Building it refuses a missing key or price, and contacts nothing."""

    def __init__(
        self, studio: Studio, draft: SimulationSet, request: SetRequest, progress: OnProgress
    ) -> None:
        self._studio = studio
        self._draft = draft
        self._request = request
        self._progress = progress
        self._settings = studio.model("generator", request.model)
        require_prices(request.max_cost, [self._settings])
        self._connection = connect(self._settings)
        self._budget = Budget(request.max_cost)
        self._earlier = ready_ancestor(studio, draft.revises)
        self._latest: Progress | None = None

    async def run(self, keep: Callable[[], None]) -> None:
        store, id = self._studio.store, self._draft.id
        # After a kill, the stored answers know of calls that the stored total does not.
        spent = max(self._draft.usage, store.answers.spent(id), key=lambda used: used.calls)
        storing = partial(store.patiently, store.sets.report_spending, id)
        async with self._connection as connection, self._budget.recorded(spent, storing):
            model = store.answers.remembering(self._budget.over(connection, self._settings), id)
            chores = watch(store, store.sets, id, keep), self._publish(), self._budget.guard()
            try:
                await supervised(self._until_stored(model), *chores)
            except (GenerationError, UnusableAnswerError):
                await model.forget_unusable()  # Replaying them would end the same way.
                raise
        store.answers.forget(id)

    async def _until_stored(self, model: Model) -> None:
        """Two revisions that are made at once would number their new rules alike, so the later goes again."""
        from policy_generator.generate import generate, version
        from policy_studio.workflows.sets.referee import Referee

        request = self._request
        while True:
            made = await generate(
                self._draft.policy,
                self._draft.tools,
                model,
                count=request.count,
                records=request.records,
                playbook=request.playbook,
                now=request.now,
                previous=self._previous(),
                retired_ids=sorted(self._retired_rules()),
                referee=Referee(self._draft.tools),
                progress=self._report,
            )
            with self._studio.store.locks.holding("rule-ids", 60):
                if self._retired_rules().isdisjoint(rule.id for rule in made.rules):
                    self._store(made, version(model))
                    return

    def _previous(self) -> Previous | None:
        if not (earlier := self._earlier):
            return None
        scenarios = as_generated(earlier)
        retired = used_scenario_ids(self._studio, earlier.id) - {scenario.id for scenario in scenarios}
        return Previous(
            policy=earlier.policy,
            rules=earlier.rules,
            playbook=earlier.playbook,
            scenarios=scenarios,
            tools=None if earlier.tools == self._draft.tools else earlier.tools,
            retired_scenario_ids=tuple(sorted(retired)),
        )

    def _retired_rules(self) -> set[str]:
        if not self._draft.revises:
            return set()
        living = {rule.id for rule in self._earlier.rules} if self._earlier else set()
        return used_rule_ids(self._studio, self._draft.revises) - living

    def _store(self, made: Generated, generator: str) -> None:
        edited = edit_again(self._earlier or self._draft, made.scenarios, made.rules)
        ready = self._draft.model_copy(
            update={
                "rules": made.rules,
                "scenarios": edited.scenarios,
                "remarks": made.remarks + edited.remarks,
                "playbook": made.playbook,
                "strength": strength_after(made.playbook, edited.scenarios)
                if edited.edits
                else made.strength,
                "generator": generator,
                "usage": self._budget.spent,
                "origin": (self._draft.origin or Origin()).model_copy(update={"edits": edited.edits}),
            }
        )
        flags = inherited_flags(self._studio, self._earlier, ready) if self._earlier else []
        self._studio.store.sets.finish(ready, flags)

    def _report(self, stage: str, done: int, total: int) -> None:
        self._latest = Progress(stage=stage, done=done, total=total)
        self._progress(stage, done, total)

    async def _publish(self) -> NoReturn:
        store = self._studio.store
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if self._latest:
                await store.patiently(store.sets.report_progress, self._draft.id, self._latest)
