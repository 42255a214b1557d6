"""Requests of the size and shape that each role sends, to find what a server refuses before a run does."""

from dataclasses import replace
from typing import NamedTuple

from pydantic import BaseModel, JsonValue

from policy_generator.llm.model import Message, Model, Request, Tool


class _Verdict(BaseModel):
    met: bool


class _Outline(BaseModel):
    """Recursive and free-form, as a playbook's schema is."""

    facts: dict[str, JsonValue] = {}
    parts: list["_Outline"] = []


class _Load(NamedTuple):
    prompt_tokens: int
    answer_tokens: int
    answer: type[BaseModel] | None


_LOADS = {
    "generator": _Load(30_000, 32_000, _Outline),
    "simulated_user": _Load(5_000, 200, None),
    "judge": _Load(8_000, 2_000, _Verdict),
}
_WEAK_LOAD = _Load(1_500, 200, _Verdict)
_SENTENCE = "The shop by the river is open all day. "
_TOKENS_IN_A_SENTENCE = 10
_FEE = Tool(
    name="get_fee",
    description="Look up the fee of a plan.",
    parameters={"type": "object", "properties": {"plan": {"type": "string"}}, "required": ["plan"]},
)


async def try_role(model: Model, role: str) -> str:
    """What the server took. What the model makes of it is for the exam to mark."""
    load = _WEAK_LOAD if model.capability == "weak" else _LOADS[role]
    notes = _SENTENCE * (load.prompt_tokens // _TOKENS_IN_A_SENTENCE)
    question = f"{notes}\n\nThis only tests the connection. Give the shortest answer that you can."
    messages = (Message(role="system", content="Be brief."), Message(role="user", content=question))
    schema = load.answer.model_json_schema() if load.answer else None
    await model.complete(Request(messages, max_tokens=load.answer_tokens, schema=schema))
    also = " with a schema" if schema else ""
    return f"{model.identity} takes a prompt of about {load.prompt_tokens:,} tokens{also}."


async def try_tools(model: Model) -> bool:
    """Whether it calls a tool when told to. If so, it is sent the result, with its own reasoning."""
    question = Message(role="user", content="Call get_fee for the gold plan, then tell me the fee.")
    request = Request((question,), max_tokens=1024, tools=(_FEE,))
    first = await model.complete(request)
    if not (calls := first.tool_calls):
        return False
    called = Message(role="assistant", content=first.text or None, tool_calls=calls, thoughts=first.thoughts)
    results = (Message(role="tool", tool_call_id=call.id, content='{"fee": 25}') for call in calls)
    await model.complete(replace(request, messages=(question, called, *results)))
    return True
