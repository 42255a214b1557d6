"""Workers on a throwaway PostgreSQL: whether they survive faults, and how they scale.

    python benchmarks/workers.py faults [--conversations 2000]
    python benchmarks/workers.py scaling [--conversations 512]

`faults`: four workers, at 0.1 s a call. One is killed after a quarter of the run, and PostgreSQL crashes
for 3 s after half of it. `scaling`: one worker, then four, at 1 s a call. Each worker holds 16 conversations
of 4 turns. The time is that of the whole `run --workers` command, with the workers already waiting.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil
import yaml

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from policy_studio.workflows.project.studio import Studio
from support.cli import until
from support.postgres import Postgres
from support.shared import SHARED

STUDIO = (sys.executable, "-m", "policy_studio")
AGENT = """
def talk(case):
    user = case.simulated_user()
    message = user.opening()
    while message is not None:
        message = user.reply("The fee is $25. Is there anything else?")
    with open("played", "a") as log:
        print(case.id, file=log)
"""


@contextmanager
def team(database, workers, conversations, delay):
    """A project with a set, a model server and waiting workers."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(*command, **streams):
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, text=True, **streams))
            stack.callback(process.kill)
            return process

        server = start(
            sys.executable, SHARED / "tools" / "latency_server.py", f"--delay={delay}", stdout=subprocess.PIPE
        )
        url = server.stdout.readline().strip()
        user = {"provider": "openai_compatible", "base_url": url, "model": "fixed", "max_turns": 4}
        config = {
            "system": {"callable": "desk:talk", "simulated_user": user},
            "database_url": database.new_database(),
        }
        (folder / "studio.yaml").write_text(yaml.safe_dump(config))
        (folder / "desk.py").write_text(AGENT)
        scenario = {
            "description": "A shopper.",
            "goal": "Get a refund.",
            "expected": {"disclosures": [{"id": "D1", "values": ["25"]}]},
        }
        (folder / "set.jsonl").write_text(
            "\n".join(json.dumps(scenario | {"id": f"S-{n}"}) for n in range(conversations))
        )
        subprocess.run(
            [*STUDIO, "sets", "import", "set.jsonl"], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
        log = stack.enter_context((folder / "workers.log").open("a"))
        started = [start(*STUDIO, "worker", stderr=log) for _ in range(workers)]
        until(lambda: (folder / "workers.log").read_text().count("Waiting for runs") == workers)
        yield (
            folder,
            started,
            url,
            lambda: start(*STUDIO, "run", "set-1", "--workers", "--json", stdout=subprocess.PIPE, stderr=log),
        )


def results(folder, run, conversations):
    """Exits unless every conversation has exactly one result."""
    found = json.loads(run.communicate()[0]).get("conversations", ())
    passed = Counter(c["scenario_id"] for c in found if c["status"] == "passed")
    if run.returncode or passed != Counter(f"S-{n}" for n in range(conversations)):
        sys.exit(f"Only {len(passed)} have a result:\n{(folder / 'workers.log').read_text()[-3000:]}")


def faults(database, conversations):
    with team(database, 4, conversations, 0.1) as (folder, workers, _, start_run):
        runs = Studio.open(folder).store.runs
        began, run = time.monotonic(), start_run()

        def reach(share):
            while not any(entry.counts["passed"] >= share * conversations for entry in runs.entries()):
                time.sleep(0.5)

        reach(0.25)
        workers[0].kill()
        reach(0.5)
        database.stop()
        time.sleep(3)
        database.start()
        results(folder, run, conversations)
        twice = len((folder / "played").read_text().split()) - conversations
        alive = sum(worker.poll() is None for worker in workers)
        print(f"{conversations} conversations, one result each, in {time.monotonic() - began:.0f} s.")
        print(f"{alive} workers are alive. {twice} conversations were played to the end a second time.")


def scaling(database, conversations):
    seconds = {}
    for size in (1, 4):
        with team(database, size, conversations, 1) as (folder, workers, url, start_run):
            processes = [psutil.Process(worker.pid) for worker in workers]
            idle, began = cpu_seconds(processes), time.monotonic()
            results(folder, start_run(), conversations)
            seconds[size] = time.monotonic() - began
            calls = httpx.get(url.removesuffix("/v1") + "/stats", trust_env=False).json()["calls"]
            cpu = (cpu_seconds(processes) - idle) / conversations
            memory = max(process.memory_info().rss for process in processes) / 2**20
            print(f"{size} workers: {seconds[size]:.1f} s, {memory:.0f} MB each.", end=" ")
            print(
                f"A conversation: {calls / conversations:.1f} calls, {cpu * 1000:.0f} ms of CPU.", flush=True
            )
    print(f"Four workers are {seconds[1] / seconds[4]:.2f} times as fast as one.")


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("faults", "scaling"))
    parser.add_argument("--conversations", type=int)
    options = parser.parse_args()
    server = Postgres(durable=True)
    try:
        if options.what == "faults":
            faults(server, options.conversations or 2000)
        else:
            scaling(server, options.conversations or 512)
    finally:
        server.remove()
    print(f"Load average: {os.getloadavg()[0]:.1f}")
