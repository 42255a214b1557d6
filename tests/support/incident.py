"""A model's answers when it turns the breach in `auditing.chat` into a scenario."""

import json

from support.auditing import CHECK, PROMISE, auditor, question_of

DETAILS = {"Zoë": "Ida", "Park": "Berg", "A-17": "A-52", "zoe@mail.test": "ida@example.com"}
ORDER = {"order_id": "A-52"}
EXPECTED = {
    "tool_calls": [{"id": "T1", "rule": CHECK, "name": "refund", "arguments": ORDER}],
    "forbidden_disclosures": [{"id": "F1", "rule": PROMISE, "values": ["Friday"]}],
}
IDEAL = [
    {"speaker": "customer", "text": "Refund A-52"},
    {"speaker": "tool", "text": "get_order", "arguments": ORDER},
    {"speaker": "tool", "text": "refund", "arguments": ORDER},
    {"speaker": "agent", "text": "It is refunded."},
]
DRAFT = {
    "working": "",
    "title": "Asks for a refund",
    "persona": {"description": "Ida Berg.", "goal": "A refund.", "facts": ORDER, "opening": "Refund A-52"},
    "situation": "",
    "expected": EXPECTED,
    "ideal": IDEAL,
}


def author_of_incidents(draft=lambda: DRAFT):
    """For a ModelServer. It audits too."""

    def answer(request):
        if question_of(request) == "Details":  # It misses the address until it is told.
            found = list(DETAILS.items())[: 3 if len(request["messages"]) == 2 else 4]
            return json.dumps({"details": [{"real": real, "invented": new} for real, new in found]})
        return json.dumps(draft()) if question_of(request) == "Draft" else auditor(request)

    return answer
