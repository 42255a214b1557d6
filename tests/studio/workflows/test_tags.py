import os
import subprocess
import sys

import pytest

from support.cli import cli, cli_json
from support.project import ModelServer, import_scenarios, write_project


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """run-1 and run-2 are nightly, and run-2 forgets the fee in S-02."""
    folder = tmp_path_factory.mktemp("desk")
    who = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    subprocess.run(["git", "init", "-qb", "trunk"], cwd=folder, check=True)
    subprocess.run(["git", *who, "commit", "-qm", "Start", "--allow-empty"], cwd=folder, check=True)
    with ModelServer() as server:
        write_project(folder, server)
        cli_json(folder, "run", import_scenarios(folder, 3), "--tag", "nightly=yes", "--tag", "release=1.0")
        cli_json(folder, "run", "set-1", "--app-version", "v2", "--tag", "nightly=yes")
    (folder / "release.yaml").write_text("rules: [{id: all, metric: pass_rate, max_failures: 0}]")
    return folder


def test_a_tag_a_branch_or_a_commit_names_the_newest_finished_run(desk):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=desk, text=True).strip()
    run = cli_json(desk, "runs", "show", "release=1.0")
    assert (run["id"], run["commit"], run["branch"]) == ("run-1", commit, "trunk")
    assert run["tags"] == {"nightly": "yes", "release": "1.0"}
    for name in ("nightly=yes", "branch=trunk", f"commit={commit[:7]}"):
        assert cli_json(desk, "compare", "release=1.0", name)["regressed"] == ["S-02"]
    cli_json(desk, "runs", "tag", "run-1", "approved=yes")
    assert [run["id"] for run in cli_json(desk, "runs", "list", "--tag", "approved=yes")] == ["run-1"]


def test_a_tag_that_matches_no_run_lists_the_tags(desk):
    refused = cli(desk, "gate", "run-2", "--baseline", "release=2.0")
    assert refused.code == 2 and "release=1.0" in refused.stderr and "branch=trunk" in refused.stderr
    assert "KEY=VALUE" in cli(desk, "run", "set-1", "--tag", "nightly").stderr


def test_the_trend_shows_the_rule_that_slipped(desk):
    found = cli_json(desk, "trend", "--tag", "nightly=yes")
    assert [(p["run"], p["counts"]["failed"]) for p in found["points"]] == [("run-1", 0), ("run-2", 1)]
    assert [rate["estimate"] for rate in found["rules"][0]["pass_rates"]] == [1, 0]
    assert "R-01" in cli(desk, "trend").stdout


@pytest.mark.parametrize(
    ("reader", "words"),
    [("gone", ["gate", "run-1"]), ("full", ["runs", "list", "--json"]), ("gone", ["--help"])],
)
def test_output_that_cannot_be_written_is_not_a_failed_gate(desk, words, reader):
    if reader == "gone":
        gone, stdout = os.pipe()
        os.close(gone)
    else:
        stdout = os.open("/dev/full", os.O_WRONLY)
    command = [sys.executable, "-m", "policy_studio", *words]
    done = subprocess.run(command, cwd=desk, stdout=stdout, stderr=subprocess.PIPE, text=True)
    os.close(stdout)
    assert done.returncode == 2 and "Traceback" not in done.stderr
