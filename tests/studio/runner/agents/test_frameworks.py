"""The manual's examples, each on its real framework."""

import re

import pytest

from policy_studio.results.refusals import is_refusal
from policy_studio.results.transcript import ToolCall, events
from policy_studio.runner.settings import VersionSettings
from support.servers import LINES, JsonServer, chat_reply, played, said
from support.shared import ROOT

TOOL = '''
def get_fee(plan: str) -> str:
    """Look up a fee."""
    return f"{plan}: $25"
'''
AGENTS = {
    "pydantic_ai": """
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
agent = Agent(OpenAIChatModel("m", provider=OpenAIProvider(URL, "key")), tools=[get_fee])
""",
    "openai_agents": """
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
set_tracing_disabled(True)
model = OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=URL, api_key="key"))
agent = Agent(name="desk", model=model, tools=[function_tool(get_fee)])
""",
    "langgraph": """
import httpx
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import convert_to_messages, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult

class Served(BaseChatModel):
    _llm_type = "served"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None):
        reply = httpx.post(URL, json={"messages": convert_to_openai_messages(messages)}, trust_env=False)
        (message,) = convert_to_messages([reply.json()["choices"][0]["message"]])
        return ChatResult(generations=[ChatGeneration(message=message)])

agent = create_agent(Served(), [get_fee])
""",
}


def completion(content, **message):
    reply = chat_reply(content, **message) | {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
    }
    reply["choices"][0]["index"] = 0
    return reply


def calling(id, arguments):
    call = {"id": id, "type": "function", "function": {"name": "get_fee", "arguments": arguments}}
    return completion("", tool_calls=[call])


@pytest.mark.parametrize("framework", AGENTS)
def test_an_agent_keeps_its_history_and_each_call_is_recorded_once(framework, tmp_path, monkeypatch):
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    manual = (ROOT / "docs" / "agents.md").read_text(encoding="utf-8")
    (example,) = re.findall(rf"```python\n(async def talk_{framework}\(.*?)```", manual, re.DOTALL)
    replies = calling("a", "{}"), calling("b", '{"plan": "gold"}'), completion("It is $25.")
    with JsonServer(*replies) as server:
        (tmp_path / f"on_{framework}.py").write_text(
            f"URL = {server.url!r}{TOOL}{AGENTS[framework]}{example}"
        )
        version = VersionSettings(callable=f"on_{framework}:talk_{framework}")
        talked = played(version, folder=tmp_path, user={"max_turns": 2})
    assert (talked.error, said(talked, "assistant")) == (None, ["It is $25."] * 2)
    refused, call = (event for event in events(talked.messages) if isinstance(event, ToolCall))
    assert is_refusal(refused.result)
    assert (call.name, call.arguments, call.result) == ("get_fee", {"plan": "gold"}, "gold: $25")
    assert [m["content"] for m in server.bodies[-1]["messages"] if m["role"] == "user"] == list(LINES[:2])
    assert len(example.splitlines()) <= 10
