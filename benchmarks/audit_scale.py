"""The time, memory and calls that `audit` takes as a log grows.

    python benchmarks/audit_scale.py CHATS POLICY --model '{provider: openai_compatible, ...}' [--sizes 20]

CHATS is JSON Lines, repeated up to each size. With a server of fixed latency this measures the harness alone.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import ijson
import yaml


def measure(args: argparse.Namespace, size: int, folder: Path) -> None:
    chats = [json.loads(line)["messages"] for line in args.chats.read_text(encoding="utf-8").splitlines()]
    with (folder / "chats.jsonl").open("w") as log:
        for number, messages in enumerate(islice(cycle(chats), size)):
            # No two are alike, or the later would be answered from the store.
            marked = [{"role": "system", "content": f"This is chat {number}."}, *messages]
            print(json.dumps({"messages": marked}), file=log)
    (folder / "studio.yaml").write_text(yaml.safe_dump({"judge": args.model}))
    command = [sys.executable, "-m", "policy_studio", "audit", "chats.jsonl", "--json"]
    command += [f"--policy={args.policy.resolve()}", f"--concurrency={args.concurrency}"]
    command += [f"--tools={args.tools.resolve()}"] if args.tools else []
    began = time.monotonic()
    with (folder / "run.json").open("w+b") as output:
        _, status, used = os.wait4(subprocess.Popen(command, cwd=folder, stdout=output).pid, 0)
        seconds = time.monotonic() - began
        output.seek(0)
        calls = next(ijson.items(output, "usage.judge.calls"), 0)
    print(
        f"{size:,} chats: {calls:,} calls, {seconds:.1f} s ({used.ru_utime + used.ru_stime:.1f} s of CPU), "
        f"{used.ru_maxrss / 1024:.0f} MB, exit code {os.waitstatus_to_exitcode(status)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chats", type=Path)
    parser.add_argument("policy", type=Path)
    parser.add_argument("--tools", type=Path)
    parser.add_argument("--model", type=yaml.safe_load, required=True, help="the judge's settings, in YAML")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--concurrency", type=int, default=64)
    args = parser.parse_args()
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(args, size, Path(folder))


if __name__ == "__main__":
    main()
