import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policy_generator.base.documents import decode
from policy_generator.base.errors import InputError
from policy_generator.inputs.scenario_file import MAX_SCENARIOS, dump_scenarios, parse_scenarios
from support.shared import ROOT, shared
from support.talk import scenario

SMALL = {"id": "007", "description": "A baker.", "goal": "Get a refund."}
LINE = json.dumps(SMALL)


def read(text):
    return parse_scenarios(text, "set.jsonl")


def test_an_id_a_description_and_a_goal_are_enough():
    (found,) = read(LINE)
    assert (found.id, found.input.persona.goal, found.expected.items) == ("007", "Get a refund.", [])


@pytest.mark.parametrize(
    "text", [f"\ufeff\r\n{LINE}\r\n\r\n", json.dumps([SMALL], indent=2), json.dumps(SMALL, indent=2)]
)
def test_other_ways_of_saving_give_the_same_scenarios(text):
    assert read(text) == read(LINE)


def test_the_public_scenarios_survive_export_and_import():
    paths = list(shared("data/judged").glob("*/scenarios.jsonl"))
    assert len(paths) == 3
    for path in paths:
        scenarios = read(path.read_text(encoding="utf-8"))
        assert read(dump_scenarios(scenarios)) == scenarios


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(VALUES)
def test_any_value_survives_export_and_import(value):
    made = scenario(
        persona={"facts": {"x": value}, "opening": "안녕\u2028하세요\r\n!"},
        tool_results=[{"name": "find", "result": value}],
        tool_calls=[{"id": "T1", "any_of": [{"name": "find", "arguments": {"x": value}}]}],
        disclosures=[{"id": "D1", "values": ["007", ["a", "b"]], "before": "T1"}],
    )
    text = dump_scenarios([made])
    assert len(text.splitlines()) == 1
    assert read(decode(text.encode(), "set.jsonl")) == (made,)


def test_the_manual_s_example_loads():
    manual = (ROOT / "docs/formats.md").read_text(encoding="utf-8")
    (found,) = read(re.findall(r"```json\n(.*?)```", manual, re.DOTALL)[-1])
    assert [item.id for _, item in found.expected.items] == ["D1", "T1", "T2", "F1"]


REFUSALS = {
    "holds no scenarios": "\n \n",
    'line 3: the id "007" is already used by line 1': f"{LINE}\n\n{LINE}",
    "line 2: not JSON": f"{LINE}\n{LINE[:-1]}",
    "line 2: expected keys with values": f"{LINE}\n3",
    'line 1: unknown key "expcted"': json.dumps(SMALL | {"expcted": {}}),
    'goal" is missing': '{"id": "a", "description": "b"}',
    'line 1: the key "expected" is given twice': LINE[:-1] + ', "expected": {}, "expected": {}}',
    "line 1: holds a value that JSON cannot": json.dumps(SMALL | {"facts": {"x": float("nan")}}),
    "past the limit": "{}\n" * (MAX_SCENARIOS + 1),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(cause):
    with pytest.raises(InputError, match=rf"^set\.jsonl.*{re.escape(cause)}"):
        read(REFUSALS[cause])
