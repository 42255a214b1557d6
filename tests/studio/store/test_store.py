"""The same promises on SQLite and on PostgreSQL."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Message, Request
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.results.runs import Run, Stamp
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.store.ownership import OwnedError
from policy_studio.store.records import Drawn, Flag, Label
from support.scripted import ScriptedModel
from support.talk import agent, call, conversation, scenario, user

USER = Stamp(name="user", settings={"temperature": 0.7})
MET = Verdict(item="D1", kind="disclosure", met=True, method="code", reason="Said it.")
WAITING = Conversation(scenario_id="S-01")
PLAYED = conversation(user("카드 해지"), call("cancel_card", card_id="C-1"), agent("Done."))
PASSED = PLAYED.scored([MET])
KEY = ("S-01", 0)


def new_set(store, **fields):
    defaults = {"status": "ready", "scenarios": [scenario("S-02"), scenario("S-01")]}
    return store.sets.create(
        SimulationSet(id="", application="desk", name="fees", created_at=now(), **defaults | fields)
    )


def new_run(store, *conversations, fingerprint=None, **fields):
    fields = {"application": "desk", "set_id": None, "agent": Stamp(name="v1")} | fields
    return store.runs.create(
        Run(id="", created_at=now(), conversations=conversations, **fields), fingerprint=fingerprint
    )


def test_a_set_comes_back_as_it_went_in_and_never_changes(store):
    id = new_set(store, policy="Kimliği doğrulayın.")
    before = store.sets.get(id)
    with pytest.raises(InputError, match="never changes"):
        store.sets.finish(before.model_copy(update={"scenarios": [scenario("S-09")]}))
    with store.sets.owning(id):
        pass
    assert store.sets.get(id) == before
    assert (before.policy, before.scenarios) == ("Kimliği doğrulayın.", (scenario("S-02"), scenario("S-01")))


def test_a_run_loads_with_or_without_its_messages(store):
    id = new_run(store, PASSED)
    assert store.runs.get(id).conversations == (PASSED,)
    assert store.runs.get(id, messages=False).conversations == (PASSED.with_(messages=()),)


def test_any_text_can_be_stored(store):
    odd = conversation(agent("nul \0, half an emoji \ud83d, '); DROP TABLE studio_run; --"))
    id = new_run(store, odd, stopped_because="\0\ud83d")
    assert store.conversations.get(id, KEY).messages[0].content == odd.messages[0].content.replace(
        "\ud83d", "?"
    )


def test_lists_are_newest_first_and_count_by_status(store):
    new_run(store, PASSED, WAITING.with_(replicate=1), WAITING.with_(replicate=2).broken("agent", "Down."))
    new_run(store, PASSED)
    new_run(store, PASSED, application="other")
    assert [(entry.id, entry.counts) for entry in store.runs.entries("desk")] == [
        ("run-2", {"passed": 1, "failed": 0, "error": 0, "pending": 0}),
        ("run-1", {"passed": 1, "failed": 0, "error": 1, "pending": 1}),
    ]


def test_the_same_import_from_many_threads_is_stored_once(store):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: new_run(store, PASSED, fingerprint="abc"), range(4)))
    assert ids == {"run-1"}
    assert new_run(store, PASSED) == "run-2"


def test_an_import_that_fails_midway_stores_nothing(store):
    def logs():
        yield from (PASSED.with_(replicate=n) for n in range(600))
        raise InputError("line 601")

    draft = Run(id="", application="desk", set_id=None, created_at=now(), agent=Stamp(name="logs"))
    with pytest.raises(InputError):
        store.runs.create(draft, conversations=logs())
    assert store.runs.entries() == []


def test_the_first_result_stands_against_late_and_repeated_writes(store):
    id = new_run(store, WAITING)
    store.conversations.advance(id, [(1, PASSED)])
    for late in (PLAYED.with_(status="running"), PLAYED, PLAYED.broken("agent", "Slow twin.")):
        store.conversations.advance(id, [(1, late)])
    assert store.conversations.get(id, KEY) == PASSED


def test_a_rerun_keeps_the_error_on_record_and_ignores_the_old_attempt(store):
    broken = WAITING.broken("agent", "Crashed.")
    id = new_run(store, broken)
    store.conversations.retry_errors(id, lambda _: WAITING)
    store.conversations.advance(id, [(1, broken)])
    store.conversations.advance(id, [(2, PASSED)])
    run = store.runs.get(id)
    assert (run.conversations, run.agent_errors) == ((PASSED,), 1)
    assert store.conversations.earlier_attempts(id, KEY) == [broken]
    assert store.runs.get(store.runs.create(run)).agent_errors == 1


def test_edits_made_at_once_all_survive(store):
    id = new_run(store, PASSED)

    def add(warning):
        store.conversations.change(id, [KEY], lambda c: c.with_(warnings=(*c.warnings, warning)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, "abcdefgh"))
    assert sorted(store.conversations.get(id, KEY).warnings) == list("abcdefgh")


def test_a_run_has_one_owner_and_is_stopped_once_it_has_none(store):
    id = new_run(store, WAITING, status="running")
    with store.runs.owning(id):
        with pytest.raises(OwnedError), store.runs.owning(id):
            pass
        assert store.runs.entry(id).status == "running"
    assert store.runs.entry(id).status == "stopped"


def test_a_replayed_answer_is_free_until_it_is_forgotten(store):
    model = store.answers.remembering(ScriptedModel("first", "second"), "run-1")
    request = Request((Message(role="user", content="Well?"),))

    async def story():
        answers = [await model.complete(request), await model.complete(request)]
        await model.forget()
        return [*answers, await model.complete(request)]

    assert [(a.text, a.usage.input_tokens) for a in asyncio.run(story())] == [
        ("first", 10),
        ("first", 0),
        ("second", 10),
    ]


def test_one_draw_grows_by_looks_and_a_labellers_new_answer_replaces_the_old(store):
    set_id = new_set(store)
    first, second = (Drawn(new_run(store, PASSED), *KEY) for _ in range(2))
    for more in ([first], [], [second]):
        draw = store.draws.extend(set_id, USER, lambda _, more=more: more)
    store.draws.label(draw.id, [Label(first, "ada", True), Label(first, "bo", True)])
    store.draws.label(draw.id, [Label(first, "ada", False, "Too polite.")])
    draw = store.draws.find(set_id, USER)
    assert (draw.conversations, draw.looks) == ((first, second), 2)
    assert draw.labels == (Label(first, "ada", False, "Too polite."), Label(first, "bo", True))
    assert store.draws.find(set_id, Stamp(name="user", settings={"temperature": 1})) is None


def test_a_flag_leaves_the_set_as_it_is(store):
    id = new_set(store)
    before = store.sets.get(id)
    store.sets.flag(id, flag := Flag("S-01", "ada", "Cannot be won."))
    assert (store.sets.flags(id), store.sets.get(id)) == ({"S-01": flag}, before)
    store.sets.unflag(id, "S-01")
    assert store.sets.flags(id) == {}
