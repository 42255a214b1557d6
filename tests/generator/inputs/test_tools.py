import copy
import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from policy_generator.base.errors import InputError
from policy_generator.inputs.tools import MAX_TOOLS, parse_tools
from policy_generator.llm.model import Tool
from support.shared import shared

ID = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
MCP = {"name": "find", "description": "Find it.", "inputSchema": ID}
FUNCTION = {"name": "find", "description": "Find it.", "parameters": ID}


def read(spec):
    return parse_tools(spec if isinstance(spec, str) else json.dumps(spec), "tools")


def taking(**schema):
    return [{"name": "find", "input_schema": schema}]


def fits(tool, arguments):
    return Draft202012Validator(tool.parameters).is_valid(arguments)


def body(schema):
    return {"content": {"text/xml": {"schema": {"type": "string"}}, "application/json": {"schema": schema}}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


API = {
    "openapi": "3.0.3",
    "paths": {
        "/orders/{id}": {
            "parameters": [{"$ref": "#/components/parameters/Id"}],
            "get": {"summary": "Find it.", "responses": {"404": body(ID), "200": body(ref("Order"))}},
            "put": {"operationId": "edit", "requestBody": body(ref("Edit"))},
            "post": {"operationId": "copy", "requestBody": body(ID) | {"required": True}},
        }
    },
    "components": {
        "parameters": {"Id": {"name": "id", "in": "path", "example": "A-1", "schema": {"type": "string"}}},
        "schemas": {
            "Order": {"properties": {"size": {"type": "string", "enum": ["S"], "nullable": True}}},
            "Edit": {
                "allOf": [ref("Order"), {"required": ["count"]}],
                "properties": {"count": {"type": "integer", "minimum": 0, "exclusiveMinimum": True}},
            },
        },
    },
}


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("policies/airline/tools.json", 14),
        ("policies/rebooking/tools.json", 15),
        ("policies/retail/tools.json", 16),
        ("tool-specs/anthropic.json", 3),
        ("tool-specs/mcp-117-tools.json", 117),
        ("tool-specs/mcp-json-rpc.json", 1),
        ("tool-specs/mcp-output-schema.json", 1),
        ("tool-specs/openapi.yaml", 19),
    ],
)
def test_every_public_spec_loads(path, count):
    tools = parse_tools(shared(f"data/{path}").read_text(encoding="utf-8"), path)
    assert len(tools) == count
    assert not any('"$ref"' in tool.model_dump_json() for tool in tools)


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
@pytest.mark.parametrize(
    "spec",
    [
        [{"type": "function", "function": FUNCTION}],
        {"model": "any", "tools": [{"type": "function", **FUNCTION}]},
        {"functions": [FUNCTION]},
        [{"name": "find", "description": "Find it.", "input_schema": ID}],
        {"jsonrpc": "2.0", "result": {"tools": [MCP]}},
        MCP,
    ],
)
def test_every_form_gives_the_same_tool(spec, write):
    assert read(write(spec)) == (Tool(name="find", description="Find it.", parameters=ID),)


@pytest.mark.parametrize("key", ["outputSchema", "output_schema", "returns"])
def test_results_and_read_only_hints_are_kept(key):
    (tool,) = read([MCP | {key: ID, "annotations": {"readOnlyHint": True}}])
    assert (tool.returns, tool.read_only) == (ID, True)


def test_an_openai_function_may_take_no_arguments():
    (tool,) = read([{"type": "function", "function": {"name": "ping"}}])
    assert tool.parameters == {"type": "object", "properties": {}}


def test_openapi_operations_become_flat_tools():
    find, edit, duplicate = read(API)
    assert (find.name, find.read_only, edit.read_only) == ("get_orders_id", True, False)
    assert find.parameters["properties"] == {"id": {"type": "string", "examples": ["A-1"]}}
    assert find.returns == {"properties": {"size": {"type": ["string", "null"], "enum": ["S", None]}}}
    assert edit.parameters["required"] == ["id", "count"]
    assert fits(edit, {"id": "A", "count": 1, "size": None})
    assert not fits(edit, {"id": "A", "count": 0})
    assert duplicate.parameters["required"] == ["id", "body"]


def test_swagger_2_is_read():
    (tool,) = read("""
swagger: "2.0"
paths:
  /notes:
    post:
      parameters:
        - {name: Authorization, in: header, type: string, required: true}
        - {name: scan, in: query, type: file, required: true}
        - {name: note, in: body, schema: {$ref: "#/definitions/Note"}}
      responses: {201: {schema: {$ref: "#/definitions/Note"}}}
definitions:
  Note: {properties: {text: {type: string, x-nullable: true}}}
""")
    text = {"text": {"type": ["string", "null"]}}
    assert tool.parameters == {
        "type": "object",
        "properties": {"scan": {"type": "string"}} | text,
        "required": ["scan"],
    }
    assert tool.returns == {"properties": text}


def test_yaml_words_and_codes_stay_text():
    (tool,) = read("name: find\nparameters: {properties: {on: {enum: [yes, no, 007, 10:30]}}}")
    assert tool.parameters["properties"] == {"on": {"enum": ["yes", "no", "007", "10:30"]}}


def test_names_that_look_like_keywords_are_left_alone():
    properties = {"$ref": {"type": "string"}, "nullable": {"default": {"$ref": "#/none"}}, "example": {}}
    assert read(taking(properties=properties))[0].parameters["properties"] == properties


@pytest.mark.parametrize("target", ["#", "#/definitions/node"])
def test_a_recursive_schema_still_validates_at_depth(target):
    node = {"properties": {"n": {"type": "integer"}, "next": {"$ref": target}}}
    (tool,) = read(taking(**node, definitions={"node": node}))
    assert fits(tool, {"next": {"next": {"next": {"n": 1}}}})
    assert not fits(tool, {"next": {"next": {"next": {"n": "one"}}}})


def test_references_that_double_at_each_level_stay_small():
    levels = {f"d{n}": {"properties": {k: {"$ref": f"#/$defs/d{n + 1}"} for k in "ab"}} for n in range(60)}
    (tool,) = read(taking(**{"$ref": "#/$defs/d0", "$defs": levels | {"d60": {"type": "integer"}}}))
    assert len(tool.model_dump_json()) < 200_000
    for leaf, valid in ((1, True), ("one", False)):
        for _ in range(60):
            leaf = {"b": leaf}
        assert fits(tool, leaf) == valid


def test_a_long_definition_used_many_times_is_kept_once():
    uses = {f"p{n}": {"$ref": "#/$defs/long"} for n in range(500)}
    (tool,) = read(taking(**{"properties": uses, "$defs": {"long": {"description": "x" * 100_000}}}))
    assert 100_000 < len(tool.model_dump_json()) < 200_000


def test_a_pattern_that_python_cannot_run_does_not_crash_a_check():
    assert fits(read(taking(properties={"name": {"pattern": r"^\p{L}+$"}}))[0], {"name": "Ayşe"})


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
LOOP = {"$defs": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}, "properties": {"x": {"$ref": "#/$defs/a"}}}
REFUSALS = {
    "holds no tools": "",
    "not a tool spec": {"colour": "red"},
    "line 2, column 1: not valid JSON": '[{"name": "a"},\n]',
    "given twice": '{"name": "a", "name": "b"}',
    "JSON cannot": '{"name": "\\ud800"}',
    "too deep": "[" * 100_000,
    "YAML aliases": BOMB,
    "expands past 100 MB": f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]",
    'tool 2 ("find") has the same name as tool 1': [MCP, MCP],
    "tool 1 has no name": [{"parameters": ID}],
    'tool 1 ("find") has no parameter schema': [{"name": "find"}],
    'unknown key "paramters"': [{"type": "function", "name": "find", "paramters": ID}],
    "not an object schema": taking(id={"type": "string"}),
    "invalid parameter schema at $.properties.id.type": taking(properties={"id": {"type": "text"}}),
    '"#/$defs/gone", that points to nothing': taking(properties={"id": {"$ref": "#/$defs/gone"}}),
    "never read": taking(properties={"id": {"$ref": "other.json#/id"}}),
    "leads only to itself": taking(**{"$ref": "#"}),
    "is defined as itself": taking(**LOOP),
    "past the limit of 1,000": [MCP | {"name": f"t{n}"} for n in range(MAX_TOOLS + 1)],
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_spec_is_refused_with_its_cause(cause):
    with pytest.raises(InputError, match=f"^tools.*{re.escape(cause)}"):
        read(REFUSALS[cause])


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


SPECS = [
    API,
    {"tools": [MCP | {"outputSchema": ID, "annotations": {}}, {"function": FUNCTION | {"name": "b"}}]},
]
JUNK = [None, True, 3, "text", [], [3], [{}], {}, {"$ref": 3}, {"$ref": "#"}, {"required": True}, ref("Edit")]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.sampled_from(list(places(SPECS))), st.sampled_from(JUNK))
def test_a_damaged_spec_is_refused_or_usable_and_never_a_crash(path, junk):
    specs = holder = copy.deepcopy(SPECS)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = junk
    try:
        tools = read(specs[path[0]])
    except InputError as error:
        assert str(error).startswith("tools")
    else:
        assert not any(fits(tool, "not an object") for tool in tools)


def test_a_read_only_field_is_not_required_in_a_request_wherever_it_stands():
    def ref(name):
        return {"$ref": f"#/components/schemas/{name}"}

    schemas = {
        "Id": {"type": "string", "readOnly": True},
        "Base": {"required": ["id"], "properties": {"id": ref("Id")}},
        "Line": {
            "allOf": [ref("Base"), {"required": ["id", "sku"]}],
            "properties": {"parts": {"type": "array", "items": ref("Line")}},
        },
    }
    body = {"required": ["id", "line"], "properties": {"id": ref("Id"), "line": ref("Line")}}
    post = {"requestBody": {"content": {"application/json": {"schema": body}}}}
    spec = {"openapi": "3.0.3", "components": {"schemas": schemas}, "paths": {"/a": {"post": post}}}
    (tool,) = parse_tools(json.dumps(spec), "api.json")
    validator = Draft202012Validator(tool.parameters)
    assert validator.is_valid({"line": {"sku": "A", "parts": [{"sku": "B"}]}})
    assert not validator.is_valid({"line": {"sku": "A", "parts": [{}]}})
