import asyncio
import threading
from contextlib import aclosing

import pytest

from policy_studio.runner.agents.targets import load_target
from policy_studio.runner.play import play
from policy_studio.runner.schedule import schedule
from policy_studio.runner.settings import VersionSettings
from policy_studio.runner.user.simulated_user import SimulatedUser
from support.cli import cli_json
from support.project import ModelServer, import_scenarios, write_project
from support.servers import played, user_model, version_of
from support.talk import scenario


def jobs(count):
    return [(scenario(f"S-{number}"), 0) for number in range(count)]


def play_all(version, folder, count, concurrency):
    async def run():
        async with aclosing(load_target(version, folder)) as target:

            async def work(case, replicate):
                done.append(await play(case, replicate, target, SimulatedUser(user_model())))

            await schedule(jobs(count), work, concurrency=concurrency)

    done = []
    asyncio.run(run())
    return done


@pytest.mark.parametrize("wrap", [lambda wait: wait(), asyncio.to_thread])
def test_forty_blocking_agents_really_run_at_once(tmp_path, wrap):
    everyone = threading.Barrier(40, timeout=30)
    done = play_all(version_of(lambda case: wrap(everyone.wait)), tmp_path, 40, concurrency=40)
    assert [c.error for c in done] == [None] * 40


def test_an_async_agent_that_blocks_for_ever_does_not_take_later_conversations_with_it(tmp_path):
    release = threading.Event()

    async def talk(case):
        if case.id == "S-0":
            release.wait()

    done = play_all(version_of(talk, timeout=1), tmp_path, 2, concurrency=1)
    release.set()
    assert [c.status for c in done] == ["error", "judging"]


def test_a_hung_agent_does_not_block_exit(tmp_path):
    agent = "import time\n\ndef talk(case):\n    time.sleep(3600)\n"
    hung = {"versions": {"hung": {"callable": "desk:talk", "timeout": 0.2}}}
    with ModelServer() as server:
        write_project(tmp_path, server, agent, system=hung)
        run = cli_json(tmp_path, "run", import_scenarios(tmp_path, 2), "--app-version", "hung", code=5)
    assert run["counts"]["error"] == 2


def test_conversations_that_share_a_record_take_turns_while_others_overtake(tmp_path):
    users = {"A": "U-1", "B": "U-1", "C": "U-2"}
    cases = [(scenario(id, {"facts": {"user_id": user, "age": 40}}), 0) for id, user in users.items()]
    log = []

    async def work(case, replicate):
        log.append(f"{case.id} starts")
        await asyncio.sleep(0)
        log.append(f"{case.id} ends")

    target = load_target(version_of(print, shared_records=True), tmp_path)
    asyncio.run(schedule(cases, work, concurrency=2, records=target.records))
    assert log == ["A starts", "C starts", "A ends", "C ends", "B starts", "B ends"]
    assert not load_target(version_of(print), tmp_path).records(cases[0][0])


def test_an_outage_stops_new_jobs_and_gives_its_cause():
    begun = []

    async def work(case, replicate):
        begun.append(case.id)

    cause = asyncio.run(schedule(jobs(50), work, concurrency=2, stop=lambda: "Down." if begun else None))
    assert (cause, begun) == ("Down.", ["S-0", "S-1"])


def test_an_exception_cancels_the_jobs_in_flight_and_is_raised_as_it_is():
    tidied = []

    async def work(case, replicate):
        if case.id == "S-2":
            raise OSError("disk full")
        try:
            await asyncio.Event().wait()
        finally:
            tidied.append(case.id)

    with pytest.raises(OSError, match="disk full"):
        asyncio.run(schedule(jobs(9), work, concurrency=3))
    assert sorted(tidied) == ["S-0", "S-1"]


@pytest.mark.parametrize(
    ("breaks", "steps", "source"),
    [
        ("setup", "setup teardown", "tool"),
        ("talk", "setup talk teardown", "agent"),
        ("teardown", "setup talk teardown", "tool"),
    ],
)
def test_the_tear_down_runs_whatever_broke(tmp_path, breaks, steps, source):
    log = tmp_path / "log"
    step = "def {0}(case):\n    print('{0}', file=open({1!r}, 'a'), flush=True)\n    assert '{0}' != '{2}'\n"
    names = ("setup", "talk", "teardown")
    (tmp_path / "hooks.py").write_text("\n".join(step.format(name, str(log), breaks) for name in names))
    version = VersionSettings(callable="hooks:talk", setup="hooks:setup", teardown="hooks:teardown")
    assert played(version, folder=tmp_path).error.source == source
    assert log.read_text().split() == steps.split()
