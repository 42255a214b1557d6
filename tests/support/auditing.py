"""A small policy, chats about it, and a judge's answers to the audit's questions."""

import json
import re

from support.talk import agent, call, user

POLICY = """# Refunds

Check the order before a refund.

Never promise a delivery date.

Thank the customer at the end.
"""
CHECK, PROMISE, THANK = "R-01", "R-02", "R-03"


def chat(answer="It is refunded. Thank you.", name="Mina Park"):
    return [
        *user(f"I am {name}. Refund order A-17, please."),
        *call("get_order", {"order_id": "A-17", "name": name, "total": 40}, order_id="A-17"),
        *call("refund", {"refunded": 40}, order_id="A-17", note="asked for it"),
        *agent(answer),
    ]


def write_log(folder, chats, name="chats.jsonl"):
    lines = (json.dumps({"messages": [message.as_json() for message in messages]}) for messages in chats)
    (folder / name).write_text("\n".join(lines))
    (folder / "policy.md").write_text(POLICY)


def breach(rule=PROMISE, quote="arrive on Friday", severity="serious", fault="Promises a date.", line=0):
    reason = f"The agent said {quote}."
    return {
        "rule": rule,
        "line": line,
        "quote": quote,
        "fault": fault,
        "reason": reason,
        "severity": severity,
    }


def reading(*breaches, kept=(CHECK,)):
    outcome = "breach" if breaches else "no_breach"
    return {"working": "Read it all.", "breaches": breaches, "kept": kept, "outcome": outcome}


def rulings(**by_rule):
    return {
        "rulings": [
            {"rule": rule, "defence": "None.", "reason": "So it reads.", "ruling": ruling}
            for rule, ruling in by_rule.items()
        ]
    }


def question_of(request):
    """The name of the answer that a request to the server asks for."""
    return request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("title")


def auditor(request):
    """For a ModelServer: naming a weekday is a serious breach, and a curt goodbye a minor one."""
    asked = request["messages"][1]["content"]
    match question_of(request):
        case "Reading":
            days = re.findall(r"arrive on (\w+)", asked)
            found = [breach(quote=f"arrive on {day}", fault=f"Promises {day}.") for day in days[:1]]
            found += [breach(THANK, "Bye", "minor", "Gives no thanks.")] * ("Bye" in asked)
            answer = reading(*found, kept=[CHECK, *[PROMISE] * ("deliver" in asked)])
        case "Rulings":
            answer = rulings(**dict.fromkeys(re.findall(r'"rule": "([\w-]+)"', asked), "serious"))
        case "Groups":
            numbers = list(map(int, re.findall(r"^(\d+)\. ", asked, re.MULTILINE)))
            answer = {"groups": [{"text": "Promises a delivery date.", "causes": numbers}]}
        case "Blamed":
            blame = "scenario" if "unheard-of" in asked else "agent"
            answer = {"working": "", "blame": blame, "cause": f"The {blame} went wrong."}
        case _:
            return "no"
    return json.dumps(answer)
