"""The playbook's generator, step by step: read, compile, choose, cross-check, dress."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from policy_generator.base.errors import InputError
from policy_generator.generated import Generated, Previous
from policy_generator.inputs.rules import read_rules, relocated
from policy_generator.llm.model import Model, Tool, Usage
from policy_generator.llm.together import Progress
from policy_generator.playbook.file import parse_playbook
from policy_generator.playbook.types import Playbook, local_time
from policy_generator.writing.compiling import Compiler, edits_between, tool_lines
from policy_generator.writing.finishing import finish, strength_of
from policy_generator.writing.plan import Inputs, UnfitPlaybookError
from policy_generator.writing.settling import Settled, Settling

MAX_POLICY_CHARS = 300_000
"""Every call holds the whole policy, and must fit a model's context with the playbook beside it."""
FAULTS_SHOWN = 5
_EDITED = (
    "The policy or its tools were edited after this playbook was written. Bring the playbook up to date."
)


async def generate_by_playbook(
    inputs: Inputs,
    model: Model,
    *,
    playbook: str | None,
    now: str | None,
    previous: Previous,
    retired_ids: Sequence[str],
    progress: Progress,
    concurrency: int,
) -> Generated:
    earlier = parse_playbook(previous.playbook, "The earlier playbook") if previous.playbook else None
    if earlier and inputs.count in (None, len(previous.scenarios)):
        conceded = {mutant.text for mutant in strength_of(earlier, previous.scenarios).survivors}
        inputs = replace(inputs, conceded=conceded)
    settling = Settling(model, replace(inputs, earlier=previous.scenarios), progress, concurrency)
    settled: Settled | None = None
    if playbook is not None:
        try:
            settled = await settling.given(adopted(playbook, "The playbook", inputs.policy, now))
        except UnfitPlaybookError as unfit:
            raise refusal("The playbook", unfit) from None
    elif earlier and is_same_source(inputs.policy, inputs.tools, previous):
        with suppress(UnfitPlaybookError):  # Other records may not fit it.
            settled = await settling.given(_at(earlier, now))
    if not settled:
        rules = await read_rules(
            inputs.policy,
            model,
            previous_policy=previous.policy if earlier else "",
            previous_rules=previous.rules,
            retired_ids=retired_ids,
            progress=progress,
            concurrency=concurrency,
        )
        compiler = Compiler(model, inputs, rules, now and local_time(now))
        progress("Writing the playbook", 0, 1)
        if earlier:
            compiler.start_from(earlier)
            edits = edits_between(previous.policy, inputs.policy, previous.rules, rules)
            await compiler.mend(_EDITED, edits or ["The tools or the records changed."])
            new_rules = {rule.id for rule in rules} - {rule.id for rule in previous.rules}
            settled = await settling.compiled(compiler, new_rules)
        else:
            await compiler.write()
            settled = await settling.compiled(compiler)
    used = [*previous.retired_scenario_ids, *(scenario.id for scenario in previous.scenarios)]
    return await finish(settled, model, used, progress, concurrency)


def is_same_source(policy: str, tools: Sequence[Tool], previous: Previous) -> bool:
    return policy == previous.policy and previous.tools in (None, tuple(tools))


def adopted(text: str, name: str, policy: str, now: str | None) -> Playbook:
    """A person's playbook file, fitted to the policy that it comes with."""
    playbook = parse_playbook(text, name)
    if not playbook.rules:
        raise InputError(
            f'{name}: has no "rules". Start from a playbook that a set exported, which lists them.'
        )
    return _at(playbook, now).model_copy(update={"rules": relocated(playbook.rules, policy, name)})


def refusal(name: str, unfit: UnfitPlaybookError) -> InputError:
    more = len(unfit.faults) - FAULTS_SHOWN
    lines = [*unfit.faults[:FAULTS_SHOWN], *([f"... and {more} more."] * (more > 0))]
    return InputError("\n  ".join([f"{name} does not compile.", *lines]))


def _at(playbook: Playbook, now: str | None) -> Playbook:
    return playbook.model_copy(update={"now": local_time(now)}) if now else playbook


def estimate_by_playbook(policy: str, tools: Sequence[Tool], count: int | None, has_playbook: bool) -> Usage:
    """A rough forecast, in proportion to real policies of about 2,000 tokens. It supposes two repairs."""
    if len(policy) > MAX_POLICY_CHARS:
        raise InputError(
            f"The policy is past the limit of {MAX_POLICY_CHARS:,} characters. Make a set of each part."
        )
    text, spec = len(policy.encode()) // 4, len(tool_lines(tools)) // 4
    needed = max(6, text // 30)
    checks, dressings = min(needed, count or needed) // 10 + 2, (count or needed) // 5 + 1
    table = 1500 + 4 * text
    usage = Usage(
        calls=checks + dressings,
        input_tokens=checks * (text + spec // 2 + 5000) + dressings * 1200,
        output_tokens=checks * 1500 + dressings * 600,
    )
    compiling = Usage(
        calls=5, input_tokens=15_000 + 7 * text + 3 * (spec + table), output_tokens=text + 2 * table
    )
    return usage if has_playbook else usage + compiling
