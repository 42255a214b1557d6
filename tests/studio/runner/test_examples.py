"""The manual's examples and the example agent, run as they are written."""

import asyncio
import json
import re
import runpy

import pytest
import yaml

from policy_studio import current_case
from policy_studio.judge.scoring import Judge
from policy_studio.runner.settings import VersionSettings
from support.cli import cli, cli_json
from support.project import ModelServer, fee_scenario, import_scenarios
from support.scripted import ScriptedModel
from support.servers import JsonServer, chat_reply, played, user_model, version_of
from support.shared import ROOT
from support.talk import scenario

CARDS = runpy.run_path(str(ROOT / "policies" / "card-cancellation" / "card_agent.py"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("version", [[], ["--app-version", "own-loop"], ["--app-version", "graph"]])
def test_the_manuals_agents_pass_a_scenario(tmp_path, version):
    (tmp_path / "desk.py").write_text("\n\n".join(blocks("agents.md", "python")))
    case = fee_scenario(1) | {"max_turns": 2, "tool_results": [{"name": "get_fee", "result": {"amount": 25}}]}
    with ModelServer(lambda request: "no" if "yes or no" in str(request) else "Why so much?") as server:
        config = yaml.safe_load(blocks("agents.md", "yaml")[0]) | {"models": {"big": server.settings()}}
        config["system"]["simulated_user"] = "big"
        (tmp_path / "studio.yaml").write_text(yaml.safe_dump(config))
        run = cli_json(tmp_path, "run", import_scenarios(tmp_path, [case]), *version)
    (talked,) = run["conversations"]
    assert talked["status"] == "passed"
    assert [m["role"] for m in talked["messages"]] == ["user", "assistant", "tool", "assistant"] * 2


def test_the_manuals_template_reaches_an_endpoint(monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", "token")
    http = yaml.safe_load(blocks("agents.md", "yaml")[1])["system"]["http"]
    with JsonServer({"data": {"reply": "Hello."}}) as server:
        talked = played(VersionSettings(http=http | {"url": server.url}))
    assert (talked.ended, server.bodies[0].keys()) == ("turn_limit", {"text", "session", "customer"})


def test_the_manuals_models_are_valid_configuration(tmp_path):
    (tmp_path / "studio.yaml").write_text(blocks("models.md", "yaml")[0])
    assert cli(tmp_path, "sets", "list").code == 0


class CallNeededError(Exception):
    pass


def as_respond(kind):
    agents = {}

    def respond(messages):
        return agents.setdefault(current_case(), kind(current_case())).answer(messages[-1]["content"])

    return version_of(respond, "respond")


def as_endpoint(kind):
    """A stateless server: it goes through the history again, and asks for the first result that it lacks."""

    class Results:
        def __init__(self, messages):
            self.left = [json.loads(m["content"]) for m in messages if m["role"] == "tool"]

        def call_tool(self, name, arguments):
            if not self.left:
                raise CallNeededError({"name": name, "arguments": json.dumps(arguments)})
            return self.left.pop(0)

    def reply(body):
        agent = kind(Results(body["messages"]))
        try:
            return chat_reply(
                [agent.answer(m["content"]) for m in body["messages"] if m["role"] == "user"][-1]
            )
        except CallNeededError as needed:
            return chat_reply(None, tool_calls=[{"function": needed.args[0]}])

    return reply


@pytest.mark.parametrize(("name", "status"), [("CardAgent", "passed"), ("BriefCardAgent", "failed")])
def test_the_example_agent_gets_the_same_verdicts_however_it_is_connected(name, status):
    account = {"card_id": "C-12", "annual_fee_refund": 30, "remaining_instalments": 420, "paid_by": "debit"}
    case = scenario(
        persona={"facts": {"user_id": "U-77"}},
        tool_results=[
            {
                "name": "verify_identity",
                "arguments": {"user_id": "U-77"},
                "result": account | {"verified": True},
            },
            {"name": "cancel_card", "result": {"cancelled": True}},
        ],
        disclosures=[{"id": "D1", "values": ["420"], "before": "T1"}],
        tool_calls=[{"id": "T1", "name": "cancel_card", "arguments": {"card_id": "C-12"}}],
    )

    def judged(version):
        talked = played(version, user_model("Cancel my card.", "It is U-77.", "Yes."), case)
        return asyncio.run(Judge(ScriptedModel("no")).score(case, talked))

    own_loop = judged(lambda case: CARDS["converse"](CARDS[name](case)))
    driven = judged(as_respond(CARDS[name]))
    with JsonServer(as_endpoint(CARDS[name])) as server:
        remote = judged(VersionSettings(http={"url": server.url}))
    assert own_loop.status == status
    assert own_loop.verdicts == driven.verdicts == remote.verdicts
    assert own_loop.messages == driven.messages == remote.messages
