"""Getting a playbook that compiles and that a second reader agrees with, in a bounded number of calls."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Model
from policy_generator.llm.together import Progress
from policy_generator.playbook.types import Playbook
from policy_generator.writing.compiling import Compiler
from policy_generator.writing.cross_check import CrossCheck, Dispute
from policy_generator.writing.items import customer_of, scenario_of
from policy_generator.writing.plan import Inputs, Plan, UnfitPlaybookError, plan_for
from policy_generator.writing.story import Story

REPAIRS = 4
"""For a playbook that does not compile."""
REVISIONS = 2
"""For one that does, but that its readers or its mutants find fault with."""
RULES_A_ROUND = 60
"""A long policy's playbook is written in parts, and gets a round more for each so many rules."""

_UNFIT = "Code tried the playbook, and found these problems. Fix each one wherever it occurs."
_DOUBTED = (
    "Code and independent readers tried the playbook. Check each point against the policy. Where the "
    "playbook is wrong or unfair, mend it. Where the policy can be read both ways, keep those cases out, or "
    'accept both ways, and add to "ambiguities". Where a reader is wrong, change nothing.'
)


@dataclass(frozen=True)
class Settled:
    plan: Plan
    stories: Sequence[Story]
    """The new stories that were cross-checked."""
    disputes: Sequence[Dispute] = ()


class Settling:
    def __init__(self, model: Model, inputs: Inputs, progress: Progress, concurrency: int) -> None:
        self._model, self._inputs, self._progress = model, inputs, progress
        self._reader = CrossCheck(model, inputs.policy, progress, concurrency)

    async def given(self, playbook: Playbook) -> Settled:
        """A person's playbook is cross-checked, and never changed. Raises UnfitPlaybookError."""
        return await self._checked(await self._plan(playbook))

    async def compiled(self, compiler: Compiler, new_rules: Collection[str] | None = None) -> Settled:
        """In a revision, only doubts about `new_rules` lead to changes: the rest was settled before."""
        plan = await self._repaired(compiler)
        if new_rules is None:
            settled, doubts = await asyncio.gather(
                self._checked(plan), self._reader.objections(plan.cases.playbook)
            )
        else:
            settled, doubts = await self._checked(plan), []
        for turn in range(REVISIONS + len(plan.cases.playbook.rules) // RULES_A_ROUND):
            disputes = [d for d in settled.disputes if new_rules is None or set(new_rules) & _cited(d.story)]
            doubts += [
                f"{d.story.place}, on {d.case}. {d.difference} They reason: {d.explanation}" for d in disputes
            ]
            gaps = [g for g in settled.plan.gaps if new_rules is None or any(rule in g for rule in new_rules)]
            if not doubts and not any(turn == 0 or gap.startswith("Nothing cites") for gap in gaps):
                break
            self._progress("Mending the playbook", 0, 1)
            if not await compiler.mend(_DOUBTED, [*doubts, *gaps]):
                break
            try:
                settled, doubts = await self._checked(await self._repaired(compiler)), []
            except UnusableAnswerError:
                if settled.disputes or doubts:
                    raise
                break
        return settled

    async def _repaired(self, compiler: Compiler) -> Plan:
        for left in reversed(range(REPAIRS + 1)):
            try:
                return await self._plan(compiler.playbook())
            except UnfitPlaybookError as unfit:
                faults = unfit.faults
                self._progress("Mending the playbook", 0, 1)
                if not left or not await compiler.mend(_UNFIT, [*faults, *unfit.gaps]):
                    break
        raise UnusableAnswerError(
            f"{self._model.identity} wrote no playbook that compiles ({faults[0][:300]}) Try again, or use a "
            "stronger generator model."
        )

    async def _plan(self, playbook: Playbook) -> Plan:
        loop = asyncio.get_running_loop()

        def tick(done: int, total: int) -> None:
            loop.call_soon_threadsafe(self._progress, "Choosing cases", done, total)

        return await asyncio.to_thread(plan_for, playbook, self._inputs, tick)

    async def _checked(self, plan: Plan) -> Settled:
        count = self._inputs.count
        room = None if count is None else max(0, count - len(plan.carried))
        stories = plan.fresh[: room and room + room // 4 + 1]
        if self._model.capability == "weak":
            return Settled(plan, stories)
        changed = [
            story
            for story, earlier in plan.carried.items()
            if scenario_of(story, customer_of(earlier), earlier.id).expected != earlier.expected
        ]
        return Settled(plan, stories, await self._reader.disputes([*changed, *stories]))


def _cited(story: Story) -> set[str]:
    return {
        *story.rules,
        *(rule for due in story.dues for rule in (due.rule, *due.duty.argument_rules.values())),
    }
