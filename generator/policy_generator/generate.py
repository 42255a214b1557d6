"""From a policy to verified scenarios."""

from collections.abc import Sequence

from policy_generator.generated import Generated as Generated
from policy_generator.generated import Previous as Previous
from policy_generator.inputs.records import Records, one_table
from policy_generator.llm.failures import GenerationError as GenerationError
from policy_generator.llm.model import Model, Tool, Usage
from policy_generator.llm.together import Progress
from policy_generator.scenario import Rule
from policy_generator.wording.questions import PROMPTS
from policy_generator.wording.steps import estimate_by_wording, generate_by_wording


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
    records: Records = (),
    playbook: str | None = None,
    now: str | None = None,
    previous: Previous | None = None,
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
        records=one_table(records),
        previous_rules=previous.rules if previous else previous_rules,
        retired_ids=retired_ids,
        progress=progress,
        concurrency=concurrency,
    )
    return Generated(rules, scenarios, remarks)
