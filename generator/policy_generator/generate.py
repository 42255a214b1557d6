"""From a policy to verified scenarios: through a playbook, or by word patterns for a weak model."""

from collections.abc import Sequence

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import digest
from policy_generator.generated import Generated as Generated
from policy_generator.generated import Previous as Previous
from policy_generator.inputs import rules as reading
from policy_generator.inputs.records import Records, as_database, one_table
from policy_generator.llm.failures import GenerationError as GenerationError
from policy_generator.llm.model import Model, Tool, Usage
from policy_generator.llm.together import Progress
from policy_generator.playbook.file import parse_playbook
from policy_generator.scenario import Rule, Scenario, Strength
from policy_generator.wording import questions
from policy_generator.wording.steps import estimate_by_wording, generate_by_wording
from policy_generator.writing import compiling, finishing, steps
from policy_generator.writing.exam import exam as exam
from policy_generator.writing.plan import Inputs, UnfitPlaybookError, plan_for
from policy_generator.writing.proving import Referee as Referee


def version(model: Model) -> str:
    if model.capability == "weak":
        return f"{model.identity}@{questions.PROMPTS.digest}"
    return f"{model.identity}@{digest(reading.PROMPTS.digest, compiling.PROMPTS.digest)}"


def estimate(
    policy_text: str,
    tools: Sequence[Tool],
    count: int | None = None,
    weak: bool = False,
    has_playbook: bool = False,
) -> Usage:
    if weak:
        return Usage() if has_playbook else estimate_by_wording(policy_text, tools, count, weak)
    return steps.estimate_by_playbook(policy_text, tools, count, has_playbook)


def check_playbook(
    text: str,
    name: str,
    policy_text: str,
    tools: Sequence[Tool],
    *,
    records: Records = (),
    now: str | None = None,
    referee: Referee | None = None,
) -> None:
    """Raises InputError, naming the row and the fix, unless a set can be made from this playbook."""
    inputs = Inputs(policy_text, tools, as_database(records), referee=referee)
    try:
        plan_for(steps.adopted(text, name, policy_text, now), inputs)
    except UnfitPlaybookError as unfit:
        raise steps.refusal(name, unfit) from None


def strength_of(playbook: str, scenarios: Sequence[Scenario]) -> Strength:
    return finishing.strength_of(parse_playbook(playbook, "The playbook"), scenarios)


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
    referee: Referee | None = None,
    progress: Progress = lambda stage, done, total: None,
    concurrency: int = 8,
) -> Generated:
    """The same answers from the model give the same set, so replaying stored answers resumes one."""
    previous = previous or Previous(rules=tuple(previous_rules))
    if model.capability == "weak" and playbook is None and previous.playbook:
        if not steps.is_same_source(policy_text, tools, previous):
            raise InputError(
                f"{model.identity} is a weak model, and cannot bring the set's playbook up to date. Give a "
                "corrected playbook, or use a strong generator model."
            )
        playbook = previous.playbook
    if model.capability == "strong" or playbook is not None:
        return await steps.generate_by_playbook(
            Inputs(policy_text, tools, as_database(records), count, referee),
            model,
            playbook=playbook,
            now=now,
            previous=previous,
            retired_ids=retired_ids,
            progress=progress,
            concurrency=concurrency,
        )
    rules, scenarios, remarks = await generate_by_wording(
        policy_text,
        tools,
        model,
        count=count,
        records=one_table(records),
        previous_rules=previous.rules,
        retired_ids=retired_ids,
        progress=progress,
        concurrency=concurrency,
    )
    return Generated(rules, scenarios, remarks)
