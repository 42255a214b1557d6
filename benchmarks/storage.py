"""Time `runs list` and `runs show` on a studio that holds 100,000 conversations.

    python benchmarks/storage.py [--runs 10] [--postgres]

Each conversation has 10 messages and 4 verdicts. The time is the whole process's, as a median of 3.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sqlalchemy import text

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from policy_generator.llm.model import Usage
from policy_studio.results.conversation import Verdict
from policy_studio.results.runs import Run, Stamp
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.workflows.project.studio import Studio
from support.postgres import postgres
from support.talk import agent, call, conversation, scenario, user

CONVERSATIONS = 100_000
SCENARIOS = 1000


def judged(passes):
    turn = user("I would like to cancel my card, please. It ends in 4412.") + agent(
        "Let me look into that. " * 8
    )
    verdicts = [
        Verdict(
            item=f"D{n}",
            kind="disclosure",
            rule=f"R-0{n}",
            met=passes or n > 1,
            method="code",
            turn=n,
            quote="The fee is $25.",
            reason='Said "25".',
        )
        for n in range(1, 5)
    ]
    usage = {"simulated_user": Usage(calls=8, input_tokens=2400, output_tokens=160, seconds=8)}
    return conversation(turn * 4, call("cancel_card", card_id="C-12"), usage=usage).scored(verdicts)


def fill(store, runs):
    scenarios = [scenario(f"S-{n}") for n in range(SCENARIOS)]
    common = {"id": "", "application": "default", "created_at": now()}
    set_id = store.sets.create(SimulationSet(name="fees", status="ready", scenarios=scenarios, **common))
    kinds = {passes: judged(passes) for passes in (True, False)}
    size = CONVERSATIONS // runs
    for _ in range(runs):
        conversations = (
            kinds[n % 7 > 0].model_copy(
                update={"scenario_id": f"S-{n % SCENARIOS}", "replicate": n // SCENARIOS}
            )
            for n in range(size)
        )
        draft = Run(set_id=set_id, agent=Stamp(name="v1"), replicates=-(-size // SCENARIOS), **common)
        store.runs.create(draft, conversations=conversations)


def megabytes(database):
    if database.file:
        return database.file.stat().st_size / 2**20
    with database.engine.connect() as connection:
        return connection.scalar(text("SELECT pg_database_size(current_database())")) / 2**20


def measure(folder, *arguments):
    began = time.monotonic()
    process = subprocess.Popen(
        [sys.executable, "-m", "policy_studio", *arguments], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed.")
    return time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main(options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "studio.yaml").write_text(
            f"database_url: {postgres().new_database()}" if options.postgres else ""
        )
        store = Studio.open(Path(folder)).store
        began = time.monotonic()
        fill(store, options.runs)
        store.close()
        seconds = time.monotonic() - began
        print(f"Stored {options.runs} runs in {seconds:.1f} s: {megabytes(store.database):.0f} MB.")
        for arguments in (("runs", "list"), ("runs", "show", "run-1"), ("runs", "show", "run-1", "--json")):
            figures = zip(*(measure(folder, *arguments) for _ in range(3)), strict=True)
            seconds, cpu, memory = map(statistics.median, figures)
            print(f"{' '.join(arguments)}: {seconds:.2f} s, {cpu:.2f} s of CPU, {memory:.0f} MB", flush=True)
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--postgres", action="store_true", help="use a throwaway PostgreSQL")
    main(parser.parse_args())
