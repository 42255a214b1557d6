"""Reading a log that is held in memory, and looking at what came of it."""

import json

from policy_studio.logs.conversations import read_log
from policy_studio.logs.files import Log
from policy_studio.results.transcript import Said, ToolCall, events


def read(*values, indent=None):
    """The conversations in a file of these JSON values."""
    text = "\n".join(json.dumps(value, indent=indent) for value in values)
    return list(read_log(Log("log.json", text.encode())))


def said(chat):
    return [(event.speaker, event.text) for event in events(chat.messages) if isinstance(event, Said)]


def calls(chat):
    return [event for event in events(chat.messages) if isinstance(event, ToolCall)]
