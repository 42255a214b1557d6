"""Time whole runs against a model of fixed latency, beside Oloproof if it is given.

    python benchmarks/speed.py [--conversations 512] [--runs 3] [--weak] [--overlap] [--oloproof PATH]

Each persona sends 4 messages, 64 conversations at once, and every model call takes 250 ms. The agent
always asks a question, so a strong simulated user makes five calls, and 10 s is the floor for 512
conversations. A weak one checks its goal on every turn, and twice redrafts the server's opening, which misses
the goal: ten calls, and 20 s. The time is that of the whole process, results stored.
PATH is the `oloproof` command of an environment of its own.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import yaml

SERVER = Path(__file__).parents[2] / "shared" / "tools" / "latency_server.py"
STUDIO = str(Path(sys.executable).with_name("policy-studio"))
TURNS = 4
AT_ONCE = 64
AGENT = """
from {package} import current_case

def talk(case):
    user = current_case().simulated_user()
    message = user.opening()
    while message is not None:
        message = user.reply("I am looking into it. Could you tell me more?")
    return {{}}
"""


def write_project(folder, package, conversations, user):
    """The same agent, personas and simulated user for either product."""
    (folder / "desk.py").write_text(AGENT.format(package=package))
    with (folder / "personas.jsonl").open("w") as file:
        for number in range(conversations):
            persona = {"description": f"Shopper {number}. Writes briefly.", "goal": "Get a refund."}
            print(json.dumps({"id": f"S-{number}", "input": {"persona": persona}}), file=file)
    return {"name": "desk", "callable": "desk:talk", "simulated_user": user}


def policy_studio(folder, user, options):
    own = {"overlap": options.overlap, "capability": "weak" if options.weak else "strong"}
    system = write_project(folder, "policy_studio", options.conversations, user | own)
    (folder / "studio.yaml").write_text(yaml.safe_dump({"system": system}))
    imported = subprocess.check_output([STUDIO, "sets", "import", "personas.jsonl", "--json"], cwd=folder)
    return [STUDIO, "run", json.loads(imported)["id"], "--concurrency", str(AT_ONCE), "--json"]


def oloproof(folder, user, options):
    config = {
        "version": 1,
        "project": "desk",
        "dataset": "personas.jsonl",
        "system": write_project(folder, "oloproof", options.conversations, user) | {"version": "v1"},
        "concurrency": {"system": AT_ONCE},
        "evaluators": [{"type": "goal_reached"}],
    }
    (folder / "oloproof.yaml").write_text(yaml.safe_dump(config))
    return [options.oloproof, "run"]


def measure(prepare, url, options):
    """Seconds, CPU seconds, peak megabytes and model calls of one run in a fresh folder."""
    user = {"provider": "openai_compatible", "base_url": url, "model": "fixed", "max_turns": TURNS}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        command = prepare(Path(folder), user, options)
        before, started = calls(url), time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, used = os.wait4(process.pid, 0)
        seconds, made = time.perf_counter() - started, calls(url) - before
        if status or made < TURNS * options.conversations:
            output.seek(0)
            sys.exit(f"{command[0]} did not play every conversation:\n{output.read()[-2000:]}")
    return seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, made


def calls(url):
    return httpx.get(url.removesuffix("/v1") + "/stats", trust_env=False).json()["calls"]


def report(name, figures):
    seconds, cpu, megabytes, made = figures
    print(f"{name}: {seconds:.1f} s, {cpu:.1f} s of CPU, {megabytes:.0f} MB, {made:.0f} calls", flush=True)


def main(options):
    products = [policy_studio, *([oloproof] if options.oloproof else [])]
    runs = {product.__name__: [] for product in products}
    with subprocess.Popen([sys.executable, SERVER], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            for product in products * options.runs:
                runs[product.__name__].append(measure(product, url, options))
                report(f"  {product.__name__} (load {os.getloadavg()[0]:.1f})", runs[product.__name__][-1])
        finally:
            server.kill()
    medians = {
        name: [statistics.median(column) for column in zip(*rows, strict=True)] for name, rows in runs.items()
    }
    for name, figures in medians.items():
        report(f"{name}, median", figures)
    if options.oloproof:
        print(f"Oloproof takes {medians['oloproof'][0] / medians['policy_studio'][0]:.2f} times as long.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--conversations", type=int, default=512)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--weak", action="store_true", help="play the simulated user as a weak model")
    parser.add_argument("--overlap", action="store_true", help="draft while the goal is being checked")
    parser.add_argument("--oloproof", metavar="PATH")
    main(parser.parse_args())
