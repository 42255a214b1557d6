"""Workers, and moving a studio."""

import signal
from contextlib import closing

import psycopg
import pytest

from policy_studio.workflows.project.studio import Studio
from support.cli import Started, cli, cli_json, until
from support.postgres import postgres
from support.project import STALLING_AGENT, ModelServer, fee_scenario, import_scenarios, played, write_project


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


@pytest.fixture
def url(tmp_path, server):
    url = postgres().new_database()
    write_project(tmp_path, server, STALLING_AGENT, database_url=url)
    import_scenarios(tmp_path, 6)
    return url


@pytest.fixture
def store(tmp_path, url):
    with closing(Studio.open(tmp_path).store) as opened:
        yield opened


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, folder=tmp_path):
        started.append(Started(folder, *arguments, "--json"))
        return started[-1]

    yield start
    for command in started:
        command.process.kill()


def running(store):
    return [c.scenario_id for c in store.conversations.having("run-1", "running")]


def test_a_dead_workers_conversation_is_taken_over_across_a_restart(tmp_path, url, store, start):
    (tmp_path / "stall-S-02").touch()
    doomed = start("worker", "--concurrency", 1)
    run = start("run", "set-1", "--workers")
    until(lambda: running(store) == ["S-02"])
    doomed.signal(signal.SIGKILL)
    (tmp_path / "stall-S-02").unlink()
    with psycopg.connect(url) as connection:  # Spares the test the wait.
        connection.execute("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '20 seconds'")
    assert "no live worker" in cli(tmp_path, "runs", "show", "run-1").stderr
    postgres().stop()
    postgres().start()
    heir = start("worker")
    assert run.wait().json["counts"] == {"passed": 6, "failed": 0, "error": 0, "pending": 0}
    assert played(tmp_path) == [f"S-0{number}" for number in range(1, 7)]
    heir.signal(signal.SIGTERM)
    assert heir.wait().json == {"conversations": 5}


def test_cancelling_reaches_every_worker_and_the_run_can_go_on(tmp_path, store, start):
    for id in ("S-01", "S-02"):
        (tmp_path / f"stall-{id}").touch()
        start("worker", "--concurrency", 1)
    run = start("run", "set-1", "--workers")
    until(lambda: len(running(store)) == 2)
    assert "Another process" in cli_json(tmp_path, "runs", "resume", "run-1", code=2)["error"]
    cli_json(tmp_path, "runs", "cancel", "run-1")
    assert run.wait().json["stopped_because"] == "Cancelled."
    until(lambda: store.queue.live_workers("run-1") == 0)
    assert store.runs.entry("run-1").counts["pending"] == 6
    for file in tmp_path.glob("stall-*"):
        file.unlink()
    assert cli_json(tmp_path, "runs", "resume", "run-1", "--workers")["counts"]["passed"] == 6


def test_a_worker_that_is_configured_differently_refuses_the_run(tmp_path, server, url, store, start):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    other_user = {"simulated_user": {"model": "small", "temperature": 0.1}}
    write_project(elsewhere, server, STALLING_AGENT, system=other_user, database_url=url)
    worker = start("worker", folder=elsewhere)
    start("run", "set-1", "--workers")
    until(lambda: "Refusing run-1: the simulated user's temperature was 0.7" in worker.stderr())
    assert store.runs.entry("run-1").by_status == {"waiting": 6}


def test_a_worker_refuses_code_that_was_edited_after_it_started(tmp_path, server, url, start):
    worker = start("worker")
    until(lambda: "Waiting for runs" in worker.stderr())
    write_project(tmp_path, server, STALLING_AGENT + "# edited", database_url=url)
    start("run", "set-1", "--workers")
    assert until(lambda: "Restart the worker" in worker.stderr())
    assert played(tmp_path) == []


def test_conversations_that_share_a_record_take_turns_across_workers(tmp_path, server, url, start):
    exclusive = """
import os, time
def take(case):
    os.mkdir("in-use")
    time.sleep(0.2)
def give_back(case):
    os.rmdir("in-use")
"""
    hooks = {"setup": "desk:take", "teardown": "desk:give_back"}
    write_project(tmp_path, server, STALLING_AGENT + exclusive, system=hooks, database_url=url)
    shared = import_scenarios(tmp_path, [fee_scenario(n) | {"facts": {"card_id": "C-12"}} for n in range(3)])
    start("worker"), start("worker")
    assert cli_json(tmp_path, "run", shared, "--workers")["counts"]["passed"] == 3


def test_a_studio_moves_whole_through_an_archive_to_postgresql(tmp_path, server):
    write_project(tmp_path, server)
    run = cli_json(tmp_path, "run", import_scenarios(tmp_path, 3), "--app-version", "v2")
    assert cli_json(tmp_path, "copy", "archive.db")["runs"] == 1
    assert [file.name for file in tmp_path.glob("*archive*")] == ["archive.db"]
    assert "already exists" in cli_json(tmp_path, "copy", "archive.db", code=2)["error"]

    write_project(tmp_path, server, database_url=postgres().new_database())
    cli_json(tmp_path, "copy", "--from", "archive.db")
    assert cli_json(tmp_path, "runs", "show", "run-1") == run
    assert cli_json(tmp_path, "run", "set-1")["id"] == "run-2"
    assert "already in use" in cli_json(tmp_path, "copy", "--from", "archive.db", code=2)["error"]
