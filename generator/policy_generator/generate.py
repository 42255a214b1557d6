"""From a policy to verified scenarios."""

from collections.abc import Sequence
from dataclasses import dataclass

from policy_generator.llm.failures import GenerationError as GenerationError
from policy_generator.llm.model import Model, Tool, Usage
from policy_generator.llm.together import Progress
from policy_generator.scenario import Remark, Rule, Scenario
from policy_generator.wording.questions import PROMPTS
from policy_generator.wording.scenarios.real_records import Record
from policy_generator.wording.steps import estimate_by_wording, generate_by_wording


@dataclass(frozen=True)
class Generated:
    rules: tuple[Rule, ...]
    scenarios: tuple[Scenario, ...]
    remarks: tuple[Remark, ...]


def version(model: Model) -> str:
    return f"{model.identity}@{PROMPTS.digest}"


def estimate(policy_text: str, tools: Sequence[Tool], count: int | None = None, weak: bool = False) -> Usage:
    return estimate_by_wording(policy_text, tools, count, weak)


async def generate(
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
) -> Generated:
    """The same answers from the model give the same set, so replaying stored answers resumes one."""
    rules, scenarios, remarks = await generate_by_wording(
        policy_text,
        tools,
        model,
        count=count,
        records=records,
        previous_rules=previous_rules,
        retired_ids=retired_ids,
        progress=progress,
        concurrency=concurrency,
    )
    return Generated(rules, scenarios, remarks)
