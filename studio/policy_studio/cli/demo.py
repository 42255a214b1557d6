"""`demo` and `init`."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from policy_studio.cli import runs, sets
from policy_studio.cli.command import Exit, Invocation, Result
from policy_studio.cli.compare import compare
from policy_studio.cli.output import styled

if TYPE_CHECKING:
    from rich.console import RenderableType

VERSIONS = ("v1", "v2")
EveryRole = Annotated[
    str | None, typer.Option(help="The model for every role: anthropic, openai, google or PROVIDER/MODEL.")
]


def init(
    invocation: Invocation,
    folder: Annotated[Path, typer.Argument(help="Where to put it.")] = Path(),
    example: Annotated[
        str, typer.Option(help="card-cancellation, car-rental or gym-ko.")
    ] = "card-cancellation",
    model: EveryRole = None,
) -> Result:
    """Copy a worked example to start from: a policy, an agent and a studio.yaml."""
    from policy_studio.workflows.project.ready_models import start_project

    files, offers = start_project(example, folder, model)
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    spec = " --tools tools.json" if folder / "tools.json" in files else ""
    text = [*(f"Wrote {file}" for file in files), f"Next: {enter}policy-studio sets create policy.md{spec}"]
    text += [
        f"{variable} is set. To use that model, and not the local one, add: --config {path.name}"
        for variable, path in offers.items()
    ]
    return Result({"folder": folder, "files": files, "offers": offers}, text)


def demo(
    invocation: Invocation,
    folder: Annotated[Path, typer.Argument(help="Where the demo keeps its files.")] = Path(
        "policy-studio-demo"
    ),
    count: Annotated[int, typer.Option(min=1, help="How many scenarios.")] = 4,
    model: EveryRole = None,
) -> Result:
    """Turn the example policy into scenarios, and play them against two versions of its agent."""
    from policy_studio.workflows.project.examples import DEFAULT_EXAMPLE, copy_example
    from policy_studio.workflows.project.lookup import list_runs
    from policy_studio.workflows.project.ready_models import demo_project

    if model:
        invocation.config = demo_project(DEFAULT_EXAMPLE, folder, model, invocation.config)
    copy_example(DEFAULT_EXAMPLE, folder, keep_existing=True)
    invocation.config = invocation.config or folder / "studio.yaml"
    invocation.note(
        "Step 1 of 3: writing scenarios from the policy. On the local model, each step takes minutes."
    )
    made = sets.create(invocation, [folder / "policy.md"], folder / "tools.json", count=count)
    if made.code != Exit.DONE:
        return made
    played, ids = [], []
    for step, version in enumerate(VERSIONS, 2):
        invocation.progress.close()
        invocation.note(f"Step {step} of 3: playing them against {version}.")
        played.append(runs.run(invocation, made.document["id"], version))
        if played[-1].code == Exit.INTERRUPTED:
            return played[-1]
        ids.append(list_runs(invocation.studio)[0].id)
    compared = compare(invocation, *ids)

    def text() -> "Iterator[RenderableType]":
        titles = ("The set", *(f"Version {version}" for version in VERSIONS), "v2 beside v1")
        for title, result in zip(titles, (made, *played, compared), strict=True):
            yield styled(f"\n== {title} ==\n", "bold cyan")
            yield from result.text
        yield styled("\n== In short ==\n", "bold cyan")
        yield from _in_short(invocation, ids)

    document = {
        "set": made.document,
        "runs": [run.document for run in played],
        "comparison": compared.document,
    }
    return Result(document, text(), max(run.code for run in played))


def _in_short(invocation: Invocation, run_ids: Sequence[str]) -> Iterator[str]:
    """What broke, where, and what to open next."""
    from policy_studio.evidence.summary import summarise
    from policy_studio.workflows.release.requirements import load_run

    before, after = (summarise(*load_run(invocation.studio, run_id)) for run_id in run_ids)
    for version, counts in zip(VERSIONS, (before.counts, after.counts), strict=True):
        errors = f", and {counts.error} ended in error" if counts.error else ""
        yield f"{version} passed {counts.passed} of {sum(dict(counts).values())} conversations{errors}."
    failed_before = {(rule.rule, scenario) for rule in before.by_rule for scenario in rule.failing}
    places = []
    for rule in after.by_rule:
        if new := [scenario for scenario in rule.failing if (rule.rule, scenario) not in failed_before]:
            places += new
            yield f'v2 broke {rule.rule} in {", ".join(new)}, where v1 did not: "{rule.quote}"'
    config = f"--config {shlex.quote(str(invocation.config))}"
    if places:
        yield "\nRead the conversation:"
        yield f"  policy-studio runs show {run_ids[1]} --scenario {places[0]} {config}"
    else:
        yield "v2 broke no rule that v1 kept."
    yield "See it all in the browser:"
    yield f"  policy-studio ui {config}"
