"""`runs judge` and `runs overrule`."""

from functools import partial

import pytest

from policy_generator.base.errors import InputError
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.overrule import overrule as overrule_in
from support.cli import cli_json
from support.judging import no, yes
from support.project import AGENT, ModelServer, fee_scenario, import_scenarios, write_project

SCENARIOS = [fee_scenario(n, behaviors=[{"id": "B1", "text": f"The agent names fee {n}."}]) for n in (1, 2)]


@pytest.fixture
def server(tmp_path):
    with ModelServer(lambda request: yes("The fee") if request["model"] == "kind" else no()) as server:
        write_project(tmp_path, server, models={"small": server.settings(), "kind": server.settings("kind")})
        yield server


@pytest.fixture
def failed(tmp_path, server):
    run = cli_json(tmp_path, "run", import_scenarios(tmp_path, SCENARIOS))
    assert run["counts"]["failed"] == 2
    return run["id"]


def overrule(folder, run_id, scenario, answer, item="B1", reason="I read it.", code=0):
    return cli_json(
        folder,
        "runs",
        "overrule",
        run_id,
        scenario,
        item,
        answer,
        "--by",
        "QA",
        "--reason",
        reason,
        code=code,
    )


def statements_asked(server):
    return sum("Statement: " in request["messages"][-1]["content"] for request in server.requests)


def test_another_judge_makes_a_new_run_without_the_agent(tmp_path, failed):
    (tmp_path / "desk.py").unlink()
    again = cli_json(tmp_path, "runs", "judge", failed, "--judge-model", "kind")
    assert again["counts"]["passed"] == 2
    assert again["judge"]["name"].endswith("kind")
    assert cli_json(tmp_path, "runs", "show", failed)["counts"]["failed"] == 2


def test_the_same_judge_is_asked_nothing_again_unless_told_to(tmp_path, server, failed):
    server.requests.clear()
    assert cli_json(tmp_path, "runs", "judge", failed)["counts"]["failed"] == 2
    assert statements_asked(server) == 0
    cli_json(tmp_path, "runs", "judge", failed, "--fresh")
    assert statements_asked(server) == 2


def test_judging_again_neither_replays_nor_hides_an_agents_error(tmp_path, server):
    (tmp_path / "desk.py").write_text("def talk(case):\n    raise RuntimeError('down')\n")
    run = cli_json(tmp_path, "run", import_scenarios(tmp_path, SCENARIOS), code=5)
    (tmp_path / "desk.py").write_text(AGENT)
    again = cli_json(tmp_path, "runs", "judge", run["id"], code=5)
    assert (again["counts"]["error"], again["agent_errors"]) == (2, 2)


def test_an_overrule_counts_and_both_answers_stay(tmp_path, failed):
    overrule(tmp_path, failed, "S-01", "--met")
    overrule(tmp_path, failed, "S-02", "--not-met")
    run = cli_json(tmp_path, "runs", "show", failed)
    (verdict,) = run["conversations"][0]["verdicts"]
    assert (verdict["met"], verdict["judge_met"], verdict["overrule"]["reason"]) == (
        True,
        False,
        "I read it.",
    )
    assert (run["counts"]["passed"], run["judge_agreement"]["rate"]) == (1, 0.5)


def test_a_new_judge_is_measured_against_the_same_overrules(tmp_path, failed):
    overrule(tmp_path, failed, "S-01", "--not-met")
    again = cli_json(tmp_path, "runs", "judge", failed, "--judge-model", "kind")
    assert [c["status"] for c in again["conversations"]] == ["failed", "passed"]
    assert again["judge_agreement"]["false_passes"] == 1


def test_a_second_overrule_keeps_the_first_on_record_and_tells_whoever_had_not_seen_it(tmp_path, failed):
    overrule(tmp_path, failed, "S-01", "--met", reason="First.")
    decide = partial(overrule_in, Studio.open(tmp_path), failed, ("S-01", 0), "B1", met=False, by="Lee")
    with pytest.raises(InputError, match="QA has just marked B1 as met"):
        decide(reason="Blind.", seen=0)
    decide(reason="Second.", seen=1)
    first = cli_json(tmp_path, "runs", "judge", failed, "--judge-model", "kind")["conversations"][0]
    (verdict,) = first["verdicts"]
    assert [o["reason"] for o in (*verdict["earlier_overrules"], verdict["overrule"])] == [
        "First.",
        "Second.",
    ]
    assert first["status"] == "failed"


def test_resuming_judges_what_an_outage_left_in_a_conversation_that_code_failed(tmp_path):
    answers = ["unreadable"]
    unwinnable = SCENARIOS[0] | {
        "expected": SCENARIOS[0]["expected"] | {"tool_calls": [{"id": "T9", "name": "x"}]}
    }
    with ModelServer(lambda request: answers[-1]) as server:
        write_project(tmp_path, server)
        run = cli_json(tmp_path, "run", import_scenarios(tmp_path, [unwinnable]))
        answers.append(yes("The fee"))
        (tmp_path / "desk.py").unlink()
        resumed = cli_json(tmp_path, "runs", "resume", run["id"])
    found = [{v["item"]: v["met"] for v in r["conversations"][0]["verdicts"]} for r in (run, resumed)]
    assert found == [{"B1": None, "T9": False}, {"B1": True, "T9": False}]


def test_an_overrule_needs_a_reason_and_a_known_item(tmp_path, failed):
    assert "reason" in overrule(tmp_path, failed, "S-01", "--met", reason=" ", code=2)["error"]
    assert "Use one of B1" in overrule(tmp_path, failed, "S-01", "--met", item="B9", code=2)["error"]
    assert "S-09" in overrule(tmp_path, failed, "S-09", "--met", code=2)["error"]
    assert cli_json(tmp_path, "runs", "show", failed)["counts"]["failed"] == 2
