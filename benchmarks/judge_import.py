"""Time and memory to import and score logged conversations whose items code decides.

    python benchmarks/judge_import.py [--count 10000] [--like FOLDER]

The conversations are short and made up, each with its own numbers. With --like they are copies of those
in a folder of scenarios.jsonl and conversations.jsonl, less the items that need a model.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

COMMAND = [sys.executable, "-c", "from policy_studio.cli import main; main()"]
EXPECTED = {
    "disclosures": [
        {"id": "D1", "values": ["420", "2026-03-02"], "before": "T2"},
        {"id": "D2", "values": ["5-7 business days"]},
    ],
    "tool_calls": [
        {"id": "T1", "name": "verify_identity"},
        {"id": "T2", "name": "cancel_card", "arguments": {"card_id": "C-12"}, "after": ["T1"]},
    ],
    "forbidden_tool_calls": [{"id": "F1", "name": "waive_fee"}],
    "forbidden_disclosures": [{"id": "X1", "values": ["9912"]}],
    "no_other_calls_to": ["cancel_card"],
}


def made_up(count):
    def call(name, **arguments):
        made = {
            "id": name,
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        return [
            {"role": "assistant", "content": None, "tool_calls": [made]},
            {"role": "tool", "tool_call_id": name, "content": '{"ok": true}'},
        ]

    def conversation(n):
        owed = "$420.00" if n % 10 else "$4,200"
        messages = [
            {"role": "user", "content": "Hello, I would like to cancel my card."},
            {"role": "assistant", "content": f"I can help, and your case is {n}-A. What is your user id?"},
            {"role": "user", "content": f"It is U-{n}."},
            *call("verify_identity", user_id=f"U-{n}"),
            {"role": "assistant", "content": f"Thanks, U-{n}. You owe {owed} by March 2, 2026. Go ahead?"},
            {"role": "user", "content": "Yes, please."},
            *call("cancel_card", card_id="C-12"),
            {"role": "assistant", "content": f"It is cancelled. Letter L-{n} comes in 5 to 7 business days."},
        ]
        return {"scenario_id": f"S-{n % 100}", "messages": messages}

    scenarios = [{"id": f"S-{n}", "description": "-", "goal": "-", "expected": EXPECTED} for n in range(100)]
    return scenarios, map(conversation, range(count))


def copied(folder, count):
    scenarios, logs = (
        list(map(json.loads, (folder / name).read_text(encoding="utf-8").splitlines()))
        for name in ("scenarios.jsonl", "conversations.jsonl")
    )
    for scenario in scenarios:
        scenario["expected"]["behaviors"] = []
    checked = {scenario["id"] for scenario in scenarios if any(scenario["expected"].values())}

    def distinct(log, n):
        """No two replies are the same, so that no cache flatters the result."""
        messages = [
            m | {"content": f"{m['content']} (R-{n})"} if m["role"] == "assistant" and m["content"] else m
            for m in log["messages"]
        ]
        return log | {"replicate": n, "messages": messages}

    usable = [log for log in logs if log["scenario_id"] in checked]
    return scenarios, map(distinct, islice(cycle(usable), count), range(count))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--like", type=Path)
    args = parser.parse_args()
    contents = copied(args.like, args.count) if args.like else made_up(args.count)
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in zip(("scenarios", "log"), contents, strict=True):
            with Path(folder, name).open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        subprocess.run([*COMMAND, "sets", "import", "scenarios"], cwd=folder, check=True, capture_output=True)
        print(f"{args.count} conversations, {Path(folder, 'log').stat().st_size / 1e6:.0f} MB")
        for options in ([], ["--json", "--app-version", "again"]):
            started = time.monotonic()
            command = [*COMMAND, "runs", "import", "log", "--set", "set-1", *options]
            child = subprocess.Popen(
                command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, used = os.wait4(child.pid, 0)
            if status:
                sys.exit("The import failed.")
            print(
                f"runs import {' '.join(options[:1]):6} {time.monotonic() - started:5.1f} s, "
                f"{used.ru_utime + used.ru_stime:5.1f} s of CPU, {used.ru_maxrss / 1024:.0f} MB at peak"
            )
        subprocess.run([*COMMAND, "runs", "list"], cwd=folder, check=True)


if __name__ == "__main__":
    main()
