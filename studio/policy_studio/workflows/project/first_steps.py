"""What the form for a new set starts from, and what it takes in."""

from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import JsonValue

from policy_generator.base.errors import InputError
from policy_generator.inputs.records import parse_records
from policy_studio.evidence.wording import counted
from policy_studio.workflows.project.config import DEFAULT, FILE_NAME, load_config
from policy_studio.workflows.project.examples import DEFAULT_EXAMPLE, copy_example, example_folder
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.generation import SetRequest
from policy_studio.workflows.sets.sources import Source, inspect, read_policy, read_tools

EXAMPLE_PACKAGE = "card_cancellation_example"
EXAMPLE_SCENARIOS = 3


@dataclass(frozen=True)
class Start:
    """What the form for a new set holds before anything is typed."""

    name: str = ""
    policy: str = ""
    tools: Source | None = None
    count: int | None = None
    model: str = ""
    now: str = ""
    carried: dict[str, str] = field(default_factory=dict)
    """What a revision keeps unless a file is given for it, in words, by the form's field."""


def adopt_example(studio: Studio) -> Studio:
    """The studio, turned to the example's application and with its versions ready to run.

    The agent is copied to a folder of its own, so the user's files and studio.yaml are left as they are.
    """
    example = load_config(example_folder() / FILE_NAME)
    adopted = studio.for_application(example.application)
    if not adopted.versions():
        copy_example(DEFAULT_EXAMPLE, studio.folder / EXAMPLE_PACKAGE, keep_existing=True)
        versions: dict[str, dict[str, JsonValue]] = {
            name: {"callable": f"{EXAMPLE_PACKAGE}.{version.callable}"}
            for name, version in example.versions.items()
            if name != DEFAULT
        }
        studio.store.registry.put_application(example.application, versions)
    return adopted


def example_start() -> Start:
    policy = read_policy(example_folder() / "policy.md")
    tools = read_tools(example_folder() / "tools.json")
    return Start("Card cancellation", policy.text if policy else "", tools, EXAMPLE_SCENARIOS)


def revision_start(studio: Studio, set_id: str) -> Start:
    earlier = studio.store.sets.get(set_id, scenarios=False)
    asked = SetRequest.model_validate(studio.store.sets.request(set_id))
    records = sum(map(len, asked.records.values())) if isinstance(asked.records, dict) else len(asked.records)
    sizes = {"tools": (len(earlier.tools), "tool"), "records": (records, "record")}
    return Start(
        name=earlier.name,
        policy=earlier.policy,
        count=asked.count,
        model=asked.model or "",
        now=asked.now or "",
        carried={key: counted(size, noun) for key, (size, noun) in sizes.items() if size},
    )


def check_policy(source: Source) -> None:
    """A tool spec is text too, and in the wrong box it would be read as a policy."""
    tools = 0
    with suppress(InputError):
        tools = len(inspect(None, source).tools)
    if tools:
        raise InputError(f"{source.name}: this is a tool spec, not a policy. Upload it as the tool spec.")
    inspect(source, None)


def check_records(source: Source) -> None:
    parse_records(source.text, source.name)
