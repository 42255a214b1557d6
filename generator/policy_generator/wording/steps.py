"""The weak model's generator, step by step: read the rules, plan, write, verify."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from policy_generator.inputs.policy import Passage, parse_policy
from policy_generator.inputs.rule_ids import numbered
from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.failures import GenerationError
from policy_generator.llm.model import Model, Tool, Usage
from policy_generator.llm.together import Progress, each
from policy_generator.scenario import Remark, Rule, RuleKind, Scenario
from policy_generator.wording.language import language_of, translated
from policy_generator.wording.rules import review
from policy_generator.wording.rules.kinds import WORDING, kind_by_wording
from policy_generator.wording.rules.obligations import Obligation, Reader
from policy_generator.wording.rules.sorting import Statement, kind_of, sorts_well, statements
from policy_generator.wording.scenarios.plan import Plan, plan, with_variations
from policy_generator.wording.scenarios.real_records import Record
from policy_generator.wording.scenarios.verify import UnfitError, near_duplicates, verify
from policy_generator.wording.scenarios.write import write
from policy_generator.wording.toolbox import Toolbox, changes_data

T = TypeVar("T")
U = TypeVar("U")
ROUNDS = 3
"""How often dropped scenarios are replaced."""
SORTED_BY_WORDING = (
    'The model could not tell rules from other sentences, so rules were found by wording such as "must" and '
    '"never". Read the passages that nothing tests, or use a stronger generator model.'
)
NO_REFUSAL = (
    "No customer tries to break this rule, because its words do not say how one would. Add such a scenario "
    "by hand, or use a stronger generator model."
)


def estimate_by_wording(
    policy_text: str, tools: Sequence[Tool], count: int | None = None, weak: bool = False
) -> Usage:
    """A rough forecast, which supposes that two sentences in three are rules and each needs a scenario."""
    read = len(statements(parse_policy(policy_text, "policy")))
    rules = read * 2 // 3
    if weak and language_of(policy_text) == "English":  # Code reads the rules.
        written = count or read // 2
        return Usage(calls=8 + written * 2, input_tokens=4700 + written * 700, output_tokens=written * 90)
    written = count or rules
    return Usage(
        calls=read + rules * (2 if tools else 1) + written * 2,
        input_tokens=read * 520 + rules * (850 if tools else 500) + written * 1200,
        output_tokens=read * 2 + rules * 50 + written * 180,
    )


async def generate_by_wording(
    policy_text: str,
    tools: Sequence[Tool],
    model: Model,
    *,
    count: int | None = None,
    records: Sequence[Record] = (),
    previous_rules: Sequence[Rule] = (),
    retired_ids: Sequence[str] = (),
    progress: Progress = lambda stage, done, total: None,
    concurrency: int = 8,
) -> tuple[tuple[Rule, ...], tuple[Scenario, ...], tuple[Remark, ...]]:
    """The same answers from the model give the same set, so replaying stored answers resumes one."""
    job = _Job(policy_text, tools, model, records, progress, concurrency)
    passages = parse_policy(policy_text, "policy")
    await job.sort_tools()
    read = await job.read(passages)
    rules = tuple(numbered([o.rule for o in read], previous_rules, retired_ids))
    obligations = [replace(o, rule=rule) for o, rule in zip(read, rules, strict=True)]
    if not obligations:
        raise GenerationError(
            "No rule was found in the policy. Say in it what the agent must or must not do."
        )
    await job.review(passages, obligations)
    scenarios = await job.write_all(plan(obligations), count)
    if not scenarios:
        raise GenerationError(f"No scenario survived. {job.remarks[-1].text} Try a stronger generator model.")
    cited = {rule for scenario in scenarios for rule in scenario.cited_rules}
    job.remarks += [
        Remark(kind="uncovered", text="No scenario tests this rule.", lines=rule.lines, rule=rule.id)
        for rule in rules
        if rule.id not in cited
    ]
    return (
        rules,
        tuple(scenarios),
        tuple(sorted(job.remarks, key=lambda r: (r.lines or (0, 0), r.kind, r.text))),
    )


class _Job:
    def __init__(
        self,
        policy: str,
        tools: Sequence[Tool],
        model: Model,
        records: Sequence[Record],
        progress: Progress,
        concurrency: int,
    ) -> None:
        self.policy, self.tools, self.model, self.records = policy, tools, model, records
        self.progress, self.concurrency = progress, concurrency
        self.language = language_of(policy)
        self.toolbox = Toolbox()
        self.remarks: list[Remark] = []

    async def each(self, stage: str, work: Callable[[T], Awaitable[U]], inputs: Sequence[T]) -> list[U]:
        return await each(stage, work, inputs, progress=self.progress, concurrency=self.concurrency)

    async def sort_tools(self) -> None:
        writes = await self.each("Reading the tools", lambda tool: changes_data(self.model, tool), self.tools)
        actions = [tool for tool, changes in zip(self.tools, writes, strict=True) if changes]
        self.toolbox = Toolbox(actions, [tool for tool in self.tools if tool not in actions])

    async def read(self, passages: Sequence[Passage]) -> list[Obligation]:
        async def unless_unusable(statement: Statement, reading: Awaitable[U]) -> U | None:
            try:
                return await reading
            except UnusableAnswerError as error:
                text = f"This sentence could not be read, so nothing tests it: {error}"
                self.remarks.append(Remark(kind="unread", text=text, lines=statement.lines))
                return None

        texts = statements(passages)
        able = self.language not in WORDING or await sorts_well(self.model)
        reader = Reader(self.model, self.toolbox, self.policy, not able and self.language == "English")

        async def as_rule(found: tuple[Statement, RuleKind]) -> Obligation | None:
            return await unless_unusable(found[0], reader.read(*found))

        if able:
            kinds = await self.each(
                "Reading the policy", lambda s: unless_unusable(s, kind_of(self.model, s)), texts
            )
        else:
            kinds = [kind_by_wording(statement, self.language) for statement in texts]
            self.remarks.append(Remark(kind="weak_model", text=SORTED_BY_WORDING))
        binding = [(statement, kind) for statement, kind in zip(texts, kinds, strict=True) if kind]
        return [o for o in await self.each("Reading the rules", as_rule, binding) if o]

    async def review(self, passages: Sequence[Passage], obligations: Sequence[Obligation]) -> None:
        spans = [
            *(o.rule.lines for o in obligations),
            *(remark.lines for remark in self.remarks if remark.lines),
        ]
        starts = {first for first, _ in spans}
        self.remarks += review.vague(obligations) + [
            Remark(kind="no_rule", text="This passage holds no rule.", lines=p.lines)
            for p in passages
            if p.kind != "heading" and starts.isdisjoint(range(p.lines[0], p.lines[1] + 1))
        ]
        self.remarks += [
            Remark(kind="weak_model", text=NO_REFUSAL, lines=o.rule.lines, rule=o.rule.id)
            for o in obligations
            if o.is_limit and not (o.can_be_broken or o.is_blanket_ban)
        ]
        pairs = review.suspect_pairs(obligations)
        found = await self.each(
            "Comparing the rules", lambda pair: review.contradiction(self.model, *pair), pairs
        )
        self.remarks += filter(None, found)

    async def write_all(self, plans: Sequence[Plan], count: int | None) -> list[Scenario]:
        """With a count, later plans stand in for dropped ones; without, the dropped plans are tried again."""
        kept: list[Scenario] = []
        supply = with_variations(plans)
        batch = list(islice(supply, count or len(plans)))
        for _ in range(ROUNDS):
            drafts = await self.each("Writing scenarios", self.write_one, batch)
            lost = [p for p, draft in zip(batch, drafts, strict=True) if not self.keep(p, draft, kept)]
            batch = list(islice(supply, len(lost))) if count else [p.again(len(plans)) for p in lost]
        return kept

    async def write_one(self, planned: Plan) -> tuple[Scenario, list[str]] | str:
        """A verified scenario and its repairs, or why there is none."""
        try:
            draft = await write(self.model, self.toolbox, planned, self.records)
            sound, repairs = verify(draft, self.tools, self.policy)
        except (UnfitError, UnusableAnswerError) as error:
            return str(error)
        scenario, notes = await translated(self.model, sound, self.language)
        return scenario, repairs + notes

    def keep(self, planned: Plan, draft: tuple[Scenario, list[str]] | str, kept: list[Scenario]) -> bool:
        rule = planned.lead.rule
        if isinstance(draft, str) or any(near_duplicates(draft[0], other) for other in kept):
            cause = draft if isinstance(draft, str) else "it nearly repeats another"
            text = f'The "{planned.angle}" scenario for {rule.id} was dropped because {cause}.'
            self.remarks.append(Remark(kind="dropped", text=text, lines=rule.lines, rule=rule.id))
            return False
        scenario_id = f"S-{len(kept) + 1:02}"
        title = draft[0].title
        if any(other.title == title for other in kept):
            title = f"{title.removesuffix(')')}, {rule.id})"
        kept.append(draft[0].model_copy(update={"id": scenario_id, "title": title}))
        for note in draft[1]:
            self.remarks.append(
                Remark(kind="repaired", text=f"{scenario_id}: {note}.", lines=rule.lines, rule=rule.id)
            )
        return True
