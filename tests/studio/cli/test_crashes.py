"""Finished work is kept whatever stops a run, on either database."""

import signal

import pytest

from policy_studio.workflows.project.studio import Studio
from support.cli import Started, cli_json, until
from support.postgres import postgres
from support.project import AGENT, STALLING_AGENT, ModelServer, import_scenarios, played, write_project


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgresql"])
def stalled(request, tmp_path, server):
    """A run that has finished S-01 and S-02, and is in the middle of S-03."""
    url = postgres().new_database() if request.param == "postgresql" else None
    write_project(tmp_path, server, STALLING_AGENT, database_url=url)
    (tmp_path / "stall-S-03").touch()
    started = Started(tmp_path, "run", import_scenarios(tmp_path, 4), "--concurrency", 1, "--json")
    store = Studio.open(tmp_path).store
    until(
        lambda: any(
            c.scenario_id == "S-03" and c.messages for c in store.conversations.having("run-1", "running")
        )
    )
    yield started
    started.process.kill()
    store.close()


def assert_resumes_where_it_stopped(folder, cause):
    [entry] = cli_json(folder, "runs", "list")
    assert (entry["status"], entry["counts"]["passed"], entry["counts"]["pending"]) == ("stopped", 2, 2)
    assert cause in entry["stopped_because"]
    (folder / "stall-S-03").unlink()
    assert cli_json(folder, "runs", "resume", "run-1")["counts"]["passed"] == 4
    assert played(folder) == ["S-01", "S-02", "S-03", "S-04"]


def test_a_killed_run_resumes_at_once_and_repeats_nothing(tmp_path, stalled):
    assert "Another process" in cli_json(tmp_path, "runs", "resume", "run-1", code=2)["error"]
    stalled.signal(signal.SIGKILL)
    stalled.wait()
    assert_resumes_where_it_stopped(tmp_path, "process ended")


@pytest.mark.parametrize(
    ("stalled", "number"), [("sqlite", signal.SIGINT), ("sqlite", signal.SIGTERM)], indirect=["stalled"]
)
def test_an_interrupted_run_shows_and_keeps_what_is_finished(tmp_path, stalled, number):
    stalled.signal(number)
    ended = stalled.wait()
    assert (ended.code, ended.json["counts"]["passed"]) == (130, 2)
    assert_resumes_where_it_stopped(tmp_path, "Interrupted")


def test_a_run_can_be_cancelled_from_another_process(tmp_path, stalled):
    cli_json(tmp_path, "runs", "cancel", "run-1")
    assert stalled.wait().code == 5
    assert_resumes_where_it_stopped(tmp_path, "Cancelled")


@pytest.mark.parametrize("stalled", ["postgresql"], indirect=True)
def test_a_run_outlasts_a_restart_of_postgresql(tmp_path, stalled):
    postgres().stop()
    (tmp_path / "stall-S-03").unlink()
    until(lambda: "S-04" in played(tmp_path))
    postgres().start()
    assert stalled.wait().json["counts"]["passed"] == 4


def test_a_full_disk_stops_the_run_cleanly(tmp_path, server):
    fills_up = """
import os, resource
if os.path.exists("full"):
    resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))
"""
    write_project(
        tmp_path, server, fills_up + AGENT.replace('"The fee is $25."', '"The fee is $25." + " " * 20_000')
    )
    set_id = import_scenarios(tmp_path, 60)
    (tmp_path / "full").touch()
    assert "disk is full" in cli_json(tmp_path, "run", set_id, "--concurrency", 1, code=2)["error"]
    assert 0 < cli_json(tmp_path, "runs", "list")[0]["counts"]["passed"] < 60
    (tmp_path / "full").unlink()
    assert cli_json(tmp_path, "runs", "resume", "run-1")["counts"]["passed"] == 60
