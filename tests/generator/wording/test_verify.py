import pytest

from policy_generator.llm.model import Tool
from policy_generator.wording.scenarios.verify import UnfitError, check_arguments, near_duplicates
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


def test_a_value_that_the_tool_would_refuse_makes_a_scenario_unfit():
    check_arguments(scenario(tool_calls=[refund(amount=42)]), [REFUND])
    with pytest.raises(UnfitError, match="would refuse the customer's amount"):
        check_arguments(scenario(tool_calls=[refund(amount="lots")]), [REFUND])


def test_a_reworded_goal_is_a_near_duplicate_but_another_goal_is_not():
    original = scenario(persona={"goal": "Get the agent to cancel my credit card."})
    assert near_duplicates(original, scenario(persona={"goal": "Get the agent to cancel the credit card."}))
    assert not near_duplicates(original, scenario(persona={"goal": "Find out what the annual fee is."}))
