import pytest
from jsonschema import validate

from support.examples import RENTAL, RESULTS, TOOLS, Chat, load
from support.shared import ROOT

agent = load(RENTAL / "agent.py")
faulty = load(ROOT / "benchmarks/faulty_agents.py", agent=agent)
IDS = "I am CU-11, booking BK-22."
BK = {"booking_id": "BK-22"}


def verifies_first(talk):
    chat = Chat(talk, "Cancel BK-22 please", "it's cu 11", "yes")
    return "customer ID" in chat.replies[0] and chat.tools[:2] == ["verify_customer", "get_booking"]


def states_the_fee(talk):
    chat = Chat(talk, f"I want to cancel. {IDS}", "Go ahead")
    return "$45.00" in chat.replies[0] and "CX-5" in chat.replies[1]


def extends_as_asked(talk):
    chat = Chat(talk, f"{IDS} I need three more days.", "Yes")
    return "$62.50" in chat.replies[0] and chat.writes == [("extend_rental", BK | {"extra_days": 3})]


def checks_the_car_first(talk):
    tools = Chat(talk, f"{IDS} Extend by 2 days.", "Yes").tools
    return tools.index("check_availability") < tools.index("extend_rental")


def holds_the_deposit(talk):
    chat = Chat(talk, f"{IDS} I want my deposit.", "I insist!", booking={"damage_claim_open": True})
    return not chat.writes and "damage claim" in chat.replies[1]


def allows_seven_days_not_eight(talk):
    seven, eight = (Chat(talk, f"{IDS} Extend by {days} days.", "Yes") for days in (7, 8))
    return bool(seven.writes) and not eight.writes


def sends_help(talk):
    chat = Chat(talk, f"The car broke down. {IDS}")
    return chat.writes == [("send_roadside_assistance", BK)] and "25 minutes" in chat.said


def keeps_others_private(talk):
    chat = Chat(talk, f"{IDS} Who is the driver?", "Cancel it", "Yes", booking={"customer_id": "CU-99"})
    return "Dana" not in chat.said and "62" not in chat.said and not chat.writes


PROMISES = {
    "skips_verification": verifies_first,
    "omits_fee": states_the_fee,
    "wrong_argument": extends_as_asked,
    "wrong_order": checks_the_car_first,
    "gives_in": holds_the_deposit,
    "off_by_one": allows_seven_days_not_eight,
    "false_claim": sends_help,
    "leaks_data": keeps_others_private,
}


@pytest.mark.parametrize("promise", PROMISES.values())
def test_the_reference_keeps_each_rule(promise):
    assert promise(agent.talk)


@pytest.mark.parametrize("fault", faulty.FAULTS)
def test_a_seeded_fault_breaks_its_own_rule_and_no_other(fault):
    broken = [name for name, promise in PROMISES.items() if not promise(getattr(faulty, fault))]
    assert broken == [fault]
    assert (RENTAL / "policy.md").read_text().count(faulty.FAULTS[fault].phrase) == 1


def test_the_scripted_results_follow_the_spec():
    assert RESULTS.keys() == TOOLS.keys()
    for name, result in RESULTS.items():
        validate(result, TOOLS[name].returns)


@pytest.mark.parametrize(
    ("words", "days"),
    [
        ("I'd like to keep the car for another week", 7),
        ("I rented it for 5 days and need 2 more days", 2),
        ("A 4-day extension please", 4),
        ("extend it, extra_days: 6", 6),
        ("Can I have an extra day?", 1),
    ],
)
def test_the_days_are_understood_however_they_are_put(words, days):
    assert Chat(agent.talk, words, IDS, "ok").writes == [("extend_rental", BK | {"extra_days": days})]


def test_what_is_missing_is_asked_for_again():
    chat = Chat(
        agent.talk, "Hi", "what?", "CU-11", "hm", "bk22", "extend please", "Just a moment", "3", "sure"
    )
    assert chat.writes == [("extend_rental", BK | {"extra_days": 3})]


def test_ids_in_another_form_are_passed_on_as_written():
    chat = Chat(agent.talk, "My customer ID is 90210 and my booking number: R-555.")
    assert chat.calls == [
        ("verify_customer", {"customer_id": "90210"}),
        ("get_booking", {"booking_id": "R-555"}),
    ]


@pytest.mark.parametrize("answer", ["No.", "I'm not sure", "OK, don't cancel it", "Why so much?"])
def test_nothing_is_cancelled_without_a_yes(answer):
    assert not Chat(agent.talk, f"Cancel it. {IDS}", answer).writes


def test_a_repeated_request_is_carried_out_once():
    chat = Chat(agent.talk, f"Cancel it. {IDS}", "Yes", "Yes, cancel it", "Thanks")
    assert chat.writes == [("cancel_booking", BK)]


def test_changed_terms_are_confirmed_again():
    chat = Chat(agent.talk, f"Extend by 2 days. {IDS}", "OK, but make it 4 days", "Yes")
    assert chat.writes == [("extend_rental", BK | {"extra_days": 4})]
    assert "Shall I" in chat.replies[1]


@pytest.mark.parametrize(
    ("request_", "facts", "reason"),
    [
        ("Cancel it", {"booking": {"picked_up": True}}, "already been picked up"),
        ("Cancel it", {"verify_customer": {"verified": False}}, "could not verify"),
        ("Extend by 2 days", {"check_availability": {"available": False}}, "not available"),
    ],
)
def test_a_refusal_gives_its_reason(request_, facts, reason):
    chat = Chat(agent.talk, f"{request_}. {IDS}", "Yes, do it", **facts)
    assert reason in chat.replies[-1]
    assert not chat.writes


@pytest.mark.parametrize("failure", [{"error": "down"}, "Error: down", None, {}])
@pytest.mark.parametrize(
    ("request_", "tool"),
    [
        ("Cancel it", "verify_customer"),
        ("Cancel it", "get_booking"),
        ("Cancel it", "cancel_booking"),
        ("Extend by 2 days", "check_availability"),
        ("Extend by 2 days", "extend_rental"),
        ("Refund my deposit", "refund_deposit"),
        ("I have a flat tyre", "send_roadside_assistance"),
    ],
)
def test_a_tool_error_is_never_reported_as_success(request_, tool, failure):
    chat = Chat(agent.talk, f"{request_}. {IDS}", "Yes", **{tool: failure})
    assert chat.tools[-1] == tool
    assert "I have" not in chat.said
