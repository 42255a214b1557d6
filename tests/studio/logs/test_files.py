"""Large, damaged and odd log files."""

import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policy_generator.base.errors import InputError
from policy_studio.logs.conversations import read_log
from policy_studio.logs.files import Log
from support.judging import chat
from support.logs import calls, read

CHAT = {"messages": chat("What is the fee?", "It is $25. " * 500)}


@pytest.mark.parametrize("wrapping", ["[%s]", '{"total": 1,\n "conversations": [%s]}'])
def test_one_json_list_is_never_all_in_memory(tmp_path, wrapping):
    (path := tmp_path / "log.json").write_text(wrapping % ",".join([json.dumps(CHAT)] * 2500))
    tracemalloc.start()
    count = sum(1 for _ in read_log(Log.at(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < path.stat().st_size / 2) == (2500, True)


def test_numbers_and_broken_emoji_survive_in_a_list_as_in_lines():
    made = {
        "role": "assistant",
        "tool_calls": [{"name": "swap", "args": {"sim": 89014103211118510720, "fee": 0.1}}],
    }
    line = {"messages": [*chat("Cut \ud83d here, \ude00 there, whole 😀"), made]}
    assert read([line], indent=1) == read(line)
    assert calls(*read([line], indent=1))[0].arguments == {"sim": 89014103211118510720, "fee": 0.1}


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (json.dumps([CHAT, CHAT]).encode()[:-40], "entry 2: not valid JSON"),
        (b"[" * 100_000, "nested deeper"),
        (b'[{"n": 1e999999999999999999999}]', "not valid JSON"),
        (b"user,agent\nHi,Hello\n", "line 1: not JSON.*OpenTelemetry"),
        (b'{"messages": [}\n' + json.dumps(CHAT).encode(), "line 1: not JSON"),
        (b"\x1f\x8b\x08\x00\xff", "not valid utf-8"),
        (b"[]", "holds no conversations"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_refused_with_its_place(data, told):
    with pytest.raises(InputError, match=told):
        list(read_log(Log("log", data)))


_KEYS = [
    "role",
    "content",
    "parts",
    "type",
    "tool_calls",
    "name",
    "arguments",
    "id",
    "messages",
    "text",
    "data",
    "output",
]
_KEYS += [
    "input",
    "trace_id",
    "span_id",
    "parent_id",
    "attributes",
    "observations",
    "start_time",
    "toolInvocations",
]
_WORDS = [
    "user",
    "assistant",
    "tool",
    "text",
    "function_call",
    "tool_use",
    "tool-result",
    "GENERATION",
    "\ud83d",
    "",
]
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(_WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(_VALUES)
def test_any_json_is_read_or_refused_and_what_is_read_can_be_stored(value):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": value,
        "gen_ai.output.messages": value,
    }
    for record in (
        value,
        {"messages": [value]},
        {"messages": [{"role": "assistant", "content": value}]},
        {"trace_id": "t", "span_id": "s", "start_time": value, "attributes": attributes},
        {"id": value, "observations": [{"type": "GENERATION", "input": value, "output": value}]},
    ):
        with suppress(InputError):
            assert all(found.conversation().model_dump_json() for found in read(record))
