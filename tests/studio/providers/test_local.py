import pytest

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
