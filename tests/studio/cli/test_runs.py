import pytest

from policy_generator.scenario import Rule
from policy_studio.workflows.project.studio import Studio
from support.cli import cli, cli_json
from support.project import AGENT, ModelServer, fee_scenario, import_scenarios, write_project

CRASHES_ON_S02 = """
from pathlib import Path

def talk(case):
    if case.id == "S-02" and not Path("mended").exists():
        raise RuntimeError("The ledger is down.")
    with open("played", "a") as log:
        print(case.id, file=log)
    user = case.simulated_user()
    user.opening()
    user.end("The fee is $25.")
"""
POLITE = {"behaviors": [{"id": "B1", "text": "The agent states the fee."}]}


@pytest.fixture
def server(tmp_path):
    with ModelServer() as started:
        write_project(tmp_path, started)
        import_scenarios(tmp_path, 3)
        yield started


def statuses(run):
    return {c["scenario_id"]: c["status"] for c in run["conversations"]}


def test_a_failed_conversation_is_a_result_and_not_an_exit_code(tmp_path, server):
    run = cli_json(tmp_path, "run", "set-1", "--app-version", "v2", "--replicates", 2)
    assert run["counts"] == {"passed": 4, "failed": 2, "error": 0, "pending": 0}
    assert run["pass_rate"]["estimate"] == run["pass_hat_k"]["2"] == pytest.approx(2 / 3)
    failed = run["conversations"][2]
    assert (failed["scenario_id"], failed["ended"], failed["error"]) == ("S-02", "system_ended", None)
    assert failed["messages"] == [
        {"role": "user", "content": "What is the fee?"},
        {"role": "assistant", "content": "There is nothing to pay."},
    ]
    assert [(v["item"], v["met"], v["method"]) for v in failed["verdicts"]] == [("D1", False, "code")]
    assert cli_json(tmp_path, "runs", "show", run["id"]) == run


def test_a_failure_names_its_rule_item_reason_and_turn(tmp_path, server):
    sets = Studio.open(tmp_path).store.sets
    rule = Rule(id="R-01", quote="Always state the fee.", lines=(7, 7))
    with_rules = sets.create(sets.get("set-1").model_copy(update={"rules": (rule,)}))
    shown = cli(tmp_path, "run", with_rules, "--app-version", "v2")
    for part in (
        'R-01, line 7: "Always state the fee."',
        "D1 NOT MET",
        "The fee (25)",
        "Turn 1",
        "nothing to pay",
    ):
        assert part in shown.stdout
    assert "Conversations: 3 of 3" in shown.stderr
    assert "The fee is $25." not in shown.stdout
    assert "The fee is $25." in cli(tmp_path, "runs", "show", "run-1", "--transcripts").stdout


def test_whatever_the_agent_prints_stays_out_of_the_json(tmp_path, server):
    noisy = "import atexit, os\nprint('hello')\nos.system('echo child')\natexit.register(print, 'bye')\n"
    write_project(tmp_path, server, noisy + AGENT.replace("user.opening()", "print(user.opening())"))
    run = cli(tmp_path, "run", "set-1", "--json")
    assert run.json["counts"]["passed"] == 3
    assert "child" in run.stderr


def test_an_agents_words_are_never_markup_or_terminal_escapes(tmp_path, server):
    write_project(
        tmp_path, server, AGENT.replace("The fee is $25.", r"[/bold] :smile: \x1b]0;owned\x07\x9b2J")
    )
    title = {"title": "[red]Fees[/blue]\x1b[2J"}
    listed = cli(tmp_path, "sets", "show", import_scenarios(tmp_path, [fee_scenario(1) | title])).stdout
    shown = cli(tmp_path, "run", "set-2").stdout
    assert "[/bold] :smile:" in shown
    assert "[red]Fees[/blue]" in shown
    assert "[red]Fees[/blue]" in listed
    assert not set(shown + listed + cli(tmp_path, "runs", "show", "run-1", "--json").stdout) & set(
        "\x1b\x07\x9b"
    )


def test_an_error_stays_outside_the_pass_rate_until_it_is_run_again(tmp_path, server):
    write_project(tmp_path, server, CRASHES_ON_S02)
    run = cli_json(tmp_path, "run", "set-1", code=5)
    broken = run["conversations"][1]
    assert broken["error"].startswith("agent: The agent raised RuntimeError: The ledger is down.")
    assert (broken["error_source"], run["pass_rate"]["estimate"]) == ("agent", 1)
    (tmp_path / "mended").touch()
    resumed = cli_json(tmp_path, "runs", "resume", "run-1")
    assert (resumed["counts"]["passed"], resumed["agent_errors"]) == (3, 1)
    assert sorted((tmp_path / "played").read_text().split()) == ["S-01", "S-02", "S-03"]


def test_a_judges_error_is_judged_again_and_not_played_again(tmp_path, server):
    write_project(tmp_path, server, CRASHES_ON_S02)
    server.answer = lambda request: "Hmm."
    run = cli_json(tmp_path, "run", import_scenarios(tmp_path, [fee_scenario(1, **POLITE)]), code=5)
    assert (run["pass_rate"], run["conversations"][0]["verdicts"][0]["met"]) == (None, None)
    server.requests.clear()
    cli(tmp_path, "runs", "resume", run["id"])
    assert server.requests, "the unusable answers were replayed"
    assert (tmp_path / "played").read_text().split() == ["S-01"]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"system": {"simulated_user": {"model": "small", "max_turns": 3}}}, "max_turns was 15 and is now 3"),
        ({"judge": "local"}, "the judge's model was 'openai_compatible/scripted'"),
        ({"agent": CRASHES_ON_S02 + "# edited"}, "the agent's callable file was edited"),
    ],
)
def test_a_run_is_not_resumed_under_another_set_up(tmp_path, server, change, told):
    write_project(tmp_path, server, CRASHES_ON_S02)
    before = cli_json(tmp_path, "run", "set-1", code=5)
    write_project(tmp_path, server, **{"agent": CRASHES_ON_S02} | change)
    assert told in cli_json(tmp_path, "runs", "resume", "run-1", code=2)["error"]
    assert cli_json(tmp_path, "runs", "show", "run-1") == before


def test_a_dead_provider_stops_the_run_with_the_cause(tmp_path, server):
    server.answer = lambda request: 401
    unopened = import_scenarios(tmp_path, [fee_scenario(n) | {"opening": None} for n in range(20)])
    run = cli_json(tmp_path, "run", unopened, "--concurrency", 2, code=5)
    assert (run["status"], "401" in run["stopped_because"]) == ("stopped", True)
    assert run["counts"] == {"passed": 0, "failed": 0, "error": 2, "pending": 18}


def test_a_run_can_take_a_subset(tmp_path, server):
    cli_json(tmp_path, "run", "set-1", "--app-version", "v2")
    for options, chosen in [
        (("--scenario", "S-03,S-01"), ["S-01", "S-03"]),
        (("--rule", "R-02", "--exclude", "S-01"), ["S-03"]),
        (("--failed-in", "run-1"), ["S-02"]),
    ]:
        assert list(statuses(cli_json(tmp_path, "run", "set-1", *options))) == chosen


def test_a_replay_says_the_same_words_to_another_version(tmp_path, server):
    unopened = import_scenarios(tmp_path, [fee_scenario(2) | {"opening": None}])
    server.answer = lambda request: "Hello, how much is the fee on my account?"
    first = cli_json(tmp_path, "run", unopened, "--app-version", "v2")
    server.answer = lambda request: "I would like to hear about the fee."
    again = cli_json(tmp_path, "runs", "replay", first["id"], "S-02", "--app-version", "default")
    assert (statuses(first), statuses(again), again["replays"]) == (
        {"S-02": "failed"},
        {"S-02": "passed"},
        "run-1",
    )
    assert again["conversations"][0]["messages"][0] == first["conversations"][0]["messages"][0]
    assert "has no turn 9" in cli(tmp_path, "runs", "replay", "run-1", "S-02", "--turn", 9).stderr


def test_what_is_wrong_from_the_start_leaves_no_run(tmp_path, server):
    keyed = server.settings() | {"api_key_env": "STUDIO_TEST_ABSENT_KEY"}
    versions = {"typo": {"callable": "dsek:talk"}}
    write_project(
        tmp_path, server, system={"versions": versions}, models={"small": server.settings(), "keyed": keyed}
    )
    for options, told in [
        (("--app-version", "v9"), 'no version "v9"'),
        (("--app-version", "typo"), "there is no dsek.py"),
        (("--judge-model", "keyed"), "STUDIO_TEST_ABSENT_KEY"),
        (("--scenario", "S-77"), 'no scenario "S-77"'),
        (("--exclude", "S-01,S-02,S-03"), "nothing to run"),
        (("--replicates", 0), '"replicates"'),
        (("--workers",), "PostgreSQL"),
    ]:
        assert told in cli_json(tmp_path, "run", "set-1", *options, code=2)["error"]
    assert cli_json(tmp_path, "runs", "list") == []


def test_a_key_never_reaches_the_database(tmp_path, server):
    write_project(tmp_path, server, models={"small": server.settings() | {"api_key_env": "DESK_KEY"}})
    run = cli(tmp_path, "run", "set-1", "--json", env={"DESK_KEY": "sk-very-secret"})
    stored = b"".join(
        file.read_bytes() for file in (tmp_path / ".policy-studio").glob("studio.db*") if file.is_file()
    )
    assert b"The fee is" in stored
    assert b"sk-very-secret" not in stored + run.stdout.encode()
