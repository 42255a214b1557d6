"""HTTP agents that stream, issue their own ids, and report their calls in their own ways."""

import json

import pytest

from policy_generator.llm.model import Tool
from policy_studio.results.transcript import ToolCall
from policy_studio.results.transcript import events as happenings
from policy_studio.runner.settings import VersionSettings
from support.servers import JsonServer, Raw, chat_reply, played, said
from support.services import events

REFUND = {"id": "c1", "name": "refund", "arguments": {"method": "cash"}, "result": "ok"}
OWN = {"answer": "reply", "tool_calls": "calls"}


def talk(*replies, turns=1, path="", version=None, **http):
    with JsonServer(*replies) as server:
        settings = VersionSettings(http={"url": server.url + path} | http, **version or {})
        return played(settings, user={"max_turns": turns}, tools=(Tool(name="refund"),)), server.received


def calls(conversation):
    return [(e.name, e.arguments) for e in happenings(conversation.messages) if isinstance(e, ToolCall)]


def chunk(ending=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": ending}]}


def piece(index, arguments, **first):
    function = {"arguments": arguments} | ({"name": "refund"} if first else {})
    return chunk(tool_calls=[{"index": index, "function": function} | first])


def test_openais_chunks_are_joined_into_calls_and_an_answer():
    pieces = piece(0, "", id="a"), piece(1, '{"n"', id="b"), piece(0, '{"n": 1}'), piece(1, ": 2}")
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    answer = events(chunk(content="It is "), chunk(content="done."), chunk("stop"), usage, "[DONE]")
    talked, received = talk(events(*pieces, chunk("tool_calls"), "[DONE]"), answer, stream=True)
    assert calls(talked) == [("refund", {"n": 1}), ("refund", {"n": 2})]
    assert (said(talked, "assistant"), talked.usage["agent"].input_tokens) == (["It is done."], 7)
    assert received[0].body["stream"] is True


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (events({"type": "start"}, {"text": "It is $"}, {"text": "25"}, end=": ping\n\n"), "text"),
        (events({"text": "It is $"}, end='data: {"text": "25"}'), "text"),
        (events("It is $", "25"), "@"),
        (
            Raw(200, '{"text": "It is $"}\r\n{"text": "25"}\r\n', {"content-type": "application/x-ndjson"}),
            "text",
        ),
    ],
)
def test_any_other_stream_is_read_event_by_event(reply, answer):
    assert said(talk(reply, answer=answer)[0], "assistant") == ["It is $25"]


def test_a_call_and_its_result_in_several_events_are_one_call():
    parts = {"name": "refund", "arguments": '{"method"'}, {"arguments": ': "cash"}'}, {"result": "ok"}
    reply = events(*({"calls": {"id": "c1"} | part} for part in parts), {"reply": "Done."})
    talked, received = talk(reply, **OWN)
    assert (calls(talked), len(received), talked.error) == ([("refund", {"method": "cash"})], 1, None)


@pytest.mark.parametrize(
    ("reply", "http", "cause"),
    [
        (events(chunk(content="Your refund will be")), {}, "broke off"),
        (events({"reply": "Your refund"}, end='data: {"reply": " wi'), OWN, "broke off"),
        (events({"reply": "Your refund"}), OWN | {"done": "type == 'end'"}, "broke off"),
        (events({"reply": "Your refund"}, {"type": "error", "message": "Overloaded"}), OWN, "Overloaded"),
        (events(chunk(content="Your refund"), {"error": {"message": "Died"}}, "[DONE]"), {}, "Died"),
        (events(chunk(content="Your refund"), chunk("content_filter"), "[DONE]"), {}, "filtered"),
        (chat_reply("Your refund will be", "error"), {}, "reports a failure"),
        (chat_reply(None, refusal="I cannot."), {}, "refused"),
        (
            Raw(307, "", {"location": "https://desk.example/chat/?key=abc"}),
            {},
            "to https://desk.example/chat/,",
        ),
    ],
)
def test_what_is_no_whole_answer_is_an_error_with_its_cause(reply, http, cause):
    talked, _ = talk(reply, **http)
    assert (talked.error.source, said(talked, "assistant")) == ("agent", [])
    assert cause in talked.error.message


def test_an_answer_cut_by_the_agents_own_limit_is_what_its_customer_gets():
    talked, _ = talk(chat_reply("Your refund will be", "length"))
    assert (talked.error, "token limit" in talked.warnings[0]) == (None, True)


def test_an_id_that_the_agent_issues_is_given_back_in_the_body_a_header_and_the_url():
    first = events({"threads": [{"id": "t/1="}]}, {"reply": "Hello."})
    issued = "{{previous.threads[0].id}}"
    http = OWN | {"body": {"thread": issued}, "headers": {"X-Thread": issued}}
    talked, received = talk(first, {"reply": "Go on."}, turns=3, path="/{{session_id}}?t=" + issued, **http)
    assert [request.body["thread"] for request in received] == [None, "t/1=", "t/1="]
    assert [request.headers.get("x-thread") for request in received] == [None, "t/1=", "t/1="]
    assert received[1].path == f"/{talked.session_id}?t=t%2F1%3D"


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        (REFUND, REFUND, 1),
        (REFUND, REFUND | {"arguments": json.dumps(REFUND["arguments"])}, 1),
        (REFUND, REFUND | {"id": "c2"}, 2),
        (REFUND, REFUND | {"arguments": {"method": "card"}}, 2),
        (REFUND, REFUND | {"result": "refunded again"}, 2),
        (REFUND | {"id": None}, REFUND | {"id": None}, 2),
    ],
)
def test_a_call_that_is_reported_again_is_one_call(first, second, count):
    talked, _ = talk(*({"reply": "Done.", "calls": [call]} for call in (first, second)), turns=2, **OWN)
    assert len(calls(talked)) == count


def test_a_call_that_the_sandbox_answered_is_not_counted_again_when_it_is_reported():
    asking = {"calls": [{"id": "c1", "name": "refund", "arguments": {"method": "cash"}}]}
    talked, _ = talk(
        asking, asking | {"reply": "Done."}, {"reply": "Bye.", "calls": [REFUND]}, turns=2, **OWN
    )
    assert (len(calls(talked)), said(talked, "assistant")) == (1, ["Done.", "Bye."])


@pytest.mark.parametrize("key", ["args", "input", "parameters", "input_parameters"])
def test_arguments_are_read_under_their_usual_names(key):
    talked, _ = talk({"reply": "Done.", "calls": [{"tool": "refund", key: {"n": 1}, "output": "ok"}]}, **OWN)
    assert calls(talked) == [("refund", {"n": 1})]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"calls": [{"name": "refund", "payload": {"method": "cash"}, "result": "ok"}]}, '"payload"'),
        ({"calls": [{"name": "refund", "method": "cash", "result": "ok"}]}, '"method"'),
        ({"debug": {"steps": [REFUND]}}, "at debug.steps"),
        ({"toolCalls": [{"name": "unlisted"}]}, "at toolCalls"),
        ({"function_call": {"name": "unlisted", "arguments": "{}"}}, "at function_call"),
    ],
)
def test_calls_or_arguments_that_are_not_read_are_refused(reply, cause):
    assert cause in talk({"reply": "Done."} | reply, **OWN)[0].error.message


def test_what_only_looks_like_a_call_or_will_be_uploaded_is_left_alone():
    declared = {
        "tools": [{"name": "refund", "parameters": {"type": "object"}}],
        "user": {"name": "Ada", "input": "Hi"},
    }
    assert talk({"reply": "Done."} | declared, **OWN)[0].error is None
    assert (
        talk({"reply": "Done.", "steps": [REFUND]}, version={"tool_calls": "uploaded"}, **OWN)[0].error
        is None
    )
