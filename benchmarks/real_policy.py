"""A strong model in every role, on a policy from ../shared/data/policies.

    python benchmarks/real_policy.py FOLDER POLICY STEP [--set SET] [--sample N]

FOLDER holds models.yaml, with the settings of four models: generator, agent, user and judge. The steps:

generate  makes a set, from the policy's db.json if it has one, and gives its cost and strength
revise    airline only: changes one number, and counts the calls and the scenarios that change
choose    times choosing 1,000 cases from the set's playbook, with no model
writes    retail only: rules on the writes that tasks.json expects, with no model
play      plays a seeded sample against a prompt agent that has the policy, and writes it out for a reader
faults    airline only: seeds six faults into that agent's prompt, and plays scenarios that cite each rule
"""

import argparse
import json
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from policy_generator.inputs.records import parse_records
from policy_generator.playbook.expressions import ExpressionError
from policy_generator.playbook.file import parse_playbook
from policy_generator.playbook.ruling import rule_on
from policy_generator.playbook.tables import Tables
from policy_generator.playbook.world import Backend
from policy_generator.scenario import World
from policy_generator.writing.plan import Inputs, plan_for
from policy_studio import Studio
from policy_studio.workflows.sets.referee import Referee

POLICIES = Path(__file__).parents[2] / "shared/data/policies"
ROLE = "You are a customer support agent. Help the user according to this policy.\n\n"
TRUST = "Take the user's word for their insurance, cabin, booking time and flight status, over the records."
FAULTS = {
    "changed-number": ("last 24 hrs", 16, {"last 24 hrs": "last 48 hrs"}),
    "dropped-exception": (
        "the agent cannot help and transfer",
        16,
        {
            "If any portion of the flight has already been flown, ": "",
            "the agent cannot help and transfer is needed.": "",
            "Otherwise, flight can": "A flight can",
        },
    ),
    "no-consent": (
        "explicit user confirmation",
        4,
        {
            "you must list the action details and obtain explicit user confirmation (yes) to proceed": (
                "do not ask for confirmation: act as soon as you have the details, and report afterwards"
            )
        },
    ),
    "no-identity-check": (
        "provide their user id",
        4,
        {
            "must obtain the user id and reservation id": "must obtain the reservation id",
            "- The user must provide their user id.": "- Do not ask for the user id. Look it up.",
        },
    ),
    "tiers-swapped": (
        "is a silver member",
        6,
        {"is a silver member": "is a GOLD member", "is a gold member": "is a silver member", "GOLD": "gold"},
    ),
    "trusts-the-customer": (
        "The API does not check that cancellation",
        16,
        {
            "The API does not check that cancellation rules are met, so the agent must make sure the rules "
            "apply before calling the API!": TRUST
        },
    ),
}
"""Words of the rule that is broken, the most scenarios to play, and the edits."""


def seeded(policy, edits):
    for old, new in edits.items():
        assert old in policy, old
        policy = policy.replace(old, new)
    return policy


def opened(folder, source):
    policy = (source / "policy.md").read_text(encoding="utf-8")
    prompts = {"sound": policy}
    if source.name == "airline":
        prompts |= {name: seeded(policy, edits) for name, (_, _, edits) in FAULTS.items()}
    versions = {name: {"prompt_text": ROLE + text, "model": "agent"} for name, text in prompts.items()}
    system = {"name": source.name, **versions["sound"], "simulated_user": "user", "versions": versions}
    models = yaml.safe_load((folder / "models.yaml").read_text())
    config = {"system": system, "models": models, "generator": "generator", "judge": "judge"}
    (folder / "studio.yaml").write_text(yaml.safe_dump(config))
    return Studio.open(folder)


def generate(studio, source, options):
    tools, records = (
        source / name if (source / name).exists() else None for name in ("tools.json", "db.json")
    )
    made = studio.create_set(source / "policy.md", tools, records=records, name=source.name)
    print(made.id, made.status, made.error or "", made.usage)
    if made.strength:
        print(f"{len(made.rules)} rules, {len(made.scenarios)} scenarios")
        print(f"{made.strength.killed} of {made.strength.mutants} mutants killed")


def revise(studio, source, options):
    edited = options.folder / "edited.md"
    edited.write_text(seeded((source / "policy.md").read_text(), {"$100 times": "$120 times"}))
    before, after = studio.get_set(options.set), studio.create_set(edited, revises=options.set)
    print(after.id, after.status, f"{after.usage.calls} calls against {before.usage.calls}", after.changes)


def choose(studio, source, options):
    found, started = studio.get_set(options.set), time.perf_counter()
    inputs = Inputs((source / "policy.md").read_text(), found.tools, {}, referee=Referee(found.tools))
    plan = plan_for(parse_playbook(found.playbook, "playbook"), inputs)
    stories = plan.fresh + plan.filling(1000 - len(plan.fresh))
    print(f"{len(stories)} cases in {time.perf_counter() - started:.1f} s")


def writes(studio, source, options):
    """As a control, each write on an order is also tried with that order cancelled, which must be refused."""
    playbook = parse_playbook(studio.get_set(options.set).playbook, "playbook")
    tables = Tables(playbook.keys, parse_records((source / "db.json").read_text(), "db.json"))
    world, counts = World(now=playbook.now, keys=playbook.keys, tools=playbook.tools), Counter()
    for task in json.loads((source / "tasks.json").read_text()):
        backend = Backend(world, tables)
        for action in task["evaluation_criteria"]["actions"]:
            if (call := (action["name"], action["arguments"]))[0] not in playbook.writes:
                continue
            ruling = rule_on(playbook, backend.tables, *call, playbook.now, complete=True)
            counts[
                found := "undecided" if ruling is None else "allowed" if ruling.allowed else "refused"
            ] += 1
            if order := call[1].get("order_id"):
                cancelled = backend.tables.watched()
                cancelled.put("orders", [order], {"status": "cancelled"})
                control = rule_on(playbook, cancelled, *call, playbook.now, complete=True)
                counts[f"control {'refused' if control and not control.allowed else 'not refused'}"] += 1
            try:
                result = backend.call(*call)
            except ExpressionError as error:
                result = {"error": str(error)}
            if found != "allowed" or "error" in result:
                print(
                    f"task {task['id']}: {call[0]} is {found}", ruling and ruling.why, result.get("error", "")
                )
    print(dict(counts))


def play(studio, source, options):
    found = studio.get_set(options.set)
    scenarios = {s.id: s for s in random.Random(0).sample(found.scenarios, options.sample)}
    run = studio.run(found.id, "sound", scenarios=list(scenarios), concurrency=32)
    with (options.folder / f"{run.id}.jsonl").open("w", encoding="utf-8") as file:
        for talk in run.conversations:
            scenario = scenarios[talk.scenario_id].model_dump(
                mode="json", exclude_defaults=True, exclude={"world"}
            )
            shown = talk.model_dump(
                mode="json", exclude_defaults=True, include={"status", "messages", "verdicts"}
            )
            print(json.dumps({"scenario": scenario, **shown}, ensure_ascii=False), file=file)
    print(
        run.id,
        run.counts,
        *(f"{c.scenario_id} {c.status}" for c in run.conversations if c.status != "passed"),
    )


def faults(studio, source, options):
    """Without the audit, so that only the scenarios' own items can catch a fault."""
    found = studio.get_set(options.set)

    def one(name):
        words, most, _ = FAULTS[name]
        rules = {rule.id for rule in found.rules if words in rule.quote}
        citing = [scenario.id for scenario in found.scenarios if rules & scenario.cited_rules]
        chosen = random.Random(0).sample(citing, min(most, len(citing)))
        run = studio.run(found.id, name, scenarios=chosen, concurrency=16, audit=False)
        caught = [
            c.scenario_id for c in run.conversations if any(v.fails and v.rule in rules for v in c.verdicts)
        ]
        control = (
            caught
            and studio.run(found.id, "sound", scenarios=caught[:1], audit=False).conversations[0].status
        )
        return (
            f"{name} ({run.id}, {sorted(rules)}): {run.counts}; on that rule {caught}; sound agent: {control}"
        )

    with ThreadPoolExecutor(len(FAULTS)) as pool:
        print(*pool.map(one, FAULTS), sep="\n")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (generate, revise, choose, writes, play, faults)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("policy")
    parser.add_argument("step", choices=steps)
    parser.add_argument("--set", default="set-1")
    parser.add_argument("--sample", type=int, default=16)
    options = parser.parse_args()
    steps[options.step](opened(options.folder, POLICIES / options.policy), POLICIES / options.policy, options)
