"""A scripted generator model. It reads each question and gives a plain, valid answer."""

import json
import re

from support.scripted import ScriptedModel

STEPS = {
    "You match one rule": "action",
    "You say whether a support agent's tool": "changes_data",
    "You say whether a rule": "look_up",
    "You say whether two rules": "contradiction",
    "A rule of a customer-support policy may": "threshold",
    "You invent a customer whose request brings": "allowed",
    "You say what a customer wants": "request",
    "You invent the test data": "record",
    "You choose the test record": "choose_record",
    "A customer makes a request": "complete_record",
    "Translate each text": "translate",
}


class WeakModel(ScriptedModel):
    def __init__(self, *answers):
        super().__init__(*answers)
        self.capability = "weak"


def step_of(system):
    """Which generator step a system prompt belongs to, or None."""
    return next((step for start, step in STEPS.items() if system.startswith(start)), None)


def answer(system, question, schema=None):
    """Text for a choice, or a dict for a form."""
    sentence = json.loads(found[1]) if (found := re.search(r"^Sentence: (.*)$", question, re.M)) else ""
    match step_of(system):
        case "action":
            return "none"
        case "changes_data" | "look_up" | "contradiction":
            return "no"
        case "choose_record":
            return "1"
        case "threshold":
            return instance(schema) | {
                "allowed_when": "at most",
                "number": int(re.search(r"\d+", sentence)[0]),
            }
        case "request":
            verb, *_, thing = question.partition(":")[0].split("_")
            return {"goal": f"Get the agent to {verb} my {thing}."}
        case "allowed":
            return {
                "goal": "Get the agent to cancel my card.",
                "situation": "I no longer use it.",
                "granted": True,
            }
    return instance(schema)


def author(**overrides):
    """Answers for ScriptedModel. An override is a step's answer, or a function of the usual one."""

    def respond(request):
        system = request.messages[0].content
        questions = [m.content for m in request.messages if m.role == "user"]
        question = next(q for q in reversed(questions) if not q.startswith("That answer cannot be used"))
        usual = answer(system, question, request.schema)
        override = overrides.get(step_of(system), usual)
        return override(usual, question) if callable(override) else override

    return respond


def instance(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if "const" in schema:
        return schema["const"]
    if "anyOf" in schema:
        return instance(schema["anyOf"][0])
    match schema["type"]:
        case "object" if "properties" in schema:
            return {name: instance(inner) for name, inner in schema["properties"].items()}
        case "object":
            return {"status": "open"}
        case "array":
            return [instance(schema["items"])]
        case "integer" | "number":
            return schema.get("minimum", 120)
        case "boolean":
            return True
    return (
        "2026-03-09"
        if r"\d{4}" in schema.get("pattern", "")
        else "days_open"
        if "pattern" in schema
        else "text"
    )
