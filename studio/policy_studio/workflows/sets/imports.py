"""Making a set from a path: a file of scenarios, or an exported folder."""

from pathlib import Path

from policy_generator.base.documents import DEFAULT_ENCODING
from policy_generator.base.errors import InputError
from policy_generator.inputs.scenario_file import MAX_SCENARIOS_MB, parse_scenarios
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.git.set_folder import TOOLS, import_set_folder
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.create import import_set, ready_set
from policy_studio.workflows.sets.revise import with_scenarios
from policy_studio.workflows.sets.sources import Source, inspect, read_tools


def import_path(
    studio: Studio,
    path: Path,
    tools: Path | None = None,
    *,
    name: str | None = None,
    revises: str | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> SimulationSet:
    """With `revises`, the path holds all of the revision's scenarios: one that it lacks is dropped."""
    if path.is_dir():
        if tools:
            raise InputError(f"A folder brings its own tools. Put the spec in {path / TOOLS}.")
        return import_set_folder(studio, path, name=name, revises=revises, encoding=encoding)
    file, spec = Source.read(path, MAX_SCENARIOS_MB, encoding), read_tools(tools, encoding)
    if not revises:
        return import_set(studio, file, spec, name=name)
    return with_scenarios(
        studio,
        ready_set(studio, revises),
        parse_scenarios(file.text, file.name),
        tools=inspect(None, spec).tools if spec else (),
        name=name,
    )
