"""One conversation, as each library logs it."""

import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

from policy_generator.base.errors import InputError
from support.logs import calls, read, said

ASK, DONE = "Cancel A and B.", "Only A is cancelled."
A, B = {"order": "A"}, {"order": "B"}
USER, ANSWER = {"role": "user", "content": ASK}, {"role": "assistant", "content": DONE}


def openai(*ids):
    made = [
        {"id": id, "function": {"name": "cancel", "arguments": json.dumps(a)}}
        for id, a in zip(ids, (A, B), strict=True)
    ]
    return [
        USER,
        {"role": "assistant", "content": None, "tool_calls": made},
        {"role": "tool", "tool_call_id": ids[0], "content": "done"},
        {"role": "tool", "tool_call_id": ids[1], "content": "shipped", "is_error": True},
        ANSWER,
    ]


def with_parts(key, made, results, role="user"):
    return [USER, {"role": "assistant", key: made}, {"role": role, key: results}, ANSWER]


LANGCHAIN = [
    HumanMessage(ASK),
    AIMessage(
        [{"type": "tool_use", "id": "1", "name": "cancel", "input": A}],
        tool_calls=[{"id": "1", "name": "cancel", "args": A}, {"id": "2", "name": "cancel", "args": B}],
    ),
    ToolMessage("shipped", tool_call_id="2", status="error"),
    ToolMessage("done", tool_call_id="1"),
    AIMessage(DONE),
]
RESPONSES = [
    {"type": "message", "role": "user", "content": [{"type": "input_text", "text": ASK}]},
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Both, then."}]},
    {"type": "function_call", "id": "fc_1", "call_id": "1", "name": "cancel", "arguments": json.dumps(A)},
    {"type": "function_call", "id": "fc_2", "call_id": "2", "name": "cancel", "arguments": json.dumps(B)},
    {"type": "function_call_output", "call_id": "1", "output": "done"},
    {"type": "function_call_output", "call_id": "2", "output": '{"error": "shipped"}'},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": DONE}]},
]
FORMS = {
    "openai": openai("1", "2"),
    "one id for both": openai("cancel", "cancel"),
    "no ids": openai(None, None),
    "responses": RESPONSES,
    "langchain dump": [message.model_dump() for message in LANGCHAIN],
    "langchain dicts": messages_to_dict(LANGCHAIN),
    "langchain serialised": [dumpd(message) for message in LANGCHAIN],
    "anthropic": with_parts(
        "content",
        [{"type": "tool_use", "id": id, "name": "cancel", "input": a} for id, a in (("1", A), ("2", B))],
        [
            {"type": "tool_result", "tool_use_id": "1", "content": "done"},
            {"type": "tool_result", "tool_use_id": "2", "content": "shipped", "is_error": True},
        ],
    ),
    "bedrock": with_parts(
        "content",
        [{"toolUse": {"toolUseId": id, "name": "cancel", "input": a}} for id, a in (("1", A), ("2", B))],
        [
            {"toolResult": {"toolUseId": "1", "content": [{"text": "done"}]}},
            {"toolResult": {"toolUseId": "2", "content": [{"text": "shipped"}], "status": "error"}},
        ],
    ),
    "gemini": with_parts(
        "parts",
        [
            {"text": "Hm.", "thought": True},
            *({"functionCall": {"name": "cancel", "args": a}} for a in (A, B)),
        ],
        [{"functionResponse": {"name": "cancel", "response": r}} for r in ("done", {"error": "shipped"})],
    ),
    "vercel model": with_parts(
        "content",
        [
            {"type": "tool-call", "toolCallId": id, "toolName": "cancel", "input": a}
            for id, a in (("1", A), ("2", B))
        ],
        [
            {"type": "tool-result", "toolCallId": "1", "output": {"type": "text", "value": "done"}},
            {"type": "tool-result", "toolCallId": "2", "output": {"type": "error-text", "value": "shipped"}},
        ],
        "tool",
    ),
    "vercel ui": [
        {"role": "user", "parts": [{"type": "text", "text": ASK}]},
        {
            "role": "assistant",
            "parts": [
                {"type": "step-start"},
                {
                    "type": "tool-cancel",
                    "toolCallId": "1",
                    "state": "output-available",
                    "input": A,
                    "output": "done",
                },
                {
                    "type": "tool-cancel",
                    "toolCallId": "2",
                    "state": "output-error",
                    "input": B,
                    "errorText": "shipped",
                },
                {"type": "step-start"},
                {"type": "text", "text": DONE},
            ],
        },
    ],
    "vercel 4": [
        USER,
        ANSWER
        | {
            "toolInvocations": [
                {"step": 0, "toolCallId": id, "toolName": "cancel", "args": a, "result": result}
                for id, a, result in (("1", A, "done"), ("2", B, {"error": "shipped"}))
            ]
        },
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_conversation(form):
    (chat,) = read({"messages": FORMS[form]})
    assert said(chat) == [("user", ASK), ("agent", DONE)]
    first, second = calls(chat)
    assert (first.name, first.arguments, first.result, first.refused) == ("cancel", A, "done", False)
    assert (second.arguments, "shipped" in second.result, second.refused) == (B, True, True)
    assert first.message == second.message


@pytest.mark.parametrize(
    "log",
    [
        RESPONSES,
        [RESPONSES],
        {"items": RESPONSES},
        {"input": ASK, "output": RESPONSES[1:]},
        {"data": RESPONSES},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_chat_is_found_in_its_wrapping(log, indent):
    assert read(log, indent=indent) == read({"messages": RESPONSES})


def test_rows_of_messages_are_gathered_by_their_session():
    rows = [
        m | {"session_id": s, "created_at": "2026-03-02T23:30-05:00"} for m in (USER, ANSWER) for s in "ab"
    ]
    assert [(c.id, len(c.messages), c.time.day) for c in read(*rows)] == [("a", 2, 2), ("b", 2, 2)]


def test_words_between_calls_do_not_part_them():
    use = {"type": "tool_use", "name": "cancel"}
    blocks = [use | {"input": A}, {"type": "text", "text": "And B."}, use | {"input": B}]
    first, second = calls(*read({"messages": [USER, {"role": "assistant", "content": blocks}]}))
    assert first.message == second.message


@pytest.mark.parametrize(
    "fields",
    [
        {"additional_kwargs": {"tool_calls": [{"function": {"name": "cancel", "arguments": json.dumps(A)}}]}},
        {"invalid_tool_calls": [{"name": "cancel", "args": json.dumps(A), "error": "unknown tool"}]},
        {"tools_called": [{"name": "cancel", "input_parameters": A, "output": "done"}]},
        {"tool_calls": [{"function": {"name": "cancel"}, "arguments": A}]},
        {"tool_calls": [{"name": "cancel", "arguments": {}, "parameters": A}]},
    ],
)
def test_a_call_under_another_key_is_read(fields):
    (call,) = calls(*read({"messages": [USER, ANSWER | fields]}))
    assert (call.name, call.arguments) == ("cancel", A)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (
            {"messages": [USER, ANSWER | {"meta": {"steps": [{"tool": "cancel", "tool_input": A}]}}]},
            '"meta" holds a call',
        ),
        ({"messages": [USER, ANSWER | {"tools": [{"name": "cancel", "args": A}]}]}, '"tools" holds a call'),
        ({"messages": [USER, ANSWER | {"tools_used": ["cancel"]}]}, '"tools_used" holds a call'),
        ({"messages": [USER, ANSWER], "tool_calls": [{"name": "cancel", "args": A}]}, "beside the messages"),
        ({"messages": [USER, ANSWER | {"tool_calls": [{"name": "cancel", "payload": A}]}]}, 'no "arguments"'),
        (
            {"messages": [USER, ANSWER | {"tool_calls": [{"name": "cancel", "args": {}, "payload": A}]}]},
            'no "arguments"',
        ),
        (
            {"messages": [USER, {"role": "tool", "content": "done"}]},
            "message 2: this tool result answers no call",
        ),
        (
            {"messages": [*openai("1", "2")[:3], openai("1", "2")[2]]},
            "message 4: this tool result answers no call",
        ),
        ({"turns": [ASK]}, "not a format that we know.*LangChain.*Langfuse"),
    ],
)
def test_what_is_not_read_is_refused(line, told):
    with pytest.raises(InputError, match=told):
        read(line)
