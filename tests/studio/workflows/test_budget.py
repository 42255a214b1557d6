"""The cost cap and the estimate. Prices here make a token cost 1."""

import pytest

from support.cli import cli, cli_json
from support.project import (
    ModelServer,
    every_role,
    fee_scenario,
    import_scenarios,
    start_example,
    write_project,
)

PRICES = {"input": 1e6, "output": 1e6}
CHATTY = """
def talk(case):
    user = case.simulated_user()
    user.opening()
    user.reply("Which card is it?")
    user.reply("And since when have you had it?")
    user.end("The fee is $25.")
"""


def priced(folder, server, scenarios):
    write_project(folder, server, CHATTY, models={"small": server.settings() | {"prices": PRICES}})
    return import_scenarios(folder, scenarios)


def customer(request):
    return "no" if request.get("max_tokens", 0) < 20 else "The blue one."


@pytest.mark.parametrize("tokens", [3000, 100_000], ids=["as sent", "with a prompt of the server's own"])
def test_with_64_at_once_a_run_stays_under_its_cap_and_a_higher_one_finishes_it(tmp_path, tokens):
    each = tokens + 2
    with ModelServer(customer, prompt_tokens=tokens) as server:
        set_id = priced(tmp_path, server, 80)
        cap = 150 * each
        stopped = cli_json(tmp_path, "run", set_id, "--concurrency", 64, "--max-cost", cap, code=5)
        assert cap * 0.9 < len(server.requests) * each == stopped["spent"]["cost"] <= cap
        assert "cost cap" in stopped["stopped_because"]
        assert stopped["counts"]["passed"] and stopped["counts"]["pending"]
        assert (stopped["counts"]["error"], stopped["counts"]["failed"], stopped["agent_errors"]) == (0, 0, 0)

        cli_json(tmp_path, "runs", "resume", "run-1", code=5)
        assert len(server.requests) * each <= cap

        done = cli_json(tmp_path, "runs", "resume", "run-1", "--max-cost", 10 * cap)
        assert (done["status"], done["counts"]["passed"]) == ("finished", 80)
        assert done["spent"]["cost"] == len(server.requests) * each


def test_a_server_that_reports_no_usage_cannot_outrun_the_cap(tmp_path):
    with ModelServer(customer, prompt_tokens=0) as server:
        cli_json(tmp_path, "run", priced(tmp_path, server, 20), "--max-cost", 50_000, code=5)
        assert 0 < len(server.requests) < 6


def test_a_capped_set_says_what_it_spent_and_pays_for_no_answer_twice(tmp_path):
    with ModelServer(every_role, prompt_tokens=50_000) as server:
        start_example(tmp_path, server)
        config = tmp_path / "studio.yaml"
        config.write_text(config.read_text().replace("generator:\n", f"generator:\n  prices: {PRICES}\n"))
        create = ("sets", "create", "policy.md", "--tools", "tools.json", "--count", 2)
        stopped = cli_json(tmp_path, *create, "--max-cost", 120_000, code=5)
        assert stopped["status"] == "error" and "cost cap" in stopped["error"]
        assert 0 < stopped["usage"]["cost"] == len(server.requests) * 50_002 <= 120_000
        done = cli_json(tmp_path, "sets", "resume", "set-1", "--max-cost", 1e7)
        assert done["usage"]["calls"] == len(server.requests) == cli_json(tmp_path, *create)["usage"]["calls"]


@pytest.mark.parametrize(
    ("cap", "told"), [("5", "has no known price"), ("0", "greater than 0"), ("nan", "max_cost")]
)
def test_a_cap_that_cannot_be_kept_is_refused_before_there_is_a_run(tmp_path, cap, told):
    with ModelServer() as server:
        write_project(tmp_path, server)
        refused = cli(tmp_path, "run", import_scenarios(tmp_path, [fee_scenario(1)]), "--max-cost", cap)
    assert refused.code == 2 and told in refused.stderr
    assert cli_json(tmp_path, "runs", "list") == []


def test_the_estimate_is_a_guess_until_a_run_shows_what_a_conversation_takes(tmp_path):
    with ModelServer(customer) as server:
        set_id = priced(tmp_path, server, 3)
        guess = cli_json(tmp_path, "run", set_id, "--estimate")
        assert (guess["conversations"], guess["based_on"], server.requests) == (3, None, [])
        assert guess["usage"]["cost"] > 0
        spent = cli_json(tmp_path, "run", set_id)["spent"]["cost"]
    scaled = cli_json(tmp_path, "run", set_id, "--replicates", 4, "--estimate")
    assert (scaled["based_on"], scaled["usage"]["cost"]) == ("run-1", pytest.approx(4 * spent))
