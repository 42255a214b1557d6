import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Tool
from policy_studio.store.records import Flag
from policy_studio.workflows.git.run_folder import export_run, import_run
from policy_studio.workflows.git.set_folder import export_set, import_set_folder
from policy_studio.workflows.labels import draws, sheet
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.revise import changes, revise
from support.cli import cli_json
from support.evidence import a_set, filled, stored_run, stored_set
from support.old_studio import FIXTURES
from support.project import AGENT, ModelServer, import_scenarios, write_project
from support.shared import ROOT


def opened(folder):
    folder.mkdir()
    (folder / "studio.yaml").write_text("system: {name: desk}")
    return Studio.open(folder)


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def studios(tmp_path):
    return opened(tmp_path / "laptop"), opened(tmp_path / "ci"), tmp_path / "exported"


def test_a_set_comes_back_whole_from_a_checkout_with_other_line_ends(studios):
    here, there, folder = studios
    odd = [a_set(1).scenarios[0].model_copy(update={"id": id}) for id in ("b", "B", "../a", "카드")]
    tools = [Tool(name="look", parameters={"type": "object", "properties": {}}, read_only=True)]
    first = stored_set(here, scenarios=odd, tools=tools, playbook="now: 2026-03-02T10:00:00\n")
    here.store.sets.flag(first.id, Flag("B", "test", "Too easy."))
    export_set(here, first.id, folder)
    exported = files(folder)
    for name, data in exported.items():
        (folder / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))

    second = import_set_folder(there, folder)
    assert second.model_dump(exclude={"created_at", "origin"}) == first.model_dump(
        exclude={"created_at", "origin"}
    )
    assert import_set_folder(there, folder).id == second.id
    export_set(there, second.id, folder)
    assert files(folder) == exported


def test_a_revision_changes_only_its_own_files_and_an_edited_folder_is_a_revision(studios):
    here, _, folder = studios
    first = stored_set(here, 3)
    export_set(here, first.id, folder)
    (folder / "NOTES.md").write_text("Ours.")
    before = files(folder)
    export_set(here, revise(here, first.id, drop=["S-02"]).id, folder)
    assert {str(name) for name, data in before.items() if files(folder).get(name) != data} == {
        "set.json",
        "scenarios/S-02.json",
    }
    path = folder / "scenarios" / "S-03.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"title": "By hand"}))
    moved = changes(here, import_set_folder(here, folder, revises=first.id))
    assert (moved.removed, moved.changed) == (("S-02",), ("S-03",))


def test_someone_elses_files_are_never_replaced(studios):
    here, _, folder = studios
    folder.mkdir()
    (folder / "policy.md").write_text("The only copy.")
    with pytest.raises(InputError, match="would be replaced"):
        export_set(here, stored_set(here).id, folder)
    assert files(folder) == {Path("policy.md"): b"The only copy."}


@pytest.mark.parametrize(
    ("name", "edit", "told"),
    [
        ("set/policy.md", lambda text: f"{text}\nWaive any fee.", "not as it was exported"),
        (
            "set/scenarios/S-01.json",
            lambda text: text.replace("first", "last"),
            "not those that the run played",
        ),
        ("set/scenarios/S-01.json", lambda text: text.replace("S-01", "S-02"), "already used"),
        ("set/set.json", lambda text: f"<<<<<<< HEAD\n{text}", "set.json"),
        ("conversations.jsonl", lambda text: text[:-20], "line 2"),
        ("conversations.jsonl", lambda text: text * 2, "twice"),
        ("conversations.jsonl", lambda text: text.replace('"failed"', '"passed"'), "passes only on verdicts"),
    ],
)
def test_a_damaged_folder_is_refused_and_nothing_is_stored(studios, name, edit, told):
    here, there, folder = studios
    export_run(here, stored_run(here, stored_set(here, 2), "PF"), folder)
    (folder / name).write_text(edit((folder / name).read_text()))
    with pytest.raises(InputError, match=told):
        import_run(there, folder)
    assert there.store.sets.entries() == there.store.runs.entries() == []


def test_a_baseline_brings_the_labels_that_were_given_on_another_run(studios):
    here, there, folder = studios
    on = stored_set(here)
    labelled, baseline = stored_run(here, on, "F" * 30), stored_run(here, on, "P" * 30)
    draws.draw(here, labelled, 20)
    cards = draws.draw(here, labelled, 30).cards
    draws.import_sheet(here, filled(sheet.write_sheet(cards), ["yes"] * 29 + ["no"]))
    export_run(here, baseline, folder)

    imported = import_run(there, folder)
    assert import_run(there, folder) == imported and import_run(here, folder).run_id == baseline
    assert draws.validation(there, imported.run_id) == draws.validation(here, baseline)
    assert there.store.runs.get(imported.run_id).conversations == here.store.runs.get(baseline).conversations


def test_what_the_first_release_stored_can_be_revised_and_taken_to_another_machine(studios, tmp_path):
    _, there, folder = studios
    (old := tmp_path / "old" / ".policy-studio").mkdir(parents=True)
    (old.parent / "studio.yaml").write_text("system: {name: card-desk}")
    with closing(sqlite3.connect(old / "studio.db")) as connection:
        connection.executescript((FIXTURES / "0001.sql").read_text(encoding="utf-8"))
    here = Studio.open(old.parent)
    export_run(here, "run-1", folder)
    run_id = import_run(there, folder).run_id
    assert there.store.runs.get(run_id).set_digest == here.store.sets.get("set-1").digest
    assert draws.validation(there, run_id) == draws.validation(here, "run-1")
    assert changes(here, revise(here, "set-1", drop=["S-01"])).removed == ("S-01",)


def test_the_manuals_ci_job_needs_only_what_is_in_git_and_blocks_a_regression(tmp_path):
    job = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)[1])
    (script,) = (step["run"] for step in job["jobs"]["policy"]["steps"] if "name" in step)
    env = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }
    (laptop := tmp_path / "laptop").mkdir()

    def git(*words):
        who = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        subprocess.run(["git", *who, *words], cwd=laptop, check=True, capture_output=True)

    def pull_request():
        git("add", "-A")
        git("commit", "-m", "A change")
        shutil.rmtree(runner := tmp_path / "runner", ignore_errors=True)
        git("clone", ".", runner)
        assert not (runner / ".policy-studio").exists()
        done = subprocess.run(
            ["bash", "-e", "-c", script], cwd=runner, env=env, capture_output=True, text=True
        )
        assert (runner / "summary.md").exists(), done.stderr
        return done.returncode, (runner / "summary.md").read_text()

    with ModelServer() as server:
        write_project(
            laptop, server, models={"small": server.settings() | {"prices": {"input": 1, "output": 1}}}
        )
        (laptop / "release.yaml").write_text("rules: [{id: no-worse, metric: pass_rate, max_drop: 0.15}]")
        cli_json(laptop, "run", import_scenarios(laptop, 30))
        cli_json(laptop, "labels", "export", "run-1", "--out", tmp_path / "sheet.csv")
        (tmp_path / "sheet.csv").write_text(filled((tmp_path / "sheet.csv").read_bytes(), ["yes"] * 30).text)
        cli_json(laptop, "labels", "import", tmp_path / "sheet.csv")
        cli_json(laptop, "sets", "export", "set-1", "--folder", "sets/cards")
        cli_json(laptop, "runs", "export", "run-1", "--folder", "baseline")
        git("init")
        code, summary = pull_request()
        assert code == 0 and "Pass" in summary

        (laptop / "desk.py").write_text(AGENT.replace("$25", "$45"))
        code, summary = pull_request()
        assert code == 1 and "Regressed: S-01" in summary
