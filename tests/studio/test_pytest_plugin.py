import os
import subprocess
import sys

from support.cli import cli_json
from support.project import ModelServer, import_scenarios, write_project

AGENT = """
import threading

together = threading.Barrier(3, timeout=20)


def talk(case):
    together.wait()
    if case.id == "S-03":
        raise RuntimeError("the back end is down")
    user = case.simulated_user()
    user.opening()
    user.end("The fee is $25." if case.id == "S-01" else "There is nothing to pay.")
"""


def pytest_in(folder, *words):
    command = [sys.executable, "-m", "pytest", "-p", "policy_studio.pytest_plugin", "-rA", *words]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}  # Other plugins take seconds to load.
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_the_selected_scenarios_are_played_together_and_an_error_is_no_failure(tmp_path):
    with ModelServer() as server:
        write_project(tmp_path, server, AGENT)
        cli_json(tmp_path, "sets", "export", import_scenarios(tmp_path, 4), "--folder", "sets/fees")
        done = pytest_in(tmp_path, "--policy-set", "sets/fees", "-k", "not S-04")
    assert done.returncode == 1 and "1 failed, 1 passed, 1 deselected, 1 error" in done.stdout
    for shown in (
        "FAILED sets/fees::S-02",
        "R-01 is not met",
        "Turn 1",
        "agent: There is nothing to pay.",
        "ERROR sets/fees::S-03",
        "the back end is down",
    ):
        assert shown in done.stdout
    assert [run["set_id"] for run in cli_json(tmp_path, "runs", "list")] == ["set-1"]


def test_an_unknown_set_stops_the_test_run(tmp_path):
    done = pytest_in(tmp_path, "--policy-set", "set-9")
    assert done.returncode == 2 and 'There is no set "set-9"' in done.stdout


def test_a_test_run_that_does_not_use_it_loads_nothing_else(tmp_path):
    (tmp_path / "test_own.py").write_text(
        "import sys\n"
        "def test_own():\n"
        "    ours = {name for name in sys.modules if name.startswith('policy_')}\n"
        "    assert ours == {'policy_studio', 'policy_studio.pytest_plugin'}\n"
    )
    assert pytest_in(tmp_path).returncode == 0
    assert not (tmp_path / ".policy-studio").exists()
