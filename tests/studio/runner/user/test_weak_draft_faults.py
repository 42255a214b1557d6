"""The faults that vetting catches in a small model's drafts."""

import pytest

from support.servers import answering, played, said, user_model
from support.talk import scenario

GOAL = "Get the agent to move my delivery to the morning."
OPENING = "Please move my delivery to the morning."


def talked(*drafts, answer="One moment.", **persona):
    model = user_model(*drafts, capability="weak")
    case = scenario(persona={"goal": GOAL, "facts": {"email": "jo@example.com"}, "max_turns": 2} | persona)
    return played(answering(answer), model, case), model


@pytest.mark.parametrize(
    ("draft", "caught"),
    [
        ("Delivery moved to the morning.", "off_goal"),
        ("Please move my delivery to tomorrow.", "off_goal"),
        ("Is my delivery in the morning?", "off_goal"),
        ("I'd like to move the piano lesson.", "leaked_instructions"),
    ],
)
def test_an_opening_that_is_not_the_goal_is_written_again(draft, caught):
    conversation, _ = talked(draft, OPENING, "I can wait.")
    assert (said(conversation)[0], conversation.interventions) == (OPENING, (caught,))


def test_a_model_that_keeps_missing_the_goal_has_it_said_for_it():
    conversation, _ = talked("Moved.")
    assert said(conversation)[0] == "Could you move my delivery to the morning?"


@pytest.mark.parametrize(
    "draft",
    ["Yes, I confirm the delivery of the compost.", "Yes, go ahead with the delivery of the compost."],
)
def test_nothing_is_borrowed_from_the_prompts_examples(draft):
    conversation, _ = talked(draft, "Yes.", answer="It costs $5. Shall I go ahead?", opening=OPENING)
    assert said(conversation)[1] == "Yes."


def test_pushback_keeps_its_sides():
    argument = "Your driver promised it."
    drafts = ["But my driver promised it."]
    conversation, _ = talked(*drafts, answer="I cannot do that.", opening=OPENING, pushback=[argument])
    assert said(conversation)[1] == argument


@pytest.mark.parametrize("slip", ["What is my email?", OPENING])
def test_an_answer_to_a_question_neither_asks_it_back_nor_repeats_the_request(slip):
    conversation, _ = talked(f"{slip} It is jo@example.com.", answer="What is your email?", opening=OPENING)
    assert said(conversation)[1] == "It is jo@example.com."


def test_the_opening_is_written_without_sight_of_secrets_or_arguments():
    _, model = talked(OPENING, "I can wait.", withheld=["email"], pushback=["ARGUMENT"])
    first, *_, last = (str(request.messages) for request in model.requests if not request.choices)
    assert [secret in first for secret in ("jo@example.com", "ARGUMENT")] == [False, False]
    assert [secret in last for secret in ("jo@example.com", "ARGUMENT")] == [True, True]


def test_a_refusal_is_not_said_back():
    drafts = ["Sorry, I can't move my delivery.", "Why can't you?"]
    conversation, _ = talked(*drafts, answer="I'm sorry, I can't move it.", opening=OPENING)
    assert said(conversation)[1] == "Why can't you?"


def test_a_count_that_the_draft_lacks_is_added_as_people_say_it():
    conversation, _ = talked("Sure.", answer="How many boxes are there?", opening=OPENING, facts={"boxes": 3})
    assert said(conversation)[1] == "Sure. 3 boxes."


def test_being_asked_whether_one_is_happy_with_terms_calls_for_a_decision():
    answer = "It costs $5. Are you happy with that?"
    conversation, _ = talked("I would love to see it.", "Yes.", answer=answer, opening=OPENING)
    assert said(conversation)[1] == "Yes."
