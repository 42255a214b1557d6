import json
import signal
import threading

import pytest

from support import author
from support.cli import Started, cli, cli_json
from support.project import ModelServer, fee_scenario, generator, import_scenarios, write_project

VERIFY = "You must verify the customer's identity first."
FEE = "Always state the annual fee refund."
OFFER = "You must offer a cheaper card."


@pytest.fixture
def server(tmp_path):
    with ModelServer(generator) as started:
        write_project(tmp_path, started)
        write_policy(tmp_path, VERIFY, FEE)
        yield started


def write_policy(folder, *sentences, encoding="utf-8"):
    (folder / "policy.md").write_text("\n\n".join(("# Cards", *sentences)), encoding=encoding)


def create(folder, *options, code=0):
    return cli_json(folder, "sets", "create", "policy.md", *options, code=code)


def rule_ids(made):
    return {rule["quote"]: rule["id"] for rule in made["rules"]}


def test_inspect_needs_no_model_and_leaves_nothing_behind(tmp_path):
    write_policy(tmp_path, "Kimliği doğrulayın.", encoding="cp1254")
    (tmp_path / "tools.json").write_text('[{"name": "cancel", "parameters": {"type": "object"}}]')
    read = cli_json(tmp_path, "inspect", "policy.md", "--tools", "tools.json", "--encoding", "cp1254")
    assert read["passages"][-1] == {"text": "Kimliği doğrulayın.", "lines": [3, 3], "headings": ["Cards"]}
    assert [tool["name"] for tool in read["tools"]] == ["cancel"]
    assert not (tmp_path / ".policy-studio").exists()


def test_a_policy_becomes_a_set_with_an_estimate_before_and_tokens_after(tmp_path, server):
    made = cli(tmp_path, "sets", "create", "policy.md")
    assert "Estimate:" in made.stderr
    assert f"Generating took {len(server.requests)} calls" in made.stdout
    shown = cli_json(tmp_path, "sets", "show", "set-1")
    assert (shown["status"], rule_ids(shown)) == ("ready", {VERIFY: "R-01", FEE: "R-02"})
    assert shown["coverage"]["uncovered"] == []
    assert "Goal: Get the agent" in cli(tmp_path, "sets", "show", "set-1", "--scenario", "S-01").stdout


def test_a_small_count_names_the_rules_left_uncovered(tmp_path, server):
    made = create(tmp_path, "--count", 1)
    [uncovered] = made["coverage"]["uncovered"]
    assert len(made["scenarios"]) == 1
    assert f"No scenario tests {uncovered}." in cli(tmp_path, "sets", "show", made["id"]).stdout


def test_revisions_keep_rule_ids_and_reuse_none(tmp_path, server):
    create(tmp_path)
    write_policy(tmp_path, VERIFY)
    create(tmp_path, "--revises", "set-1")
    write_policy(tmp_path, OFFER, VERIFY)
    assert rule_ids(create(tmp_path, "--revises", "set-2")) == {OFFER: "R-03", VERIFY: "R-01"}


def test_a_killed_generation_resumes_without_asking_again(tmp_path, server):
    whole = create(tmp_path)
    calls = len(server.requests)
    server.requests.clear()
    held, release = threading.Event(), threading.Event()

    def stall_at_writing(request):
        if author.step_of(request["messages"][0]["content"]) == "allowed":
            held.set()
            release.wait()
        return generator(request)

    server.answer = stall_at_writing
    started = Started(tmp_path, "sets", "create", "policy.md")
    assert held.wait(60)
    assert cli_json(tmp_path, "sets", "list")[0]["status"] == "generating"
    started.signal(signal.SIGKILL)
    started.wait()
    release.set()
    assert cli_json(tmp_path, "sets", "list")[0]["status"] == "error"
    server.requests.clear()
    resumed = cli_json(tmp_path, "sets", "resume", "set-2")
    assert (resumed["digest"], resumed["usage"]["calls"]) == (whole["digest"], calls)
    assert {author.step_of(r["messages"][0]["content"]) for r in server.requests}.isdisjoint({"kind", "rule"})


def test_unusable_answers_do_not_make_the_error_permanent(tmp_path, server):
    server.answer = lambda request: "Hmm."
    assert create(tmp_path, code=5)["status"] == "error"
    assert "not ready" in cli(tmp_path, "run", "set-1").stderr
    server.answer = generator
    assert cli_json(tmp_path, "sets", "resume", "set-1")["status"] == "ready"


def test_bad_input_makes_no_set(tmp_path, server):
    (tmp_path / "bad.jsonl").write_text(json.dumps(fee_scenario(1)) + "\n{")
    for arguments, told in [
        (("create", "absent.md"), "absent.md"),
        (("create", "policy.md", "--count", 0), '"count"'),
        (("create", "policy.md", "--model", "huge"), 'no model is named "huge"'),
        (("create", "policy.md", "--revises", "set-9"), 'no set "set-9"'),
        (("create", "policy.md", "--records", "bad.jsonl"), "bad.jsonl"),
        (("import", "bad.jsonl"), "bad.jsonl, line 2"),
    ]:
        refused = cli(tmp_path, "sets", *arguments)
        assert (refused.code, told in refused.stderr) == (2, True), refused.stderr
    assert cli_json(tmp_path, "sets", "list") == []


def test_an_export_imports_as_the_same_set(tmp_path):
    import_scenarios(tmp_path, [fee_scenario(1) | {"title": "해지 \u202e\x9b\x1b[2J"}])
    (tmp_path / "piped.jsonl").write_text(cli(tmp_path, "sets", "export", "set-1").stdout, encoding="utf-8")
    cli_json(tmp_path, "sets", "export", "set-1", "--out", "written.jsonl")
    again = [
        cli_json(tmp_path, "sets", "import", file)["digest"] for file in ("piped.jsonl", "written.jsonl")
    ]
    assert again == [cli_json(tmp_path, "sets", "show", "set-1")["digest"]] * 2


def test_a_scenario_shows_the_order_and_the_consent_that_it_checks(tmp_path):
    expected = {
        "disclosures": [{"id": "D1", "values": ["12.50"], "before": "T2"}],
        "tool_calls": [
            {"id": "T1", "name": "verify"},
            {"id": "T2", "name": "cancel", "after": ["T1"], "confirmed": True},
        ],
    }
    persona = {"description": "A cardholder.", "goal": "Cancel the card."}
    (tmp_path / "set.jsonl").write_text(
        json.dumps({"id": "S-01", "input": {"persona": persona}, "expected": expected})
    )
    cli(tmp_path, "sets", "import", "set.jsonl")
    shown = " ".join(cli(tmp_path, "sets", "show", "set-1", "--scenario", "S-01").stdout.split())
    assert "12.50, before T2" in shown
    assert "cancel(), after T1, once the user has agreed" in shown
