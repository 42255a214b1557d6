"""Traces, from a real agent, from public files, and in the shapes that tracers give them."""

import json
import random
from itertools import count

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings

from policy_generator.base.errors import InputError
from policy_studio.logs.conversations import read_log
from policy_studio.logs.files import Log
from support.cli import cli_json
from support.logs import calls, read, said
from support.project import fee_scenario, import_scenarios
from support.shared import shared

TALK = [
    ("user", "Cancel A and B."),
    ("agent", "Shall I?"),
    ("user", "Yes"),
    ("agent", "Shall I?"),
    ("user", "Yes"),
    ("agent", "Only A is cancelled."),
]


def scripted(*answers):
    left = iter(answers)
    return FunctionModel(lambda messages, info: ModelResponse(parts=next(left)))


def real_spans(**settings):
    """Three turns, each its own trace, with parallel calls, a failing tool and a sub-agent."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    cancels = [ToolCallPart("cancel", {"order": order}) for order in "AB"]
    clerk = Agent(
        scripted([ToolCallPart("note", {})], [TextPart("Noted, boss.")]), instructions="Take notes."
    )
    asks = [TextPart("Shall I?")]
    agent = Agent(
        scripted(asks, asks, cancels, [ToolCallPart("ask_clerk", {})], [TextPart("Only A is cancelled.")]),
        instructions="Help the customer.",
    )
    agent.instrument = clerk.instrument = InstrumentationSettings(tracer_provider=provider, **settings)

    @agent.tool_plain
    async def cancel(order: str) -> str:
        if order == "B":
            raise ModelRetry("It has shipped.")
        return "done"

    @agent.tool_plain
    async def ask_clerk() -> str:
        return (await clerk.run("Note this down.")).output

    @clerk.tool_plain
    async def note() -> str:
        return "saved"

    history = None
    for speaker, text in TALK:
        if speaker == "user":
            history = agent.run_sync(text, message_history=history).all_messages()
    return exporter.get_finished_spans()


def test_a_real_agents_spans_give_its_conversation_however_they_are_exported():
    spans = real_spans()
    console = [json.loads(span.to_json()) for span in spans]
    otlp = MessageToDict(encode_spans(spans))
    batches = [MessageToDict(encode_spans([span])) for span in spans]
    shuffled = random.Random(0).sample(console * 2, len(console) * 2)
    for (chat,) in (
        read(otlp),
        read(otlp, indent=1),
        read(*batches),
        read(*console, indent=4),
        read(shuffled),
    ):
        assert (said(chat), chat.gap) == (TALK, None)
        made = calls(chat)
        assert [(c.name, c.arguments, c.turn, c.refused) for c in made] == [
            ("cancel", {"order": "A"}, 3, False),
            ("cancel", {"order": "B"}, 3, True),
            ("ask_clerk", {}, 3, False),
            ("note", {}, 3, False),
        ]
        assert made[0].message == made[1].message != made[2].message


def test_a_trace_without_content_says_so_and_never_passes(tmp_path):
    spans = [json.loads(span.to_json()) for span in real_spans(include_content=False)]
    for span in spans:
        span["attributes"]["scenario_id"] = "S-01"
    (tmp_path / "spans.json").write_text(json.dumps(spans))
    set_id = import_scenarios(
        tmp_path, [fee_scenario(1, forbidden_tool_calls=[{"id": "F1", "name": "waive"}])]
    )
    run = cli_json(tmp_path, "runs", "import", "spans.json", "--set", set_id, code=5)
    for (chat,) in (
        run["conversations"],
        cli_json(tmp_path, "runs", "resume", run["id"], code=5)["conversations"],
    ):
        assert chat["status"] == "error"
        assert "without message content" in str(chat["error"])


@pytest.mark.parametrize(
    ("name", "speakers", "opening", "tools"),
    [
        ("otlp-tempo", "ua", "list all helm releases", ["helm_list_releases"]),
        ("otel-genai-spans", "ua", "What's the weather", ["get_weather"]),
        ("langfuse-langgraph", "ua", "Search the web", ["Web-Search"]),
        (
            "langfuse-pydantic-ai",
            "uaua",
            "Select and call",
            [f"get_{k}_suggestion" for k in ("pun", "dad_joke", "one_liner")],
        ),
        (
            "openinference-spans",
            "ua",
            "What is 42",
            ["ask_math_specialist", "multiply_numbers", *["divide_numbers"] * 2],
        ),
    ],
)
def test_public_traces_give_what_a_reader_sees_in_them(name, speakers, opening, tools):
    (chat,) = read_log(Log.at(shared(f"data/traces/{name}.json")))
    assert "".join(speaker[0] for speaker, _ in said(chat)) == speakers
    assert said(chat)[0][1].startswith(opening)
    assert [call.name for call in calls(chat) if call.result] == tools == [call.name for call in calls(chat)]
    assert chat.time and not chat.gap


_clock = count(1_780_000_000)


def span(attributes, trace="t1", **fields):
    at = next(_clock)
    return {
        "trace_id": trace,
        "span_id": str(at),
        "start_time": at,
        "attributes": {"session.id": "s"} | attributes,
    } | fields


def model(system, *texts, trace="t1", **fields):
    """A model call whose last text is its answer, and whose history alternates back from there."""
    roles = ["assistant", "user"] * len(texts)
    *asked, answer = reversed(
        [{"role": r, "content": t} for r, t in zip(roles, reversed(texts), strict=False)]
    )
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([{"role": "system", "content": system}, *asked]),
        "gen_ai.output.messages": json.dumps([answer]),
    }
    return span(attributes, trace, **fields)


def words(chat):
    return [text for _, text in said(chat)]


def test_turns_join_whether_the_history_is_whole_cut_or_kept_by_the_provider():
    talk = ["Hi", "Sure?", "Yes", "Sure?", "Yes", "Done.", "Yes", "Bye."]
    for kept in (99, 4, 2):
        spans = [model("Help.", *talk[:end][-kept:], trace=f"t{end}") for end in (2, 4, 6, 8)]
        assert [words(chat) for chat in read(spans[::-1])] == [talk]


def test_guards_graders_and_titles_are_not_the_customers_talk():
    answer = "Your refund of $25 is on its way."
    (chat,) = read(
        [
            model("Is this safe?", "Refund me.", "safe"),
            model("Help.", "Refund me.", answer),
            model(
                "Grade it.", f"Reply: {answer}", "This reply is polite, accurate and complete in every way."
            ),
            model("Give a title.", f"Chat: Refund me. {answer}", "Refund", trace="t2"),
        ]
    )
    assert words(chat) == ["Refund me.", answer]
    assert "left out" in chat.warnings[0]


def test_a_hand_over_continues_the_conversation():
    (chat,) = read([model("Triage.", "Hi", "Billing?"), model("Billing.", "Hi", "Billing?", "Yes", "Paid.")])
    assert words(chat) == ["Hi", "Billing?", "Yes", "Paid."]


def test_a_tool_that_code_ran_is_kept_and_a_failed_one_is_refused():
    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.arguments": '{"n": 1}',
    }
    (chat,) = read([span(tool, status={"code": 2, "message": "Timed out"}), model("Help.", "Hi", "Done.")])
    assert [(c.name, c.arguments, c.turn, c.refused) for c in calls(chat)] == [("refund", {"n": 1}, 1, True)]


def test_a_retried_call_and_one_traced_twice_appear_once():
    failed = model("Help.", "Hi", "-", status={"code": "ERROR"})
    del failed["attributes"]["gen_ai.output.messages"]
    outer = model("Help.", "Hi", "Hello.")
    (chat,) = read([failed, outer, model("Help.", "Hi", "Hello.", parent_span_id=outer["span_id"])])
    assert (words(chat), chat.gap) == (["Hi", "Hello."], None)


def test_one_damaged_session_is_an_error_and_the_others_are_read():
    cut, hidden, dropped, sound = (model("Help.", "Hi", "Hello.", trace=name) for name in "abcd")
    cut["attributes"]["gen_ai.input.messages"] = cut["attributes"]["gen_ai.input.messages"][:30]
    hidden["attributes"] = {
        "openinference.span.kind": "LLM",
        "input.value": "__REDACTED__",
        "output.value": "Hello.",
    }
    dropped["droppedAttributesCount"] = 3
    for each in (cut, hidden, dropped, sound):
        each["attributes"]["session.id"] = each["trace_id"]
    assert [(c.id, bool(c.gap)) for c in read([cut, hidden, dropped, sound])] == [
        ("a", True),
        ("b", True),
        ("c", True),
        ("d", False),
    ]


CALL = {"id": "1", "type": "function", "function": {"name": "fee", "arguments": '{"card": "C-1"}'}}
EVENTS = [
    ("gen_ai.user.message", {"content": "Fee?"}),
    ("gen_ai.assistant.message", {"tool_calls": [CALL]}),
    ("gen_ai.tool.message", {"id": "1", "content": "25"}),
    ("gen_ai.choice", {"index": 0, "message": {"content": "It is $25."}}),
]
CHAT = {"gen_ai.operation.name": "chat"}
HISTORY = [
    {"role": "user", "content": "Fee?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "25"},
]
OBSERVATION = {"id": "o", "traceId": "t", "type": "GENERATION", "startTime": "2026-03-02T10:00:00Z"}
INVOKED = [{"toolCallId": "1", "toolName": "fee", "input": '{"card": "C-1"}'}]
SHAPES = {
    "span events": [span(CHAT, events=[{"name": name, "attributes": body} for name, body in EVENTS])],
    "log records": [
        span(CHAT, span_id="x"),
        {
            "resourceLogs": [
                {
                    "scopeLogs": [
                        {
                            "logRecords": [
                                {
                                    "traceId": "t1",
                                    "spanId": "x",
                                    "eventName": name,
                                    "body": {"stringValue": json.dumps(body)},
                                }
                                for name, body in EVENTS
                            ]
                        }
                    ]
                }
            ]
        },
    ],
    "phoenix rows": [
        {
            "context.trace_id": "t",
            "context.span_id": "s",
            "span_kind": "LLM",
            "attributes.llm.input_messages": [
                {"message.role": "user", "message.content": "Fee?"},
                {
                    "message.role": "assistant",
                    "message.tool_calls": [
                        {
                            "tool_call.id": "1",
                            "tool_call.function.name": "fee",
                            "tool_call.function.arguments": '{"card": "C-1"}',
                        }
                    ],
                },
                {"message.role": "tool", "message.content": "25"},
            ],
            "attributes.llm.output_messages": [
                {"message.role": "assistant", "message.content": "It is $25."}
            ],
        }
    ],
    "ai sdk": [
        span(
            {
                "ai.operationId": "ai.streamText.doStream",
                "ai.prompt.messages": json.dumps(HISTORY),
                "ai.response.text": "It is $25.",
            }
        )
    ],
    "langfuse rows": [
        {"data": [OBSERVATION | {"input": {"messages": HISTORY}, "output": "It is $25."}], "meta": {}}
    ],
    "langfuse with the ai sdk": [
        {
            "id": "t",
            "output": json.dumps("It is $25."),
            "observations": [
                OBSERVATION | {"input": json.dumps(HISTORY[:1]), "output": json.dumps(INVOKED)},
                OBSERVATION
                | {"id": "p", "type": "TOOL", "name": "fee", "input": {"card": "C-1"}, "output": 25},
            ],
        }
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("indent", [None, 1])
def test_other_tracers_shapes_give_the_same_conversation(shape, indent):
    (chat,) = read(*SHAPES[shape], indent=indent)
    assert (said(chat), chat.gap) == ([("user", "Fee?"), ("agent", "It is $25.")], None)
    assert [(c.name, c.arguments, c.result) for c in calls(chat)] == [("fee", {"card": "C-1"}, "25")]


def test_exports_that_leave_the_agent_out_say_so():
    (chat,) = read({"id": "t", "input": "Fee?", "output": "$25", "observations": ["o-1"]})
    assert "Export the observations" in chat.gap
    with pytest.raises(InputError, match="no span of a model call"):
        read([span({"http.method": "GET"})])
