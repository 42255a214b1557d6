"""Builders that let a test read as a conversation."""

import json
from itertools import count

from policy_generator.llm.model import Function, FunctionCall, Message
from policy_generator.scenario import Scenario
from policy_studio.results.conversation import Conversation

_ids = count(1)


def user(text):
    return [Message(role="user", content=text)]


def agent(text):
    return [Message(role="assistant", content=text)]


def call(name, result="ok", /, **arguments):
    made = FunctionCall(
        id=f"call_{next(_ids)}", function=Function(name=name, arguments=json.dumps(arguments))
    )
    return [
        Message(role="assistant", tool_calls=(made,)),
        Message(role="tool", tool_call_id=made.id, content=json.dumps(result)),
    ]


def conversation(*parts, **fields):
    defaults = {"scenario_id": "S-01", "status": "judging", "ended": "goal_reached"}
    return Conversation(messages=[message for part in parts for message in part], **defaults | fields)


def scenario(id="S-01", persona=None, tool_results=(), **expected):
    persona = {"description": "A shop owner.", "goal": "Have the card cancelled."} | (persona or {})
    return Scenario(id=id, input={"persona": persona}, tool_results=tool_results, expected=expected)
