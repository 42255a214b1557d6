import asyncio
import json
import threading

import pytest

from policy_generator.base.errors import InputError, validated
from policy_generator.llm.model import (
    Function,
    FunctionCall,
    Message,
    ModelError,
    ModelUnavailableError,
    Request,
    Tool,
)
from policy_studio.providers.connect import connect
from policy_studio.providers.settings import ModelSettings
from support.servers import JsonServer, Raw, chat_reply

KEY = "test-key-0123456789"
CHAT = (Message(role="system", content="Be brief."), Message(role="user", content="Is it?"))
QUESTION = Request(CHAT, max_tokens=8, seed=5)
SCHEMA = {"type": "object", "properties": {"facts": {"type": "object"}, "note": {"maxLength": 9}}}
YES = chat_reply("yes")


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


@pytest.fixture
def waits(monkeypatch):
    """The pauses between retries, noted and not taken."""
    noted, sleep = [], asyncio.sleep

    async def note(seconds):
        noted.extend([seconds] if seconds else [])
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note)
    return noted


def refusal(status, message, headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


def ask(server, *requests, provider="openai_compatible", **settings):
    """Each request's completion or error, in turn on one connection."""

    async def run():
        declared = {"provider": provider, "model": "m", "base_url": server.url + "/v1"} | settings
        async with connect(ModelSettings(**declared)) as model:
            for request in requests or [QUESTION]:
                try:
                    outcomes.append(await model.complete(request))
                except ModelError as error:
                    outcomes.append(error)

    outcomes = []
    asyncio.run(run())
    return outcomes if len(outcomes) > 1 else outcomes[0]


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
        "max_tokens": 8,
        "top_k": 4,
    }


def test_openai_gets_its_key_and_the_cost_comes_from_the_prices():
    with JsonServer(chat_reply("yes", usage={"prompt_tokens": 1000, "completion_tokens": 10})) as server:
        answer = ask(server, provider="openai", prices={"input": 2, "output": 8})
    assert server.received[0].headers["authorization"] == f"Bearer {KEY}"
    assert server.bodies[0]["max_completion_tokens"] == 8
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
        return YES if body["max_tokens"] > 8 else chat_reply("", "length")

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


def test_anthropic_gets_its_own_form_of_a_chat_with_tools():
    calls = tuple(FunctionCall(id=id, function=Function(name="f", arguments='{"a": 1}')) for id in "xy")
    results = (Message(role="tool", tool_call_id=id, content="ok") for id in "xy")
    chat = (*CHAT, Message(role="assistant", tool_calls=calls), *results)
    content = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "yes"}]
    usage = {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 2}
    with JsonServer({"content": content, "usage": usage}) as server:
        answer = ask(server, Request(chat, temperature=1.5, tools=(Tool(name="f"),)), provider="anthropic")
    (request,) = server.received
    assert (answer.text, answer.usage.input_tokens) == ("yes", 25)
    assert (request.path, request.headers["x-api-key"]) == ("/v1/messages", KEY)
    assert (request.body["system"], request.body["temperature"]) == ("Be brief.", 1)
    assert request.body["tools"] == [{"name": "f", "description": "", "input_schema": {"type": "object"}}]
    assert [(m["role"], [block["type"] for block in m["content"]]) for m in request.body["messages"]] == [
        ("user", ["text"]),
        ("assistant", ["tool_use"] * 2),
        ("user", ["tool_result"] * 2),
    ]


def test_anthropic_fills_a_schema_through_a_tool_or_failing_that_in_words():
    by_tool = {"content": [{"type": "tool_use", "id": "t", "name": "answer", "input": {"note": "a"}}]}
    in_words = {"content": [{"type": "text", "text": '{"note": "b"}'}]}
    request = Request(CHAT, schema=SCHEMA)
    refusals = refusal(400, "tool_choice: not supported"), refusal(400, "`temperature` is deprecated")
    with JsonServer(by_tool, *refusals, in_words) as server:
        answers = ask(server, request, request, provider="anthropic")
    assert [json.loads(answer.text) for answer in answers] == [{"note": "a"}, {"note": "b"}]
    assert server.bodies[0]["tools"][0]["input_schema"] == SCHEMA
    assert server.bodies[-1].keys() == {"model", "max_tokens", "messages", "system"}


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
