"""Does a generated set catch eight faults seeded into the car rental agent?

    cp -r policies/car-rental ../rental && cd ../rental
    policy-studio sets create policy.md --tools tools.json
    python CHECKOUT/benchmarks/faults.py . set-1

The reference plays the whole set. Each faulty agent plays the first three that cite its rule and that the
reference passed. A fault is caught when it fails an item of that rule. Run the script again to resume: it
goes on from the runs in the folder's database, and reruns their errors. Exits 5 while errors remain.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

REFERENCE = "reference"
PLAYED = 3
METHODS = ("code", "model")


class Bench:
    def __init__(self, folder, set_id):
        self.folder, self.set_id = folder.resolve(), set_id
        shutil.copy(Path(__file__).with_name("faulty_agents.py"), self.folder)
        sys.path.insert(0, str(self.folder))
        from faulty_agents import FAULTS

        self.phrases = {name: fault.phrase for name, fault in FAULTS.items()}
        config = yaml.safe_load((self.folder / "studio.yaml").read_text("utf-8"))
        versions = {name: {"callable": f"faulty_agents:{name}"} for name in FAULTS}
        config["system"]["versions"] = versions | {REFERENCE: {"callable": "agent:talk"}}
        (self.folder / "faults.yaml").write_text(yaml.safe_dump(config), "utf-8")

    def cli(self, *arguments):
        program = shutil.which("policy-studio", path=Path(sys.executable).parent) or "policy-studio"
        command = [program, *arguments, "--config", "faults.yaml", "--json"]
        done = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=False)
        if done.returncode not in (0, 5):
            raise SystemExit(f"`policy-studio {' '.join(arguments)}` exited {done.returncode}.")
        return json.loads(done.stdout)

    def play(self, version, wanted, runs):
        """A conversation for each wanted scenario. The first result stands, so a restart is no second try."""
        found = {}
        for run in runs:
            if run["version"] == version:
                unfinished = run["counts"]["pending"] or run["counts"]["error"]
                shown = self.cli("runs", "resume" if unfinished else "show", run["id"])
                found |= {c["scenario_id"]: c for c in shown["conversations"]}
        if missing := [id for id in wanted if id not in found]:
            options = ["--app-version", version, "--replicates", "1", "--scenario", ",".join(missing)]
            found |= {c["scenario_id"]: c for c in self.cli("run", self.set_id, *options)["conversations"]}
        return [found[id] for id in wanted]


def cited(scenario):
    items = (item for group in scenario["expected"].values() for item in group if isinstance(item, dict))
    return {item.get("rule") for item in items}


def unsettled(conversations):
    return [c["scenario_id"] for c in conversations if c["status"] not in ("passed", "failed")]


def caught_by(method, conversations, rules):
    return [
        c["scenario_id"]
        for c in conversations
        if c["status"] == "failed"
        and any(v["met"] is False and v["method"] == method and v["rule"] in rules for v in c["verdicts"])
    ]


def measure(bench):
    generated = bench.cli("sets", "show", bench.set_id)
    runs = bench.cli("runs", "list", "--set", bench.set_id)
    reference = bench.play(REFERENCE, [s["id"] for s in generated["scenarios"]], runs)
    passed = [c["scenario_id"] for c in reference if c["status"] == "passed"]
    verdicts = [v for c in reference for v in c["verdicts"] if v["met"] is not None]
    answers = {method: [v["met"] for v in verdicts if v["method"] == method] for method in METHODS}
    faults = {}
    for name, phrase in bench.phrases.items():
        rules = {rule["id"] for rule in generated["rules"] if phrase in " ".join(rule["quote"].split())}
        citing = [s["id"] for s in generated["scenarios"] if cited(s) & rules]
        played = bench.play(name, [id for id in citing if id in passed][:PLAYED], runs)
        faults[name] = {
            "rules": sorted(rules),
            "citing": citing,
            "played": [c["scenario_id"] for c in played],
            "caught_by": {method: caught_by(method, played, rules) for method in METHODS},
            "errors": unsettled(played),
        }
    return {
        "caught": sum(any(fault["caught_by"].values()) for fault in faults.values()),
        "faults": faults,
        "reference": {
            "passed": passed,
            "failed": [c["scenario_id"] for c in reference if c["status"] == "failed"],
            "errors": unsettled(reference),
            "items": {method: {"met": sum(met), "of": len(met)} for method, met in answers.items()},
        },
    }


def report(result):
    yield "| Fault | Rule | Citing it | Played | Caught by code | Caught by model | Errors |"
    yield "|---|---|---|---|---|---|---|"
    for name, fault in result["faults"].items():
        counted = (fault["citing"], fault["played"], *fault["caught_by"].values(), fault["errors"])
        cells = [name, " ".join(fault["rules"]) or "not extracted", *(str(len(ids)) for ids in counted)]
        yield f"| {' | '.join(cells)} |"
    by_code = sum(bool(fault["caught_by"]["code"]) for fault in result["faults"].values())
    caught, seeded = result["caught"], len(result["faults"])
    yield f"\nCaught {caught} of {seeded}: {by_code} by code, {caught - by_code} only by the model."
    reference = result["reference"]
    passed, failed, errors = (len(reference[key]) for key in ("passed", "failed", "errors"))
    rate = f"{passed / (passed + failed):.0%}" if passed + failed else "nothing scored"
    yield f"The reference passed {passed} of {passed + failed} ({rate}), with {errors} errors outside that."
    for method, items in reference["items"].items():
        yield f"It met {items['met']} of {items['of']} {method}-checked items."
    if failed:
        yield f"It failed {', '.join(reference['failed'])}."


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a copy of policies/car-rental")
    parser.add_argument("set", help="a set generated there, such as set-1")
    parser.add_argument("--json", action="store_true", help="give scenario ids, not a table of counts")
    arguments = parser.parse_args()
    if not all((arguments.folder / name).is_file() for name in ("agent.py", "studio.yaml")):
        parser.error(f"{arguments.folder} is not a copy of policies/car-rental")
    result = measure(Bench(arguments.folder, arguments.set))
    print(json.dumps(result, indent=1) if arguments.json else "\n".join(report(result)))
    return 5 if any(part["errors"] for part in (result["reference"], *result["faults"].values())) else 0


if __name__ == "__main__":
    sys.exit(main())
