"""The hosted services' real SDKs, against a local server that answers as their documents say."""

import json
import threading
from typing import Any, NamedTuple

import pytest

from policy_generator.llm.model import ModelError, ModelUnavailableError, Request
from policy_studio.providers.connect import is_installed
from policy_studio.providers.settings import ModelSettings
from support.servers import JsonServer, Raw, chat_reply, said
from support.services import (
    CHAT,
    CLOSED,
    FREE_FORM,
    KEY,
    QUESTION,
    RECURSIVE,
    ask,
    bedrock,
    claude,
    claude_stream,
    events,
    gemini,
    gpt,
    gpt_message,
    gpt_stream,
    prompted,
    refusal,
)

pytestmark = pytest.mark.filterwarnings("ignore:Sampling parameters")
SIGNATURE = "c2lnbmVk"


class Service(NamedTuple):
    settings: dict
    path: str
    key_header: str
    says: Any
    calls: dict
    """A tool call after signed reasoning."""
    refuses: dict
    starves: dict
    streams: Any


OPENAI = Service(
    {"provider": "openai", "model": "gpt-6.1-sol", "api": "responses"},
    "/v1/responses",
    "authorization",
    gpt,
    gpt(
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE},
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "get_fee", "arguments": "{}"},
    ),
    gpt(gpt_message(type="refusal", refusal="I cannot.")),
    gpt(status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
    gpt_stream,
)
CLAUDE = Service(
    {"provider": "anthropic", "model": "claude-sonnet-4-6"},
    "/v1/messages",
    "x-api-key",
    claude,
    claude(
        {"type": "thinking", "thinking": "Hm", "signature": SIGNATURE},
        {"type": "tool_use", "id": "c1", "name": "get_fee", "input": {}},
        stop_reason="tool_use",
    ),
    claude("Your refund", stop_reason="refusal"),
    claude({"type": "thinking", "thinking": "Hm", "signature": SIGNATURE}, stop_reason="max_tokens"),
    claude_stream,
)
AZURE = OPENAI._replace(settings={"provider": "azure", "model": "gpt-6.1-sol"}, path="/openai/v1/responses")
BEDROCK = Service(
    {
        "provider": "bedrock",
        "model": "us.anthropic.claude-sonnet-4-6",
        "region": "eu-west-1",
    },
    "/model/us.anthropic.claude-sonnet-4-6/converse",
    "authorization",
    bedrock,
    bedrock(
        {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": SIGNATURE}}},
        {"toolUse": {"toolUseId": "c1", "name": "get_fee", "input": {}}},
        ending="tool_use",
    ),
    bedrock("Blocked.", ending="guardrail_intervened"),
    bedrock(ending="max_tokens"),
    None,
)
GOOGLE = Service(
    {"provider": "google", "model": "gemini-3.8-flash"},
    "/v1beta/models/gemini-3.8-flash:generateContent",
    "x-goog-api-key",
    gemini,
    gemini({"functionCall": {"name": "get_fee", "args": {}}, "thoughtSignature": SIGNATURE}),
    gemini(ending="SAFETY"),
    gemini(ending="MAX_TOKENS"),
    lambda text: [
        {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}]},
        gemini(),
        gemini(),
    ],
)
SERVICES = [OPENAI, CLAUDE, AZURE, BEDROCK, *([GOOGLE] if is_installed("google.genai") else [])]
"""Google's SDK is not in the `dev` extra: it holds tenacity to an older release."""


def each_of(services):
    return pytest.mark.parametrize("service", services, ids=lambda service: service.settings["provider"])


def asked(service, server, *requests, **settings):
    return ask(server, *requests, **{"base_url": server.url, "retries": 0} | service.settings | settings)


@each_of(SERVICES)
def test_a_service_gets_its_key_and_headers_and_its_answer_has_a_price(service, monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    with JsonServer(service.says("yes")) as server:
        answer = asked(service, server, headers={"X-Team": "${TEAM}"})
    (request,) = server.received
    assert (answer.text, answer.usage.input_tokens, answer.usage.cost > 0) == ("yes", 5, True)
    assert (request.path.partition("?")[0], request.headers["x-team"]) == (service.path, "blue")
    assert KEY in request.headers[service.key_header]
    assert "Be brief." in json.dumps(request.body)


@each_of(SERVICES)
def test_signed_reasoning_survives_tool_rounds_and_is_not_stored(service):
    with JsonServer(service.calls, service.says("It is $25.")) as server:
        talked = prompted(server, **service.settings, base_url=server.url)
    assert said(talked, "assistant") == ["It is $25."] * 2
    assert [SIGNATURE in json.dumps(body) for body in server.bodies] == [False, True, True]
    assert SIGNATURE not in talked.model_dump_json()


@each_of(SERVICES)
def test_a_refusal_is_an_error_of_that_request_alone(service):
    with JsonServer(service.refuses, service.says("yes")) as server:
        error, answer = asked(service, server, QUESTION, QUESTION)
    assert (type(error), answer.text) == (ModelError, "yes")
    assert "refused" in str(error)


@each_of(SERVICES)
def test_a_model_whose_reasoning_took_every_token_gets_room(service):
    with JsonServer(service.starves, service.says("yes")) as server:
        assert asked(service, server).text == "yes"
    assert "8200" in json.dumps(server.bodies[1])


@each_of(SERVICES)
def test_a_bad_key_stops_the_run_and_no_secret_is_shown(service):
    with JsonServer(refusal(401, f"{service is BEDROCK or KEY} and gateway-secret are wrong")) as server:
        error = asked(service, server, headers={"api-key": "gateway-secret"})
    assert (type(error), len(server.received)) == (ModelUnavailableError, 1)
    assert "Check the key" in str(error)
    assert KEY not in str(error) and "gateway-secret" not in str(error)


@each_of(SERVICES)
@pytest.mark.parametrize("schema", [RECURSIVE, FREE_FORM])
def test_an_open_schema_is_only_said_and_a_long_answer_is_streamed(service, schema):
    reply = events(*service.streams('{"a": 1}')) if service.streams else service.says('{"a": 1}')
    with JsonServer(reply) as server:
        assert asked(service, server, Request(CHAT, max_tokens=32_000, schema=schema)).text == '{"a": 1}'
    sent = json.dumps(server.bodies[0])
    assert json.dumps(json.dumps(schema))[1:-1] in sent
    assert '"properties"' not in sent


@each_of([service for service in SERVICES if service.streams])
def test_a_stream_that_breaks_off_is_an_error(service):
    stream = service.streams("Your refund will be")
    with JsonServer(events(*stream[: -1 if service.says is gpt else -2])) as server:
        error = asked(service, server, Request(CHAT, max_tokens=32_000))
    assert type(error) is ModelError


@each_of([OPENAI, CLAUDE])
def test_a_closed_schema_is_enforced_until_it_is_refused(service):
    complaints = (
        refusal(400, "The schema is too complex"),
        refusal(400, "max_tokens: 4000 > 2048, the maximum"),
    )
    with JsonServer(*complaints, service.says("{}")) as server:
        assert asked(service, server, Request(CHAT, max_tokens=4000, schema=CLOSED)).text == "{}"
    assert ['"json_schema"' in json.dumps(body) for body in server.bodies] == [True, False, False]


@each_of([OPENAI, CLAUDE])
def test_waits_timeouts_broken_replies_and_dead_servers_are_handled_as_on_any_server(service, waits):
    release = threading.Event()
    broken = refusal(429, "Slow down", {"retry-after": "17"}), Raw(200, "<html>"), lambda body: release.wait()
    with JsonServer(*broken, service.says("yes")) as server:
        assert asked(service, server, retries=5, timeout=1).text == "yes"
        release.set()
    assert 17 <= waits[0] <= 21
    assert "that the server is up" in str(asked(service, server))


def test_a_failure_inside_a_200_is_an_error():
    failed = gpt("Your refund will be", status="failed", error={"code": "server_error", "message": "Died"})
    with JsonServer(failed) as server:
        assert type(asked(OPENAI, server)) is ModelError


def test_claude_has_the_system_message_cached_and_cached_tokens_count_at_their_own_price():
    with JsonServer(claude("yes", cache_read_input_tokens=10_000)) as server:
        answer = asked(CLAUDE, server, Request(CHAT, temperature=1.5))
    (body,) = server.bodies
    assert [block["text"] for block in body["system"]] == ["Be brief."]
    assert (body["system"][0]["cache_control"]["type"], body["temperature"]) == ("ephemeral", 1)
    assert (answer.usage.input_tokens, answer.usage.cost) == (10_005, pytest.approx(0.003045))


@pytest.mark.parametrize(
    ("given", "path"),
    [("/v1", "/v1/messages"), ("/v1/messages", "/v1/messages"), ("/claude/?k=1", "/claude/v1/messages")],
)
def test_anthropics_address_may_be_written_with_or_without_v1(given, path):
    with JsonServer(claude("yes")) as server:
        asked(CLAUDE, server, base_url=server.url + given)
    reached, _, query = server.received[0].path.partition("?")
    assert (reached, "k=1" in query) == (path, "k=1" in given)


def test_a_gateway_that_has_no_v1_under_its_path_is_found():
    with JsonServer(Raw(404, "Not found"), claude("yes")) as server:
        assert asked(CLAUDE, server, base_url=server.url + "/claude").text == "yes"
    assert server.received[1].path.partition("?")[0] == "/claude/messages"


def test_an_agent_that_spoke_with_its_call_need_add_nothing():
    call = {"type": "tool_use", "id": "c1", "name": "get_fee", "input": {}}
    with JsonServer(claude("It is $25.", call, stop_reason="tool_use"), claude(), claude("Bye.")) as server:
        talked = prompted(server, **CLAUDE.settings)
    assert (talked.error, said(talked, "assistant")) == (None, ["It is $25.", "Bye."])


def test_openai_gets_the_responses_api_and_a_gateway_gets_it_once_it_asks():
    assert not ModelSettings(provider="openai", model="gpt-6.1-sol").starts_on_chat_completions
    needs = refusal(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses.")
    with JsonServer(chat_reply("yes"), needs, gpt("yes")) as server:
        answers = ask(
            server,
            *[QUESTION] * 3,
            provider="openai",
            model="gpt-6.1-sol",
            extra_body={"reasoning_effort": "low"},
        )
    assert [answer.text for answer in answers] == ["yes"] * 3
    assert [r.path for r in server.received] == ["/v1/chat/completions"] * 2 + ["/v1/responses"] * 2
    assert (server.bodies[-1]["reasoning"]["effort"], server.bodies[-1]["store"]) == ("low", False)
