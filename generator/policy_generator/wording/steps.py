"""The weak model's generator, step by step: read the rules, plan, write, verify."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from policy_generator.inputs.language import language_name, language_of
from policy_generator.inputs.policy import Passage, parse_policy
from policy_generator.inputs.rule_ids import numbered
from policy_generator.llm.failures import GenerationError
from policy_generator.llm.model import Model, Tool, Usage
from policy_generator.llm.together import Progress, each
from policy_generator.scenario import Remark, Rule, Scenario
from policy_generator.wording.language import translated
from policy_generator.wording.rules import review
from policy_generator.wording.rules.kinds import WORDING, kind_by_wording
from policy_generator.wording.rules.obligations import Obligation, Reader
from policy_generator.wording.rules.statements import statements
from policy_generator.wording.scenarios.plan import Plan, plan, with_variations
from policy_generator.wording.scenarios.real_records import Record
from policy_generator.wording.scenarios.verify import UnfitError, check_arguments, near_duplicates
from policy_generator.wording.scenarios.write import write
from policy_generator.wording.toolbox import Toolbox, changes_data

T = TypeVar("T")
U = TypeVar("U")
ROUNDS = 3
"""How often dropped scenarios are replaced."""
SORTED_BY_WORDING = (
    'The generator\'s model is weak, so rules were found by wording such as "must" and "never". Read the '
    "passages that nothing tests, or use a strong model."
)
NO_REFUSAL = (
    "No customer tries to break this rule, because its words do not say how one would. Add such a scenario "
    "by hand, or use a stronger generator model."
)


def estimate_by_wording(
    policy_text: str, tools: Sequence[Tool], count: int | None = None, weak: bool = False
) -> Usage:
    """A rough forecast, which supposes one scenario for every two sentences."""
    read = len(statements(parse_policy(policy_text, "policy")))
    written = count or max(1, read // 2)
    calls = written * 2 if language_of(policy_text) in ("en", None) else written * 3 + read * 2 // 3
    return Usage(calls=calls, input_tokens=calls * 350, output_tokens=calls * 45)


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
    if job.language not in WORDING:
        raise GenerationError(
            f"The policy seems to be in {job.language}, and with a weak model rules are found only in "
            f"{', '.join(WORDING)}. Use a strong model as the generator."
        )
    await job.sort_tools()
    read = await job.read(passages)
    rules = tuple(numbered([o.rule for o in read], previous_rules, retired_ids))
    obligations = [replace(o, rule=rule) for o, rule in zip(read, rules, strict=True)]
    if not obligations:
        raise GenerationError(
            'No rule was found in the policy. A weak model needs words such as "must" and "never": '
            "use them, or use a strong model as the generator."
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
        self.language = language_name(language_of(policy))
        self.toolbox = Toolbox()
        self.remarks: list[Remark] = []

    async def each(self, stage: str, work: Callable[[T], Awaitable[U]], inputs: Sequence[T]) -> list[U]:
        return await each(stage, work, inputs, progress=self.progress, concurrency=self.concurrency)

    async def sort_tools(self) -> None:
        writes = await self.each("Reading the tools", lambda tool: changes_data(self.model, tool), self.tools)
        actions = [tool for tool, changes in zip(self.tools, writes, strict=True) if changes]
        self.toolbox = Toolbox(actions, [tool for tool in self.tools if tool not in actions])

    async def read(self, passages: Sequence[Passage]) -> list[Obligation]:
        reader = Reader(self.model, self.toolbox, self.policy, in_english=self.language == "English")
        self.remarks.append(Remark(kind="weak_model", text=SORTED_BY_WORDING))
        binding = [(s, kind) for s in statements(passages) if (kind := kind_by_wording(s, self.language))]
        return await self.each("Reading the rules", lambda found: reader.read(*found), binding)

    async def review(self, passages: Sequence[Passage], obligations: Sequence[Obligation]) -> None:
        starts = {o.rule.lines[0] for o in obligations}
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
        """A scenario and notes on it, or why there is none. An unusable answer ends the whole set."""
        try:
            draft = await write(self.model, self.toolbox, planned, self.records)
            check_arguments(draft, self.tools)
        except UnfitError as error:
            return str(error)
        return await translated(self.model, draft, self.language)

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
