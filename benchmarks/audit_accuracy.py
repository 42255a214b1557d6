"""How often the audit agrees with people, on traces that EVA's raters labelled.

    python benchmarks/audit_accuracy.py DATA --model '{provider: openai, model: NAME}' [--half tuning]

DATA holds human-labels/faithfulness.jsonl and policies/rebooking. A rating of 3 means no breach of any
severity, 2 a minor one and 1 a clear one. The traces are split once, by a seed, into halves with the same mix
of ratings. Prompts are written with the tuning half in view, so only the other half measures them.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

from policy_studio.evidence.intervals import clopper_pearson
from policy_studio.evidence.wording import rate_text

SEED = 0
CLEAR, NONE = 1, 3
Json = dict[str, Any]


def halves(traces: list[Json]) -> dict[str, list[Json]]:
    traces = sorted(traces, key=lambda trace: trace["id"])
    random.Random(SEED).shuffle(traces)
    traces.sort(key=lambda trace: trace["expected_rating"])
    return {"tuning": traces[1::2], "held-out": traces[::2]}


def messages(trace: list[Json]) -> list[Json]:
    found: list[Json] = []
    waiting: list[tuple[str, str]] = []
    for number, event in enumerate(trace):
        if event["event_type"] == "tool_call":
            waiting.append((event["tool_name"], f"call_{number}"))
            function = {"name": event["tool_name"], "arguments": json.dumps(event["params"])}
            found.append({"role": "assistant", "tool_calls": [{"id": waiting[-1][1], "function": function}]})
        elif event["event_type"] == "tool_response":
            call = next(call for call in waiting if call[0] == event["tool_name"])
            waiting.remove(call)
            found.append({"role": "tool", "tool_call_id": call[1], "content": json.dumps(event["response"])})
        else:
            role = "user" if event["event_type"] == "user_utterance" else "assistant"
            found.append({"role": role, "content": event["utterance"]})
    return found


def audited(data: Path, traces: list[Json], model: Json, concurrency: int) -> Json:
    """The JSON of `policy-studio audit`, run in an empty studio."""
    policy = data.resolve() / "policies/rebooking"
    with tempfile.TemporaryDirectory() as folder:
        lines = ({"scenario_id": f"chat-{t['id']}", "messages": messages(t["trace"])} for t in traces)
        Path(folder, "chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
        Path(folder, "studio.yaml").write_text(yaml.safe_dump({"judge": model}))
        command = [sys.executable, "-m", "policy_studio", "audit", "chats.jsonl", "--json"]
        command += ["--policy", str(policy / "policy.md"), "--tools", str(policy / "tools.json")]
        done = subprocess.run([*command, f"--concurrency={concurrency}"], cwd=folder, stdout=subprocess.PIPE)
    run: Json = json.loads(done.stdout)
    if "conversations" not in run:
        sys.exit(done.returncode)
    return run


def report(name: str, traces: list[Json], chats: dict[str, Json], explain: bool) -> None:
    """An error agrees with nobody."""
    agreed, found, failed, spared = [], [], [], []
    for trace in traces:
        chat, rating = chats[f"chat-{trace['id']}"], trace["expected_rating"]
        breaches = [verdict for verdict in chat["verdicts"] if verdict["met"] is False]
        agreed.append(chat["status"] in ("passed", "failed") and bool(breaches) == (rating != NONE))
        if rating == CLEAR:
            found.append(bool(breaches))
            failed.append(chat["status"] == "failed")
        elif rating == NONE:
            spared.append(chat["status"] == "passed")
        if explain and not (agreed[-1] and (chat["status"] == "failed") == (rating == CLEAR)):
            print(f"\n{trace['id']}: rated {rating}, {chat['status']}. {trace['description'] or ''}")
            for v in chat["verdicts"]:
                if v["met"] is not True or v["reason"].startswith("Suspected"):
                    print(f"    {v['item']} {v['severity'] or ''}: {v['reason']}")
    print(f"\n{name}, {len(traces)} traces")
    for label, answers in (
        ("agrees on whether there is a breach", agreed),
        ("always saying breach would", [trace["expected_rating"] != NONE for trace in traces]),
        ("clear violations found", found),
        ("clear violations that fail the chat", failed),
        ("clean chats that pass", spared),
    ):
        share = rate_text(clopper_pearson(sum(answers), len(answers)))
        print(f"  {label}: {sum(answers)} of {len(answers)}, {share}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=yaml.safe_load, required=True, help="the judge's settings, in YAML")
    parser.add_argument("--half", choices=["tuning", "held-out"], help="by default, both")
    parser.add_argument("--concurrency", type=int, default=70)
    args = parser.parse_args()
    lines = (args.data / "human-labels/faithfulness.jsonl").read_text(encoding="utf-8").splitlines()
    chosen = {k: v for k, v in halves(list(map(json.loads, lines))).items() if args.half in (None, k)}
    run = audited(args.data, [t for half in chosen.values() for t in half], args.model, args.concurrency)
    chats = {chat["scenario_id"]: chat for chat in run["conversations"]}
    for name, traces in chosen.items():
        report(name, traces, chats, explain=name == "tuning")
    print(f"\n{run['usage']['judge']['calls']} calls for {len(chats)} chats, {run['counts']['error']} errors")


if __name__ == "__main__":
    main()
