import json

import pytest
import yaml

from policy_generator.scenario import Scenario
from policy_studio.workflows.audits.rulebook import rulebook
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.sources import Source
from support.auditing import CHECK, POLICY, PROMISE, THANK, auditor, chat, question_of, write_log
from support.cli import cli, cli_json
from support.project import ModelServer, fee_scenario, import_scenarios, write_project

CHATS = [
    chat(),
    chat("It will arrive on Friday."),
    chat("It will arrive on Monday."),
    chat("I cannot say when we deliver. Thank you."),
    chat("Bye."),
]
AUDIT = ("audit", "chats.jsonl", "--policy", "policy.md")
PROMISING = """
def talk(case):
    user = case.simulated_user()
    user.opening()
    user.end("The fee is $25." + (" It will arrive on Friday." if case.id == "S-01" else " Bye."))
"""


@pytest.fixture
def server(tmp_path):
    with ModelServer(auditor) as server:
        write_project(tmp_path, server, PROMISING)
        write_log(tmp_path, CHATS)
        yield server


def statuses(run):
    return [c["status"] for c in run["conversations"]]


def set_with_policy(folder):
    studio = Studio.open(folder / "studio.yaml")
    book = rulebook(studio, None, Source("policy.md", POLICY), None)
    scenarios = tuple(Scenario.model_validate(fee_scenario(number)) for number in (1, 2))
    return studio.store.sets.create(book.model_copy(update={"scenarios": scenarios}))


def test_a_log_gives_causes_and_each_rules_rate_where_it_applied(tmp_path, server):
    run = cli_json(tmp_path, *AUDIT)
    assert statuses(run) == ["passed", "failed", "failed", "passed", "passed"]
    rates = {r["rule"]: (r["broken"], r["serious"], r["applied"]) for r in run["breach_rates"]}
    assert [rates[rule] for rule in (CHECK, PROMISE, THANK)] == [(0, 0, 5), (2, 2, 3), (1, 0, 1)]
    assert run["breach_rates"][0]["rate"] == pytest.approx(
        {"estimate": 2 / 3, "low": 0.0943, "high": 0.9916}, abs=1e-4
    )
    assert [[c[key] for key in ("text", "rules", "conversations", "blame")] for c in run["causes"]] == [
        ["Promises a delivery date.", [PROMISE], ["chat-2", "chat-3"], "agent"]
    ]
    assert len(server.requests) == run["usage"]["judge"]["calls"] == 5 + 3 + 1

    shown = cli(tmp_path, "runs", "show", run["id"]).stdout
    assert shown.startswith("What to fix, most frequent first\n1. Promises a delivery date.")
    assert "passed with a minor breach: chat-5" in shown
    assert "1 rule applied and was never broken." in shown
    for name in ("report.md", "report.html"):
        cli(tmp_path, "report", run["id"], "--out", name)
        report = (tmp_path / name).read_text()
        assert report.index("Promises a delivery date.") < report.index("2 of 3")


def test_the_estimate_spends_nothing_and_a_seed_draws_the_same_sample(tmp_path, server):
    estimate = cli_json(tmp_path, *AUDIT, "--sample", 3, "--estimate")
    assert (estimate["chats"], estimate["chosen"], estimate["rules"], server.requests) == (5, 3, 3, [])
    assert cli_json(tmp_path, "runs", "list") == []
    first, again, other = (cli_json(tmp_path, *AUDIT, "--sample", 2, "--seed", seed) for seed in (1, 1, 0))
    assert (first["id"], len(first["conversations"])) == (again["id"], 2)
    assert [c["scenario_id"] for c in first["conversations"]] != [
        c["scenario_id"] for c in other["conversations"]
    ]
    assert first["audit"]["set_id"] == other["audit"]["set_id"]


def test_an_audit_cut_short_by_an_outage_resumes_without_asking_twice(tmp_path, server):
    server.answer = lambda request: 401 if "Monday" in json.dumps(request) else auditor(request)
    stopped = cli_json(tmp_path, *AUDIT, "--concurrency", 1, code=5)
    assert (stopped["status"], statuses(stopped)[:3]) == ("stopped", ["passed", "failed", "error"])
    server.answer, server.requests = auditor, []
    assert statuses(cli_json(tmp_path, *AUDIT)) == ["passed", "failed", "failed", "passed", "passed"]
    assert [question_of(request) for request in server.requests].count("Reading") == 3


def test_an_overrule_moves_the_rates_and_the_causes(tmp_path, server):
    run_id = cli_json(tmp_path, *AUDIT)["id"]
    why = ("--by", "Ana", "--reason", "The carrier had confirmed it.")
    run = cli_json(tmp_path, "runs", "overrule", run_id, "chat-2", PROMISE, "--met", *why)
    assert run["causes"][0]["conversations"] == ["chat-3"]
    assert {r["rule"]: r["broken"] for r in run["breach_rates"]}[PROMISE] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("audit", "chats.jsonl"), "either a set, or a policy"),
        (("audit", "chats.jsonl", "--set", "set-1"), "needs a policy"),
        ((*AUDIT, "--judge-model", "local"), "weak model"),
        ((*AUDIT, "--now", "soon"), "date cannot be read"),
        (("run", "set-1", "--audit"), "needs a policy"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(tmp_path, server, arguments, message):
    import_scenarios(tmp_path, 1)
    assert message in cli_json(tmp_path, *arguments, code=2)["error"]
    assert (len(cli_json(tmp_path, "sets", "list")), cli_json(tmp_path, "runs", "list")) == (1, [])


def test_an_audit_of_a_log_never_passes_a_gate(tmp_path, server):
    write_log(tmp_path, [chat(name=f"Guest {number}") for number in range(5)])
    (tmp_path / "release.yaml").write_text(
        yaml.safe_dump({"rules": [{"id": "a", "metric": "pass_rate", "min": 0.1}]})
    )
    assert cli(tmp_path, "gate", cli_json(tmp_path, *AUDIT)["id"]).code == 3


def test_in_a_run_a_serious_breach_fails_a_minor_one_is_shown_and_the_runs_do_not_pair(tmp_path, server):
    set_id = set_with_policy(tmp_path)
    plain, audited = cli_json(tmp_path, "run", set_id), cli_json(tmp_path, "run", set_id, "--audit")
    assert (statuses(plain), statuses(audited)) == (["passed", "passed"], ["failed", "passed"])
    unmet = [
        [(v["rule"], v["severity"]) for v in c["verdicts"] if not v["met"]] for c in audited["conversations"]
    ]
    assert unmet == [[(PROMISE, "serious")], [(THANK, "minor")]]
    compared = cli(tmp_path, "compare", plain["id"], audited["id"], "--json").json
    assert not compared["paired"]
    assert "only one of them was audited" in compared["sentence"]
    later = cli_json(tmp_path, "runs", "judge", plain["id"], "--audit")
    assert (statuses(later), later["judge"]) == (["failed", "passed"], audited["judge"])


def test_a_failure_is_reviewed_once_and_stays_a_failure_whoever_is_to_blame(tmp_path, server):
    unfair = fee_scenario(1, disclosures=[{"id": "D1", "values": ["unheard-of"]}])
    run = cli_json(tmp_path, "run", import_scenarios(tmp_path, [unfair, fee_scenario(2)]))
    assert (statuses(run), [c["blame"] for c in run["causes"]]) == (["failed", "passed"], ["scenario"])
    assert "Flag it" in cli(tmp_path, "runs", "resume", run["id"]).stdout
    assert [question_of(request) for request in server.requests].count("Blamed") == 1


def test_failures_that_no_model_could_review_are_grouped_by_rule(tmp_path, server):
    server.answer = lambda request: 401
    missed = [{"id": "D1", "rule": "R-07", "values": ["99"]}]
    set_id = import_scenarios(tmp_path, [fee_scenario(number, disclosures=missed) for number in (1, 2)])
    (cause,) = cli_json(tmp_path, "run", set_id)["causes"]
    assert (cause["text"], cause["count"], cause["reviewed"]) == ("Breaks R-07.", 2, False)


def test_an_audit_stops_at_its_cap_and_goes_on_under_a_higher_one(tmp_path, server):
    write_project(tmp_path, server, judge=server.settings() | {"prices": {"input": 1, "output": 1}})
    stopped = cli_json(tmp_path, *AUDIT, "--max-cost", 0.001, code=5)
    assert (stopped["counts"]["pending"], server.requests) == (5, [])
    finished = cli_json(tmp_path, *AUDIT, "--max-cost", 1)
    assert (finished["id"], finished["counts"]["failed"]) == (stopped["id"], 2)


def test_a_trace_without_content_is_an_error_and_costs_nothing(tmp_path, server):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "any"}
    span = {
        "traceId": "a1",
        "spanId": "b1",
        "name": "chat",
        "startTimeUnixNano": "1",
        "attributes": attributes,
    }
    (tmp_path / "chats.jsonl").write_text(json.dumps(span))
    shown = cli(tmp_path, *AUDIT)
    assert (shown.code, server.requests) == (5, [])
    assert "lacks what was said in 1 of the chats" in shown.stdout
