"""Time the whole `compare` process on two stored runs of 10,000 conversations. The target is 5 s.

python benchmarks/compare_speed.py
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from statistics import median

from policy_generator.llm.model import Message
from policy_generator.scenario import Scenario
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.results.runs import Run, Stamp
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.project.studio import Studio

CONVERSATIONS = 10_000
ITEMS = 4
RULES = 40
MESSAGES = [
    Message(role=role, content="A sentence of a usual length. " * 5) for role in ("user", "assistant") * 4
]


def store_runs(studio: Studio, replicates: int) -> list[str]:
    random = Random(0)
    common = {"id": "", "application": studio.application, "created_at": datetime.now(UTC)}

    def scenario(number: int) -> Scenario:
        items = [
            {"id": f"B{i}", "rule": f"R-{(number + i) % RULES}", "text": "Does it."} for i in range(ITEMS)
        ]
        persona = {"description": "A customer.", "goal": "Be served."}
        return Scenario(id=f"S-{number}", input={"persona": persona}, expected={"behaviors": items})

    def play(scenario: Scenario, replicate: int) -> Conversation:
        verdicts = [
            Verdict(
                item=item.id,
                kind=kind,
                rule=item.rule,
                met=random.random() < 0.9,
                method="code",
                reason="Seen.",
            )
            for kind, item in scenario.expected.items
        ]
        return Conversation(scenario_id=scenario.id, replicate=replicate, messages=MESSAGES).scored(verdicts)

    scenarios = [scenario(number) for number in range(CONVERSATIONS // replicates)]
    set_id = studio.store.sets.create(
        SimulationSet(name="big", status="ready", scenarios=scenarios, **common)
    )
    runs = (
        Run(
            set_id=set_id,
            set_digest=studio.store.sets.get(set_id, scenarios=False).digest,
            agent=Stamp(name=version),
            simulated_user=Stamp(name="user"),
            replicates=replicates,
            conversations=[play(s, replicate) for s in scenarios for replicate in range(replicates)],
            **common,
        )
        for version in ("v1", "v2")
    )
    return [studio.store.runs.create(run) for run in runs]


def time_compare(folder: Path, runs: list[str], pairs: int) -> tuple[float, float]:
    """Seconds on the clock and on the processor."""
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("policy-studio"), "compare", *runs, "--json"]
    output = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    took = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    assert json.loads(output)["pairs"] == pairs
    return took


def main() -> None:
    for replicates in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            folder, scenarios = Path(name), CONVERSATIONS // replicates
            (folder / "studio.yaml").write_text("system: {name: benchmark}\n")
            runs = store_runs(Studio.open(folder / "studio.yaml"), replicates)
            clock, processor = map(
                median, zip(*(time_compare(folder, runs, scenarios) for _ in range(3)), strict=True)
            )
        print(
            f"{scenarios:,} scenarios x {replicates}: {clock:.1f} s, {processor:.1f} s of CPU "
            f"(median of 3, load {os.getloadavg()[0]:.1f})"
        )


if __name__ == "__main__":
    main()
