"""Time and peak memory of reading large logs, each in a new process: `python benchmarks/logs.py`."""

import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from policy_studio.logs.conversations import read_log
from policy_studio.logs.files import Log

SIZES_MB = (15, 150)
TURNS = 6


def messages(number):
    return [
        {"role": role, "content": f"Turn {turn} of chat {number}. " + "The fee is $25 a year. " * 10}
        for turn in range(TURNS)
        for role in ("user", "assistant")
    ]


def chat(number):
    yield {"id": number, "messages": messages(number)}


def spans(number):
    """A trace for each turn, which repeats the history as a real one does."""
    said = messages(number)
    for turn in range(TURNS):
        attributes = {
            "session.id": f"session-{number}",
            "gen_ai.operation.name": "chat",
            "gen_ai.input.messages": json.dumps(said[: 2 * turn + 1]),
            "gen_ai.output.messages": json.dumps([said[2 * turn + 1]]),
        }
        yield {"trace_id": f"{number}-{turn}", "span_id": "1", "start_time": turn, "attributes": attributes}


def write(path, records, megabytes):
    with path.open("w") as file:
        number, separator = 0, "["
        while file.tell() < megabytes * 2**20:
            for record in records(number := number + 1):
                file.write(separator + json.dumps(record))
                separator = ","
        file.write("]")


def measure(path):
    start = time.perf_counter()
    count = sum(1 for _ in read_log(Log.at(path)))
    return count, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    print("| One JSON list of | MB | Conversations | Seconds | Peak MB |\n|---|---|---|---|---|")
    for name, records in (("chats", chat), ("spans", spans)):
        for megabytes in SIZES_MB:
            with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
                write(path := Path(folder, "log.json"), records, megabytes)
                count, seconds, peak = pool.submit(measure, path).result()
            print(f"| {name} | {megabytes} | {count:,} | {seconds:.1f} | {peak:.0f} |", flush=True)
