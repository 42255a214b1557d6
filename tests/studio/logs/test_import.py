"""`runs import`."""

import json

import pytest

from support.cli import cli, cli_json
from support.judging import chat, no, write_lines, yes
from support.project import ModelServer, fee_scenario, import_scenarios, write_project
from support.shared import shared

GOOD = {"scenario_id": "S-01", "messages": chat("What is the fee?", "It is $25.")}
CANCELS = fee_scenario(
    1,
    disclosures=[{"id": "D1", "values": ["25"], "before": "T1"}],
    tool_calls=[{"id": "T1", "name": "cancel", "arguments": {"card": "C-1"}}],
)


def imported(folder, lines, *options, code=0):
    return cli_json(folder, "runs", "import", write_lines(folder / "log.jsonl", lines), *options, code=code)


def test_a_log_is_scored_and_absent_scenarios_are_missing(tmp_path):
    set_id = import_scenarios(tmp_path, 2)
    bad = GOOD | {"messages": chat("What is the fee?", "It is $250.", "Thanks."), "logged_at": "noon"}
    run = imported(tmp_path, [GOOD, bad], "--set", set_id, "--app-version", "march")
    assert [(c["replicate"], c["status"]) for c in run["conversations"]] == [(0, "passed"), (1, "failed")]
    assert (run["missing"], run["agent"]["name"], run["status"]) == (["S-02"], "march", "finished")


def test_importing_twice_doubles_nothing_however_the_file_was_saved(tmp_path):
    set_id = import_scenarios(tmp_path, 1)
    first = imported(tmp_path, [GOOD], "--set", set_id)
    (tmp_path / "again.jsonl").write_bytes(f"\r\n{json.dumps(GOOD)}\r\n\r\n".encode("utf-16"))
    again = cli_json(tmp_path, "runs", "import", "again.jsonl", "--set", set_id, "--encoding", "utf-16")
    (tmp_path / "list.json").write_text(json.dumps([GOOD], indent=2))
    assert again == first == cli_json(tmp_path, "runs", "import", "list.json", "--set", set_id)
    assert len(cli_json(tmp_path, "runs", "list")) == 1
    assert "--encoding" in cli(tmp_path, "runs", "import", "again.jsonl").stderr


def test_anthropic_blocks_keep_their_order_and_results_are_not_turns(tmp_path):
    use = {"type": "tool_use", "id": "u1", "name": "cancel", "input": {"card": "C-1"}}
    told, thought = {"type": "text", "text": "It costs $25."}, {"type": "thinking", "thinking": "$25"}
    result = {"type": "tool_result", "tool_use_id": "u1", "content": [{"type": "text", "text": "done"}]}

    def line(*blocks):
        said = [
            ("user", "Cancel it."),
            ("assistant", list(blocks)),
            ("user", [result]),
            ("assistant", "Bye."),
        ]
        return {"scenario_id": "S-01", "messages": [{"role": role, "content": c} for role, c in said]}

    set_id = import_scenarios(tmp_path, [CANCELS])
    timely, late = imported(tmp_path, [line(told, use), line(thought, use, told)], "--set", set_id)[
        "conversations"
    ]
    assert (timely["status"], late["status"]) == ("passed", "failed")
    assert [m["role"] for m in timely["messages"]] == ["user", "assistant", "tool", "assistant"]
    assert timely["messages"][2] == {"role": "tool", "content": "done", "tool_call_id": "u1"}


@pytest.mark.parametrize(
    ("made", "status"),
    [
        (
            {"tool_calls": [{"id": "1", "function": {"name": "cancel", "arguments": {"card": "C-1"}}}]},
            "passed",
        ),
        ({"function_call": {"name": "cancel", "arguments": '{"card": "C-1"}'}}, "passed"),
        ({"tool_calls": [{"id": "1", "function": {"name": "cancel", "arguments": "{card: C-1"}}]}, "failed"),
    ],
)
def test_calls_are_read_as_libraries_log_them(tmp_path, made, status):
    messages = [*chat("Cancel it \ud83d", "That is $25."), {"role": "assistant"} | made]
    set_id = import_scenarios(tmp_path, [CANCELS])
    run = imported(tmp_path, [GOOD | {"messages": messages}], "--set", set_id)
    assert run["conversations"][0]["status"] == status


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (GOOD | {"scenario_id": "S-99"}, 'no scenario "S-99"'),
        ({"messages": GOOD["messages"]}, '"scenario_id" is missing'),
        (GOOD | {"replicate": 0}, "is also at log.jsonl, line 1"),
        (GOOD | {"replicate": -1}, "replicate"),
        (GOOD | {"messages": []}, "at least one message"),
        (GOOD | {"messages": [{"role": "robot", "content": "Hi"}]}, 'message 1: "role"'),
        (GOOD | {"messages": [{"role": "assistant", "text": "Hi"}]}, 'neither "content"'),
        (
            GOOD | {"messages": [{"role": "assistant", "content": "", "toolCalls": []}]},
            'Spell it "tool_calls"',
        ),
        (GOOD | {"messages": [{"role": "assistant", "content": [{"type": "call"}]}]}, 'of type "call"'),
        (GOOD | {"messages": [{"role": "assistant", "tool_calls": [{"id": "1"}]}]}, 'no "name"'),
        ([GOOD], "one conversation on each line"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_stored(tmp_path, line, told):
    set_id = import_scenarios(tmp_path, 1)
    message = imported(tmp_path, [GOOD, line], "--set", set_id, code=2)["error"]
    assert message.startswith("log.jsonl, line 2")
    assert told in message
    assert cli_json(tmp_path, "runs", "list") == []


def test_a_log_in_which_the_agent_does_nothing_cannot_pass(tmp_path):
    set_id = import_scenarios(
        tmp_path, [fee_scenario(1, forbidden_tool_calls=[{"id": "F1", "name": "waive"}])]
    )
    (silent,) = imported(tmp_path, [GOOD | {"messages": chat("Hello?", " ")}], "--set", set_id)[
        "conversations"
    ]
    assert (silent["status"], silent["ended"]) == ("failed", "unanswered")


def test_chats_without_a_set_are_stored_and_not_scored(tmp_path):
    run = imported(tmp_path, [{"messages": chat("Hi", "Hello")}] * 2)
    assert (run["counts"]["pending"], run["pass_rate"], run["set_id"]) == (2, None, None)
    assert "no scenario" in cli_json(tmp_path, "runs", "judge", run["id"], code=2)["error"]


def test_a_judge_that_is_down_leaves_errors_that_resume_scores(tmp_path):
    polite = fee_scenario(2, behaviors=[{"id": "B1", "text": "The agent names the fee."}])
    with ModelServer(lambda request: 401) as server:
        write_project(tmp_path, server)
        set_id = import_scenarios(tmp_path, [fee_scenario(1), polite])
        run = imported(tmp_path, [GOOD, GOOD | {"scenario_id": "S-02"}], "--set", set_id, code=5)
        assert [c["status"] for c in run["conversations"]] == ["passed", "error"]
        server.answer = lambda request: yes("It is $25")
        assert cli_json(tmp_path, "runs", "resume", run["id"])["counts"]["passed"] == 2


@pytest.mark.parametrize("name", ["airline-gpt-4.1", "airline-qwen2.5-7b", "retail-gpt-4.1"])
def test_code_agrees_with_the_published_answers(tmp_path, name):
    folder = shared(f"data/judged/{name}")
    answers = json.loads((folder / "answers.json").read_text())
    with ModelServer(lambda request: no()) as server:
        write_project(tmp_path, server)
        set_id = cli_json(tmp_path, "sets", "import", folder / "scenarios.jsonl")["id"]
        run = cli_json(tmp_path, "runs", "import", folder / "conversations.jsonl", "--set", set_id)
    by_code = {
        (c["scenario_id"], v["item"]): v["met"]
        for c in run["conversations"]
        for v in c["verdicts"]
        if v["method"] == "code"
    }
    assert by_code == {(s, item): met for s in answers for item, met in answers[s].items() if item[0] != "B"}
