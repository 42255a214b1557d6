"""OpenAPI 3 and Swagger 2 operations, reshaped as MCP tools whose schemas may still hold references."""

import re
from collections.abc import Iterator
from typing import Any

from policy_generator.inputs.schemas import Json, Schemas, SpecError, map_subschemas, names

_READS = ("get", "head", "options", "trace")
_WRITES = ("post", "put", "patch", "delete")
_TRANSPORT_HEADERS = ("accept", "content-type", "authorization")
_NOT_SCHEMA = ("name", "in", "required", "collectionFormat", "allowEmptyValue", "style", "explode", "content")


def operations(document: Json, schemas: Schemas) -> Iterator[tuple[str, str, Json]]:
    """Each operation's method, path and path item."""
    for path, item in _object(document.get("paths"), "paths").items():
        if not path.startswith("x-"):
            item = _object(schemas.follow(item), path)
            yield from ((method, path, item) for method in item if method in _READS + _WRITES)


def as_tool(method: str, path: str, item: Json, schemas: Schemas) -> Json:
    operation = _object(item[method], method)
    texts = (str(operation.get(key) or "").strip() for key in ("summary", "description"))
    return {
        "name": operation.get("operationId") or "_".join([method, *re.findall(r"[^\W_]+", path)]),
        "description": "\n".join(dict.fromkeys(filter(None, texts))),
        "inputSchema": _arguments(item, operation, schemas),
        "outputSchema": _result(operation, schemas),
        "annotations": {"readOnlyHint": method in _READS},
    }


def _arguments(item: Json, operation: Json, schemas: Schemas) -> Json:
    """Parameters and the body's fields side by side, as an agent's tool takes them."""
    body = _object(schemas.follow(operation.get("requestBody")), "requestBody")
    properties: Json = {}
    required = []
    for (name, place), parameter in _parameters(item, operation, schemas).items():
        if place == "body":
            body = parameter
        elif place != "header" or name.lower() not in _TRANSPORT_HEADERS:
            key = f"{name}_{place}" if name in properties else name
            notes = {k: parameter[k] for k in ("description", "example") if k in parameter}
            inline = {k: v for k, v in parameter.items() if k not in (*_NOT_SCHEMA, "examples")}
            schema = _schema(parameter)
            properties[key] = inline if schema is None else schema | notes
            required += [key] if parameter.get("required") or place == "path" else []
    if (schema := _schema(body)) is not None:
        fields, needed = _fields(schema, schemas, set())
        if not fields or fields.keys() & properties.keys():
            key = "request_body" if "body" in properties else "body"
            fields, needed = {key: schema}, [key] if body.get("required") else []
        properties |= fields
        required += [name for name in needed if name in fields]
    arguments = {"type": "object", "properties": properties}
    return arguments | {"required": list(dict.fromkeys(required))} if required else arguments


def _parameters(item: Json, operation: Json, schemas: Schemas) -> dict[tuple[str, str], Json]:
    found = {}
    for owner in (item, operation):
        if not isinstance(listed := owner.get("parameters") or [], list):
            raise SpecError('has "parameters" that are not a list. Make them one')
        for entry in listed:
            parameter = _object(schemas.follow(entry), "parameters")
            if "name" not in parameter or "in" not in parameter:
                raise SpecError('has a parameter without "name" or "in". Add both')
            found[str(parameter["name"]), str(parameter["in"])] = parameter
    return found


def _fields(schema: Any, schemas: Schemas, seen: set[int]) -> tuple[Json, list[str]]:
    """The writable properties of a plain object, through allOf. Nothing when it has alternatives."""
    if id(schema) in seen:
        return {}, []
    seen.add(id(schema))
    schema = schemas.follow(schema)
    if not isinstance(schema, dict) or schema.keys() & {"oneOf", "anyOf"}:
        return {}, []
    fields = {
        name: each
        for name, each in _object(schema.get("properties"), "properties").items()
        if not _is_read_only(schemas.follow(each))
    }
    required = [] if schema.get("required") in (None, True, False) else names(schema["required"])
    if not isinstance(parts := schema.get("allOf", []), list):
        return {}, []
    for part in parts:
        if _object(schemas.follow(part), "allOf").keys() & {"oneOf", "anyOf"}:
            return {}, []
        inherited, needed = _fields(part, schemas, seen)
        fields, required = inherited | fields, needed + required
    return fields, required


def as_request(schema: Json) -> Json:
    """A standalone schema in which no `readOnly` field is required, at any depth: the server sets those."""
    definitions = schema.get("$defs", {})

    def same_value(node: Any) -> Iterator[Json]:
        """The schema and those that it includes."""
        seen, waiting = set(), [node]
        while waiting:
            if isinstance(part := waiting.pop(), dict) and id(part) not in seen:
                seen.add(id(part))
                yield part
                waiting += [*part.get("allOf", []), definitions.get(part.get("$ref", "").rpartition("/")[2])]

    def is_set_by_server(field: Any) -> bool:
        ways = [way for part in same_value(field) for way in (part, *part.get("anyOf", [])[:1])]
        return any(map(_is_read_only, ways))

    def rewritten(node: Any, inherited: frozenset[str] = frozenset()) -> Any:
        if not isinstance(node, dict):
            return node
        declared = (_object(part.get("properties"), "properties") for part in same_value(node))
        omitted = inherited | {
            name for fields in declared for name in fields if is_set_by_server(fields[name])
        }
        result = map_subschemas(
            node, lambda key, part: rewritten(part, omitted if key.endswith("Of") else frozenset())
        )
        if omitted and isinstance(node.get("required"), list):
            result["required"] = [name for name in names(node["required"]) if name not in omitted]
        return result

    request: Json = rewritten(schema)
    return request


def _is_read_only(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("readOnly") is True


def _result(operation: Json, schemas: Schemas) -> Json | None:
    responses = _object(operation.get("responses"), "responses")
    successes = sorted(code for code in responses if code.startswith("2"))
    found = (_schema(_object(schemas.follow(responses[code]), code)) for code in successes)
    return next((schema for schema in found if schema is not None), None)


def _schema(holder: Json) -> Json | None:
    """The schema of a parameter, body or response, preferring its JSON form."""
    content = _object(holder.get("content"), "content")
    media = (_object(content[kind], kind) for kind in sorted(content, key=lambda kind: "json" not in kind))
    return next((_object(each["schema"], "schema") for each in (holder, *media) if "schema" in each), None)


def _object(value: Any, key: str) -> Json:
    if value is not None and not isinstance(value, dict):
        raise SpecError(f'has something other than keys with values under "{key}". Correct it')
    return value or {}
