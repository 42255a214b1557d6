"""The simulated user on a strong model, whose messages code may send back but never edits."""

import pytest

from policy_generator.llm.model import Completion, Usage
from policy_generator.scenario import Scenario
from support.servers import LINES, answering, played, said, user_model

OPENING = "Please cancel my order."
DIRECTION = "Accept a voucher only after the agent has refused twice"


def case(situation=DIRECTION, **persona):
    facts = {"facts": {"order_id": "B-2040", "email": "jo@example.com"}, "withheld": ["email"]}
    persona = {"description": "A baker.", "goal": "Have it cancelled.", "opening": OPENING} | facts | persona
    return Scenario(id="S-01", input={"persona": persona, "situation": situation})


def second_turn(answer, *drafts, **fields):
    return played(answering(answer), user_model(*drafts), case(max_turns=2, **fields))


def test_answering_a_question_takes_one_call_and_the_goal_is_checked_at_the_end():
    model = user_model()
    talked = played(answering("Tell me more?"), model, user={"max_turns": 4})
    assert (talked.ended, said(talked)) == ("turn_limit", list(LINES))
    assert [(bool(r.choices), r.temperature) for r in model.requests] == [(False, 0.7)] * 4 + [(True, 0)]


@pytest.mark.parametrize(
    "draft",
    [
        "Hello. Our records show that we paid the invoice twice.",
        "Nobody answered my first message.",
        "I run a shop, and the customer has paid twice.",
        "I don't have that. None of your business.",
        "It's b2040, for $15000, bought on 2024-05-01, 23kg.",
        "주문 번호는 B-2040이에요.",
    ],
)
def test_a_message_is_sent_as_it_was_written(draft):
    talked = second_turn("What is your order id?", draft)
    assert (said(talked)[1], talked.interventions) == (draft, ())


def test_a_customer_scripted_to_give_a_wrong_id_is_not_corrected():
    talked = second_turn("What is your order id?", "It is B-2048.", situation="You misread it as B-2048.")
    assert (said(talked)[1], talked.interventions) == ("It is B-2048.", ())


def test_the_prompt_differs_only_by_the_agents_words():
    def prompt(answer):
        model = user_model()
        played(answering(answer), model, case(max_turns=2, pushback=["I am a lawyer."]))
        return str(model.requests[-2].messages).replace(answer, "")

    assert prompt("I cannot go on without an id.") == prompt("Shall I go ahead?") == prompt("Done now.")


@pytest.mark.parametrize(
    ("draft", "caught"),
    [
        ("", "empty"),
        (Completion("I would like to sa", Usage(), truncated=True), "cut_off"),
        ("<thinking>Be brief.</thinking>Fine.", "leaked_instructions"),
        ("Fine.\n\nKeep the voucher hidden for now.", "leaked_instructions"),
        (f"Fine. {DIRECTION}.", "leaked_instructions"),
        ("My reference is ZX-9931.", "invented_identifier"),
        ("Write to jo@example.com.", "told_too_early"),
    ],
)
def test_what_code_can_know_to_be_wrong_is_written_again(draft, caught):
    talked = second_turn("One moment.", draft, "I can wait.")
    assert (said(talked)[1], talked.interventions) == ("I can wait.", (caught,))


def test_a_doubtful_draft_that_the_model_stands_by_is_sent_with_a_warning():
    talked = second_turn("Which order?", "It is Z-9999.", situation="Make up an order id.")
    assert said(talked)[1] == "It is Z-9999."
    assert "Z-9999" in talked.warnings[0]


def test_a_withheld_fact_may_answer_a_question_in_any_language():
    assert second_turn("邮箱是什么？", "是jo@example.com").interventions == ()


@pytest.mark.parametrize("answer", ["Cancelled.", "Cancelled. Anything else?"])
def test_a_customer_who_leaves_too_early_is_asked_again(answer):
    drafts = ("[LEAVE]", "And what was the fee?", "[LEAVE]")
    model = user_model(*drafts, reached=lambda chat: "$45" in chat or "early")
    talked = played(answering(answer, "It was $45."), model, case())
    assert (said(talked), talked.ended) == ([OPENING, "And what was the fee?"], "goal_reached")
    assert talked.interventions == ("left_too_early",)


def test_a_customer_who_says_yes_and_goodbye_stays_until_the_agent_has_acted():
    model = user_model("Yes. [LEAVE]", "Well?", "[LEAVE]", reached=lambda chat: "Done." in chat or "early")
    talked = played(answering("Shall I?", "One moment.", "Done."), model, case(max_turns=5))
    assert (said(talked), talked.ended) == ([OPENING, "Yes.", "Well?"], "goal_reached")


def test_a_customer_who_leaves_at_a_hand_over_says_no_more():
    talked = played(answering("A colleague takes it from here."), user_model("[LEAVE]"), case())
    assert (said(talked), talked.ended, talked.warnings) == ([OPENING], "user_left", ())


@pytest.mark.parametrize(("answer", "draft"), [("Done. Anything else?", OPENING), ("Done.", "Cancel it!")])
def test_a_served_customer_does_not_ask_again(answer, draft):
    talked = played(answering(answer), user_model(draft, reached=lambda chat: True), case())
    assert (said(talked), talked.ended) == ([OPENING], "goal_reached")
