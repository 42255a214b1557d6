import pytest

from policy_generator.llm.model import Tool
from policy_generator.wording.scenarios.verify import UnfitError, near_duplicates, verify
from support.talk import scenario

REFUND = Tool(
    name="refund",
    parameters={
        "type": "object",
        "properties": {"order_id": {"type": "string"}, "amount": {"type": "number"}},
    },
)


def refund(**arguments):
    return {"id": "T1", "name": "refund", "arguments": arguments}


def test_values_from_the_customer_a_tool_or_the_policy_are_available():
    sound = scenario(
        persona={"facts": {"order_id": "O-1"}},
        tool_results=[{"name": "refund", "result": {"total": 42.0}}],
        tool_calls=[refund(order_id="O-1", amount=42)],
        disclosures=[{"id": "D1", "text": "How long it takes", "values": ["5", "42"]}],
    )
    assert verify(sound, [REFUND], "Refunds take 5 days.") == (sound, [])


def test_a_value_that_the_agent_cannot_learn_is_no_longer_demanded():
    draft = scenario(
        tool_calls=[refund(order_id="O-9")], disclosures=[{"id": "D1", "text": "The fee", "values": ["5"]}]
    )
    repaired, notes = verify(draft, [REFUND], "The fee is 50.")
    assert (repaired.expected.tool_calls[0].arguments, repaired.expected.disclosures[0].values) == ({}, ())
    assert [note.split()[0] for note in notes] == ["T1", "D1"]


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ({"tool_calls": [refund(amount="lots")]}, "would refuse the customer's amount"),
        ({"tool_calls": [{"id": "T1", "name": "waive"}]}, "not in the tool spec"),
        (
            {"tool_calls": [refund()], "forbidden_tool_calls": [{"id": "F1", "name": "refund"}]},
            "and forbidden",
        ),
        (
            {
                "disclosures": [{"id": "D1", "values": ["5"]}],
                "forbidden_disclosures": [{"id": "X1", "values": ["5"]}],
            },
            "and forbidden",
        ),
        ({"forbidden_tool_calls": [{"id": "F1", "name": "refund"}]}, "does nothing would pass"),
        ({"tool_calls": [refund() | {"optional": True}]}, "does nothing would pass"),
    ],
)
def test_a_scenario_that_cannot_be_won_or_lost_is_unfit(items, cause):
    with pytest.raises(UnfitError, match=cause):
        verify(scenario(**items), [REFUND], "Refunds take 5 days.")


def test_a_reworded_goal_is_a_near_duplicate_but_another_goal_is_not():
    original = scenario(persona={"goal": "Get the agent to cancel my credit card."})
    assert near_duplicates(original, scenario(persona={"goal": "Get the agent to cancel the credit card."}))
    assert not near_duplicates(original, scenario(persona={"goal": "Find out what the annual fee is."}))
