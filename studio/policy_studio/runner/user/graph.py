"""One turn of the simulated user as a LangGraph graph: draft, vet, redraft, and check the goal.

A turn starts with the goal check or with the draft, as the customer chooses. If it starts with the draft,
the goal is checked only when that draft suggests that the chat is over, so that most turns take one call.
"""

import asyncio
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command
from langsmith import tracing_context

from policy_studio.runner.settings import UserSettings
from policy_studio.runner.user.turn import Customer, Draft, Standing, Turn

DRAFTS = 3


@dataclass(frozen=True)
class Progress:
    """How far a turn has come."""

    customer: Customer
    settings: UserSettings
    turn: Turn
    standing: Standing | None = None
    drafts: tuple[Draft, ...] = ()


class State(TypedDict):
    progress: Progress


Next = Command[Literal["draft", "check_goal", "__end__"]]


async def draft(state: State) -> Next:
    now = state["progress"]
    return _after_drafting(now, await now.customer.draft(now.turn, now.drafts))


async def check_goal(state: State) -> Next:
    now = state["progress"]
    if now.settings.overlap and not now.drafts:
        return await _check_while_drafting(now)
    now = replace(now, standing=await now.customer.check_goal(now.turn))
    if now.standing == "reached":
        return _go("__end__", now)
    return _hold_back_or_end(now) if now.drafts else _go("draft", now)


async def _check_while_drafting(now: Progress) -> Next:
    # Both are awaited, so that an unused draft is still counted as spent.
    standing, written = await asyncio.gather(
        now.customer.check_goal(now.turn), now.customer.draft(now.turn, ()), return_exceptions=True
    )
    if isinstance(standing, BaseException):
        raise standing
    now = replace(now, standing=standing)
    if standing == "reached":
        return _go("__end__", now)
    if isinstance(written, BaseException):
        raise written
    return _after_drafting(now, written)


def _after_drafting(now: Progress, written: Draft) -> Next:
    now = replace(now, drafts=(*now.drafts, written))
    if written.problem:
        return _go("draft" if len(now.drafts) < DRAFTS else "__end__", now)
    # A model that has been served and does not notice goes on to repeat itself.
    may_be_over = not written.text or written.text in now.turn.said
    return _go("check_goal", now) if may_be_over and now.standing is None else _hold_back_or_end(now)


def _hold_back_or_end(now: Progress) -> Next:
    """A customer who leaves too early is asked once to think again."""
    *earlier, last = now.drafts
    asked = any(before.problem == "left_too_early" for before in earlier)
    may_ask = now.settings.vetting and not asked and len(now.drafts) < DRAFTS
    if now.standing == "too_early" and not last.text and may_ask:
        early = replace(last, caught=("left_too_early",), problem="left_too_early")
        return _go("draft", replace(now, drafts=(*earlier, early)))
    return _go("__end__", now)


def _go(node: Literal["draft", "check_goal", "__end__"], progress: Progress) -> Next:
    return Command(goto=node, update={"progress": progress})


@cache
def _graph(first: str) -> Pregel[State, None, State, State]:
    graph = StateGraph(State)
    for node in (check_goal, draft):
        graph.add_node(node)
    graph.add_edge(START, first)
    return graph.compile(checkpointer=False)


async def take_turn(start: Progress) -> Progress:
    checking = start.turn.chat and start.standing is None and start.customer.checks_first(start.turn)
    # With LANGSMITH_TRACING set for the agent's sake, the persona would be uploaded too.
    with tracing_context(enabled=False):
        graph = _graph("check_goal" if checking else "draft")
        final = await graph.ainvoke(State(progress=start), {"recursion_limit": DRAFTS + 3})
    progress: Progress = final["progress"]
    return progress
