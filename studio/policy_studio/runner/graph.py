"""One turn of the simulated user as a LangGraph graph: check the goal, draft, vet, redraft."""

import asyncio
from functools import cache
from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command
from langsmith import tracing_context

from policy_studio.runner.moves import Moves
from policy_studio.runner.vetting import Draft

DRAFTS = 3


class State(TypedDict):
    moves: Moves
    overlap: bool
    raw: str
    drafts: tuple[Draft, ...]


async def check_goal(state: State) -> Command[Literal["draft", "vet", "__end__"]]:
    moves = state["moves"]
    if not state["overlap"]:
        return Command(goto="__end__" if await moves.goal_reached() else "draft")
    # Both are awaited, so that an unused draft is still counted as spent.
    reached, raw = await asyncio.gather(moves.goal_reached(), moves.write(()), return_exceptions=True)
    if isinstance(reached, BaseException):
        raise reached
    if reached:
        return Command(goto="__end__")
    if isinstance(raw, BaseException):
        raise raw
    return Command(goto="vet", update={"raw": raw})


async def draft(state: State) -> Command[Literal["vet"]]:
    return Command(goto="vet", update={"raw": await state["moves"].write(state["drafts"])})


async def vet(state: State) -> Command[Literal["draft", "__end__"]]:
    drafts = (*state["drafts"], state["moves"].vet(state["raw"]))
    again = drafts[-1].problem and len(drafts) < DRAFTS
    return Command(goto="draft" if again else "__end__", update={"drafts": drafts})


@cache
def _graph() -> Pregel[State, None, State, State]:
    graph = StateGraph(State)
    for node in (check_goal, draft, vet):
        graph.add_node(node)
    graph.add_edge(START, "check_goal")
    return graph.compile(checkpointer=False)


async def take_turn(moves: Moves, overlap: bool) -> tuple[Draft, ...]:
    """The drafts in the order written, or none if the goal is reached."""
    # With LANGSMITH_TRACING set for the agent's sake, the persona would be uploaded too.
    with tracing_context(enabled=False):
        start = State(moves=moves, overlap=overlap, raw="", drafts=())
        final = await _graph().ainvoke(start, {"recursion_limit": 2 * DRAFTS + 2})
    drafts: tuple[Draft, ...] = final["drafts"]
    return drafts
