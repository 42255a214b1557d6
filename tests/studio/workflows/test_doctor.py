"""`doctor`."""

import json
from importlib.resources import files

from support.cli import cli_json
from support.judging import no, yes
from support.project import ModelServer, write_project
from support.servers import JsonServer, chat_reply
from support.services import refusal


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
    assert "Its capability is strong, and the exam disagrees" in checks["judge exam"]["detail"]
    assert "disagrees" not in checks["generator exam"]["detail"]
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


def on(server):
    return {"small": {"provider": "openai_compatible", "base_url": server.url, "model": "m", "retries": 0}}


def test_a_server_that_greets_but_cannot_take_a_roles_requests_fails(tmp_path):
    def small(body):
        if "tools" in body:
            return refusal(400, "This model does not support tools")
        return chat_reply("Hi", usage={"prompt_tokens": min(8192, len(json.dumps(body)) // 4)})

    with ModelServer() as unused, JsonServer(small) as server:
        system = {"versions": {"draft": {"prompt_text": "Help.", "model": "small"}}}
        write_project(tmp_path, unused, system=system, models=on(server), generator="small")
        checks = doctor(tmp_path, "--exam", "none", code=2)
    failed = {name: check["detail"] for name, check in checks.items() if check["status"] == "failed"}
    assert failed.keys() == {"version draft", "generator requests"}
    assert "OLLAMA_CONTEXT_LENGTH" in failed["generator requests"]
    assert any("$defs" in json.dumps(body.get("response_format")) for body in server.bodies)


def test_a_prompt_versions_model_is_taken_through_a_tool_round(tmp_path):
    call = chat_reply(None, tool_calls=[{"id": "c", "function": {"name": "get_fee", "arguments": "{}"}}])
    with ModelServer() as unused, JsonServer(call, chat_reply("It is $25.")) as server:
        system = {"versions": {"draft": {"prompt_text": "Help.", "model": "small"}}}
        write_project(tmp_path, unused, system=system, models=on(server))
        statuses = [doctor(tmp_path, "--exam", "none")["version draft"]["status"] for _ in range(2)]
    assert (statuses, server.bodies[1]["messages"][-1]["role"]) == (["ok", "weak"], "tool")


def test_a_strong_generator_must_compile_a_playbook(tmp_path):
    with ModelServer() as server:
        write_project(tmp_path, server, generator="small")
        check = doctor(tmp_path, "--exam", "generator")["generator exam"]
    assert check["status"] == "weak"
    assert "wrote no playbook" in check["detail"] and '"capability: weak"' in check["detail"]


def test_a_weak_model_that_passes_a_strong_ones_exam_is_pointed_out(tmp_path):
    def customer(request):
        asked = json.dumps(request["messages"][-1])
        if "Has the goal been reached?" in asked:
            return "yes" if "Done." in asked else "no"
        return "It is H-4172." if "What is your hire number" in str(request) else "Can I extend my hire?"

    with ModelServer(customer) as server:
        write_project(tmp_path, server, models={"small": server.settings() | {"capability": "weak"}})
        check = doctor(tmp_path, "--exam", "simulated_user")["simulated_user exam"]
    assert (check["status"], 'Try "capability: strong"' in check["detail"]) == ("ok", True), check
