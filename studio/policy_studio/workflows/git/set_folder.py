"""A whole set as a folder: its policy, tools, rules and playbook, and a file for each scenario."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import JsonValue, RootModel

from policy_generator.base.documents import DEFAULT_ENCODING, MB, read_text
from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen, digest
from policy_generator.inputs.scenario_file import MAX_SCENARIOS, parse_scenarios
from policy_generator.inputs.tools import parse_tools
from policy_generator.llm.model import Tool
from policy_generator.scenario import Remark, Rule, Scenario, Strength, Text
from policy_studio.results.sets import Origin, SimulationSet
from policy_studio.store.columns import now
from policy_studio.store.records import Flag
from policy_studio.workflows.git.folders import (
    MAX_FOLDER_MB,
    as_json,
    read_json,
    require_export,
    write_folder,
)
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.create import SetRequest, ready_set
from policy_studio.workflows.sets.edits import strength_after
from policy_studio.workflows.sets.lineage import used_rule_ids
from policy_studio.workflows.sets.revise import check_citations, with_scenarios

MANIFEST, POLICY, TOOLS, RULES, PLAYBOOK = (
    "set.json",
    "policy.md",
    "tools.json",
    "rules.json",
    "playbook.yaml",
)
SCENARIOS = "scenarios/*.json"
FILES = (MANIFEST, POLICY, TOOLS, RULES, PLAYBOOK, SCENARIOS)


class Manifest(Frozen):
    """It holds no id or time of this studio, so the same set gives the same files anywhere."""

    format: Literal[1]
    name: Text
    generator: str | None = None
    sources: str
    """A digest of the policy and playbook that the rules and scenarios were made from."""
    settings: dict[Literal["count", "model", "now"], JsonValue]
    digest: str
    scenarios: tuple[str, ...]
    """Their order. A file that is not listed comes last."""
    strength: Strength | None = None
    remarks: tuple[Remark, ...] = ()
    flags: tuple[Flag, ...] = ()
    origin: Origin = Origin()


def export_set(studio: Studio, set_id: str, folder: Path) -> None:
    write_folder(folder, set_files(studio, set_id), MANIFEST, FILES)


def set_files(studio: Studio, set_id: str) -> dict[str, str]:
    found = ready_set(studio, set_id)
    request = studio.store.sets.request(set_id)
    retired = used_rule_ids(studio, set_id) - {rule.id for rule in found.rules}
    manifest = Manifest(
        format=1,
        name=found.name,
        generator=found.generator,
        sources=_sources(found.policy, found.playbook),
        settings={key: request[key] for key in ("count", "model", "now") if request.get(key)},
        digest=found.digest,
        scenarios=tuple(scenario.id for scenario in found.scenarios),
        strength=found.strength,
        remarks=found.remarks,
        flags=tuple(flag for _, flag in sorted(studio.store.sets.flags(set_id).items())),
        origin=(found.origin or Origin()).model_copy(update={"retired_rules": tuple(sorted(retired))}),
    )
    files = {
        MANIFEST: as_json(manifest),
        POLICY: found.policy,
        TOOLS: tool_spec(found.tools) if found.tools else None,
        RULES: as_json(RootModel[tuple[Rule, ...]](found.rules)) if found.rules else None,
        PLAYBOOK: found.playbook,
    }
    spellings = Counter(scenario.id.casefold() for scenario in found.scenarios)
    for scenario in found.scenarios:
        # An id may be any text, and some file systems do not tell upper case from lower.
        plain = re.fullmatch(r"[\w-]{1,60}", scenario.id, re.ASCII) and spellings[scenario.id.casefold()] == 1
        files[SCENARIOS.replace("*", scenario.id if plain else digest(scenario.id))] = as_json(scenario)
    return {name: text for name, text in files.items() if text}


def tool_spec(tools: Sequence[Tool]) -> str:
    """In MCP's form, which has a place for all that a tool holds."""
    return as_json(
        [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters}
            | ({} if tool.returns is None else {"outputSchema": tool.returns})
            | ({} if tool.read_only is None else {"annotations": {"readOnlyHint": tool.read_only}})
            for tool in tools
        ]
    )


def import_set_folder(
    studio: Studio,
    folder: Path,
    *,
    name: str | None = None,
    revises: str | None = None,
    encoding: str = DEFAULT_ENCODING,
) -> SimulationSet:
    """Unless it revises one, a set that the application already has is returned, with its runs and labels."""
    draft, manifest = read_set(studio, folder, encoding)
    if revises:
        earlier = ready_set(studio, revises)
        if _sources(earlier.policy, earlier.playbook) == manifest.sources or not draft.policy:
            return with_scenarios(studio, earlier, draft.scenarios, tools=draft.tools, name=name)
    return store_set(
        studio, draft.model_copy(update={"name": name or draft.name, "revises": revises}), manifest
    )


def set_named(studio: Studio, name: str) -> str:
    """A set's id. Any other name that is a folder is imported."""
    is_folder = not re.fullmatch(r"set-\d+", name) and Path(name).is_dir()
    return import_set_folder(studio, Path(name)).id if is_folder else name


def store_set(studio: Studio, draft: SimulationSet, manifest: Manifest) -> SimulationSet:
    sets = studio.store.sets
    with studio.store.locks.holding("import", 60):
        for id in () if draft.revises else sets.with_digest(studio.application, draft.digest):
            if _identity(known := sets.get(id)) == _identity(draft):
                return known
        present = {scenario.id for scenario in draft.scenarios}
        flags = [flag for flag in manifest.flags if flag.scenario_id in present]
        return sets.get(sets.create(draft, {str(k): v for k, v in manifest.settings.items()}, flags))


def read_set(studio: Studio, folder: Path, encoding: str) -> tuple[SimulationSet, Manifest]:
    """Nothing is stored."""

    def text(name: str) -> str:
        return read_text(folder / name, MAX_FOLDER_MB, encoding) if (folder / name).exists() else ""

    require_export(folder, MANIFEST, "sets export --folder")
    manifest = read_json(Manifest, folder / MANIFEST, encoding)
    validated(SetRequest, manifest.settings, f"{folder / MANIFEST}, settings")
    policy, playbook, spec = text(POLICY), text(PLAYBOOK) or None, text(TOOLS)
    if _sources(policy, playbook) != manifest.sources:
        raise InputError(
            f"{folder}: {POLICY} or {PLAYBOOK} is not as it was exported, so the scenarios may be out of "
            "date. Restore it, or make the new edition with `policy-studio sets create --revises`."
        )
    scenarios = _scenarios(folder, manifest.scenarios, encoding)
    draft = SimulationSet(
        id="",
        application=studio.application,
        name=manifest.name,
        status="ready",
        created_at=now(),
        policy=policy,
        tools=parse_tools(spec, str(folder / TOOLS)) if spec else (),
        rules=read_json(RootModel[tuple[Rule, ...]], folder / RULES, encoding).root if policy else (),
        scenarios=scenarios,
        remarks=manifest.remarks,
        digest=digest(*scenarios),
        generator=manifest.generator,
        playbook=playbook,
        strength=manifest.strength,
        origin=manifest.origin,
    )
    check_citations(draft, scenarios, str(folder / RULES))
    if draft.digest != manifest.digest:  # Its scenario files were edited.
        draft = draft.model_copy(update={"strength": strength_after(playbook, scenarios)})
    return draft, manifest


def _scenarios(folder: Path, order: Sequence[str], encoding: str) -> tuple[Scenario, ...]:
    paths = sorted(
        path for path in folder.glob("scenarios/[!.]*") if path.suffix.lower() in (".json", ".jsonl")
    )
    if len(paths) > MAX_SCENARIOS or sum(path.stat().st_size for path in paths) > MAX_FOLDER_MB * MB:
        raise InputError(f"{folder}: past the limit of {MAX_SCENARIOS:,} scenarios or {MAX_FOLDER_MB} MB.")
    if order and not paths:
        raise InputError(f"{folder} has no {SCENARIOS}. Export the set again.")
    found: dict[str, tuple[Path, Scenario]] = {}
    for path in paths:
        for scenario in parse_scenarios(read_text(path, MAX_FOLDER_MB, encoding), str(path)):
            if (first := found.setdefault(scenario.id, (path, scenario))[0]) != path:
                raise InputError(
                    f'{path}: the id "{scenario.id}" is already used by {first}. Give each its own.'
                )
    return tuple(found[id][1] for id in dict.fromkeys([*order, *found]) if id in found)


def _sources(policy: str, playbook: str | None) -> str:
    """Editors and git hooks trim the ends of lines and files, which changes nothing."""
    return digest(
        [[line.rstrip() for line in text.rstrip().split("\n")] for text in (policy, playbook or "")]
    )


def _identity(found: SimulationSet) -> object:
    return found.name, found.tools, found.rules, _sources(found.policy, found.playbook)
