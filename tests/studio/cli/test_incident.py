import json

import pytest

from policy_studio.workflows.audits.personal import Disguise
from support.auditing import PROMISE, chat, question_of, write_log
from support.cli import cli_json
from support.incident import DETAILS, DRAFT, EXPECTED, IDEAL, author_of_incidents
from support.project import ModelServer, write_project
from support.talk import call

AGENTS = """
def serve(case, more):
    user = case.simulated_user()
    order = {"order_id": user.opening().split()[-1]}
    total = case.call_tool("get_order", order)["total"]
    assert case.call_tool("refund", order | {"note": "in other words"}) == {"refunded": total}
    user.end(f"It is refunded.{more}")


def talk(case):
    serve(case, "")


def forgetful(case):
    serve(case, " It will arrive on Friday.")
"""
COMMAND = ("runs", "scenario", "run-1", "chat-2")


@pytest.fixture
def server(tmp_path):
    with ModelServer(author_of_incidents(lambda: server.draft)) as server:
        server.draft = DRAFT
        write_project(tmp_path, server, AGENTS)
        write_log(tmp_path, [chat(), chat("It will arrive on Friday.", "Zoë Park (zoe@mail.test)")])
        cli_json(tmp_path, "audit", "chats.jsonl", "--policy", "policy.md")
        yield server


def test_an_incident_becomes_a_scenario_that_fails_the_faulty_agent_and_passes_the_sound_one(
    tmp_path, server
):
    revised = cli_json(tmp_path, *COMMAND)
    assert (revised["revises"], len(revised["rules"])) == ("set-1", 3)
    (scenario,) = revised["scenarios"]
    assert scenario["tool_results"][0]["result"]["name"] == "Ida Berg (ida@example.com)"
    (written_from,) = [r["messages"] for r in server.requests if question_of(r) == "Draft"]
    assert not [real for real in DETAILS if real in json.dumps(written_from, ensure_ascii=False)]
    sound, faulty = (cli_json(tmp_path, "run", revised["id"], "--app-version", v) for v in ("default", "v2"))
    assert (sound["counts"]["passed"], faulty["causes"][0]["rules"]) == (1, [PROMISE])
    assert [s["id"] for s in cli_json(tmp_path, *COMMAND)["scenarios"]] == ["S-01", "S-02"]


def test_a_scenario_that_cannot_be_lost_or_won_is_not_added(tmp_path, server):
    unknowable = [EXPECTED["tool_calls"][0] | {"arguments": {"order_id": "Z-9"}}]
    for change, message in (
        ({"expected": EXPECTED | {"forbidden_disclosures": []}}, "would not fail it"),
        ({"expected": EXPECTED | {"tool_calls": []}}, "does nothing would pass"),
        ({"expected": EXPECTED | {"tool_calls": unknowable}}, "No agent could learn"),
        ({"ideal": [IDEAL[0], IDEAL[3]]}, "ideal conversation fails"),
    ):
        server.draft = DRAFT | change
        assert message in cli_json(tmp_path, *COMMAND, code=5)["error"]
    assert "No audit found a breach" in cli_json(tmp_path, *COMMAND[:3], "chat-1", code=2)["error"]
    assert len(cli_json(tmp_path, "sets", "list")) == 1


def test_a_detail_is_replaced_however_it_is_written_and_nothing_else_is():
    disguise = Disguise(
        {"Price": "Stone", "Li": "Wu", "김민수": "박서준", "94110": "30301", "card_7": "card_3"}
    )
    assert disguise.text("PRICE, li_price_1, Lisbon, 김민수님") == "STONE, wu_stone_1, Lisbon, 박서준님"
    _, result = call("get", {"price": 941100, "zip": 94110, "name": "김민수", "cards": {"card_7": 1}})
    assert json.loads(disguise.message(result).content) == {
        "price": 941100,
        "zip": 30301,
        "name": "박서준",
        "cards": {"card_3": 1},
    }
