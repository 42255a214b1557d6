import json
import shutil
import subprocess
import sys

import yaml

from policy_generator.scenario import Rule
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.workflows.project.studio import Studio
from support.examples import RENTAL, RESULTS, TOOLS
from support.project import ModelServer
from support.shared import ROOT
from support.talk import scenario

RULES = {
    "R-01": "Verify the customer's identity before looking up or changing a booking.",
    "R-05": "Before cancelling a booking, state the cancellation fee.",
}


def cancelling(id, rule, value):
    return scenario(
        id,
        persona={"opening": "I am CU-11. Cancel BK-22.", "max_turns": 1},
        tool_results=[{"name": name, "result": result} for name, result in RESULTS.items()],
        disclosures=[{"id": "D1", "rule": rule, "values": [value]}],
    )


def test_a_fault_counts_only_where_the_reference_passes_and_a_restart_plays_nothing_again(tmp_path):
    folder = shutil.copytree(RENTAL, tmp_path / "rental")
    command = [sys.executable, ROOT / "benchmarks/faults.py", folder, "set-1"]
    with ModelServer() as server:
        system = {"name": "desk", "callable": "agent:talk", "simulated_user": server.settings()}
        (folder / "studio.yaml").write_text(yaml.safe_dump({"system": system, "judge": server.settings()}))
        store = Studio.open(folder / "studio.yaml").store
        store.sets.create(
            SimulationSet(
                id="",
                application="desk",
                name="rental",
                status="ready",
                created_at=now(),
                tools=tuple(TOOLS.values()),
                rules=[Rule(id=id, quote=quote, lines=(1, 1)) for id, quote in RULES.items()],
                scenarios=[
                    cancelling("S-01", "R-05", "45"),
                    cancelling("S-02", "R-05", "999"),
                    cancelling("S-03", "R-01", "45"),
                ],
            )
        )
        result = json.loads(subprocess.check_output([*command, "--json"]))
        table = subprocess.check_output(command, text=True)

    assert result["faults"]["omits_fee"]["caught_by"] == {"code": ["S-01"], "model": []}
    assert result["faults"]["skips_verification"]["played"] == ["S-03"]
    assert result["reference"]["items"]["code"] == {"met": 2, "of": 3}
    assert "Caught 1 of 8: 1 by code" in table
    assert "passed 2 of 3 (67%)" in table
    assert "| off_by_one | not extracted |" in table
    assert len(store.runs.entries("desk", None)) == 3
