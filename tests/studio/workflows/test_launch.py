"""What the browser may start, and what it may not name."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from policy_generator.base.errors import InputError
from policy_studio.workflows.jobs import launch
from policy_studio.workflows.project import registry
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.plan import RunRequest
from policy_studio.workflows.sets.create import plan_set
from policy_studio.workflows.sets.sources import Source
from support.cli import cli_json, until
from support.project import STALLING_AGENT, ModelServer, import_scenarios, played, write_project


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


@pytest.fixture
def studio(tmp_path, server):
    versions = {"absent": {"callable": "nowhere:talk"}, "fatal": {"callable": "desk:die"}}
    agent = STALLING_AGENT + "\ndef die(case):\n    import os\n    os.kill(os.getpid(), 9)\n"
    write_project(tmp_path, server, agent, system={"versions": versions})
    import_scenarios(tmp_path, 2)
    return Studio.open(tmp_path)


def ended(studio, run_id):
    until(lambda: studio.store.runs.entry(run_id).status != "running" and not studio.store.runs.owned(run_id))
    return studio.store.runs.entry(run_id)


def test_a_double_click_starts_one_run_that_can_be_cancelled_and_resumed(tmp_path, studio):
    (tmp_path / "stall-S-02").touch()
    with ThreadPoolExecutor(2) as pool:
        [run_id] = set(pool.map(lambda _: launch.launch_run(studio, "set-1", RunRequest()), range(2)))
    until(lambda: studio.store.runs.entry(run_id).counts["passed"])
    studio.store.runs.cancel(run_id)
    assert ended(studio, run_id).stopped_because == "Cancelled."
    (tmp_path / "stall-S-02").unlink()
    launch.relaunch_run(studio, run_id)
    run = ended(studio, run_id)
    assert (run.status, run.counts["passed"], run.agent.settings["callable"]) == ("finished", 2, "desk:talk")
    assert played(tmp_path).count("S-01") == 1
    assert str(tmp_path) not in sys.path, "the user's code was imported into the app"


def test_a_process_that_fails_or_dies_shows_as_stopped_with_the_cause(studio):
    absent, fatal = (launch.launch_run(studio, "set-1", RunRequest(version=v)) for v in ("absent", "fatal"))
    assert "there is no nowhere.py" in ended(studio, absent).stopped_because
    # The process's lock goes with it, a moment before the app records how it died.
    assert "killed by signal 9" in until(lambda: ended(studio, fatal).stopped_because)


def test_a_double_click_generates_one_set(studio, server):
    server.answer = lambda request: 401
    plan = plan_set(studio, Source("typed", "You must verify the customer's identity."))
    assert launch.launch_set(studio, plan) == launch.launch_set(studio, plan) == "set-2"
    assert "401" in until(lambda: studio.store.sets.get("set-2").error)


def test_a_version_added_in_the_browser_runs_from_the_command_line(tmp_path, studio, server):
    server.answer = lambda request: "yes" if "yes or no" in str(request).lower() else "The fee is $25."
    other = registry.add_application(studio, "Kart masası")
    registry.add_model(other, "added", server.settings("other"))
    registry.add_version(other, "draft", {"prompt_text": "State the fee.", "model": "added"})
    run = cli_json(tmp_path, "run", "set-1", "--app", "Kart masası")
    assert (run["application"], run["agent"]["name"], run["counts"]["passed"]) == ("Kart masası", "draft", 2)
    assert "draft" not in studio.versions()


def test_studio_yaml_wins_a_clash(tmp_path, studio, server):
    registry.add_model(studio, "big", server.settings("from-the-app"))
    write_project(tmp_path, server, models={"big": server.settings("from-the-file")})
    reopened = Studio.open(tmp_path)
    assert reopened.models()["big"].model == "from-the-file"
    with pytest.raises(InputError, match="declared in studio"):
        registry.add_model(reopened, "big", server.settings())


def test_the_browser_cannot_name_code_a_file_or_a_variable_to_send(tmp_path, studio, server):
    (tmp_path / "weights" / "mine").mkdir(parents=True)
    http = {"url": server.url}
    for version in [
        {"callable": "desk:talk"},
        {"respond": "desk:talk"},
        {"http": http, "setup": "desk:talk"},
        {"prompt": "studio.yaml"},
        {"prompt_text": "Hi.", "model": server.settings() | {"api_key_env": "DESK_KEY"}},
        {"http": http | {"headers": {"Authorization": "Bearer ${DESK_KEY}"}}},
        {"http": http | {"headers": {"Authorization": "Bearer sk-literal"}}},
    ]:
        with pytest.raises(InputError):
            registry.add_version(studio, "new", version)
    for model in [
        server.settings() | {"api_key_env": "DESK_KEY"},
        server.settings() | {"provider": "openai"},
        {"provider": "local", "model": str(tmp_path)},
        {"provider": "local", "model": "weights/mine"},
    ]:
        with pytest.raises(InputError):
            registry.add_model(studio, "new", model)
    assert (studio.store.registry.models(), studio.store.registry.versions("desk")) == ({}, {})
