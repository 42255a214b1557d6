import asyncio
import json
import re
import threading

import pytest

from policy_generator.base.errors import InputError, validated
from policy_generator.llm.model import (
    Function,
    Message,
    ModelError,
    ModelUnavailableError,
    Request,
    Tool,
)
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import ModelSettings
from support.servers import JsonServer, Raw, chat_reply, said
from support.services import CHAT, CLOSED, FREE_FORM, KEY, QUESTION, RECURSIVE, ask, prompted, refusal

SCHEMA = {"type": "object", "properties": {"facts": {"type": "object"}, "note": {"maxLength": 9}}}
YES = chat_reply("yes")


def test_a_local_server_is_sent_no_key_and_need_send_no_usage():
    with JsonServer(YES) as server:
        answer = ask(server, extra_body={"top_k": 4})
    (request,) = server.received
    assert (answer.text, answer.usage.calls, answer.usage.cost) == ("yes", 1, None)
    assert (request.path, "authorization" in request.headers) == ("/v1/chat/completions", False)
    messages = [message.as_json() for message in CHAT]
    assert request.body == {
        "model": "m",
        "messages": messages,
        "temperature": 0,
        "seed": 5,
        "max_tokens": 16,
        "top_k": 4,
    }


def test_openai_gets_its_key_and_the_cost_comes_from_the_prices():
    with JsonServer(chat_reply("yes", usage={"prompt_tokens": 1000, "completion_tokens": 10})) as server:
        answer = ask(server, provider="openai", prices={"input": 2, "output": 8})
    assert server.received[0].headers["authorization"] == f"Bearer {KEY}"
    assert server.bodies[0]["max_completion_tokens"] == 16
    assert answer.usage.cost == pytest.approx(0.00208)


def test_refused_parameters_are_dropped_and_not_sent_again():
    def picky(body):
        if "max_tokens" in body:
            return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if name := next((name for name in ("temperature", "seed", "response_format") if name in body), None):
            return refusal(422, f"'{name}' is not supported with this model.")
        return YES

    request = Request(CHAT, seed=1, schema=SCHEMA)
    with JsonServer(picky) as server:
        assert [answer.text for answer in ask(server, request, request)] == ["yes", "yes"]
    formats = [body.get("response_format", {}).get("type") for body in server.bodies]
    assert formats == ["json_schema"] * 4 + ["json_object", None, None]
    assert server.bodies[-1].keys() == {"model", "messages", "max_completion_tokens"}
    assert json.dumps(SCHEMA) in server.bodies[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "starved",
    [
        chat_reply("", "length"),
        chat_reply("<think>Well, the", "length"),
        chat_reply("y", "length", reasoning_content="Well"),
        refusal(400, "Could not finish the message because max_tokens or model output limit was reached."),
    ],
)
def test_a_reasoning_model_is_given_room_from_then_on(starved):
    with JsonServer(lambda body: YES if body["max_tokens"] > 2000 else starved) as server:
        first, second = ask(server, QUESTION, QUESTION)
    assert (first.text, first.usage.calls, second.text, len(server.received)) == ("yes", 2, "yes", 3)


def test_the_room_for_reasoning_shrinks_to_what_the_model_can_give():
    def small(body):
        if body["max_tokens"] > 4096:
            return refusal(400, "max_tokens is too large: this model supports at most 4096 completion tokens")
        return YES if body["max_tokens"] > 16 else chat_reply("", "length")

    with JsonServer(small) as server:
        assert ask(server).text == "yes"


@pytest.mark.parametrize(
    "content",
    [
        "<think>\nNo? No.\n</think>\n\nyes",
        "No? No.</think>yes",
        [{"type": "thinking", "thinking": "No?"}, {"type": "text", "text": "yes"}],
    ],
)
def test_reasoning_is_stripped(content):
    with JsonServer(chat_reply(content)) as server:
        assert ask(server).text == "yes"


def test_what_is_transient_is_retried_with_growing_waits(waits):
    broken = [
        refusal(500, "Oops"),
        refusal(529, "Overloaded"),
        Raw(200, '{"choices": [{"mess'),
        {"choices": []},
    ]
    with JsonServer(*broken, Raw(200, "{", {"content-length": 99}), YES) as server:
        assert ask(server).text == "yes"
    assert len(waits) == 5
    assert waits == sorted(waits)


def test_a_call_that_times_out_is_retried(waits):
    release = threading.Event()
    with JsonServer(lambda body: release.wait(), YES) as server:
        assert ask(server, timeout=0.5).text == "yes"
        release.set()


@pytest.mark.parametrize("header", [{"retry-after": "17"}, {"retry-after-ms": "17000"}])
def test_retry_after_is_obeyed(waits, header):
    with JsonServer(refusal(429, "Rate limit reached for requests", header), YES) as server:
        assert ask(server).text == "yes"
    assert 17 <= waits[0] <= 21


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (refusal(401, f"Incorrect API key provided: {KEY}"), "Check the key in OPENAI_API_KEY"),
        (refusal(429, "You have no credits.", type="insufficient_quota"), "quota is spent"),
        (refusal(429, "Paused.", details={"error_code": "enforced_spend_limit_reached"}), "quota is spent"),
        (refusal(404, "The model `m` does not exist"), "Check the model's name"),
        (refusal(429, "Come back tomorrow.", {"retry-after": "86400"}), "Try again later"),
    ],
)
def test_a_lasting_refusal_is_asked_once_and_never_shows_the_key(reply, advice):
    with JsonServer(reply) as server:
        errors = ask(server, QUESTION, QUESTION, provider="openai")
    assert ([type(error) for error in errors], len(server.received)) == ([ModelUnavailableError] * 2, 1)
    assert advice in str(errors[0])
    assert KEY not in str(errors[0])


def test_one_bad_request_does_not_end_the_connection():
    with JsonServer(refusal(400, "This model's maximum context length is 2048 tokens."), YES) as server:
        error, answer = ask(server, QUESTION, QUESTION)
    assert (type(error), answer.text) == (ModelError, "yes")


def test_a_server_that_only_fails_or_is_not_there_counts_as_dead(waits):
    with JsonServer(refusal(503, "Unavailable")) as server:
        errors = ask(server, *[QUESTION] * 4, retries=1)
    assert [type(error) for error in errors] == [ModelError] * 2 + [ModelUnavailableError] * 2
    assert len(server.received) == 6
    assert "that the server is up" in str(ask(server))


@pytest.mark.parametrize("limit", [{"requests_per_minute": 1}, {"tokens_per_minute": 1}])
def test_a_rate_limit_holds_requests_back(limit):
    async def run():
        settings = ModelSettings(provider="openai_compatible", model="m", base_url=server.url, **limit)
        async with connect(settings) as model, asyncio.timeout(0.5):
            await asyncio.gather(model.complete(QUESTION), model.complete(QUESTION))

    with JsonServer(YES) as server, pytest.raises(TimeoutError):
        asyncio.run(run())
    assert len(server.received) < 2


def test_tool_calls_are_read_even_without_an_id_or_with_an_object_for_arguments():
    with JsonServer(
        chat_reply(None, tool_calls=[{"function": {"name": "f", "arguments": {"a": 1}}}])
    ) as server:
        (call,) = ask(server, Request(CHAT, tools=(Tool(name="f", read_only=True),))).tool_calls
    function = {"name": "f", "description": "", "parameters": {"type": "object"}}
    assert server.bodies[0]["tools"] == [{"type": "function", "function": function}]
    assert call.id
    assert call.function == Function(name="f", arguments='{"a": 1}')


def test_a_missing_key_is_reported_before_anything_is_sent(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(InputError, match="Set the environment variable ANTHROPIC_API_KEY"):
        connect(ModelSettings(provider="anthropic", model="m"))


def test_a_key_pasted_in_place_of_its_variable_is_refused_unseen():
    with pytest.raises(InputError, match="not the key") as refused:
        validated(ModelSettings, {"provider": "openai", "model": "m", "api_key_env": KEY}, "studio.yaml")
    assert KEY not in str(refused.value)


@pytest.mark.parametrize(
    "settings",
    [
        {"provider": "openai", "base_url": "http://localhost/v1"},
        {"provider": "openai_compatible", "base_url": "http://localhost/v1", "api_key_env": "HOME"},
        {"provider": "openai", "api_key_env": "DATABASE_URL"},
        {"provider": "local", "model": "../weights"},
    ],
)
def test_the_browser_may_not_send_a_variable_elsewhere_or_name_a_folder(settings):
    ModelSettings(provider="openai", model="m").check_untrusted()
    ModelSettings(provider="openai_compatible", model="m", base_url="http://localhost/v1").check_untrusted()
    with pytest.raises(InputError):
        ModelSettings(**{"model": "m"} | settings).check_untrusted()


def test_a_proxy_from_the_environment_carries_the_request_and_no_cookie_comes_back(monkeypatch):
    with JsonServer(Raw(200, YES, {"set-cookie": "who=first"})) as proxy:
        for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        answers = ask(proxy, QUESTION, QUESTION, base_url="http://model.invalid/v1")
    assert [answer.text for answer in answers] == ["yes", "yes"]
    assert proxy.received[1].path == "http://model.invalid/v1/chat/completions"
    assert "cookie" not in proxy.received[1].headers


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (chat_reply("Your refund will be", "error"), "failed partway"),
        (
            chat_reply("Your refund will be") | {"error": {"code": 502, "message": "Upstream died"}},
            "Upstream died",
        ),
        (chat_reply(None, refusal="I cannot help with that."), "refused"),
        (chat_reply("Your refund", "content_filter"), "content filter"),
        (refusal(403, "Input flagged", metadata={"reasons": ["violence"]}), "violence"),
        (
            refusal(400, "Provider returned error", metadata={"raw": '{"error": "bad tool id"}'}),
            "bad tool id",
        ),
    ],
)
def test_what_is_no_answer_is_an_error_with_its_cause_and_the_run_goes_on(reply, cause):
    with JsonServer(reply, YES) as server:
        error, answer = ask(server, QUESTION, QUESTION, retries=0)
    assert (type(error), answer.text) == (ModelError, "yes")
    assert cause in str(error)


def test_the_wait_in_the_body_of_geminis_429_is_obeyed(waits):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "58s"}]
    error = {"code": 429, "message": "You exceeded your current quota.", "details": details}
    with JsonServer(Raw(429, [{"error": error}]), YES) as server:
        assert ask(server).text == "yes"
    assert 58 <= waits[0] <= 70


def test_the_room_for_reasoning_shrinks_to_fit_a_minutes_tokens():
    def groq(body):
        if body["max_tokens"] > 6000:
            return refusal(413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 8300")
        return YES if body["max_tokens"] > 16 else chat_reply("", "length")

    with JsonServer(groq) as server:
        assert [answer.text for answer in ask(server, QUESTION, QUESTION)] == ["yes", "yes"]
    assert [body["max_tokens"] > 6000 for body in server.bodies] == [False, True, False, False]


def test_a_long_answer_gets_all_that_the_model_can_write_and_time_to_write_it():
    def slow(body):
        if (asked := body["max_tokens"]) > 16384:
            return refusal(400, f"max_tokens is too large: {asked}. This model supports at most 16384.")
        threading.Event().wait(0.3)
        return YES

    long = Request(CHAT, max_tokens=32_000)
    with JsonServer(slow) as server:
        assert [answer.text for answer in ask(server, long, long, timeout=0.25, retries=0)] == ["yes", "yes"]
    assert [body["max_tokens"] for body in server.bodies[1:]] == [16384, 16384]


@pytest.mark.parametrize("schema", [RECURSIVE, FREE_FORM])
def test_an_open_schema_that_is_refused_leaves_closed_ones_enforced(schema):
    with JsonServer(refusal(400, "Request contains an invalid argument."), YES) as server:
        ask(server, Request(CHAT, schema=schema), Request(CHAT, schema=CLOSED))
    assert [b["response_format"]["type"] for b in server.bodies] == [
        "json_schema",
        "json_object",
        "json_schema",
    ]


def with_context(size, whole_messages, **marks):
    """Counts a word as a token, and drops the oldest words or messages that do not fit."""

    def answer(body):
        counts = [len(message["content"].split()) for message in body["messages"]]
        while whole_messages and sum(counts) > size and len(counts) > 2:
            del counts[1]
        return chat_reply("yes", usage={"prompt_tokens": min(size, sum(counts))}) | marks

    return answer


def chat_of(*lengths):
    said = (
        Message(role="assistant" if n % 2 else "user", content="word " * size)
        for n, size in enumerate(lengths)
    )
    return Request((CHAT[0], *said))


@pytest.mark.parametrize(
    ("server_of", "cut"),
    [
        (with_context(4096, False), chat_of(5300)),
        (with_context(4096, False), chat_of(4100)),
        (with_context(4000, True), chat_of(3000, 2000, 100)),
        (with_context(4096, True, system_fingerprint="fp_ollama"), chat_of(3000, 5000, 10)),
    ],
)
def test_a_prompt_that_the_server_cut_is_an_error_that_says_how_to_raise_the_context(server_of, cut):
    with JsonServer(server_of) as server:
        fits, error, again = ask(server, chat_of(3000), cut, chat_of(3000))
    assert (fits.text, type(error), again.text) == ("yes", ModelError, "yes")
    assert "OLLAMA_CONTEXT_LENGTH" in str(error)


@pytest.mark.parametrize("count", [lambda words: 100, lambda words: words * 2 // 3])
def test_a_server_that_only_counts_oddly_is_doubted_once(count):
    def answer(body):
        return chat_reply("yes", usage={"prompt_tokens": count(len(str(body["messages"]).split()))})

    with JsonServer(answer) as server:
        assert [answer.text for answer in ask(server, *[chat_of(3000)] * 5)] == ["yes"] * 5
    assert len(server.received) <= 7


def test_names_and_schemas_that_services_refuse_are_sent_in_another_form_and_read_back():
    shapes = [
        {"properties": {"filter[id]": {"type": "string"}}},
        {"properties": {"email": {"type": "string"}}},
    ]
    tools = (
        Tool(name="bookings.cancel", parameters={"oneOf": shapes}),
        Tool(name="bookings_cancel"),
        Tool(name="x" * 128),
    )

    def call_the_first(body):
        function = body["tools"][0]["function"]
        arguments = {next(iter(function["parameters"]["properties"])): "B-1"}
        return chat_reply(None, tool_calls=[{"function": {"name": function["name"], "arguments": arguments}}])

    with JsonServer(call_the_first) as server:
        (call,) = ask(server, Request(CHAT, tools=tools)).tool_calls
        ask(server, Request((*CHAT, Message(role="assistant", tool_calls=(call,))), tools=tools))
    sent = [tool["function"] for tool in server.bodies[0]["tools"]]
    assert len({f["name"] for f in sent if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", f["name"])}) == 3
    assert list(sent[0]["parameters"]["properties"]) == ["filter_id_", "email"]
    assert "oneOf" not in sent[0]["parameters"]
    assert call.function == Function(name="bookings.cancel", arguments='{"filter[id]": "B-1"}')
    again = server.bodies[1]["messages"][-1]["tool_calls"][0]["function"]
    assert again == {"name": sent[0]["name"], "arguments": '{"filter_id_": "B-1"}'}


def test_thoughts_and_their_signatures_go_back_between_tool_rounds_and_are_not_stored():
    signed = {"google": {"thought_signature": "signed-1"}}
    call = {"id": "c", "function": {"name": "get_fee", "arguments": "{}"}, "extra_content": signed}
    with JsonServer(chat_reply(None, tool_calls=[call], reasoning_content="Hm"), YES) as server:
        talked = prompted(server)
    sent = server.bodies[1]["messages"][-2]
    assert (sent["reasoning_content"], sent["tool_calls"][0]["extra_content"]) == ("Hm", signed)
    assert said(talked, "assistant") == ["yes"] * 2
    assert "signed-1" not in talked.model_dump_json()


def test_claude_behind_a_gateway_has_its_system_message_marked_for_caching():
    with JsonServer(YES) as server:
        ask(server, model="anthropic/claude-sonnet-4.5")
    assert server.bodies[0]["messages"][0]["content"][0]["cache_control"] == {"type": "ephemeral"}
