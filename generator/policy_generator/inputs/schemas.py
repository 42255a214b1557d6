"""Schemas as specs write them, made into self-contained JSON Schema 2020-12."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

Json = dict[str, Any]

# A definition stays in $defs when inlining it would add more subschemas, or more depth, than this.
INLINE_SIZE = 200
INLINE_DEPTH = 20
# Long descriptions and enums count as size too, since inlining repeats them.
CHARACTERS_PER_SUBSCHEMA = 200

_ONE = {"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"}
_ONE |= {"unevaluatedItems", "unevaluatedProperties", "contentSchema"}
_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAP = {"properties", "patternProperties", "dependentSchemas"}
_DROPPED = {
    "$defs",
    "definitions",
    "$schema",
    "$id",
    "$anchor",
    "$ref",
    "xml",
    "discriminator",
    "externalDocs",
}
_NOTES = {"title", "description", "examples", "default", "deprecated", "readOnly", "writeOnly"}


class SpecError(Exception):
    """Completes a sentence that starts with the tool's place and name."""


@dataclass
class _Tally:
    """The subschemas that a schema holds, and the definitions that it still refers to."""

    size: int = 0
    needs: dict[str, None] = field(default_factory=dict)


class Schemas:
    """Resolves references within `roots`, in order. Each definition is converted once, however often used."""

    def __init__(self, *roots: Any) -> None:
        self._resolvers = [Registry[Any]().resolver_with_root(Resource.opaque(root)) for root in roots]
        self._converted: dict[str, tuple[Any, _Tally]] = {}
        self._open: set[str] = set()
        self._names: dict[str, str] = {}

    def follow(self, node: Any) -> Any:
        """What a chain of references ends in, with the keys written beside them."""
        seen = set()
        while isinstance(node, dict) and "$ref" in node:
            target = self._target(ref := node["$ref"])
            if ref in seen:
                raise SpecError(f'has a $ref, "{ref}", that leads only to itself. Define it')
            seen.add(ref)
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = target | beside if isinstance(target, dict) else target
        return node

    def standalone(self, schema: Json, limit: int) -> tuple[Json, int] | None:
        """The schema with all that it refers to, and its number of subschemas. None past `limit`."""
        tally = _Tally()
        result = self._convert(self.follow(schema), tally, 0)
        definitions = {}
        waiting = list(tally.needs)
        while waiting and tally.size <= limit:
            if self._names[ref := waiting.pop()] not in definitions:
                definitions[self._names[ref]], inner = self._definition(ref, 0)
                tally.size += inner.size
                waiting += inner.needs
        if not isinstance(result, dict):
            raise SpecError('has a schema that is not an object. Write one such as {"type": "object"}')
        if tally.size > limit:
            return None
        try:
            TopologicalSorter({name: _same_value(each) for name, each in definitions.items()}).prepare()
        except CycleError as error:
            raise SpecError(
                f'has a schema, "{error.args[1][0]}", that is defined as itself. Define it'
            ) from None
        return (result | {"$defs": definitions} if definitions else result), tally.size

    def _target(self, ref: Any) -> Any:
        if not isinstance(ref, str) or not (ref == "#" or ref.startswith("#/")):
            raise SpecError(
                f'has a $ref, "{ref}", that is not a path within this file. Other files and addresses are '
                'never read: copy the definition in, and refer to it as "#/..."'
            )
        for resolver in self._resolvers:
            with suppress(Unresolvable, TypeError, ValueError):
                return resolver.lookup(ref).contents
        raise SpecError(f'has a $ref, "{ref}", that points to nothing. Define it, or correct the path')

    def _definition(self, ref: str, depth: int) -> tuple[Any, _Tally]:
        if ref not in self._converted:
            self._open.add(ref)
            tally = _Tally()
            self._converted[ref] = self._convert(self._target(ref), tally, depth), tally
            self._open.remove(ref)
        return self._converted[ref]

    def _reference(self, ref: str, tally: _Tally, depth: int) -> Any:
        self.follow({"$ref": ref})
        if ref not in self._open and depth < INLINE_DEPTH:
            schema, inner = self._definition(ref, depth + 1)
            if ref not in self._names and inner.size <= INLINE_SIZE:
                tally.size += inner.size
                tally.needs |= inner.needs
                return schema
        if ref not in self._names:
            name = re.sub(r"\W", "_", ref.rpartition("/")[2].lstrip("#"), flags=re.ASCII) or "root"
            while name in self._names.values():
                name += "_"
            self._names[ref] = name
        tally.needs[ref] = None
        return {"$ref": f"#/$defs/{self._names[ref]}"}

    def _convert(self, node: Any, tally: _Tally, depth: int) -> Any:
        if not isinstance(node, dict):
            return node
        tally.size += 1
        schema: Json = {}
        for key, value in _modern(node).items():
            if key in _ONE:
                schema[key] = self._convert(value, tally, depth + 1)
            elif key in _LIST and isinstance(value, list):
                schema[key] = [self._convert(each, tally, depth + 1) for each in value]
            elif key in _LIST:
                raise SpecError(f'has a schema whose "{key}" is not a list. Make it one')
            elif key in _MAP and isinstance(value, dict):
                schema[key] = {name: self._convert(each, tally, depth + 1) for name, each in value.items()}
            elif key not in _DROPPED and not key.startswith("x-"):
                schema[key] = value
                tally.size += len(str(value)) // CHARACTERS_PER_SUBSCHEMA
        if "$ref" in node:
            target = self._reference(node["$ref"], tally, depth)
            if isinstance(target, dict) and schema.keys() <= _NOTES | {"nullable"}:
                schema = target | schema
            else:
                schema["allOf"] = [target, *schema.get("allOf", [])]
        return _or_null(schema) if schema.pop("nullable", False) is True else schema


def map_subschemas(schema: Json, change: Callable[[str, Any], Any]) -> Json:
    """A copy of a standalone schema, with `change(keyword, subschema)` in place of each direct part."""
    result = dict(schema)
    for key, value in schema.items():
        if key in _ONE:
            result[key] = change(key, value)
        elif key in _LIST:
            result[key] = [change(key, each) for each in value]
        elif key in (*_MAP, "$defs") and isinstance(value, dict):
            result[key] = {name: change(key, each) for name, each in value.items()}
    return result


def _same_value(schema: Any) -> Iterator[str]:
    """The definitions applied to the value itself, not to a part. A circle of these would never finish."""
    if isinstance(schema, list):
        for each in schema:
            yield from _same_value(each)
    elif isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].removeprefix("#/$defs/")
        for key in ("allOf", "anyOf", "oneOf", "not", "if", "then", "else"):
            yield from _same_value(schema.get(key))


def names(required: Any) -> list[str]:
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        raise SpecError('has a "required" that is not a list of names. Make it one')
    return required


def _modern(node: Json) -> Json:
    """The keywords of OpenAPI 3.0, Swagger 2 and older drafts, respelt."""
    if dynamic := node.keys() & {"$dynamicRef", "$recursiveRef"}:
        raise SpecError(f"uses {min(dynamic)}, which is not supported. Use $ref")
    schema = dict(node)
    if "x-nullable" in schema:
        schema["nullable"] = schema["x-nullable"]
    if "example" in schema:
        schema.setdefault("examples", [schema.pop("example")])
    if isinstance(kind := schema.get("type"), str):
        schema["type"] = "string" if kind == "file" else kind.lower()
    if isinstance(schema.get("items"), list):
        schema["prefixItems"], schema["items"] = schema["items"], schema.pop("additionalItems", True)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    if not _compiles(schema.get("pattern", "")):
        del schema["pattern"]  # Valid in JavaScript, such as \p{L}, but it would crash every check here.
    return _required_as_list(schema)


def _required_as_list(schema: Json) -> Json:
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    if isinstance(properties := schema.get("properties"), dict):
        flagged = [
            k for k, each in properties.items() if isinstance(each, dict) and each.get("required") is True
        ]
        if flagged:
            schema["required"] = list(dict.fromkeys([*names(schema.get("required", [])), *flagged]))
    return schema


def _compiles(pattern: Any) -> bool:
    try:
        re.compile(pattern)
    except (re.error, TypeError, OverflowError):
        return False
    return True


def _or_null(schema: Json) -> Json:
    if not isinstance(schema.get("type"), str) or schema.keys() & (_LIST | {"$ref", "const"}):
        return {"anyOf": [schema, {"type": "null"}]}
    schema = schema | {"type": list(dict.fromkeys([schema["type"], "null"]))}
    if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema
