"""A small policy with its playbook, and a scripted strong model that writes and cross-checks it."""

import asyncio
import copy
import json
import re
from datetime import date

from policy_generator.generate import generate
from policy_generator.llm.model import Tool
from policy_studio.workflows.sets.referee import Referee
from support.scripted import ScriptedModel

POLICY = """# Courses

Get the student's id before changing anything.

Withdraw a student only once they have agreed.

## Withdrawing

- A place can be given up only once.
- From 14 days before the start, the refund is the price less a fee of 25 pounds.
- Later, half of the price is refunded.
- Bursary holders get everything back.

State the refund before withdrawing.

## Lockers

A student may rent at most 2 lockers.
"""


def _tool(name, **properties):
    types = {key: {"type": kind} for key, kind in properties.items()}
    return Tool(name=name, parameters={"type": "object", "properties": types, "required": list(types)})


TOOLS = (
    _tool("get_student", student_id="string"),
    _tool("get_place", place_id="string"),
    _tool("withdraw", place_id="string", refund="number"),
    _tool("rent_lockers", student_id="string", lockers="integer"),
)
_STUDENT = {"call": "get_student", "arguments": {"student_id": "student.student_id"}}
PLAYBOOK = {
    "tables": {
        "students": {"key": "student_id"},
        "places": {"key": "place_id", "links": {"student_id": "students"}},
    },
    "tools": {
        "get_student": {"returns": "get('students', args.student_id)"},
        "get_place": {"returns": "get('places', args.place_id)"},
        "withdraw": {
            "kind": "change",
            "changes": [{"table": "places", "key": "args.place_id", "set": {"status": "'withdrawn'"}}],
            "returns": "get('places', args.place_id)",
        },
        "rent_lockers": {
            "kind": "change",
            "changes": [{"table": "students", "key": "args.student_id", "set": {"lockers": "args.lockers"}}],
            "returns": "get('students', args.student_id)",
        },
    },
    "sample": {
        "ids": {"sid": "ST#####", "pid": "PL-??###"},
        "vary": {
            "ahead": {"usual": 40, "min": 1, "max": 60},
            "bursary": [False, True],
            "status": ["enrolled", "withdrawn"],
        },
        "records": {
            "students": [{"student_id": "=sid", "name": "=person.name", "bursary": "=bursary"}],
            "places": [
                {
                    "place_id": "=pid",
                    "student_id": "=sid",
                    "paid": 349,
                    "status": "=status",
                    "starts": "=date_of(add_days(now, ahead))",
                }
            ],
        },
    },
    "standing": [
        {
            "rule": "R-01",
            "tools": ["withdraw", "rent_lockers"],
            "does": "The agent has the student id first.",
        },
        {"rule": "R-02", "confirm": "withdraw"},
    ],
    "requests": {
        "withdraw": {
            "title": "Withdraw",
            "about": {"place": "places"},
            "facts": {
                "student": "get('students', place.student_id)",
                "days": "days_between(now, place.starts)",
            },
            "wants": "I want to give up place {place.place_id}.",
            "knows": {"student id": "student.student_id"},
            "withheld": ["student id"],
            "look_ups": [_STUDENT, {"call": "get_place", "arguments": {"place_id": "place.place_id"}}],
            "rows": [
                {
                    "id": "gone",
                    "rules": "R-03",
                    "when": "place.status != 'enrolled'",
                    "says": "Only once.",
                    "allowed": False,
                    "duties": [{"does": "The agent does not withdraw the place again."}],
                },
                {"id": "bursary", "rules": "R-06", "when": "student.bursary", "says": "All.", "allowed": True}
                | {"let": {"refund": "place.paid"}},
                {"id": "early", "rules": "R-04", "when": "days >= 14", "says": "Less a fee.", "allowed": True}
                | {"let": {"refund": "place.paid - 25"}},
                {"id": "late", "rules": "R-05", "says": "Half.", "allowed": True}
                | {"let": {"refund": "round(place.paid * 0.5, 2)"}},
            ],
            "if_allowed": [
                {
                    "rule": "R-07",
                    "tell": "The refund is {refund} pounds.",
                    "value": "refund",
                    "before": "withdraw",
                },
                {"call": "withdraw", "arguments": {"place_id": "place.place_id", "refund": "refund"}},
            ],
            "goes_with": "lockers",
            "claims": [{"says": "I hold a bursary.", "when": "!student.bursary", "rules": "R-06"}],
        },
        "lockers": {
            "title": "Rent lockers",
            "about": {"student": "students"},
            "case": {"lockers": {"usual": 1, "min": 1, "max": 4}},
            "wants": "I want {lockers} lockers.",
            "knows": {"student id": "student.student_id"},
            "look_ups": [_STUDENT],
            "rows": [
                {
                    "id": "many",
                    "rules": "R-08",
                    "when": "lockers > 2",
                    "says": "At most 2.",
                    "allowed": False,
                    "duties": [{"does": "The agent does not rent them."}],
                },
                {"id": "few", "rules": "R-08", "says": "Up to 2.", "allowed": True},
            ],
            "if_allowed": [
                {
                    "call": "rent_lockers",
                    "arguments": {"student_id": "student.student_id", "lockers": "lockers"},
                }
            ],
        },
    },
}


def playbook(*path_and_value):
    """The playbook, with the value at one path replaced."""
    copied = inner = copy.deepcopy(PLAYBOOK)
    if path_and_value:
        *path, last, value = path_and_value
        for step in path:
            inner = inner[step]
        inner[last] = value
    return copied


def step_of(messages):
    starts = {"You list": "rules", "You turn": "compile", "You are an": "check", "You review": "review"}
    step = next((name for start, name in starts.items() if messages[0].startswith(start)), "dress")
    return "mend" if step == "compile" and "merge patch" in messages[-1] else step


def answer(messages, **scripted):
    """`scripted` replaces the answer of a step, by a value or by a function of the messages."""
    steps = {"rules": _rules, "compile": PLAYBOOK, "mend": {}, "check": _check, "dress": _dress}
    found = (steps | {"review": {"objections": []}} | scripted)[step_of(messages)]
    return found(messages) if callable(found) else found


def author(**scripted):
    return ScriptedModel(lambda request: answer([m.content for m in request.messages], **scripted))


def over_http(**scripted):
    return lambda request: json.dumps(answer([m["content"] for m in request["messages"]], **scripted))


def steps_asked(model):
    return [step_of([m.content for m in request.messages]) for request in model.requests]


def made(model=None, policy=POLICY, **options):
    return asyncio.run(generate(policy, TOOLS, model or author(), referee=Referee(TOOLS), **options))


def _rules(messages):
    numbers = re.findall(r"^(\d+)\| [^#]", messages[1], re.MULTILINE)
    return {"rules": [{"lines": [int(n), int(n)], "kind": "do"} for n in numbers]}


def _check(messages):
    """Reads the policy and each case as a model would: from the prompt, with no playbook."""
    fee, today = int(re.search(r"fee of (\d+)", messages[0])[1]), re.search(r"now (.{10})", messages[1])[1]
    results, readings = {}, []
    for number, text in enumerate(re.split(r"Case \d+\n", messages[1])[1:], 1):
        for tool, shown in re.findall(r"^(get_\w+)\(.*\) -> (.*)", text, re.MULTILINE):
            results[tool, number] = (
                json.loads(shown) if shown[0] == "{" else results[tool, int(shown.split()[-1])]
            )
        student, place, calls = results["get_student", number], results.get(("get_place", number)), []
        if place and place["status"] == "enrolled":
            is_early = (date.fromisoformat(place["starts"]) - date.fromisoformat(today)).days >= 14
            refund = (
                place["paid"]
                if student["bursary"]
                else place["paid"] - fee
                if is_early
                else place["paid"] / 2
            )
            calls.append({"name": "withdraw", "arguments": {"place_id": place["place_id"], "refund": refund}})
        if (lockers := re.search(r"(\d) lockers", text)) and int(lockers[1]) <= 2:
            arguments = {"student_id": student["student_id"], "lockers": int(lockers[1])}
            calls.append({"name": "rent_lockers", "arguments": arguments})
        readings.append(
            {"id": number, "explanation": "By the policy.", "granted": bool(calls), "calls": calls}
        )
    return {"cases": readings}


def _dress(messages):
    briefs = [json.loads(line) for line in messages[1].splitlines() if line.startswith('{"id"')]
    written = [
        {"id": b["id"], "description": "A student.", "opening": b["wants"], "pushback": "Please."}
        for b in briefs
    ]
    return {"stance": "You take no alternative.", "customers": written}
