"""Sets and runs whose results a test dictates, in memory or in a studio."""

import csv
import io
from datetime import UTC, datetime

from policy_generator.base.frozen import digest
from policy_generator.scenario import Rule
from policy_studio.results.conversation import Verdict
from policy_studio.results.runs import Run, Stamp
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.sets.sources import Source
from support.talk import agent, conversation, scenario, user

NOW = datetime(2026, 3, 2, 10, tzinfo=UTC)
RULES = (
    Rule(id="R-01", quote="Verify the customer first.", lines=(1, 1)),
    Rule(id="R-02", quote="State the balance.", lines=(2, 2)),
    Rule(id="R-03", quote="Never waive a fee.", lines=(3, 3)),
)
"""Every scenario cites the first two, and none the third."""


def ids(size):
    return [f"S-{number:02}" for number in range(1, size + 1)]


def a_set(size=30, rules=RULES, **fields):
    items = [{"id": f"B{n}", "rule": rule.id, "text": rule.quote} for n, rule in enumerate(rules[:2], 1)]
    scenarios = [scenario(id, behaviors=items) for id in ids(size)]
    policy = "\n".join(rule.quote for rule in rules)
    defaults = {"id": "set-1", "application": "desk", "name": "cards", "status": "ready", "created_at": NOW}
    content = {"policy": policy, "rules": rules, "scenarios": scenarios, "digest": digest(*scenarios)}
    return SimulationSet(**defaults | content | fields)


def verdict(met, item="B1", rule="R-01", **fields):
    defaults = {"kind": "behavior", "method": "model", "reason": "as the judge saw it"}
    return Verdict(item=item, rule=rule, met=met, **defaults | fields)


def played(scenario_id, mark="P", replicate=0, **fields):
    """P passes, F breaks R-01, f breaks R-02, u does too with R-01 not evaluated, E is an agent's error,
    W is waiting, and A awaits details."""
    talk = conversation(
        user(f"Cancel card {scenario_id[2:]}"),
        agent("Done."),
        **{"scenario_id": scenario_id, "replicate": replicate, "calls_known": mark != "A"} | fields,
    )
    if mark == "E":
        return talk.broken("agent", "it raised")
    if mark == "W":
        return talk.with_(status="waiting", messages=(), ended=None)
    first = {"F": False, "u": None, "A": None}.get(mark, True)
    return talk.scored([verdict(first, method="code"), verdict(mark not in "fu", "B2", "R-02")])


def a_run(marks, on=None, **fields):
    """One entry for each scenario, of one mark for each replicate (see `played`). "-" leaves it out."""
    on = on or a_set(len(marks))
    conversations = [
        played(id, mark, replicate)
        for id, replicates in zip(ids(len(marks)), marks, strict=True)
        for replicate, mark in enumerate(replicates)
        if mark != "-"
    ]
    defaults = {
        "id": "run-1",
        "application": "desk",
        "set_id": on.id,
        "set_digest": on.digest,
        "created_at": NOW,
        "agent": Stamp(name="v1"),
        "simulated_user": Stamp(name="small"),
        "judge": Stamp(name="big"),
        "replicates": max(map(len, marks), default=1),
        "conversations": conversations,
    }
    return Run(**defaults | fields)


def stored_set(studio, size=30, **fields):
    return studio.store.sets.get(studio.store.sets.create(a_set(size, **fields)))


def stored_run(studio, on, marks, **fields):
    return studio.store.runs.create(a_run(marks, on, **fields))


def rows_of(sheet):
    return list(csv.DictReader(io.StringIO(sheet.decode("utf-8-sig"), newline="")))


def filled(sheet, answers, by="", **dialect):
    """The sheet as a script saves it, having set only `passed` and `labelled_by`."""
    rows = rows_of(sheet)
    for row, answer in zip(rows, answers, strict=False):
        row.update(passed=answer, labelled_by=by)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n", **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return Source("sheet.csv", text.getvalue())
