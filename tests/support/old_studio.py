"""The fixture of a schema: the dump of a small studio, and what the release that wrote it read from it.

After adding a migration, run `python -m support.old_studio` in tests/.
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from pydantic_core import to_jsonable_python

from policy_studio.store.records import Flag
from policy_studio.store.schema import HEAD
from policy_studio.workflows.project.studio import Studio
from support.cli import cli_json
from support.evidence import filled
from support.project import ModelServer, every_role, start_example
from support.shared import ROOT

FIXTURES = ROOT / "tests" / "studio" / "store" / "schemas"
CRASHES_ONCE = """
from pathlib import Path

steady = talk_v2

def talk_v2(case):
    if case.id == "S-01" and not Path("crashed").exists():
        Path("crashed").touch()
        raise RuntimeError("down")
    steady(case)
"""


def contents(store):
    """Something from every table, as JSON."""
    run = store.runs.get("run-1")
    return to_jsonable_python(
        {
            "set": store.sets.get("set-1"),
            "flags": store.sets.flags("set-1"),
            "runs": [run, store.runs.get("run-2")],
            "attempts": store.conversations.earlier_attempts("run-1", ("S-01", 0)),
            "draw": store.draws.find("set-1", run.simulated_user),
            "models": store.registry.models(),
            "versions": store.registry.versions(run.application),
            "answers": store.answers.spent("run-1"),
        }
    )


def fill(folder, server):
    start_example(folder, server)
    with (folder / "card_agent.py").open("a") as agent:
        agent.write(CRASHES_ONCE)
    cli_json(folder, "sets", "create", "policy.md", "--tools", "tools.json", "--count", 2)
    cli_json(folder, "run", "set-1", "--app-version", "v2", code=5)
    first = cli_json(folder, "runs", "resume", "run-1")["conversations"][0]
    overrule = ("--not-met", "--by", "test", "--reason", "Not as the policy means it.")
    cli_json(folder, "runs", "overrule", "run-1", "S-01", first["verdicts"][0]["item"], *overrule)
    (folder / "log.jsonl").write_text(json.dumps(first))
    cli_json(folder, "runs", "import", "log.jsonl", "--set", "set-1")
    cli_json(folder, "labels", "export", "run-1", "--out", "sheet.csv")
    (folder / "sheet.csv").write_text(filled((folder / "sheet.csv").read_bytes(), ["yes", "no"], "test").text)
    cli_json(folder, "labels", "import", "sheet.csv")
    store = Studio.open(folder).store
    store.sets.flag("set-1", Flag("S-02", "test", "Too easy."))
    store.registry.put_models({"big": {"provider": "openai", "model": "gpt-4.1"}})
    store.registry.put_application("card-desk", {"draft": {"prompt_text": "Cancel cards.", "model": "big"}})
    return store


def main():
    with tempfile.TemporaryDirectory() as folder, ModelServer(every_role) as server:
        store = fill(Path(folder), server)
        with closing(sqlite3.connect(store.database.file)) as connection:
            files = {"sql": "\n".join(connection.iterdump()), "json": json.dumps(contents(store))}
    for suffix, text in files.items():
        with (FIXTURES / f"{HEAD}.{suffix}").open("x", encoding="utf-8") as file:
            print(text, file=file)


if __name__ == "__main__":
    main()
