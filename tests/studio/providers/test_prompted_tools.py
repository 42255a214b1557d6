import asyncio

from policy_generator.llm.model import Function, Message, Request, Tool
from policy_studio.providers.prompted_tools import PromptedTools
from support.scripted import ScriptedModel
from support.talk import call, user

IDS = {"type": "array", "uniqueItems": True}
TOOLS = (Tool(name="get_fee", parameters={"type": "object", "properties": {"ids": IDS}}), Tool(name="pay"))
CHAT = (Message(role="system", content="Help."), *user("What is the fee?"))


def test_a_model_without_tool_calling_chooses_a_tool_and_then_fills_its_schema():
    model = ScriptedModel("get_fee", '{"ids": [1]}')
    answer = asyncio.run(PromptedTools(model).complete(Request(CHAT, tools=TOOLS)))
    assert [c.function for c in answer.tool_calls] == [Function(name="get_fee", arguments='{"ids": [1]}')]
    assert model.requests[0].choices == ("get_fee", "pay", "reply")
    assert model.requests[1].schema["properties"] == {"ids": {"type": "array"}}
    assert answer.usage.calls == 2


def test_it_reads_a_result_as_plain_chat_and_cannot_repeat_the_call():
    model = ScriptedModel("reply", "It is $25.")
    chat = (*CHAT, *call("get_fee", {"fee": 25}))
    assert asyncio.run(PromptedTools(model).complete(Request(chat, tools=TOOLS))).text == "It is $25."
    assert model.requests[0].choices == ("pay", "reply")
    assert [message.role for message in model.requests[1].messages] == ["system", "user"]
    assert '{"fee": 25}' in model.requests[1].messages[-1].content
