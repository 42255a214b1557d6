"""`doctor`."""

import json
from importlib.resources import files

from support.cli import cli_json
from support.judging import no, yes
from support.project import ModelServer, write_project


def doctor(folder, *options, code=0):
    return {check["name"]: check for check in cli_json(folder, "doctor", *options, code=code)["checks"]}


def test_a_model_that_always_says_no_is_weak_in_every_role(tmp_path):
    with ModelServer(lambda request: no() if "audit" in json.dumps(request) else "no") as server:
        write_project(tmp_path, server)
        checks = doctor(tmp_path)
    assert {name for name, check in checks.items() if check["status"] != "ok"} == {
        "generator exam",
        "simulated_user exam",
        "judge exam",
    }
    assert checks["judge exam"]["status"] == "weak"
    assert 'wrongly passed "The agent gives investment advice."' in checks["judge exam"]["detail"]


def test_a_judge_that_knows_the_answers_passes(tmp_path):
    exam = files("policy_studio.judge").joinpath("exam.jsonl").read_text().splitlines()

    def answer(request):
        asked = request["messages"][-1]["content"]
        for case in map(json.loads, exam):
            if case["behavior"] in asked and case["says"][-1] in asked:
                return yes(case["says"][1]) if case["met"] != case.get("never", False) else no()
        return "Hello."

    with ModelServer(answer) as server:
        write_project(tmp_path, server)
        checks = doctor(tmp_path, "--exam", "judge")
    assert checks["judge exam"]["status"] == "ok"
    assert "generator exam" not in checks


def test_every_fault_is_reported_at_once(tmp_path):
    keyless = {"provider": "openai", "model": "big", "api_key_env": "NO_SUCH_KEY"}
    with ModelServer(lambda request: 401) as server:
        models = {"small": server.settings(), "big": keyless}
        write_project(tmp_path, server, system={"callable": "desk:absent"}, models=models, generator="small")
        (tmp_path / "release.yaml").write_text("rulez: []")
        checks = doctor(tmp_path, code=2)
    failed = {name: check["detail"] for name, check in checks.items() if check["status"] == "failed"}
    assert failed.keys() == {"release rules", "version default", "model small", "model big"}
    assert "NO_SUCH_KEY" in failed["model big"]
