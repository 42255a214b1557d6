"""Time the studio's pages in Chromium, with 51 sets, 10,000 conversations and an audit stored.

    python benchmarks/pages.py [--runs 10]

A page's time runs from a click on its link until its last part shows, as a median of 5 after one visit.
The audit has as many chats as one run has conversations.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from policy_studio.results.audit import AuditOf
from policy_studio.workflows.labels import draws as labels
from policy_studio.workflows.project.studio import Studio
from support import courses
from support.browser import App, Visitor, chromium
from support.cli import Started
from support.evidence import played, stored_run, stored_set, verdict
from support.project import ModelServer, fee_scenario, import_scenarios, write_project

SETS, SCENARIOS, CONVERSATIONS = 50, 100, 10_000
PAGES = {
    "/": "1–25 of 51",
    "/set?id=set-50": "Items to check",
    "/set?id=set-50&tab=policy": "Scenarios test",
    "/set?id=set-51": "Why this outcome is due",
    "/set?id=set-51&tab=playbook": "Where the policy can be read two ways",
    "/set?id=set-51&tab=changes": "The playbook",
    "/scenario?set=set-51&id=S-01": "Save as a revision",
    "/new-run?set=set-50": "Start run",
    "/run?id=run-3": "By ending",
    "/conversation?run=run-3&scenario=S-01": "of 2 met",
    "/compare?baseline=run-2&candidate=run-3": "By rule",
    "/release-rules?candidate=run-3": "Save the rules",
    "/trend?set=set-50": "State the balance.",
    "/realism?run=run-3": "Lower bound",
    "/audits": "chats.jsonl",
    "/new-audit": "The estimate will show",
    "/run?id=run-1": "1–15 of",
    "/new-set": "What was read will show",
    "/models": "From studio.yaml",
}
AWAY = "/set?id=none"
ON_CUE = """
import time
from pathlib import Path

def talk(case):
    user = case.simulated_user()
    user.opening()
    for turn in range(5):
        while not Path(f"cue-{turn}").exists():
            time.sleep(0.01)
        user.reply(f"Answer number {turn}. Which card is it?")
    time.sleep(3)
"""


def fill(folder, runs):
    studio = Studio.open(folder)
    last = [stored_set(studio, SCENARIOS) for _ in range(SETS)][-1]
    made = courses.made()
    parts = {name: getattr(made, name) for name in ("rules", "scenarios", "playbook", "strength")}
    stored_set(studio, policy=courses.POLICY, tools=courses.TOOLS, revises=last.id, **parts)

    size = CONVERSATIONS // runs
    chats = [
        played(f"chat-{n}").scored(
            [verdict(bool(n % 7), rule.id, rule.id, kind="rule") for rule in last.rules]
        )
        for n in range(size)
    ]
    audit = AuditOf(set_id=last.id, file="chats.jsonl", chats=size)
    stored_run(studio, last, "P", set_id=None, simulated_user=None, audit=audit, conversations=chats)
    for run in range(runs):
        marks = [("P" if (n + run) % 7 else "F") * (size // SCENARIOS) for n in range(SCENARIOS)]
        stored_run(studio, last, marks)
    labels.draw(studio, "run-3", 30)
    studio.store.close()


def seconds_until(visitor, text, action):
    began = time.monotonic()
    action()
    visitor.page.wait_for_function(
        "text => document.querySelector('.stMain').innerText.includes(text)", arg=text, polling=20
    )
    return time.monotonic() - began


def visit(visitor, path, text):
    seconds = seconds_until(visitor, text, lambda: visitor.go(path))
    visitor.settle()
    visitor.go(AWAY)
    visitor.sees("There is nothing at this address")
    return seconds


def main(runs):
    with tempfile.TemporaryDirectory() as name, ModelServer(lambda request: "No, the blue one.") as server:
        folder = Path(name)
        write_project(folder, server, ON_CUE)
        (folder / "release.yaml").write_text("rules: [{id: overall, metric: pass_rate, min: 0.7}]")
        fill(folder, runs)
        with App(folder) as app, chromium() as browser:
            visitor = Visitor(browser, app.url)
            visitor.open(AWAY)
            for path, text in PAGES.items():
                first, *later = (visit(visitor, path, text) for _ in range(6))
                print(f"{path}: {statistics.median(later):.2f} s; the first time {first:.2f} s", flush=True)

            playing = Started(folder, "run", import_scenarios(folder, [fee_scenario(1)]))
            time.sleep(5)
            visitor.open(f"/run?id=run-{runs + 2}")
            visitor.sees("What is the fee?")
            waits = [seconds_until(visitor, f"number {n}", (folder / f"cue-{n}").touch) for n in range(5)]
            print(f"A live message: {statistics.median(waits):.2f} s; at most {max(waits):.2f} s")
            playing.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=10, help="how many runs share the conversations")
    main(parser.parse_args().runs)
