import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import TypedDict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langsmith.utils import tracing_is_enabled

from policy_generator.llm.model import ModelError
from policy_generator.scenario import Scenario
from policy_studio import current_case
from policy_studio.results.transcript import events
from support.scripted import ScriptedModel
from support.servers import LINES, answering, played, said, user_model, version_of
from support.talk import scenario


def test_the_documented_loop_runs_on_an_id_a_description_and_a_goal():
    def talk(case):
        user = current_case().simulated_user()
        message = user.opening()
        while message is not None:
            message = user.reply("It is cancelled." if "week" in message else "One moment.")

    bare = Scenario(id="S-09", description="A shop owner.", goal="Have the card cancelled.")
    talked = played(talk, user_model(reached=lambda chat: "It is cancelled" in chat), bare)
    assert (talked.status, talked.ended) == ("judging", "goal_reached")
    assert [m.content for m in talked.messages] == [LINES[0], "One moment.", LINES[1], "It is cancelled."]


def test_an_async_agent_has_the_same_conversation():
    async def talk(case):
        user = current_case().simulated_user()
        await user.areply(f"You wrote: {await user.aopening()}")
        await user.aend("Goodbye.")

    talked = played(talk)
    assert talked.ended == "system_ended"
    assert said(talked, "assistant") == [f"You wrote: {LINES[0]}", "Goodbye."]


def test_a_sync_agent_may_run_an_event_loop_of_its_own():
    async def inner(user):
        await user.aend(await user.aopening())

    assert played(lambda case: asyncio.run(inner(current_case().simulated_user()))).ended == "system_ended"


@pytest.mark.parametrize(
    "agent",
    [
        lambda case: None,
        lambda case: case.simulated_user().opening(),
        lambda case: (case.simulated_user().opening(), case.simulated_user().end()),
    ],
)
def test_an_agent_that_returns_without_answering_leaves_it_unanswered(agent):
    talked = played(agent)
    assert (talked.status, talked.ended) == ("judging", "unanswered")


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda user: user.reply("Hello."), "before opening()"),
        (lambda user: (user.opening(), user.opening()), "twice"),
        (lambda user: (user.opening(), user.end("Bye."), user.reply("And more.")), "after the end"),
        (lambda user: (user.opening(), user.reply({"text": "Hi"})), "must be text, but it is dict"),
        (lambda user: (user.opening(), user.reply(None)), "must be text"),
        (lambda user: (user.opening(), user.reply(" \n")), "is empty"),
        (lambda user: (user.opening(), user.reply("x" * 300_000)), "past the limit"),
    ],
)
def test_misuse_is_the_agents_error_even_if_it_swallows_the_exception(misuse, complaint):
    def talk(case):
        with suppress(Exception):
            misuse(case.simulated_user())

    talked = played(talk)
    assert (talked.status, talked.error.source) == ("error", "agent")
    assert complaint in talked.error.message


def test_a_sync_call_in_async_code_names_the_async_one():
    async def talk(case):
        case.simulated_user().opening()

    assert "await user.aopening" in played(talk).error.message


def test_a_model_failure_that_the_agent_swallows_is_still_the_simulated_users_error():
    def talk(case):
        user = case.simulated_user()
        with suppress(Exception):
            user.opening()
        with suppress(Exception):
            user.end("All done.")

    talked = played(talk, ScriptedModel(ModelError("The server is down.")))
    assert str(talked.error) == "simulated_user: The server is down."


@pytest.mark.parametrize(
    "error", [KeyError("card"), SystemExit(3), StopIteration(), asyncio.CancelledError()]
)
@pytest.mark.parametrize("sync", [True, False])
def test_whatever_an_agent_raises_is_an_error_that_keeps_the_transcript(error, sync):
    def talk(case):
        case.simulated_user().opening()
        raise error

    async def atalk(case):
        await case.simulated_user().aopening()
        raise error

    talked = played(talk if sync else atalk)
    assert talked.error.source == "agent"
    assert type(error).__name__ in talked.error.message
    assert said(talked) == [LINES[0]]


def test_an_exception_is_placed_and_its_secrets_are_hidden(monkeypatch):
    monkeypatch.setenv("BACKEND_TOKEN", "hunter2-hunter2")

    def talk(case):
        raise PermissionError("refused hunter2-hunter2")

    message = played(talk).error.message
    assert "PermissionError: refused [hidden] (test_handle.py, line" in message


def test_a_hung_agent_times_out_and_can_add_nothing_later():
    release, late = threading.Event(), []

    def talk(case):
        case.simulated_user().opening()
        release.wait()
        try:
            case.call_tool("cancel_card")
        except RuntimeError as error:
            late.append(str(error))
        finally:
            finished.set()

    finished = threading.Event()
    talked = played(version_of(talk, timeout=0.2))
    release.set()
    finished.wait(30)
    assert str(talked.error).startswith("agent: The agent gave no answer within 0.2 s")
    assert "is over" in late[0]


def test_waiting_for_a_slow_simulated_user_is_not_held_against_the_agent():
    class Slow(ScriptedModel):
        async def complete(self, request):
            await asyncio.sleep(1.2)
            return await super().complete(request)

    def talk(case):
        case.simulated_user().end(case.simulated_user().opening())

    assert played(version_of(talk, timeout=1), Slow("Hello there.")).ended == "system_ended"


def test_the_case_works_from_other_threads_and_current_case_says_why_it_does_not():
    def talk(case):
        with ThreadPoolExecutor(4) as pool:
            pool.submit(case.simulated_user().opening).result()
            list(pool.map(lambda n: case.record_tool_call("look", {"n": n}, n), range(40)))
            case.simulated_user().end(str(pool.submit(current_case).exception()))

    talked = played(talk)
    calls = [event for event in events(talked.messages) if hasattr(event, "arguments")]
    assert sorted((c.arguments["n"], int(c.result)) for c in calls) == [(n, n) for n in range(40)]
    assert "use the `case`" in said(talked, "assistant")[0]


def test_the_case_shows_its_id_replicate_and_context_and_nothing_else():
    seen = {}
    case = Scenario(id="S-03", input={"persona": {"description": "D", "goal": "G"}, "context": {"tags": []}})

    def talk(case):
        case.context["tags"].append("changed")
        seen.update({name: value for name, value in vars(case).items() if not name.startswith("_")})

    played(talk, case=case, replicate=2)
    assert seen == {"id": "S-03", "replicate": 2, "context": {"tags": ["changed"]}}
    assert case.input.context == {"tags": []}


def test_a_real_call_is_recorded_with_values_that_json_lacks():
    def talk(case):
        case.record_tool_call("refund", {"on": date(2026, 3, 2)}, {"amount": Decimal("4.20")})

    (call,) = events(played(talk).messages)
    assert (call.arguments, call.result) == ({"on": "2026-03-02"}, '{"amount": "4.20"}')


def test_a_broken_back_end_is_the_tools_error():
    talked = played(lambda case: case.record_tool_call("refund", {}, error=ConnectionError("no route")))
    assert str(talked.error) == "tool: refund failed: no route"


@pytest.mark.parametrize("sync", [True, False])
def test_nothing_leaks_between_our_graph_and_an_agent_that_is_a_graph(sync):
    class State(TypedDict):
        heard: str

    class Watcher(BaseCallbackHandler):
        def on_chain_start(self, serialized, inputs, *, name=None, **_):
            chains.append(name)

    def desk(state):
        user = current_case().simulated_user()
        user.opening()
        return {"heard": user.reply("One moment.")}

    async def adesk(state):
        user = current_case().simulated_user()
        await user.aopening()
        return {"heard": await user.areply("One moment.")}

    def draft(request):
        ours.append((var_child_runnable_config.get()["configurable"].get("thread_id"), tracing_is_enabled()))
        return "no" if request.choices else LINES[len(ours)]

    chains, ours, saver = [], [], InMemorySaver()
    builder = StateGraph(State).add_node("desk", desk if sync else adesk).add_edge(START, "desk")
    graph = builder.compile(checkpointer=saver)
    config = {"callbacks": [Watcher()], "configurable": {"thread_id": "theirs"}, "recursion_limit": 2}
    run = graph.invoke if sync else graph.ainvoke
    talked = played(lambda case: run({"heard": ""}, config), ScriptedModel(draft))
    assert talked.error is None
    assert chains == ["LangGraph", "desk"]
    assert ours == [(None, False)] * 3
    assert list(saver.storage["theirs"]) == [""]


@pytest.mark.parametrize("awaited", [True, False])
def test_an_exit_in_a_child_task_is_an_error_at_once(awaited):
    async def leave():
        sys.exit(3)

    async def talk(case):
        await case.simulated_user().aopening()
        child = asyncio.create_task(leave())
        await (child if awaited else asyncio.Event().wait())

    error = played(version_of(talk, timeout=20)).error
    assert (error.source, "SystemExit(3)" in error.message) == ("agent", True)


def test_each_message_of_the_users_is_reported_as_it_comes():
    changes = []
    played(answering("One moment."), case=scenario(), on_change=changes.append)
    assert [(c.status, len(c.messages)) for c in changes] == [("running", 1), ("running", 3), ("running", 5)]


def test_importing_the_package_loads_no_library():
    script = (
        "import sys, policy_studio; print([m for m in ('pydantic', 'httpx', 'asyncio') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
