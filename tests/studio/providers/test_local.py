import asyncio
import json
import subprocess
import sys

import pytest

from policy_generator.llm.model import Message, ModelUnavailableError, Request
from policy_studio.providers.local.model import LocalModel
from policy_studio.providers.local.runaways import has_run_away
from policy_studio.providers.local.watchdog import killed_if_idle
from support.cli import Started, cli
from support.project import ModelServer, import_scenarios, write_project

SMALLEST = {"provider": "local", "model": "HuggingFaceTB/SmolLM2-135M-Instruct"}
DESIGNS_LOOP = """
from policy_studio import current_case

def talk(case):
    user = current_case().simulated_user()
    message = user.opening()
    while message is not None:
        message = user.reply("We open at nine.")
"""
BARE = {"id": "S-01", "description": "A shop owner.", "goal": "Learn when the bank opens."}


@pytest.mark.real_model
def test_a_real_model_plays_a_scenario_that_has_only_a_goal(tmp_path):
    user = SMALLEST | {"max_turns": 2, "max_tokens": 30, "temperature": 0, "vetting": False}
    with ModelServer() as unused:
        write_project(tmp_path, unused, DESIGNS_LOOP, system={"simulated_user": user}, judge=SMALLEST)
        done = Started(tmp_path, "run", import_scenarios(tmp_path, [BARE]), "--json").wait(300)
    (talk,) = done.json["conversations"]
    assert talk["status"] in ("passed", "failed")
    assert [message["role"] for message in talk["messages"][:2]] == ["user", "assistant"]
    assert talk["messages"][0]["content"].strip()
    assert unused.requests == []


def test_a_folder_without_weights_is_named(tmp_path):
    (tmp_path / "empty").mkdir()
    user = {"provider": "local", "model": str(tmp_path / "empty")}
    with ModelServer() as server:
        write_project(tmp_path, server, DESIGNS_LOOP, system={"simulated_user": user})
        done = cli(tmp_path, "run", import_scenarios(tmp_path, [BARE]))
    assert (done.code, "holds no .safetensors" in " ".join(done.stdout.split())) == (5, True)


def test_a_model_that_the_engine_cannot_run_fails_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("model.safetensors", "tokenizer.json"):
        (tmp_path / name).touch()
    (tmp_path / "config.json").write_text('{"architectures": ["UnheardOfForCausalLM"]}')
    with pytest.raises(ModelUnavailableError, match=r"Cannot quantise.*UnheardOfForCausalLM"):
        asyncio.run(LocalModel(str(tmp_path)).complete(Request((Message(role="user", content="Hi."),))))


def written(prompt, schema):
    request = Request((Message(role="user", content=prompt),), max_tokens=400, schema=schema)
    return asyncio.run(LocalModel(SMALLEST["model"]).complete(request))


@pytest.mark.real_model
@pytest.mark.parametrize("bounds", [{}, {"minimum": 0.1, "maximum": 0.9}])
def test_a_number_cannot_go_on_for_ever(bounds):
    schema = {"type": "object", "properties": {"n": {"type": "number"} | bounds}, "required": ["n"]}
    answer = written('Copy this: {"n": 0.33333333333333333333}', schema | {"additionalProperties": False})
    assert len(str(json.loads(answer.text)["n"]).partition(".")[2]) <= 3


@pytest.mark.real_model
def test_a_number_may_be_negative():
    assert json.loads(written("Say -2.", {"type": "number", "minimum": -3, "maximum": -1}).text) < 0


@pytest.mark.real_model
def test_a_runaway_is_cut_off_and_the_engine_goes_on():
    answer = written("Go.", {"type": "string", "pattern": "^(1 2 ){200}$"})
    assert (answer.truncated, len(answer.text) < 100, answer.usage.input_tokens > 0) == (True, True, True)
    assert written("Go.", {"const": "done"}).text == '"done"'


@pytest.mark.parametrize(
    ("text", "ran_away"),
    [
        ('{"fee": 0.' + "0" * 60, True),
        ("Thanks. " + "I want a refund. " * 5, True),
        ("The fee is 1000000000.", False),
        ("-" * 80 + " and then it went on", False),
    ],
)
def test_a_runaway_is_a_long_repetition_at_the_end(text, ran_away):
    assert has_run_away(text) == ran_away


@pytest.mark.parametrize(
    ("code", "hangs"), [("time.sleep(60)", True), ("while time.process_time() < 1.2: pass", False)]
)
def test_an_idle_child_is_killed_and_a_busy_one_is_not(code, hangs):
    command = [sys.executable, "-c", f"import time\n{code}"]
    with subprocess.Popen(command, text=True) as child, killed_if_idle(child, 0.5) as hung:
        assert (bool(child.wait()), hung.is_set()) == (hangs, hangs)
