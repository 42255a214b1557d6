"""`audit` and `runs scenario`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from policy_studio.cli.command import Encoding, Invocation, MaxCost, Result
from policy_studio.cli.judging import JudgeModel
from policy_studio.cli.runs import Concurrency, RunId, Tags, attend
from policy_studio.cli.sets import ToolSpec


def audit(
    invocation: Invocation,
    file: Annotated[Path, typer.Argument(help="A log of chats, or traces.")],
    set_id: Annotated[str | None, typer.Option("--set", metavar="SET", help="Use this set's policy.")] = None,
    policy: Annotated[
        list[Path] | None, typer.Option(help="Use this policy. Repeat it for several files.")
    ] = None,
    tools: ToolSpec = None,
    sample: Annotated[int | None, typer.Option(min=1, help="Audit only this many chats, at random.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed draws the same sample.")] = 0,
    now: Annotated[str | None, typer.Option(metavar="TIME", help="When the chats took place.")] = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say what it would take.")] = False,
    version: Annotated[str, typer.Option("--app-version", help="A name for the logged agent.")] = "imported",
    judge_model: JudgeModel = None,
    concurrency: Concurrency = None,
    tags: Tags = None,
    max_cost: MaxCost = None,
    encoding: Encoding = "utf-8",
) -> Result:
    """Judge logged chats against every rule of a policy. It needs no scenarios."""
    from policy_generator.base.errors import validated
    from policy_studio.cli.views.simulation_set import spending
    from policy_studio.logs.files import Log
    from policy_studio.workflows.audits.plan import AuditRequest, plan_audit, store_audit
    from policy_studio.workflows.runs.start import resume_run
    from policy_studio.workflows.runs.tags import parse_tags
    from policy_studio.workflows.sets.sources import read_policies, read_tools

    asked = {
        "judge_model": judge_model,
        "sample": sample,
        "seed": seed,
        "now": now,
        "version": version,
        "concurrency": concurrency,
        "tags": parse_tags(tags or ()),
        "max_cost": max_cost,
    }
    studio = invocation.studio
    plan = plan_audit(
        studio,
        Log.at(file, encoding),
        validated(AuditRequest, asked, "The audit"),
        set_id=set_id,
        policy=read_policies(policy, encoding) if policy else None,
        tools=read_tools(tools, encoding),
    )
    told = (
        f"{plan.chosen:,} of {plan.chats:,} chats against {plan.rules:,} rules, with {plan.model}. "
        f"Estimate: {spending(plan.estimate)}."
    )
    if estimate:
        keys = ("chats", "chosen", "rules", "model", "estimate")
        return Result({key: getattr(plan, key) for key in keys}, [told])
    invocation.note(told)

    def work(on_stored: Callable[[str], None]) -> None:
        on_stored(run_id := store_audit(studio, plan, invocation.progress))
        resume_run(studio, run_id, invocation.progress, concurrency)

    return attend(invocation, work)


def scenario(
    invocation: Invocation,
    run_id: RunId,
    chat: Annotated[
        str, typer.Argument(help="A conversation in which an audit found a breach, such as chat-7.")
    ],
    replicate: Annotated[int, typer.Option(min=0, help="Which of the conversations with that id.")] = 0,
    set_id: Annotated[
        str | None, typer.Option("--set", metavar="SET", help="The set to revise. By default, the run's.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The model that writes it. By default, the judge's.")
    ] = None,
) -> Result:
    """Turn a breach into a scenario, with personal details replaced, and add it in a revised set."""
    from policy_studio.cli.views.simulation_set import describe, set_result
    from policy_studio.workflows.audits.incident import add_scenario

    studio = invocation.studio
    added = add_scenario(
        studio, run_id, (chat, replicate), set_id=set_id, model=model, progress=invocation.progress
    )
    new = added.scenario
    text = [
        f"{added.set_id} adds {new.id}: {new.title}",
        *(
            f"  {item.id} {item.rule or ''} {kind.replace('_', ' ')}: {describe(item)}"
            for kind, item in new.expected.items
        ),
        "A model found the personal details that were replaced. Read the scenario before you share it.",
        f"Play it with: policy-studio run {added.set_id} --scenario {new.id}",
    ]
    return Result(set_result(studio, added.set_id).document, text)
