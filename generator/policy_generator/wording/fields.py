"""A tool's parameters and results, seen as the fields of a test record."""

import random
import re
import string
from typing import Any

from policy_generator.inputs.tool_names import words_of
from policy_generator.llm.model import Tool
from policy_generator.wording.questions import Schema, form

MAX_DEPTH = 3
MAX_FIELDS = 12
_PROSE = {
    "body",
    "comment",
    "content",
    "description",
    "explanation",
    "expression",
    "message",
    "note",
    "notes",
}
_PROSE |= {"query", "reason", "summary", "text", "thought"}
_QUOTED = re.compile(r"(?<!\w)['\"`]([^'\"`]+)['\"`]")
SCALAR: Schema = {"type": ["string", "number", "boolean"], "maxLength": 80}


def plain(schema: Any, depth: int = 0) -> Schema:
    """A small, finite schema that every engine can enforce. Verification uses the original."""
    if not isinstance(schema, dict) or "$ref" in schema:
        return SCALAR
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return plain(next((o for o in options if o != {"type": "null"}), None), depth)
    if choices := _choices(schema):
        return {"enum": choices}
    declared = schema.get("type", "object" if "properties" in schema else "string")
    kind = next((k for k in declared if k != "null"), "string") if isinstance(declared, list) else declared
    if kind in ("array", "object") and depth >= MAX_DEPTH:
        return {"const": [] if kind == "array" else {}}
    if kind == "array":
        return {"type": kind, "items": plain(schema.get("items"), depth + 1), "minItems": 1, "maxItems": 3}
    if kind == "object":
        listed, required = schema.get("properties") or {}, schema.get("required", ())
        names = [name for index, name in enumerate(listed) if index < MAX_FIELDS or name in required]
        return form({name: plain(listed[name], depth + 1) for name in names}) if names else open_record(4)
    if kind == "string":
        dated = schema.get("format") == "date"
        return {"type": kind, "pattern": r"^\d{4}-\d\d-\d\d$"} if dated else {"type": kind, "maxLength": 80}
    return {"type": kind} | {bound: schema[bound] for bound in ("minimum", "maximum") if bound in schema}


def open_record(size: int, value: Schema = SCALAR) -> Schema:
    return {"type": "object", "additionalProperties": value, "minProperties": 1, "maxProperties": size}


def _choices(schema: Schema) -> list[Any]:
    """An enum, even one that is only spelt out in the description: "either 'a' or 'b'"."""
    if "const" in schema:
        return [schema["const"]]
    listing = re.search(r"\b(either|one of)\b.*", str(schema.get("description", "")))
    spelt_out = _QUOTED.findall(listing[0]) if listing and schema.get("type") == "string" else []
    return list(schema.get("enum") or (spelt_out if len(spelt_out) > 1 else ()))


def parameters(tool: Tool) -> dict[str, Schema]:
    """What a caller must know: the required parameters and the identifiers, without the agent's own prose."""
    required = tool.parameters.get("required")
    return {
        name: schema
        for name, schema in tool.parameters.get("properties", {}).items()
        if isinstance(schema, dict) and (name in required if required else is_identifier(name))
        if "enum" in plain(schema)
        or not (plain(schema).get("type") == "string" and _PROSE & {*words_of(name)[-1:]})
    }


def result_fields(tool: Tool) -> dict[str, Schema]:
    return dict(plain(tool.returns).get("properties", {})) if tool.returns else {}


def is_identifier(name: str) -> bool:
    return bool({*words_of(name)[-1:]} & {"id", "ids", "number", "code", "reference"})


def has_one_spelling(name: str, schema: Schema) -> bool:
    """Whether two correct agents must pass the same value. Names and addresses can be written many ways."""
    shape = plain(schema)
    shape = shape.get("items", shape)
    exact = "enum" in shape or "pattern" in shape or shape.get("type") in ("integer", "number", "boolean")
    return exact or (shape.get("type") == "string" and (is_identifier(name) or "email" in words_of(name)))


def new_identifier(name: str, schema: Schema, rng: random.Random) -> Any:
    """A fresh value shaped like the spec's example, or None where the model has to choose."""
    shape = plain(schema)
    if not is_identifier(name) or "enum" in shape:
        return None
    if shape.get("type") == "array":
        inner = schema.get("items")
        described = {"description": schema.get("description", "")} | (
            inner if isinstance(inner, dict) else {}
        )
        return [one] if (one := new_identifier(name, described, rng)) else None
    if shape.get("type") == "integer" and "number" not in words_of(name):
        return rng.randint(1000, 9999)
    example = numbered_example(schema)
    if shape.get("type") != "string" or (example is None and ("pattern" in schema or "format" in schema)):
        return None
    return with_new_digits(example or f"{name[:2].upper()}-00000", rng)


def from_example(name: str, schema: Schema, rng: random.Random) -> str | None:
    """A postcode or a city as the spec shows it. Names, emails and dates are left to the model."""
    shown = re.search(r"(?i)\b(such as|e\.g\.|for example|like)\W.*", schema.get("description", ""))
    example = next(iter(_examples(schema | {"description": shown[0] if shown else ""})), None)
    personal = {"name", "email", "date", "time"} & {*words_of(name)}
    if not example or personal or plain(schema).keys() != {"type", "maxLength"}:
        return None
    return with_new_digits(example, rng) if example.isdigit() and "pattern" not in schema else example


def numbered_example(schema: Schema) -> str | None:
    return next((text for text in _examples(schema) if re.search(r"\d", text)), None)


def _examples(schema: Schema) -> list[str]:
    described = _QUOTED.findall(schema.get("description", ""))
    given = (*schema.get("examples", ()), schema.get("example"), *described)
    return [text for text in given if isinstance(text, str)]


def with_new_digits(example: str, rng: random.Random) -> str:
    return re.sub(r"\d", lambda _: rng.choice(string.digits[1:]), example)
