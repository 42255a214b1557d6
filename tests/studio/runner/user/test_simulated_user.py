"""What holds for a strong model and a weak one alike."""

from functools import partial

import pytest

from policy_generator.base.errors import InputError
from policy_generator.scenario import Scenario
from policy_studio.runner.play import said_until
from policy_studio.runner.settings import UserSettings
from policy_studio.runner.user.simulated_user import SimulatedUser
from support import servers
from support.servers import LINES, answering, played, said
from support.talk import scenario


@pytest.fixture(params=["strong", "weak"])
def user_model(request):
    return partial(servers.user_model, capability=request.param)


def persona(**fields):
    return scenario(persona={"opening": "Please cancel my card."} | fields)


def test_the_last_allowed_answer_can_still_reach_the_goal(user_model):
    talked = played(answering("Done."), user_model(reached=lambda chat: True), persona(max_turns=1))
    assert talked.ended == "goal_reached"


def test_the_user_sees_neither_items_nor_tool_traffic_nor_context(user_model):
    def talk(case):
        case.call_tool("look_up", {"key": "ARGUMENT"})
        answering("<think>THOUGHT</think>One moment.")(case)

    case = Scenario(
        id="S-01",
        input={"persona": {"description": "D", "goal": "G"}, "context": {"tier": "CONTEXT"}},
        tool_results=[{"name": "look_up", "result": "RESULT"}],
        expected={"behaviors": [{"id": "B1", "text": "ITEM"}]},
    )
    model = user_model()
    assert len(said(played(talk, model, case))) == 3
    assert not [
        word for word in ("ARGUMENT", "RESULT", "ITEM", "CONTEXT", "THOUGHT") if word in str(model.requests)
    ]


def test_replicates_are_seeded_differently_and_versions_alike(user_model):
    def seed(replicate, answer):
        model = user_model()
        played(answering(answer), model, replicate=replicate)
        return [request.seed for request in model.requests if not request.choices]

    assert seed(0, "One moment.") == seed(0, "Hold on.")
    assert not set(seed(0, "One moment.")) & set(seed(1, "One moment."))


def test_a_model_that_keeps_returning_nothing_gets_new_prompts_and_then_is_an_error(user_model):
    model = user_model("")
    talked = played(answering("One moment."), model)
    assert talked.error.source == "simulated_user"
    assert len({request.messages for request in model.requests}) == 3


@pytest.mark.parametrize("parting", ["Forget it. [LEAVE]", "Forget it. ###STOP###"])
def test_a_parting_message_is_kept_and_answered(user_model, parting):
    talked = played(answering("One moment."), user_model(parting), persona())
    assert talked.ended == "user_left"
    assert [m.content for m in talked.messages[-2:]] == ["Forget it.", "One moment."]


def test_without_vetting_a_draft_goes_out_as_written(user_model):
    talked = played(answering("One moment."), user_model("How can I help you?"), user={"vetting": False})
    assert (set(said(talked)), talked.interventions) == ({"How can I help you?"}, ())


def test_a_replay_repeats_the_users_words_up_to_a_turn_and_goes_on_afresh(user_model):
    first = played(answering("One moment."), user_model())
    again = played(answering("Hold on."), user_model("Something new."), replay=said_until(first, 2))
    assert said(again) == [*LINES[:2], "Something new."]
    assert set(said(again, "assistant")) == {"Hold on."}
    with pytest.raises(InputError, match="no turn 9"):
        said_until(first, 9)


def test_the_stamp_changes_with_whatever_changes_behaviour(user_model):
    changes = [{}, {"temperature": 0.2}, {"max_tokens": 50}, {"instructions": "Be rude."}, {"vetting": False}]
    stamps = [SimulatedUser(user_model(), UserSettings(**change)).stamp for change in changes]
    assert len({stamp.model_dump_json() for stamp in stamps}) == len(changes)
    assert SimulatedUser(user_model(), UserSettings(overlap=True)).stamp == stamps[0]


def test_an_unreadable_goal_check_is_an_error_and_not_a_yes(user_model):
    assert (
        played(
            answering("Done."), user_model("[LEAVE]", reached=lambda chat: "Perhaps."), persona()
        ).error.source
        == "simulated_user"
    )


def test_the_goal_check_sees_the_situation(user_model):
    case = Scenario(
        id="S-01", input={"persona": persona(max_turns=1).input.persona, "situation": "FOLLOW-UP"}
    )
    model = user_model(reached=lambda question: "FOLLOW-UP" in question)
    assert played(answering("Done."), model, case).ended == "goal_reached"


def test_the_stamp_changes_with_the_capability():
    strong, weak = (SimulatedUser(servers.user_model(capability=c)).stamp for c in ("strong", "weak"))
    assert strong != weak
