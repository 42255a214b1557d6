import json
import threading

import pytest

from policy_generator.base.errors import InputError, validated
from policy_generator.llm.model import Completion, Function, FunctionCall, ModelError, Tool, Usage
from policy_generator.scenario import Scenario
from policy_studio.results.transcript import ToolCall, events
from policy_studio.runner.agents.targets import load_target
from policy_studio.runner.settings import VersionSettings
from support.scripted import ScriptedModel
from support.servers import LINES, JsonServer, Raw, chat_reply, played, said, user_model, version_of

CASE = Scenario(
    id="S-01",
    input={"persona": {"description": "D", "goal": "G", "max_turns": 1}, "context": {"tier": "gold"}},
    tool_results=[{"name": "get_fee", "arguments": {"plan": "gold"}, "result": {"fee": 25}}],
)
CALL = FunctionCall(id="abc", function=Function(name="get_fee", arguments='{"plan": "gold"}'))
SECRET = "s3cr3t-value"


def http(server, timeout=30, **settings):
    return VersionSettings(http={"url": server.url + "/chat"} | settings, timeout=timeout)


def calls(conversation):
    return [(e.name, e.arguments, e.result) for e in events(conversation.messages) if isinstance(e, ToolCall)]


def test_respond_is_given_the_spoken_turns_so_far():
    given = []
    played(version_of(lambda messages: given.append(messages) or "One moment.", "respond"))
    assert given[1] == [
        {"role": "user", "content": LINES[0]},
        {"role": "assistant", "content": "One moment."},
        {"role": "user", "content": LINES[1]},
    ]


def test_an_openai_style_endpoint_gets_history_context_and_one_session_per_conversation():
    usage = {"prompt_tokens": 7, "completion_tokens": 3}
    with JsonServer(Raw(200, chat_reply("One moment.", usage=usage), {"set-cookie": "who=1"})) as server:
        talked = played(http(server))
        played(http(server), case=CASE)
    assert [len(body["messages"]) for body in server.bodies] == [1, 3, 5, 1]
    first, second, third, other = (request.headers["x-session-id"] for request in server.received)
    assert first == second == third == server.bodies[0]["session_id"] == talked.session_id != other
    assert server.bodies[-1]["context"] == {"tier": "gold"}
    assert not any("cookie" in request.headers for request in server.received)
    assert talked.usage["agent"] == Usage(calls=3, input_tokens=21, output_tokens=9)


def test_an_endpoints_tool_calls_are_recorded_and_answered_from_the_sandbox():
    asking = chat_reply("Let me check.", tool_calls=[CALL.model_dump()])
    with JsonServer(asking, chat_reply("It is $25.")) as server:
        talked = played(http(server), case=CASE)
    assert server.bodies[1]["messages"][-1] == {
        "role": "tool",
        "tool_call_id": "abc",
        "content": '{"fee": 25}',
    }
    assert calls(talked) == [("get_fee", {"plan": "gold"}, '{"fee": 25}')]
    assert said(talked, "assistant") == ["Let me check.", "It is $25."]


def test_a_template_keeps_a_message_as_text_and_calls_already_made_are_only_recorded():
    awkward = 'Say "hi", {{session_id}} and ${HOME}.'
    body = {"q": "{{message}}", "meta": {"all": "{{context}}", "note": "tier {{ context.tier }}"}}
    reply = {"data": {"text": "Done.", "did": [{"name": "refund", "arguments": {"n": 1}, "result": "ok"}]}}
    with JsonServer(reply) as server:
        version = http(server, body=body, answer="data.text", tool_calls="data.did")
        talked = played(version, user_model(awkward), CASE)
    assert server.bodies == [{"q": awkward, "meta": {"all": {"tier": "gold"}, "note": "tier gold"}}]
    assert calls(talked) == [("refund", {"n": 1}, "ok")]


def hang_up(body):
    raise ConnectionAbortedError


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [
        (Raw(500, "boom"), "HTTP 500: boom"),
        (Raw(307, "", {"location": "/elsewhere"}), "HTTP 307"),
        (Raw(200, "<html>"), "not JSON"),
        (Raw(200, "{}", {"bad header": "x"}), "the connection broke"),
        (hang_up, "the connection broke"),
        (Raw(200, "{", {"content-length": 99}), "the connection broke"),
        ({"reply": "Hi"}, "no text at choices[0].message.content"),
        (chat_reply(""), "no text"),
        (chat_reply(["Hi"]), "is not text"),
        (chat_reply(None, tool_calls=[{"id": 1}]), "has no name"),
    ],
)
def test_a_broken_endpoint_is_the_agents_error_and_is_not_asked_again(reply, complaint):
    with JsonServer(reply) as server:
        talked = played(http(server))
    assert (talked.error.source, len(server.received)) == ("agent", 1)
    assert complaint in talked.error.message


def test_an_endpoint_that_hangs_or_never_stops_calling_tools_is_an_error():
    release = threading.Event()
    with JsonServer(lambda body: release.wait()) as server:
        assert "within 0.2 s" in played(http(server, timeout=0.2)).error.message
        release.set()
    with JsonServer(chat_reply(None, tool_calls=[CALL.model_dump()])) as server:
        assert "25 rounds of tool calls" in played(http(server)).error.message


def test_secrets_are_sent_but_reach_neither_errors_nor_the_stamp(monkeypatch, tmp_path):
    monkeypatch.setenv("DESK", SECRET)
    with JsonServer(Raw(401, f"{SECRET}, literal-key, query-key and body-key are wrong")) as server:
        headers = {"Authorization": "Bearer ${DESK}", "X-Other": "literal-key"}
        version = http(
            server, url=f"{server.url}/?k=query-key", headers=headers, body={"api_key": "body-key"}
        )
        talked = played(version)
    assert server.received[0].headers["authorization"] == f"Bearer {SECRET}"
    shown = talked.model_dump_json() + load_target(version, tmp_path).stamp("v1").model_dump_json()
    assert not [secret for secret in (SECRET, "literal-key", "query-key", "body-key") if secret in shown]


def test_a_prompt_version_calls_the_sandbox_and_its_tokens_are_the_agents(tmp_path):
    (tmp_path / "v3.md").write_bytes(b"\xef\xbb\xbfState the fee.\r\n")
    model = ScriptedModel(Completion("", Usage(calls=1), tool_calls=(CALL,)), "It is $25.")
    tools = (Tool(name="get_fee"),)
    talked = played(
        VersionSettings(prompt="v3.md"), case=CASE, agent_model=model, folder=tmp_path, tools=tools
    )
    system, *_, result = model.requests[1].messages
    assert system.content == 'State the fee.\n\nContext for this conversation: {"tier": "gold"}'
    assert (json.loads(result.content), model.requests[0].tools) == ({"fee": 25}, tools)
    assert said(talked, "assistant") == ["It is $25."]
    assert (talked.usage["agent"].calls, talked.usage["simulated_user"].calls) == (2, 2)


@pytest.mark.parametrize("answer", [ModelError("Down."), "", Completion("It is", Usage(), truncated=True)])
def test_a_prompt_version_whose_model_gives_no_whole_answer_is_the_agents_error(answer):
    talked = played(VersionSettings(prompt_text="Help."), agent_model=ScriptedModel(answer))
    assert talked.error.source == "agent"


def test_an_agent_is_imported_from_its_folder_whatever_its_modules_are_called(tmp_path):
    (tmp_path / "generator.py").write_text("ANSWER = 'From my own generator.'")
    (tmp_path / "email.py").write_text("from generator import ANSWER\nrespond = lambda messages: ANSWER")
    talked = played(VersionSettings(respond="email:respond"), case=CASE, folder=tmp_path)
    assert said(talked, "assistant") == ["From my own generator."]


def test_editing_the_agents_file_changes_its_stamp(tmp_path):
    stamps = []
    for answer in ("one", "another"):
        (tmp_path / "edited.py").write_text(f"def respond(messages): return {answer!r}")
        stamps.append(load_target(VersionSettings(respond="edited:respond"), tmp_path).stamp("v1"))
    assert stamps[0] != stamps[1]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"callable": "absent:talk"}, "there is no absent.py"),
        ({"callable": "needy:talk"}, "No module named 'not_installed'"),
        ({"callable": "quitter:talk"}, "raised SystemExit"),
        ({"callable": "odd:chat"}, "odd has no chat"),
        ({"callable": "odd:talk"}, "def talk(case)"),
        ({"callable": "odd"}, "module:function"),
        ({"callable": "odd:talk", "respond": "odd:talk"}, "exactly one"),
        ({"prompt": "absent.md"}, "absent.md"),
        ({"http": {"url": "localhost:8000"}}, "such as http://"),
        ({"http": {"url": "http://localhost", "headers": {"K": "${NOT_SET}"}}}, "variable NOT_SET"),
        ({"http": {"url": "http://localhost", "headers": {"K": "a\nb: c"}}}, "one line of ASCII"),
        ({"http": {"url": "http://localhost", "body": {"q": "{{text}}"}}}, "{{text}} is unknown"),
        ({"http": {"url": "http://localhost", "answer": "a[."}}, "not a JMESPath"),
    ],
)
def test_a_version_that_cannot_run_is_refused_before_any_conversation(tmp_path, settings, complaint):
    (tmp_path / "needy.py").write_text("import not_installed")
    (tmp_path / "quitter.py").write_text("raise SystemExit(1)")
    (tmp_path / "odd.py").write_text("def talk(): ...")
    with pytest.raises(InputError) as refusal:
        load_target(validated(VersionSettings, settings, "studio.yaml"), tmp_path, ScriptedModel(""))
    assert complaint in str(refusal.value)


@pytest.mark.parametrize(
    "settings",
    [
        {"callable": "desk:talk"},
        {"prompt": "notes.md"},
        {"prompt_text": "Help.", "setup": "desk:reset"},
        {"prompt_text": "Help.", "model": {"provider": "openai"}},
        {"http": {"url": "http://localhost", "headers": {"K": "${HOME}"}}},
        {"http": {"url": "http://localhost", "headers": {"Authorization": "Bearer abcdef"}}},
        {"http": {"url": "http://me:password@localhost"}},
    ],
)
def test_the_browser_may_not_name_code_files_or_secrets(settings):
    VersionSettings(prompt_text="Help.", model="big").check_untrusted()
    VersionSettings(http={"url": "http://localhost/chat", "body": {"q": "{{message}}"}}).check_untrusted()
    with pytest.raises(InputError):
        VersionSettings(**settings).check_untrusted()
