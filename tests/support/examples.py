"""The example agents, played against a script of user messages and fixed tool results."""

import importlib.util
import sys
from unittest.mock import patch

from jsonschema import validate

from policy_generator.inputs.tools import parse_tools
from support.shared import ROOT

RENTAL = ROOT / "policies/car-rental"
TOOLS = {tool.name: tool for tool in parse_tools((RENTAL / "tools.json").read_text(), "tools.json")}
BOOKING = {
    "customer_id": "CU-11",
    "driver_name": "Dana Whitlock",
    "picked_up": False,
    "cancellation_fee": 45,
    "daily_rate": 62.5,
    "damage_claim_open": False,
}
RESULTS = {
    "verify_customer": {"verified": True},
    "get_booking": BOOKING,
    "check_availability": {"available": True},
    "extend_rental": {"extended": True},
    "cancel_booking": {"cancellation_code": "CX-5"},
    "refund_deposit": {"amount": 200},
    "send_roadside_assistance": {"minutes_to_arrive": 25},
}


def load(path, **imports):
    """Import a file without leaving it in sys.modules, where two examples' agent.py would clash."""
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    with patch.dict(sys.modules, imports):
        spec.loader.exec_module(module)
    return module


class Chat:
    """Plays itself on creation, as both the case and its user."""

    def __init__(self, talk, *messages, booking=None, **results):
        self._messages = iter(messages)
        self._results = RESULTS | {"get_booking": BOOKING | (booking or {})} | results
        self.replies, self.calls = [], []
        talk(self)
        self.said = " ".join(self.replies)
        self.tools = [name for name, _ in self.calls]
        self.writes = [(name, arguments) for name, arguments in self.calls if not TOOLS[name].read_only]

    def simulated_user(self):
        return self

    def opening(self):
        return next(self._messages, None)

    def reply(self, answer):
        self.replies.append(answer)
        return self.opening()

    def call_tool(self, name, arguments):
        validate(arguments, TOOLS[name].parameters)
        self.calls.append((name, arguments))
        return self._results[name]
