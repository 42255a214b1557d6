"""From a played set to a release decision, through the command line."""

import pytest

from policy_studio.results.runs import Stamp
from support.cli import cli, cli_json
from support.evidence import filled, rows_of, stored_run, stored_set
from support.project import ModelServer, import_scenarios, write_project
from support.shared import shared

RELEASE = """
confidence_level: 0.95
minimum_simulated_user_realism: 0.80
require_validated_evaluators: true
rules:
  - {id: overall, metric: pass_rate, min: 0.70}
  - {id: identity, metric: "rule:R-01", max_failures: 0}
  - {id: no-worse, metric: pass_rate, max_drop: 0.15}
  - {id: stable, metric: agent_errors, max_failures: 0}
exclude: []
"""
CRASHES_ONCE = """
from pathlib import Path

def talk(case):
    if case.id == "S-01" and not Path("crashed").exists():
        Path("crashed").touch()
        raise RuntimeError("down")
    user = case.simulated_user()
    user.opening()
    user.end("The fee is $25.")
"""


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


def test_a_release_is_allowed_only_once_people_have_validated_the_simulated_user(tmp_path, server):
    write_project(tmp_path, server)
    (tmp_path / "release.yaml").write_text(RELEASE)
    on = import_scenarios(tmp_path, 30)
    baseline, good = (cli_json(tmp_path, "run", on)["id"] for _ in range(2))
    bad = cli_json(tmp_path, "run", on, "--app-version", "v2")["id"]

    def gate(run, against=baseline):
        done = cli(tmp_path, "gate", run, "--baseline", against, "--json")
        return done.code, done.json["decision"], *done.json["reasons"]

    def label(realistic):
        sheet = filled(blank, ["yes"] * realistic + ["no"] * (30 - realistic))
        (tmp_path / "filled.csv").write_text(sheet.text)
        assert cli(tmp_path, "labels", "import", "filled.csv").code == 0

    unvalidated = (3, "INSUFFICIENT_EVIDENCE", "simulated_user_not_validated")
    assert gate(good) == gate(bad) == unvalidated
    options = ("--criterion", "simulated_user_realistic", "--sample", 30, "--local", "--out", "sheet.csv")
    assert "29 of them must be realistic" in cli(tmp_path, "labels", "export", good, *options).stdout
    blank = (tmp_path / "sheet.csv").read_bytes()
    label(28)
    assert gate(good) == gate(bad) == unvalidated
    label(29)
    assert gate(good) == (0, "PASS")
    assert gate(bad)[:3] == (1, "FAIL", "too_many_failures")
    shown = cli_json(tmp_path, "simulated-users", bad)
    assert [shown[key] for key in ("validated", "sampled", "realistic", "lower_bound")] == pytest.approx(
        [True, 30, 29, 0.8278], abs=1e-4
    )

    write_project(tmp_path, server, models={"small": server.settings("another")})
    changed = cli_json(tmp_path, "run", on)["id"]
    assert gate(changed) == unvalidated


def test_neither_rerunning_judging_again_nor_replaying_gets_a_crash_past_the_gate(tmp_path, server):
    write_project(tmp_path, server, CRASHES_ONCE)
    (tmp_path / "release.yaml").write_text(
        "require_validated_evaluators: false\nrules: [{id: stable, metric: agent_errors, max_failures: 0}]"
    )
    run = cli_json(tmp_path, "run", import_scenarios(tmp_path, 1), code=5)["id"]
    assert cli_json(tmp_path, "gate", run, code=5)["decision"] == "INSUFFICIENT_EVIDENCE"
    cli_json(tmp_path, "runs", "resume", run)
    again = cli_json(tmp_path, "runs", "judge", run)["id"]
    for each in (run, again):
        assert cli_json(tmp_path, "gate", each, code=1)["reasons"] == ["too_many_agent_errors"]
    replay = cli_json(tmp_path, "runs", "replay", run, "S-01")["id"]
    assert cli_json(tmp_path, "gate", replay, code=3)["reasons"] == ["replay"]


def test_bad_configuration_outranks_errors_and_errors_outrank_a_failure(studio):
    on, release = stored_set(studio), studio.folder / "release.yaml"
    failing, broken = stored_run(studio, on, "F" * 30), stored_run(studio, on, "P" * 29 + "E")
    assert "release.yaml does not exist" in cli_json(studio.folder, "gate", broken, code=2)["error"]
    release.write_text(RELEASE.replace("R-01", "R-99"))
    assert "rules.1.metric" in cli_json(studio.folder, "gate", broken, code=2)["error"]
    release.write_text(RELEASE.replace("true", "false"))
    assert cli(studio.folder, "gate", failing, "--baseline", broken).code == 5
    assert cli(studio.folder, "gate", failing, "--baseline", "").code == 2
    done = cli(studio.folder, "gate", failing)
    assert (done.code, done.stdout[:26]) == (1, "FAIL: The pass rate is 0% ")


def test_compare_gives_the_candidate_minus_the_baseline_and_withholds_it_on_errors(studio):
    on = stored_set(studio)
    before, after = stored_run(studio, on, "F" + "P" * 29), stored_run(studio, on, "P" + "F" * 7 + "P" * 22)
    found = cli_json(studio.folder, "compare", before, after)
    assert found["difference"] == pytest.approx({"estimate": -0.2, "low": -0.3864, "high": -0.0188}, abs=1e-4)
    assert (found["paired"], found["fixed"], len(found["regressed"])) == (True, ["S-01"], 7)
    assert "The candidate is worse" in cli(studio.folder, "compare", before, after).stdout
    for mark, code in (("E", 5), ("W", 3)):
        unfinished = stored_run(studio, on, mark + "P" * 29)
        assert cli_json(studio.folder, "compare", before, unfinished, code=code)["difference"] is None
    other = cli(studio.folder, "compare", before, stored_run(studio, on, "P", judge=Stamp(name="other")))
    assert (other.code, "not paired" in other.stdout, "R-02" in other.stdout) == (0, True, True)


def test_real_chats_are_set_beside_the_simulated_ones(studio):
    run = stored_run(studio, stored_set(studio, 2), "PF")
    real = cli_json(studio.folder, "runs", "import", shared("data/real-chats/star.jsonl"))["id"]
    found = cli_json(studio.folder, "simulated-users", run, "--real", real)
    assert (found["validated"], found["real"]["conversations"]) == (False, 200)
    assert found["real"]["user_messages"]["median"] > found["simulated"]["user_messages"]["median"]
    assert "Cut short" in cli(studio.folder, "simulated-users", run, "--real", real).stdout


def test_each_report_takes_its_format_from_its_name_and_a_bad_name_writes_nothing(studio):
    folder, run = studio.folder, stored_run(studio, stored_set(studio, 2), "PF")
    assert cli(folder, "report", run, "--out", "out/a.md", "--out", "a.pdf").code == 2
    assert not (folder / "out").exists()
    cli_json(folder, "report", run, "--out", "out/a.md", "--out", "out/a.xml", "--out", "out/a.CSV")
    assert (folder / "out/a.md").read_text().startswith("## desk v1")
    assert (folder / "out/a.xml").read_text().startswith("<?xml")
    assert len(rows_of((folder / "out/a.CSV").read_bytes())) == 2
    assert cli_json(folder, "report", run) == {"files": [f"{run}.html"]}
    assert (folder / f"{run}.html").read_text().startswith("<!doctype html>")
