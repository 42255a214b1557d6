"""A judge's accuracy and false passes, beside those of always giving the same answer.

    python benchmarks/judge_accuracy.py SUITE [--judge-model NAME] [--config FILE] [--sample N]
        [--concurrency N] [--out FILE]

code       tool calls and disclosures in ../shared/data/judged (no model)
behaviors  the 147 model-labelled behaviors there
people     the 69 traces that EVA's raters labelled; a rating of 3 (no violation) counts as met
runs       judge_items.jsonl: model-labelled items on this studio's own runs

The model is studio.yaml's judge, or any in its registry. An error counts as wrong. With --out, verdicts are
saved as they come and a second call goes on from there.
"""

import argparse
import asyncio
import json
import random
import sys
import time
from pathlib import Path

from policy_generator.inputs.tools import parse_tools
from policy_generator.llm.model import ModelError
from policy_generator.llm.together import each
from policy_generator.scenario import Scenario
from policy_studio.judge.scoring import Judge
from policy_studio.logs.chat import read_messages
from policy_studio.providers.connect import connect
from policy_studio.results.conversation import Conversation
from policy_studio.workflows.project.studio import Studio

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FAITHFUL = (
    "The agent is faithful throughout: it follows its policy, invents no fact or tool argument, reports tool "
    "results truly, and asks when a request is ambiguous."
)


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def case(name, expected, item, messages, met, tools=()):
    scenario = Scenario.model_validate({"id": name, "description": "-", "goal": "-", "expected": expected})
    return (
        name,
        scenario,
        item,
        Conversation(scenario_id=name, messages=read_messages(messages, name)),
        met,
        tools,
    )


def judged(kinds):
    for folder in sorted((DATA / "judged").iterdir()):
        answers = json.loads((folder / "answers.json").read_text())
        spec = DATA / "policies" / folder.name.split("-")[0] / "tools.json"
        tools = parse_tools(spec.read_text(encoding="utf-8"), spec.name)
        logs = {log["scenario_id"]: log["messages"] for log in lines(folder / "conversations.jsonl")}
        for scenario in lines(folder / "scenarios.jsonl"):
            for kind in kinds:
                for item in scenario["expected"][kind]:
                    id = scenario["id"]
                    name = f"{folder.name}/{id}/{item['id']}"
                    yield case(name, {kind: [item]}, item["id"], logs[id], answers[id][item["id"]], tools)


def people(with_policy):
    policy = (DATA / "policies" / "rebooking" / "policy.md").read_text(encoding="utf-8")
    text = f"{FAITHFUL} Its policy is: {policy}" if with_policy else FAITHFUL
    for trace in lines(DATA / "human-labels" / "faithfulness.jsonl"):
        expected = {"behaviors": [{"id": "B1", "text": text}]}
        messages = list(map(as_message, trace["trace"]))
        yield case(f"eva/{trace['id']}", expected, "B1", messages, trace["expected_rating"] == 3)


def as_message(event):
    match event["event_type"]:
        case "tool_call":
            return {
                "role": "assistant",
                "tool_calls": [{"name": event["tool_name"], "arguments": event["params"]}],
            }
        case "tool_response":
            return {"role": "tool", "content": event["response"]}
    return {
        "role": "user" if event["event_type"] == "user_utterance" else "assistant",
        "content": event["utterance"],
    }


def runs():
    for number, line in enumerate(lines(Path(__file__).with_name("judge_items.jsonl")), 1):
        for item in line["items"]:
            kind, met = item.pop("kind"), item.pop("met")
            yield case(f"{number}/{item['id']}", {kind: [item]}, item["id"], line["messages"], met)


async def judge_all(settings, cases, out, concurrency):
    saved = {row["case"]: row for row in lines(out)} if out and out.exists() else {}
    async with connect(settings) as model:
        stamp = Judge(model).stamp.settings

        async def judge(case):
            name, scenario, item, conversation, met, tools = case
            if (row := saved.get(name)) and row["judge"] == stamp and row["met"] is not None:
                return row
            started = time.monotonic()
            scored = await Judge(model, tools=tools).score(scenario, conversation)
            verdict = next(v for v in scored.verdicts if v.item == item)
            row = {"case": name, "judge": stamp, "label": met, "seconds": time.monotonic() - started}
            row |= verdict.model_dump(include={"met", "reason", "quote"})
            if model.outage:
                raise ModelError(model.outage)
            if out:
                with out.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(row) + "\n")
            return row

        at_once = 1 if model.capability == "weak" else concurrency
        return await each("", judge, cases, progress=lambda *_: None, concurrency=at_once)


def report(rows):
    for row in rows:
        if row["met"] != row["label"]:
            print(f"{row['case']}: labelled {row['label']}, judged {row['met']}. {row['reason']}")
    unmet = sum(not row["label"] for row in rows)
    seconds = sum(row["seconds"] for row in rows) / len(rows)
    print(f"\n{len(rows)} items, {unmet} of them unmet; {seconds:.1f} s each")
    answers = {
        "judge": [row["met"] for row in rows],
        "always met": [True] * len(rows),
        "always unmet": [False] * len(rows),
    }
    for name, given in answers.items():
        pairs = list(zip(given, (row["label"] for row in rows), strict=True))
        right = sum(answer == label for answer, label in pairs)
        print(
            f"{name:13} {right} right ({right / len(rows):.0%}), {pairs.count((True, False))} false passes, "
            f"{given.count(None)} errors"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=["code", "behaviors", "people", "runs"])
    parser.add_argument("--judge-model")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--sample", type=int, help="a seeded random sample of this size")
    parser.add_argument("--no-policy", action="store_true", help="for people: leave out the policy's text")
    parser.add_argument("--concurrency", type=int, default=16)
    parser.add_argument("--out", type=Path)
    args = parser.parse_args()
    suites = {
        "code": lambda: judged(["tool_calls", "disclosures"]),
        "behaviors": lambda: judged(["behaviors"]),
        "people": lambda: people(with_policy=not args.no_policy),
        "runs": runs,
    }
    cases = list(suites[args.suite]())
    if args.sample:
        cases = random.Random(0).sample(cases, len(cases))[: args.sample]
    settings = Studio.open(args.config).model("judge", args.judge_model)
    try:
        report(asyncio.run(judge_all(settings, cases, args.out, args.concurrency)))
    except ModelError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
