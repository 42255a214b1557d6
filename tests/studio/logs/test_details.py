"""`runs template` and `runs details`."""

import json

import pytest

from support.cli import cli_json
from support.judging import write_lines
from support.project import ModelServer, fee_scenario, import_scenarios, write_project

EXPECTED = {
    "disclosures": [{"id": "D1", "values": ["25"], "before": "T2"}],
    "tool_calls": [{"id": "T1", "name": "get_fee"}, {"id": "T2", "name": "charge", "optional": True}],
    "no_other_calls_to": ["charge"],
}
LOOKED = {"scenario_id": "S-01", "tool_calls": [{"turn": 1, "name": "get_fee", "result": {"fee": 25}}]}


@pytest.fixture
def waiting(tmp_path):
    with ModelServer() as server:
        write_project(tmp_path, server, system={"tool_calls": "uploaded"})
        set_id = import_scenarios(tmp_path, [fee_scenario(n, **EXPECTED) for n in (1, 2)])
        run = cli_json(tmp_path, "run", set_id)
        assert statuses(run) == ["awaiting_details"] * 2
        yield run["id"]


def statuses(run):
    return [conversation["status"] for conversation in run["conversations"]]


def upload(folder, run_id, lines, code=0):
    return cli_json(folder, "runs", "details", run_id, write_lines(folder / "calls.jsonl", lines), code=code)


def test_a_filled_in_template_scores_its_conversations_and_the_rest_wait(tmp_path, waiting):
    cli_json(tmp_path, "runs", "template", waiting, "--out", "blank.jsonl")
    first, second = map(json.loads, (tmp_path / "blank.jsonl").read_text().splitlines())
    assert "filled in" in upload(tmp_path, waiting, [first, second], code=2)["error"]
    run = upload(tmp_path, waiting, [first | LOOKED, second])
    assert statuses(run) == ["passed", "awaiting_details"]
    assert [m["role"] for m in run["conversations"][0]["messages"]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    assert statuses(upload(tmp_path, waiting, [second | {"tool_calls": []}])) == ["passed", "failed"]


def test_the_same_upload_changes_nothing_and_a_corrected_one_leaves_a_trace(tmp_path, waiting):
    first = upload(tmp_path, waiting, [LOOKED])
    assert upload(tmp_path, waiting, [LOOKED]) == first
    charged = LOOKED | {"tool_calls": [*LOOKED["tool_calls"], {"turn": 1, "name": "charge"}]}
    corrected = upload(tmp_path, waiting, [charged])["conversations"][0]
    assert [v["item"] for v in corrected["verdicts"] if not v["met"]] == ["D1"]
    assert "replaced by a later upload" in corrected["warnings"][0]


def test_a_bad_line_is_named_and_nothing_is_stored(tmp_path, waiting):
    second = LOOKED | {"scenario_id": "S-02"}
    for line, told in [
        (LOOKED, "given twice"),
        (LOOKED | {"scenario_id": "S-09"}, "no finished conversation for S-09"),
        (second | {"run_id": "run-77"}, "another run"),
        (second | {"session_id": "unknown"}, "session_id"),
        ({"scenario_id": "S-02", "calls": []}, '"tool_calls" is missing'),
        (second | {"tool_calls": [{"name": "charge"}]}, '"turn" is needed'),
        (second | {"tool_calls": [{"name": "charge", "turn": 2}]}, "from 0 to 1"),
        (
            second | {"tool_calls": [{"name": "charge", "turn": 1, "payload": {"amount": 5}}]},
            'no "arguments"',
        ),
    ]:
        message = upload(tmp_path, waiting, [LOOKED, line], code=2)["error"]
        assert message.startswith("calls.jsonl, line 2")
        assert told in message
    assert statuses(cli_json(tmp_path, "runs", "show", waiting)) == ["awaiting_details"] * 2


def test_calls_that_the_studio_recorded_cannot_be_replaced(tmp_path):
    with ModelServer() as server:
        write_project(tmp_path, server)
        run = cli_json(tmp_path, "run", import_scenarios(tmp_path, 1))
    assert "already has its tool calls" in upload(tmp_path, run["id"], [LOOKED], code=2)["error"]


def test_an_overrule_ends_when_its_transcript_changes(tmp_path, waiting):
    upload(tmp_path, waiting, [LOOKED])
    cli_json(
        tmp_path, "runs", "overrule", waiting, "S-01", "D1", "--met", "--by", "QA", "--reason", "In time."
    )
    assert upload(tmp_path, waiting, [LOOKED])["conversations"][0]["verdicts"][0]["overrule"]
    charged = LOOKED | {"tool_calls": [*LOOKED["tool_calls"], {"turn": 1, "name": "charge"}]}
    verdict = upload(tmp_path, waiting, [charged])["conversations"][0]["verdicts"][0]
    assert (verdict["met"], verdict["overrule"], len(verdict["earlier_overrules"])) == (False, None, 1)
