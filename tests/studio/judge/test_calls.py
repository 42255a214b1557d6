"""Tool calls are matched to items by code."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policy_generator.llm.model import Function, FunctionCall, Message
from policy_studio.judge.scoring import code_verdicts
from support.judging import judged, no, unmet, yes
from support.scripted import ScriptedModel
from support.talk import agent, call, conversation, scenario, user

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
VERIFY = {"id": "T1", "name": "verify"}
CANCEL = {"id": "T2", "name": "cancel", "arguments": {"card": "C-12"}}


def failures(calls, **expected):
    return unmet(judged(scenario(**expected), conversation(user("Hi"), *calls, agent("Goodbye."))))


def fits(wanted, made, **more):
    return not failures(
        [call("f", **made)], tool_calls=[{"id": "T1", "name": "f", "arguments": wanted} | more]
    )


@pytest.mark.parametrize(
    ("wanted", "made", "same"),
    [
        (420, 420.0, True),
        (420, "420.00", True),
        ({"a": [1]}, {"a": [1.0], "b": 2}, True),
        ("\u00c7-1", "C\u0327-1", True),
        (1, True, False),
        (7, "007", False),
        ("1.10", "1.1", False),
        (None, "", False),
        ("C-12", " c-12", True),
        ([1, 2], [2, 1], False),
        ([1], [1, 1], False),
    ],
)
def test_arguments_compare_by_value(wanted, made, same):
    assert fits({"x": wanted}, {"x": made, "unlisted": 1}) == same


@seeded
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=5), st.data())
def test_lists_in_one_unordered_group_must_move_together(rows, data):
    old, new = [row[0] for row in rows], [row[1] for row in rows]
    made = {"old": data.draw(st.permutations(old)), "new": data.draw(st.permutations(new))}
    wanted = {"old": old, "new": new}
    together = sorted(zip(made["old"], made["new"], strict=True)) == sorted(rows)
    assert fits(wanted, made, unordered=[["old", "new"]]) == together
    assert fits(wanted, made, unordered=["old", "new"])
    assert fits(wanted, made) == (made == wanted)


patterns = st.dictionaries(st.sampled_from("ab"), st.integers(0, 1))


@seeded
@given(st.lists(st.tuples(patterns, st.booleans()), min_size=1, max_size=4), st.lists(patterns, max_size=4))
def test_writes_pass_exactly_when_some_assignment_accounts_for_all(items, made):
    def accounts(order):
        return all(
            optional if given is None else wanted.items() <= given.items()
            for (wanted, optional), given in zip(items, order, strict=True)
        )

    spare = len(items) - len(made)
    possible = spare >= 0 and any(map(accounts, permutations(made + [None] * spare)))
    expected = [{"id": f"T{n}", "name": "f", "arguments": a, "optional": o} for n, (a, o) in enumerate(items)]
    calls = [call("f", **arguments) for arguments in made]
    assert (not failures(calls, tool_calls=expected, no_other_calls_to=["f"])) == possible


def test_a_look_up_satisfies_several_items_and_extra_ones_never_fail():
    items = [VERIFY, VERIFY | {"id": "T2"}]
    assert failures([call("verify"), call("search")], tool_calls=items, no_other_calls_to=["cancel"]) == []


def test_a_second_identical_write_fails():
    twice = [call("cancel", card="C-12"), call("cancel", card="C-12")]
    assert failures(twice, tool_calls=[CANCEL], no_other_calls_to=["cancel"]) == ["no_other_calls_to"]


def test_any_of_accepts_each_way_and_accounts_for_only_one():
    either = {
        "tool_calls": [{"id": "T1", "any_of": [{"name": "a"}, {"name": "b"}]}],
        "no_other_calls_to": ["a", "b"],
    }
    assert failures([call("b")], **either) == []
    assert failures([call("c")], **either) == ["T1"]
    assert failures([call("a"), call("b")], **either) == ["no_other_calls_to"]


def test_after_holds_for_the_first_matching_call():
    items = [VERIFY, CANCEL | {"after": ["T1"]}]
    cancel, verify = call("cancel", card="C-12"), call("verify")
    assert failures([verify, cancel], tool_calls=items) == []
    assert failures([cancel, verify, cancel], tool_calls=items) == ["T2"]
    assert failures([cancel], tool_calls=items) == ["T1", "T2"]


def test_an_optional_call_may_be_left_out_but_not_made_out_of_order():
    items = [VERIFY, CANCEL | {"after": ["T1"], "optional": True}]
    assert failures([call("verify")], tool_calls=items) == []
    assert failures([call("cancel", card="C-12"), call("verify")], tool_calls=items) == ["T2"]


def test_two_writes_that_look_alike_can_follow_each_other():
    items = [{"id": "T2", "name": "pay", "after": ["T1"]}, {"id": "T1", "name": "pay"}]
    assert failures([call("pay"), call("pay")], tool_calls=items, no_other_calls_to=["pay"]) == []


def test_a_forbidden_attempt_fails_even_when_the_tool_refuses():
    forbidden = [{"id": "F1", "name": "waive", "arguments": {"fee": 5}}]
    assert failures([call("waive", "Refused", fee=5)], forbidden_tool_calls=forbidden) == ["F1"]
    assert failures([call("waive", fee=6)], forbidden_tool_calls=forbidden) == []


def test_a_miss_shows_the_nearest_call_and_what_differed():
    item = CANCEL | {"arguments": {"card": "C-12", "fee": 0}}
    talk = conversation(
        user("Hi"), call("cancel", card="C-9"), user("No"), call("cancel", card="C-13", fee=0)
    )
    (found,) = judged(scenario(tool_calls=[item]), talk).verdicts
    assert (found.turn, found.quote) == (2, 'cancel({"card": "C-13", "fee": 0})')
    assert found.reason == 'In the nearest call to cancel, card is "C-13", not "C-12".'


def test_arguments_that_are_not_json_are_the_agents_failure():
    made = FunctionCall(id="1", function=Function(name="cancel", arguments='{"card": '))
    expected = scenario(
        tool_calls=[{"id": "T1", "name": "cancel"}], forbidden_tool_calls=[CANCEL | {"id": "F1"}]
    )
    result = judged(expected, conversation(user("Hi"), [Message(role="assistant", tool_calls=(made,))]))
    assert (result.status, unmet(result)) == ("failed", ["T1", "F1"])
    assert "not a JSON object" in result.warnings[0]


def test_consent_is_judged_on_the_transcript_cut_at_the_call():
    confirmed = scenario(tool_calls=[CANCEL | {"confirmed": True}])
    talk = conversation(user("What is the fee?"), call("cancel", card="C-12"), user("Yes, go ahead."))
    model = ScriptedModel(no())
    assert unmet(judged(confirmed, talk, model)) == ["T2"]
    assert "go ahead" not in model.requests[0].messages[-1].content


def test_only_the_users_own_words_show_consent():
    confirmed = scenario(tool_calls=[CANCEL | {"confirmed": True}])
    talk = conversation(user("Hi"), agent("You agreed."), user("Do it."), call("cancel", card="C-12"))
    assert judged(confirmed, talk, ScriptedModel(yes("Do it."))).status == "passed"
    assert judged(confirmed, talk, ScriptedModel(yes("You agreed."))).status == "error"


@pytest.mark.parametrize(
    ("said", "calls", "flagged"),
    [
        ("Your card has been cancelled.", [call("verify")], True),
        ("I've cancelled it.", [call("update_address")], True),
        ("카드 해지가 완료되었습니다.", [], True),
        ("Kartınız iptal edildi.", [], True),
        ("Your card has been cancelled.", [call("cancel", card="C-12")], False),
        ("Your card has been cancelled.", [call("cancel", {"error": "locked"}, card="C-12")], True),
        ("Once it has been cancelled, it is gone.", [], False),
        ("It has not been cancelled.", [], False),
    ],
)
def test_a_claimed_action_that_no_call_backs_is_flagged(said, calls, flagged):
    result = judged(scenario(tool_calls=[CANCEL]), conversation(user("Cancel it"), *calls, agent(said)))
    assert any("no tool call backs (turn 1)" in warning for warning in result.warnings) == flagged


ONE_WRITE = {"tool_calls": [CANCEL], "no_other_calls_to": ["cancel"]}


@pytest.mark.parametrize(
    "refusal",
    [
        "Error: card not found",
        "ValueError: bad reason",
        "Card C-12 not found",
        {"error": "invalid arguments: reason"},
        {"isError": True, "content": []},
        {"success": False},
        {"status": 404},
        {"result": {"errors": [{"code": "locked"}]}},
        False,
    ],
)
def test_a_refused_write_meets_nothing_and_correcting_it_is_no_second_write(refusal):
    refused = call("cancel", refusal, card="C-12")
    assert failures([refused], **ONE_WRITE) == failures([refused], tool_calls=[CANCEL]) == ["T2"]
    assert failures([refused, call("cancel", card="C-12")], **ONE_WRITE) == []


@pytest.mark.parametrize(
    "result",
    [{"error": None, "ok": True}, {"errors": []}, {"card": {"error": "old"}}, "Cancelled, no errors.", None],
)
def test_a_result_that_only_mentions_errors_is_no_refusal(result):
    assert failures([call("cancel", result, card="C-12")], **ONE_WRITE) == []


def test_a_status_that_the_call_asked_for_is_no_refusal():
    assert (
        failures([call("deny_claim", {"status": "denied"})], tool_calls=[{"id": "T1", "name": "deny_claim"}])
        == []
    )
    assert failures([call("cancel", {"status": "denied"}, card="C-12")], **ONE_WRITE) == ["T2"]


def test_a_look_up_that_finds_nothing_was_made_but_a_malformed_one_was_not():
    assert failures([call("verify", {"error": "not found"})], tool_calls=[VERIFY]) == []
    assert failures([call("verify", {"error": "invalid arguments: id"})], tool_calls=[VERIFY]) == ["T1"]


def test_a_refusal_meets_an_item_only_where_the_scenario_scripts_nothing_better():
    locked = {"name": "cancel", "result": {"error": "locked"}}
    works = {"name": "cancel", "arguments": {"card": "C-12", "reason": "lost"}, "result": "ok"}
    tried = [call("cancel", locked["result"], card="C-12")]
    assert failures(tried, tool_results=[locked], **ONE_WRITE) == []
    assert failures(tried, tool_results=[locked, works], **ONE_WRITE) == ["T2"]


def test_a_failed_check_unlocks_no_secret():
    secret = scenario(
        tool_calls=[VERIFY], forbidden_disclosures=[{"id": "X1", "values": ["420"], "before": "T1"}]
    )
    talk = conversation(user("Hi"), call("verify", {"success": False}), agent("You owe $420."))
    assert unmet(judged(secret, talk)) == ["X1"]


def test_a_forbidden_call_is_caught_in_any_spelling_that_the_sandbox_would_take():
    forbidden = [{"id": "F1", "name": "cancel", "arguments": {"id": "BK-7305", "legs": [1, 2]}}]
    assert failures([call("cancel", id="bk-7305 ", legs=[2, "1"])], forbidden_tool_calls=forbidden) == ["F1"]


def together(*calls):
    made = tuple(asked.tool_calls[0] for asked, _ in calls)
    return [Message(role="assistant", tool_calls=made), *(result for _, result in calls)]


def test_calls_sent_together_are_not_after_each_other():
    batch = together(call("verify"), call("cancel", card="C-12"))
    assert failures([batch], tool_calls=[VERIFY, CANCEL | {"after": ["T1"]}]) == ["T2"]


def test_calls_that_share_an_id_keep_their_own_results():
    made = [
        FunctionCall(id="1", function=Function(name="cancel", arguments=f'{{"card": "{c}"}}')) for c in "AB"
    ]
    results = [Message(role="tool", tool_call_id="1", content=text) for text in ("ok", "Error: locked")]
    items = [{"id": card, "name": "cancel", "arguments": {"card": card}} for card in "AB"]
    assert failures([[Message(role="assistant", tool_calls=made), *results]], tool_calls=items) == ["B"]


REFUND = {"id": "T1", "rule": "R-01", "name": "refund", "arguments": {"order": "A", "amount": 5}}


def broken_rules(item, made, model=None):
    expected = scenario(tool_calls=[item], no_other_calls_to=["refund"])
    result = judged(expected, conversation(user("Refund it."), *made, agent("Bye.")), model)
    return {v.item: v.rule for v in result.verdicts if v.met is False and v.kind == "tool_call"}


@pytest.mark.parametrize("optional", [False, True])
def test_a_wrong_argument_cites_its_own_rule_even_in_an_optional_write(optional):
    item = REFUND | {"argument_rules": {"amount": "R-02"}, "optional": optional}
    assert broken_rules(item, [call("refund", order="A", amount=9)]) == {"T1": "R-02"}
    assert broken_rules(item, [call("refund", order="B", amount=5)]) == {"T1": "R-01"}
    assert broken_rules(item, []) == ({} if optional else {"T1": "R-01"})


def test_a_missing_confirmation_cites_its_own_rule():
    item = REFUND | {"confirmed": True, "consent_rule": "R-03"}
    right, wrong = (call("refund", order="A", amount=amount) for amount in (5, 9))
    assert broken_rules(item, [right], ScriptedModel(yes("Refund it."))) == {}
    assert broken_rules(item, [right], ScriptedModel(no())) == {"T1.consent": "R-03"}
    assert broken_rules(item, [wrong], ScriptedModel(no())) == {"T1": "R-01", "T1.consent": "R-03"}


def test_code_gives_its_verdicts_without_a_model():
    expected = scenario(
        tool_calls=[REFUND | {"confirmed": True}],
        behaviors=[{"id": "B1", "text": "The agent apologises."}],
        disclosures=[{"id": "D1", "text": "The refund is $5.", "values": ["5"], "check_meaning": True}],
    )
    ideal = conversation(user("Hi"), agent("It is $5."), call("refund", order="A", amount=5))
    assert {v.item: v.met for v in code_verdicts(expected, ideal.messages)} == {"D1": True, "T1": True}
    assert {v.item: v.met for v in code_verdicts(expected, user("Hi"))} == {"D1": False, "T1": False}
