"""A tool spec in OpenAI, Anthropic, MCP or OpenAPI form, as JSON or YAML."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from policy_generator.base.errors import InputError
from policy_generator.base.structured import check_size, load
from policy_generator.inputs import openapi
from policy_generator.inputs.schemas import Json, Schemas, SpecError
from policy_generator.llm.model import Tool

MAX_SPEC_MB = 5
MAX_TOOLS = 1000
MAX_SUBSCHEMAS = 100_000
MAX_RESULT_SUBSCHEMAS = 1000

_PARAMETERS = ("parameters", "input_schema", "inputSchema")
_RETURNS = ("returns", "outputSchema", "output_schema")
_FORMS = "Give a list of OpenAI, Anthropic or MCP tools, or an OpenAPI document."


def parse_tools(text: str, name: str) -> tuple[Tool, ...]:
    """Each tool's schemas stand alone. No other file is opened, and no address."""
    check_size(text, name, MAX_SPEC_MB)
    document = load(text, name)
    shared = Schemas(document)
    is_api = isinstance(document, dict) and bool(document.keys() & {"openapi", "swagger"})
    entries = _operations(document, shared, name) if is_api else _listed(document, name)
    tools: dict[str, tuple[str, Tool]] = {}
    room = MAX_SUBSCHEMAS
    for place, entry in entries:
        with _blaming(f"{name}: {place}"):
            tool, size = _tool(entry, document, shared if is_api else None, room)
            if tool.name in tools:
                raise SpecError(f"has the same name as {tools[tool.name][0]}. Give each tool its own")
        tools[tool.name] = place, tool
        room -= size
    # The slowest check comes last, so that every other refusal is quick.
    checked: set[str] = set()
    for place, tool in tools.values():
        with _blaming(f"{name}: {place}"):
            _check(tool.parameters, "parameter", checked)
            _check(tool.returns or {}, "result", checked)
    return tuple(tool for _, tool in tools.values())


def spec_warnings(text: str, name: str) -> tuple[str, ...]:
    """About a spec that `parse_tools` has read."""
    document = load(text, name) if "nextCursor" in text else None
    page = document.get("result", document) if isinstance(document, dict) else None
    if not (isinstance(page, dict) and page.get("nextCursor")):
        return ()
    return (
        f'{name}: "nextCursor" says that this is only the first page of the tools. '
        "Fetch the other pages, and put all their tools in one list.",
    )


@contextmanager
def _blaming(where: str) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise InputError(f"{where} {error}.") from None
    except RecursionError:
        raise InputError(f"{where} has a schema that is nested too deeply. Flatten it.") from None


def _check_count(count: int, name: str) -> None:
    if not count:
        raise InputError(f"{name}: holds no tools. {_FORMS} For an agent without tools, give no spec.")
    if count > MAX_TOOLS:
        raise InputError(f"{name}: {count:,} tools is past the limit of {MAX_TOOLS:,}. Keep those in use.")


def _operations(document: Json, schemas: Schemas, name: str) -> Iterator[tuple[str, Any]]:
    with _blaming(f"{name}: the document"):
        found = list(openapi.operations(document, schemas))
    _check_count(len(found), name)
    for method, path, item in found:
        place = f"{method.upper()} {path}"
        with _blaming(f"{name}: {place}"):
            entry = openapi.as_tool(method, path, item, schemas)
        yield f'{place} ("{entry["name"]}")', entry


def _listed(document: Any, name: str) -> Iterator[tuple[str, Any]]:
    entries = document
    for wrapper in ("result", "tools", "functions"):
        if isinstance(entries, dict) and wrapper in entries:
            entries = entries[wrapper]
    if isinstance(entries, dict) and entries.keys() & {"name", "function"}:
        entries = [entries]
    if entries and not isinstance(entries, list):
        raise InputError(f"{name}: this is not a tool spec. {_FORMS}")
    _check_count(len(entries or ()), name)
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict):
            raise InputError(f"{name}: tool {number} is not an object. {_FORMS}")
        if isinstance(function := entry.get("function"), dict):
            entry = entry | function | {"type": "function"}
        elif isinstance(document, dict) and "functions" in document:
            entry = entry | {"type": "function"}
        yield f"tool {number}" + (f' ("{entry["name"]}")' if entry.get("name") else ""), entry


def _tool(entry: Json, document: Any, shared: Schemas | None, room: int) -> tuple[Tool, int]:
    name, description = entry.get("name"), entry.get("description") or ""
    if not isinstance(name, str) or not name.strip():
        raise SpecError('has no name. Add "name", as text')
    if not isinstance(description, str):
        raise SpecError('has a "description" that is not text. Put it in quotes')
    schema = _parameter_schema(entry)
    if not (converted := (shared or Schemas(schema, entry, document)).standalone(schema, room)):
        raise SpecError(
            f"takes the spec past the limit of {MAX_SUBSCHEMAS:,} subschemas. Keep the tools in use"
        )
    parameters, size = converted
    if shared:
        parameters = openapi.as_request(parameters)
    kinds = parameters.get("type", "object")
    if "object" not in (kinds if isinstance(kinds, list) else [kinds]) or _is_bare(parameters):
        raise SpecError(
            'has parameters that are not an object schema. Use {"type": "object", "properties": ...}'
        )
    returns = None
    result = next((entry[key] for key in _RETURNS if entry.get(key) is not None), None)
    if isinstance(result, dict):
        limit = min(MAX_RESULT_SUBSCHEMAS, room - size)
        returns, more = (shared or Schemas(result, entry, document)).standalone(result, limit) or (None, 0)
        size += more
    notes = entry.get("annotations")
    hint = notes.get("readOnlyHint") if isinstance(notes, dict) else None
    tool = Tool(
        name=name.strip(),
        description=description,
        parameters=parameters | {"type": "object"},
        returns=returns,
        read_only=hint if isinstance(hint, bool) else None,
    )
    return tool, size


def _parameter_schema(entry: Json) -> Json:
    schema = next((entry[key] for key in _PARAMETERS if entry.get(key) is not None), None)
    if isinstance(schema, dict):
        return schema
    if schema is not None:
        raise SpecError(
            'has a parameter schema that is not an object. Use {"type": "object", "properties": ...}'
        )
    for key in entry.keys() - {*_PARAMETERS, *_RETURNS}:
        if meant := get_close_matches(key.lower(), _PARAMETERS, 1):
            raise SpecError(f'has the unknown key "{key}" and no parameter schema. Rename it "{meant[0]}"')
    # Only OpenAI's functions and Anthropic's built-in tools may go without one.
    if entry.get("type", "custom") == "custom":
        raise SpecError('has no parameter schema. Add "parameters": {"type": "object"}')
    return {"properties": {}}


def _is_bare(parameters: Json) -> bool:
    """Arguments listed without "properties" are valid JSON Schema, and would load as no arguments at all."""
    return not parameters.keys() & {
        "properties",
        "additionalProperties",
        "patternProperties",
        "$defs",
    } and any(isinstance(value, dict) and "type" in value for value in parameters.values())


def _check(schema: Any, role: str, checked: set[str], path: str = "$") -> None:
    """Field by field, so that what many tools share is checked once."""
    from jsonschema import Draft202012Validator, SchemaError

    if (text := repr(schema)) in checked:
        return
    checked.add(text)
    if isinstance(schema, dict):
        schema = dict(schema)
        for group in ("properties", "$defs"):
            if isinstance(schema.get(group), dict):
                for key, part in schema.pop(group).items():
                    _check(part, role, checked, f"{path}.{group}.{key}")
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        place, cause = path + error.json_path[1:], error.message[-200:]
        raise SpecError(f"has an invalid {role} schema at {place}: {cause}. Correct it") from None
