"""A set from a playbook, through the command line, a model server, the sandbox and the judge."""

import json

import pytest

from support import courses
from support.cli import cli, cli_json
from support.project import ModelServer, write_project

SOURCES = ("policy.md", "--tools", "tools.json", "--model", "small")


@pytest.fixture
def server(tmp_path):
    with ModelServer(courses.over_http()) as server:
        write_project(tmp_path, server)
        (tmp_path / "policy.md").write_text(courses.POLICY)
        tools = [{"name": tool.name, "parameters": tool.parameters} for tool in courses.TOOLS]
        (tmp_path / "tools.json").write_text(json.dumps(tools))
        yield server


def test_a_playbook_is_shown_exported_corrected_and_passed_back(tmp_path, server):
    first = cli_json(tmp_path, "sets", "create", *SOURCES)
    assert first["strength"]["killed"] == first["strength"]["mutants"] > 20
    assert f"notice {first['strength']['killed']} of" in cli(tmp_path, "sets", "show", first["id"]).stdout
    assert "Refused by row gone" in cli(tmp_path, "sets", "show", first["id"], "--scenario", "S-01").stdout

    cli_json(tmp_path, "sets", "export", first["id"], "--playbook", "playbook.yaml")
    file = tmp_path / "playbook.yaml"
    exported = file.read_text()
    file.write_text(exported.replace("says: Half.", "says: Half the price."))
    second = cli_json(tmp_path, "sets", "create", *SOURCES, "--playbook", file.name)
    assert "Withdraw: Half the price." in [scenario["title"] for scenario in second["scenarios"]]

    file.write_text(exported.replace("days >= 14", "weeks >= 2"))
    calls = len(server.requests)
    refused = cli(tmp_path, "sets", "create", *SOURCES, "--playbook", file.name)
    assert (refused.code, len(server.requests)) == (2, calls)
    assert "row early: `weeks >= 2` uses weeks" in " ".join(refused.stderr.split())


@pytest.mark.parametrize("junk", [{"dress": "No."}, {"compile": {"requests": 1}}])
def test_junk_ends_a_set_in_error_with_its_spending_and_it_resumes(tmp_path, server, junk):
    server.answer = courses.over_http(**junk)
    failed = cli(tmp_path, "sets", "create", *SOURCES, "--json").json
    assert (failed["status"], failed["scenarios"]) == ("error", [])
    assert "scripted" in failed["error"]
    cut_short = len(server.requests) - failed["usage"]["calls"]
    assert cut_short in (0, 1), "only the other batch of customers can be in flight when one fails"

    server.answer = courses.over_http()
    assert cli_json(tmp_path, "sets", "resume", failed["id"])["strength"]["survivors"] == []


def test_a_policy_in_several_files_is_cited_by_file(tmp_path, server):
    (tmp_path / "about.html").write_text("<h1>About us</h1>")
    made = cli_json(tmp_path, "sets", "create", SOURCES[0], "about.html", *SOURCES[1:])
    assert made["origin"]["files"] == ["policy.md", "about.html"]
    assert "(policy.md)" in cli(tmp_path, "sets", "show", made["id"], "--scenario", "S-01").stdout
