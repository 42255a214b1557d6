"""Judging a conversation in a test, and the answers of a scripted judge."""

import asyncio
import json

from policy_studio.judge.scoring import Judge
from support.scripted import ScriptedModel


def judged(scenario, conversation, model=None):
    model = model or ScriptedModel(AssertionError("Code should have decided this."))
    return asyncio.run(Judge(model).score(scenario, conversation))


def unmet(conversation):
    return [verdict.item for verdict in conversation.verdicts if verdict.met is False]


def yes(quote, line=0):
    return json.dumps({"reasoning": "It is there.", "line": line, "quote": quote, "answer": "yes"})


def no(quote=""):
    return json.dumps({"reasoning": "It is not so.", "line": 0, "quote": quote, "answer": "no"})


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path.name


def chat(*says):
    """The user and the agent by turns, in OpenAI's form."""
    return [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(says)]
