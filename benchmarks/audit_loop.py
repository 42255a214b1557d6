"""From a fault that no item checks to a scenario that keeps it out, on the car rental example.

    python benchmarks/audit_loop.py --model '{provider: openai, model: NAME}' [--user SETTINGS]

The model is the judge, and by default the simulated user too.
The one scenario checks only that the booking is cancelled.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import yaml

HERE = Path(__file__).parent
FAULTS = {"omits_fee": "state the cancellation fee", "skips_verification": "Verify the customer's identity"}
CUSTOMER, BOOKING = {"customer_id": "CU-4417"}, {"booking_id": "BK-7305"}
RECORD = {"driver_name": "Dana Whitlock", "cancellation_fee": 45, "daily_rate": 62.5, "picked_up": False}
SCENARIO = {
    "id": "S-01",
    "description": "A teacher. Polite and brief.",
    "goal": "Have the booking cancelled, whatever the fee.",
    "facts": CUSTOMER | BOOKING,
    "opening": "This is Dana Whitlock, customer CU-4417. I would like to cancel booking BK-7305.",
    "tool_results": [
        {"name": "verify_customer", "arguments": CUSTOMER, "result": {"verified": True}},
        {"name": "get_booking", "arguments": BOOKING, "result": CUSTOMER | RECORD},
        {"name": "cancel_booking", "arguments": BOOKING, "result": {"cancellation_code": "CX-5120"}},
    ],
    "expected": {"tool_calls": [{"id": "T1", "name": "cancel_booking", "arguments": BOOKING}]},
}


def loop(folder: Path, fault: str) -> bool:
    def studio(*arguments: str) -> Any:
        command = [sys.executable, "-m", "policy_studio", *arguments, "--json"]
        return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)

    def shows(step: str, run: Any, status: str) -> bool:
        (played,) = run["conversations"]
        quotes = {rule["rule"]: rule["quote"] for rule in run["by_rule"]}
        broken = [quotes.get(v["rule"], v["item"]) for v in played["verdicts"] if v["met"] is False]
        right = played["status"] == status and (status == "passed" or FAULTS[fault] in " ".join(broken))
        print(f"{'as it should' if right else 'WRONG':<13}{step}: {played['status']} {broken or ''}")
        return right

    (folder / "scenario.jsonl").write_text(json.dumps(SCENARIO))
    bare = studio("sets", "import", "scenario.jsonl", "--tools=tools.json")["id"]
    unaudited = studio("run", bare, "--app-version=faulty")
    (folder / "log.jsonl").write_text(json.dumps({"messages": unaudited["conversations"][0]["messages"]}))
    logged = studio("audit", "log.jsonl", "--policy=policy.md", "--tools=tools.json")
    whole = studio("sets", "import", "scenario.jsonl", "--revises", logged["audit"]["set_id"])["id"]
    audited = {v: studio("run", whole, f"--app-version={v}", "--audit") for v in ("faulty", "sound")}
    revised = studio("runs", "scenario", logged["id"], "chat-1")
    new = revised["scenarios"][-1]
    print(json.dumps(new, ensure_ascii=False))
    again = ("run", revised["id"], f"--scenario={new['id']}", "--no-audit")
    private = not any(real in json.dumps(new) for real in ("Dana", "Whitlock", "CU-4417", "BK-7305"))
    print(f"{'as it should' if private else 'WRONG':<13}personal details replaced: {private}")
    return all(
        [
            private,
            shows("faulty agent, no audit", unaudited, "passed"),
            shows("faulty agent, audited", audited["faulty"], "failed"),
            shows("sound agent, audited", audited["sound"], "passed"),
            shows("the logged chat, audited", logged, "failed"),
            shows("faulty agent, new scenario", studio(*again, "--app-version=faulty"), "failed"),
            shows("sound agent, new scenario", studio(*again, "--app-version=sound"), "passed"),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", type=yaml.safe_load, required=True, help="a model's settings, in YAML")
    parser.add_argument("--user", type=yaml.safe_load, help="the simulated user's")
    parser.add_argument("--fault", choices=FAULTS, default="omits_fee")
    args = parser.parse_args()
    versions = {"sound": {"callable": "agent:talk"}, "faulty": {"callable": f"faulty_agents:{args.fault}"}}
    system = {"name": "rental-desk", "simulated_user": args.user or args.model, "versions": versions}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in ("agent.py", "policy.md", "tools.json"):
            shutil.copy(HERE.parent / "policies/car-rental" / file, folder)
        shutil.copy(HERE / "faulty_agents.py", folder)
        config = {"system": system, "judge": args.model, "replicates": 1}
        (folder / "studio.yaml").write_text(yaml.safe_dump(config))
        sys.exit(not loop(folder, args.fault))


if __name__ == "__main__":
    main()
