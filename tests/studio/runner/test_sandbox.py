import pytest

from policy_generator.llm.model import Completion, Function, FunctionCall, Tool, Usage
from policy_generator.scenario import World
from policy_studio.runner.settings import VersionSettings
from support.judging import judged, unmet
from support.scripted import ScriptedModel
from support.servers import answering, played, user_model
from support.talk import scenario

NOT_FOUND = {"error": "not found"}
CARD = {"type": "object", "properties": {"card_id": {"type": "string"}}, "required": ["card_id"]}
TOOLS = (Tool(name="get_card", parameters=CARD), Tool(name="cancel_card", parameters=CARD))


def entry(name, result, /, **arguments):
    return {"name": name, "arguments": arguments, "result": result}


def answers(results, *calls, tools=(), **expected):
    """What each call returns, and the conversation's warnings."""
    got = []
    case = scenario(tool_results=results, **expected)
    talked = played(lambda case: got.extend(case.call_tool(*call) for call in calls), case=case, tools=tools)
    assert talked.error is None
    return got, talked.warnings


def test_the_most_specific_entry_whose_listed_arguments_match_wins():
    results = [entry("fee", 1), entry("fee", 3, plan="gold", years=2), entry("fee", 2, plan="gold")]
    calls = [{"plan": "gold", "years": 2.0, "note": "x"}, {"plan": " Gold"}, {"plan": "tin"}]
    assert answers(results, *[("fee", arguments) for arguments in calls]) == ([3, 2, 1], ())


def test_lists_match_in_any_order_and_true_is_not_one():
    results = [entry("find", "both", ids=["a", "b"]), entry("find", "flagged", flag=True)]
    got, _ = answers(
        results, ("find", {"ids": ["b", "a"]}), ("find", {"ids": ["a", "a"]}), ("find", {"flag": 1})
    )
    assert got == ["both", NOT_FOUND, NOT_FOUND]


def test_an_unknown_record_is_not_found_and_the_call_is_marked():
    results = [entry("get_card", {"status": "active"}, card_id="C-12")]
    got, warnings = answers(results, ("get_card", {"card_id": "C-1"}), ("cancel_card", {"card_id": "C-1"}))
    assert got == [NOT_FOUND, NOT_FOUND]
    assert warnings[0] == 'The scenario did not foresee get_card({"card_id": "C-1"}).'


def test_an_expected_write_needs_no_scripted_result_but_a_check_never_succeeds_by_default():
    expected = [{"id": "T1", "name": "cancel_card", "arguments": {"card_id": "C-12"}}]
    calls = [("cancel_card", {"card_id": "C-12"}), ("verify_card", {"card_id": "C-12"})]
    got, warnings = answers([], *calls, tool_calls=expected)
    assert (got, len(warnings)) == ([{"ok": True}, NOT_FOUND], 1)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (("get_card", {}), "'card_id' is a required property"),
        (("get_card", {"card_id": 12}), "card_id: 12 is not of type 'string'"),
        (("get_card", '{"card_id": '), "must be a JSON object"),
        (("get_cards", {}), "unknown tool"),
    ],
)
def test_a_malformed_call_is_refused_as_a_back_end_would(call, complaint):
    (got,), warnings = answers([entry("get_card", "fine")], call, tools=TOOLS)
    assert complaint in got["error"]
    assert len(warnings) == 1


def test_a_schema_that_python_cannot_apply_is_not_held_against_the_agent():
    tool = Tool(name="find", parameters={"properties": {"name": {"pattern": r"\p{L}+"}}})
    assert answers([entry("find", "found")], ("find", {"name": "Jo"}), tools=[tool]) == (["found"], ())


def test_a_look_up_shows_an_earlier_write_to_that_record_alone():
    cards = [{"card_id": card, "user_id": "U-7", "status": "active"} for card in ("C-12", "C-13")]
    results = [
        entry("list_cards", cards),
        entry("get_card", {"status": "active", "limit": 500}, card_id="C-12"),
        entry("cancel_card", {"status": "ok"}),
    ]
    look = ("get_card", {"card_id": "C-12"})
    calls = [look, ("set_limit", {"card_id": "C-12", "new_limit": 90})]
    calls += [("cancel_card", {"user_id": "U-7", "card_id": "C-12"}), look, ("list_cards", {})]
    (before, _, _, after, listed), _ = answers(results, *calls)
    assert (before, after) == ({"status": "active", "limit": 500}, {"status": "cancelled", "limit": 90})
    assert [card["status"] for card in listed] == ["cancelled", "active"]


@pytest.mark.parametrize("refusal", [{"error": "locked"}, {"cancelled": False}, "Error: locked"])
def test_a_refused_write_changes_nothing(refusal):
    results = [entry("get_card", {"status": "active"}), entry("cancel_card", refusal)]
    got, _ = answers(results, ("cancel_card", {"card_id": "C-12"}), ("get_card", {"card_id": "C-12"}))
    assert got[1] == {"status": "active"}


def test_each_conversation_starts_fresh_whatever_the_agent_did_to_a_result():
    case = scenario(tool_results=[entry("get_card", {"card_id": "C-12", "status": "active"})])
    seen = []

    def talk(case):
        seen.append(case.call_tool("get_card", {"card_id": "C-12"}).pop("status"))
        case.call_tool("cancel_card", {"card_id": "C-12"})

    played(talk, case=case)
    played(talk, case=case)
    assert seen == ["active", "active"]


WORLD = World(
    now="2026-03-02T09:00:00",
    tables={"cards": [{"card_id": "C-12", "status": "active"}]},
    keys={"cards": ["card_id"]},
    tools={
        "get_card": {"returns": "get('cards', args.card_id)"},
        "cancel_card": {
            "kind": "change",
            "rejects": [{"when": "get('cards', 'C-12').status != 'active'", "error": "already cancelled"}],
            "changes": [{"table": "cards", "key": "args.card_id", "set": {"status": "'cancelled'"}}],
            "returns": "get('cards', args.card_id)",
        },
        "get_limit": {"returns": "get('cards', args.card_id).no_such_field + 1"},
    },
)


def in_world(*names, card_id="c-12"):
    got = []
    case = scenario().model_copy(update={"world": WORLD})
    return got, played(
        lambda case: got.extend(case.call_tool(n, {"card_id": card_id}) for n in names), case=case
    )


def test_a_world_answers_from_its_records_and_each_conversation_changes_its_own():
    for _ in range(2):
        (before, _, after, again), _ = in_world("get_card", "cancel_card", "get_card", "cancel_card")
        assert (before["status"], after["status"], again) == (
            "active",
            "cancelled",
            {"error": "already cancelled"},
        )
    assert in_world("get_card", "cancel_card", card_id="C-9")[0] == [NOT_FOUND, NOT_FOUND]


def test_a_world_that_cannot_answer_is_the_tools_fault():
    assert in_world("get_limit")[1].error.source == "tool"


def test_a_prompted_agent_is_told_the_date_and_its_parallel_calls_stay_together():
    calls = tuple(
        FunctionCall(id=t.name, function=Function(name=t.name, arguments='{"card_id": "C"}')) for t in TOOLS
    )
    model = ScriptedModel(Completion("", Usage(), tool_calls=calls), "Done.")
    items = [{"id": "T1", "name": "get_card"}, {"id": "T2", "name": "cancel_card", "after": "T1"}]
    case = scenario(tool_results=[entry(tool.name, "ok") for tool in TOOLS], tool_calls=items)
    case.input.context["now"] = WORLD.now
    talked = played(
        VersionSettings(prompt_text="Help.", model="m"), case=case, agent_model=model, tools=TOOLS
    )
    assert WORLD.now in model.requests[0].messages[0].content
    assert unmet(judged(case, talked)) == ["T2"]


def test_the_customer_does_not_hear_the_agents_reasoning():
    model = user_model()
    played(answering("<think>She is a fraud.</think>Which card?"), model)
    heard = " ".join(message.content for request in model.requests for message in request.messages)
    assert ("Which card?" in heard, "fraud" in heard) == (True, False)
