"""Time reading policies and tool specs, and refusing bad ones: `python benchmarks/parse.py`.

A 1 MB policy should parse in under 3 s, ten times the input should take at most twelve times as long,
and a refusal should come within 2 s. Exits 1 when one of these is missed.
"""

import json
import os
import sys
import time
from pathlib import Path
from statistics import median

from policy_generator.base.documents import MB, decode
from policy_generator.base.errors import InputError
from policy_generator.inputs.policy import MAX_POLICY_MB, parse_policy, sentences
from policy_generator.inputs.tools import MAX_SPEC_MB, MAX_TOOLS, parse_tools

EXAMPLES = Path(__file__).parents[1] / "policies"
REPEATS = 5
SHAPES = {
    "the example policies": "\n".join(p.read_text("utf-8") for p in sorted(EXAMPLES.glob("*/policy.md"))),
    "one nested list": "- Refund the fee when the customer asks.\n  - State the amount before you do.\n",
    "tables": "\n| Fare | Rule |\n|---|---|\n" + "| Basic | State the $199 fee before a change. |\n" * 20,
    "one wrapped paragraph": "Refund the fee, e.g. 3.5 dollars. State the amount before\nyou do so. ",
    "one line": "Refund the fee when asked. State the amount. ",
}


def seconds(work, *arguments):
    """Processor time, which other programs disturb less than the clock."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def read_policy(text):
    return [sentences(passage) for passage in parse_policy(text, "policy.md")]


def mean_of_ten(text):
    """As much work as one large run, so that both sizes meet as much noise."""
    return sum(seconds(read_policy, text) for _ in range(10)) / 10


def spec(count, last=None):
    def fields(tool):
        return {f"field_{n}": {"type": "string", "description": f"Field {n} of {tool}."} for n in range(5)}

    tools = [
        {"name": f"tool_{n}", "input_schema": {"type": "object", "properties": fields(n)}}
        for n in range(count)
    ]
    return json.dumps([*tools, last] if last else tools)


def refuse(parse, text):
    try:
        parse(decode(text.encode(), "file"), "file")
    except InputError:
        return
    raise SystemExit("A bad file was accepted.")


def main():
    misses = 0
    print(f"Load average {os.getloadavg()[0]:.1f}. Processor seconds, median of {REPEATS}.\n")
    print("| Policy, read and cut into sentences | 0.1 MB | 1 MB | Ratio |\n|---|---|---|---|")
    for name, unit in SHAPES.items():
        text = unit * (MB // 10 // len(unit.encode()) + 1)
        pairs = [(mean_of_ten(text), seconds(read_policy, text * 10)) for _ in range(REPEATS)]
        small, large = map(median, zip(*pairs, strict=True))
        misses += large >= 3 or large > 12 * small
        print(f"| {name} | {small:.3f} | {large:.2f} | {large / small:.1f} |")
    print(f"\n500 tools load in {seconds(parse_tools, spec(500), 'tools.json'):.2f} s.\n")
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
    bad = {
        "empty policy": (parse_policy, "\n"),
        "PDF": (parse_policy, "%PDF-1.7\n"),
        "policy past the limit": (parse_policy, "x" * (MAX_POLICY_MB * MB + 1)),
        "spec past the limit": (parse_tools, " " * (MAX_SPEC_MB * MB + 1)),
        "too many tools": (parse_tools, spec(MAX_TOOLS + 1)),
        "duplicate name after 500 tools": (parse_tools, spec(500, {"name": "tool_0", "input_schema": {}})),
        "$ref to nothing after 500 tools": (
            parse_tools,
            spec(500, {"name": "x", "parameters": {"$ref": "#/y"}}),
        ),
        "YAML alias bomb": (parse_tools, bomb),
    }
    print("| Refusal | Seconds |\n|---|---|")
    for name, arguments in bad.items():
        taken = seconds(refuse, *arguments)
        misses += taken >= 2
        print(f"| {name} | {taken:.3f} |")
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
