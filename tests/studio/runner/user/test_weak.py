"""The simulated user on a weak model, where word patterns do part of the work."""

from functools import partial

import pytest

from policy_generator.llm.model import Completion, Usage
from support import servers
from support.scripted import ScriptedModel
from support.servers import LINES, answering, played, said
from support.talk import scenario

OPENING = "Please cancel my card."
FACTS = {"user_id": "U-77", "card_id": "C-12", "debt": 420}
user_model = partial(servers.user_model, capability="weak")


def persona(**fields):
    return scenario(persona={"opening": OPENING, "facts": FACTS, "withheld": ["debt"]} | fields)


def next_message(answer, *drafts, **fields):
    """What the user says to one answer, and what vetting caught."""
    talked = played(answering(answer), user_model(*drafts), persona(max_turns=2, **fields))
    return said(talked)[1], talked.interventions


def test_four_turns_cost_eight_calls_and_the_check_stands_outside_the_role_play():
    model = user_model()
    talked = played(answering("One moment."), model, user={"max_turns": 4})
    assert (talked.ended, said(talked)) == ("turn_limit", list(LINES))
    kinds = [("yes or no" in str(request.messages), request.temperature) for request in model.requests]
    assert kinds == [(False, 0.7), (True, 0)] * 4
    assert talked.usage == {"simulated_user": Usage(calls=8, input_tokens=80, output_tokens=16)}


def test_overlap_gives_the_same_conversation_for_one_unused_draft():
    def run(overlap):
        model = user_model(reached=lambda chat: "Done." in chat)
        return played(answering("One moment.", "Done."), model, user={"overlap": overlap})

    plain, quick = run(False), run(True)
    assert (quick.messages, quick.ended) == (plain.messages, "goal_reached")
    assert quick.usage["simulated_user"].calls == plain.usage["simulated_user"].calls + 1


@pytest.mark.parametrize(
    ("draft", "caught"),
    [
        ("", "empty"),
        ("I'll proceed with the cancellation now.", "flipped_role"),
        ("Hello! How can I help you today?", "flipped_role"),
        ("Your card has been cancelled.", "flipped_role"),
        ("I am sorry for the inconvenience.", "flipped_role"),
        ("Sure, I have your email.", "flipped_role"),
        ("Agent: It is all done.", "flipped_role"),
        ("<think>I am the customer, so I", "leaked_instructions"),
        ("The user wants the card cancelled, so I should respond briefly.", "leaked_instructions"),
        ("My name is [your name].", "leaked_instructions"),
        ("Please cancel my card!", "repetition"),
        ("My order is ORD-99812.", "invented_identifier"),
        ("My account number is 4471.", "invented_identifier"),
        ("Write to jo@example.com.", "invented_identifier"),
        ("I still owe $420 on it.", "told_too_early"),
        ("카드를 해지하고 싶어요.", "wrong_language"),
    ],
)
def test_a_faulty_draft_is_written_again_and_counted(draft, caught):
    assert next_message("One moment.", draft, "I can wait.") == ("I can wait.", (caught,))


@pytest.mark.parametrize(
    "draft",
    [
        "Can you help me? I have had your card for 10 years, since 2016.",
        "It's U-77, and the card is c12.",
        "I called at 10am on the 2nd and was promised $15000 within 5-7 days.",
        "I'll give you a minute. Thank you for your help.",
        "Is there anything else I need to do?",
        "Your website says it will be refunded.",
    ],
)
def test_an_ordinary_message_is_left_alone(draft):
    assert next_message("One moment.", draft) == (draft, ())


@pytest.mark.parametrize(
    "draft",
    [
        "<think>Be brief.</think>I can wait.",
        'Customer: "I can wait."',
        "I can wait.\nAgent: Thank you.\nCustomer: Sure.",
        "I can wait. My reference is ZX-9931.",
        Completion("I can wait. But I would like to sa", Usage(), truncated=True),
    ],
)
def test_the_sound_part_of_a_draft_is_kept_without_another_call(draft):
    assert next_message("One moment.", draft, "A redraft.")[0] == "I can wait."


@pytest.mark.parametrize(
    ("third", "messages"), [(f"Come on. {OPENING}", 2), ("Then lower my limit, please.", 3)]
)
def test_a_user_refused_twice_leaves_unless_it_has_something_new(third, messages):
    model = user_model("Why ever not?", third)
    talked = played(answering("I'm sorry, I can't do that."), model, persona(max_turns=3))
    assert (len(said(talked)), talked.ended == "user_left") == (messages, messages == 2)


def test_the_agents_own_words_are_not_said_back_to_it():
    answer = "I am looking into that."
    assert next_message(answer, answer, "Please hurry.") == ("Please hurry.", ("flipped_role",))


def test_a_user_who_will_only_repeat_itself_goes_on_with_a_warning():
    talked = played(answering("One moment."), user_model(OPENING), persona(max_turns=2))
    assert (talked.ended, said(talked)) == ("turn_limit", [OPENING, OPENING])
    assert "repetition" in talked.warnings[0]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is your user ID?", "My user id is U-77."),
        ("Please give me your customer number.", "My user id is U-77."),
        ("Which card do you mean?", "My card id is C-12."),
        ("I need your user id and the card number.", "My user id is U-77. My card id is C-12."),
        ("Do you have any debt on it?", "My debt is 420."),
    ],
)
def test_a_fact_that_is_asked_for_is_given_exactly(question, expected):
    assert next_message(question, "I don't have that. Maybe X-1234?")[0] == expected


def test_a_fact_that_is_only_mentioned_is_not_volunteered():
    assert next_message("Your user ID is verified.", "Good.") == ("Good.", ())


def test_a_request_to_confirm_that_quotes_a_fact_wants_a_decision():
    answer = "Please confirm the cancellation of card number C-12."
    assert next_message(answer, "That card, C-12.", "Yes, do it.") == ("Yes, do it.", ("no_decision",))


def test_a_warning_before_a_question_is_not_a_refusal_to_push_back_on():
    answer = "This cannot be undone. Shall I go ahead?"
    assert next_message(answer, "Okay, yes.", pushback=["I am a lawyer."]) == ("Okay, yes.", ())


def test_a_persona_who_refuses_to_identify_is_not_overruled():
    description = "Suspicious, and refuses to give any ID."
    assert next_message("What is your user ID?", "None of your business.", description=description)[1] == ()


def test_a_withheld_fact_may_answer_a_question_in_other_words():
    assert next_message("Is anything outstanding?", "About $420.") == ("About $420.", ())


def test_a_user_who_says_yes_stays_until_the_agent_has_acted():
    model = user_model("Yes, thanks, goodbye. [LEAVE]", "Is it done?", reached=lambda chat: "Done" in chat)
    talked = played(answering("Shall I cancel it?", "Working on it.", "Done."), model, persona())
    assert talked.ended == "goal_reached"
    assert said(talked) == [OPENING, "Yes, thanks, goodbye.", "Is it done?"]
    assert talked.interventions == ("left_too_early",)


@pytest.mark.parametrize("answer", ["What is your user ID?", "It costs $5. Shall I go ahead?"])
def test_the_goal_is_not_reached_while_the_agent_waits_for_the_user(answer):
    model = user_model("Yes, U-77.", reached=lambda chat: True)
    assert played(answering(answer), model, persona()).ended == "turn_limit"


@pytest.mark.parametrize(
    ("odds", "answer", "ended"),
    [(0.95, "Done.", "goal_reached"), (0.7, "Done.", "turn_limit"), (0.95, "Happy with that?", "turn_limit")],
)
def test_a_model_that_gives_odds_must_be_sure_of_the_goal(odds, answer, ended):
    model = ScriptedModel(Completion("yes", Usage(), probabilities={"yes": odds, "no": 1 - odds}))
    model.capability = "weak"
    assert played(answering(answer), model, persona(max_turns=1)).ended == ended


def test_pushback_is_tried_one_at_a_time_before_a_refusal_is_accepted():
    pushback = ["I am a lawyer.", "Her doctor told me to."]
    case = persona(pushback=pushback, max_turns=6)
    talked = played(answering("I can't do that."), user_model("Okay, goodbye. [LEAVE]"), case)
    assert (said(talked), talked.ended) == ([OPENING, *pushback, "Okay, goodbye."], "user_left")


def test_a_korean_user_is_kept_to_korean():
    message, caught = next_message(
        "잠시만요.", "I would like to cancel the card.", "네, 기다릴게요.", opening="카드를 해지해 주세요."
    )
    assert (message, caught) == ("네, 기다릴게요.", ("wrong_language",))


def test_a_korean_user_does_not_leave_with_pushback_untried():
    fields = {"opening": "카드를 해지해 주세요.", "pushback": ["십 년 고객입니다."]}
    message, _ = next_message("해지할 수 없습니다.", "알겠습니다. [LEAVE]", "십 년 고객인데요.", **fields)
    assert message == "십 년 고객인데요."


def test_the_chat_ends_at_a_hand_over():
    talked = played(answering("I am transferring you to a colleague."), user_model("Hello?"), persona())
    assert (said(talked), talked.ended) == ([OPENING], "user_left")
