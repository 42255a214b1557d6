"""One turn of the simulated user as a LangGraph graph: check the goal, draft, vet, redraft."""

import asyncio
from functools import cache
from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command
from langsmith import tracing_context

from policy_studio.runner.user.steps import Moves
from policy_studio.runner.user.vetting import Draft

DRAFTS = 3


class State(TypedDict):
    moves: Moves
    drafts: tuple[Draft, ...]


Next = Command[Literal["draft", "__end__"]]


async def check_goal(state: State) -> Next:
    moves = state["moves"]
    if not moves.settings.overlap:
        return Command(goto="__end__" if await moves.goal_reached() else "draft")
    # Both are awaited, so that an unused draft is still counted as spent.
    reached, raw = await asyncio.gather(moves.goal_reached(), moves.write(()), return_exceptions=True)
    if isinstance(reached, BaseException):
        raise reached
    if reached:
        return Command(goto="__end__")
    if isinstance(raw, BaseException):
        raise raw
    return _vet(state, raw)


async def draft(state: State) -> Next:
    return _vet(state, await state["moves"].write(state["drafts"]))


def _vet(state: State, raw: str) -> Next:
    """Not a node of its own: a step of the graph costs more CPU time than vetting does."""
    drafts = (*state["drafts"], state["moves"].vet(raw))
    again = drafts[-1].problem and len(drafts) < DRAFTS
    return Command(goto="draft" if again else "__end__", update={"drafts": drafts})


@cache
def _graph(first: str) -> Pregel[State, None, State, State]:
    graph = StateGraph(State)
    for node in (check_goal, draft):
        graph.add_node(node)
    graph.add_edge(START, first)
    return graph.compile(checkpointer=False)


async def take_turn(moves: Moves) -> tuple[Draft, ...]:
    """The drafts in the order written, or none if the goal is reached."""
    # With LANGSMITH_TRACING set for the agent's sake, the persona would be uploaded too.
    with tracing_context(enabled=False):
        graph = _graph("check_goal" if moves.turn.chat else "draft")
        final = await graph.ainvoke(State(moves=moves, drafts=()), {"recursion_limit": DRAFTS + 2})
    drafts: tuple[Draft, ...] = final["drafts"]
    return drafts
