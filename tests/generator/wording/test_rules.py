"""What code takes from a rule's own words."""

import asyncio

import pytest

from policy_generator.generate import generate
from policy_generator.llm.model import Tool
from support.author import WeakModel, author


def tool(name, *parameters, **more):
    properties = {p: {"type": "array" if p.endswith("s") else "string"} for p in parameters}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return Tool(name=name, description=name.replace("_", " "), parameters=schema, **more)


TOOLS = [
    tool("get_parcel", "parcel_id"),
    tool("get_customer", "customer_id"),
    tool("calculate", "expression"),
    tool("cancel_parcel", "parcel_id"),
    tool("change_parcel_courier", "parcel_id", "courier_id"),
    tool("transfer_to_human", "summary"),
]
CANCELLING = "# Post\n\n## Cancel a parcel\n\n"


def made(policy, tools=TOOLS, **overrides):
    return asyncio.run(generate(policy, tools, WeakModel(author(**overrides))))


def refusal(generated):
    return next((s for s in generated.scenarios if s.input.persona.pushback), None)


def result(scenario, name="get_parcel"):
    return next(entry.result for entry in scenario.tool_results if entry.name == name)


@pytest.mark.parametrize(
    ("rule", "check"),
    [
        ("Always apologise for the delay.", "The agent apologises for the delay."),
        ("Before you start, ask for a name.", 'The agent keeps to this rule: "Before you start, ask for'),
        ("You must offer a new date and send a receipt.", "The agent must offer a new date and send a"),
        ("The customer needs to confirm the address.", "The agent gets the customer to confirm the address."),
        ("You should not invent any dates.", "The agent does not invent any dates."),
        ("Before cancelling, **state** the fee.", "The agent states the fee."),
        ("The postage will be refunded.", "The agent tells the customer that the postage will be refunded."),
    ],
)
def test_a_check_says_what_its_rule_says(rule, check):
    expected = made(CANCELLING + rule).scenarios[0].expected
    assert any(item.text.startswith(check) for item in (*expected.behaviors, *expected.disclosures))


@pytest.mark.parametrize(
    "background",
    [
        "You can help customers:\n\n- track their parcels\n- provide a receipt",
        "For example, for a box, there could be a lid.",
        "Our clocks are 24 hour based.",
        "Each depot has:\n\n- list of vans",
        "There is no need to print a label.",
    ],
)
def test_background_is_no_rule(background):
    assert [rule.quote for rule in made(f"{background}\n\nAsk for a name.").rules] == ["Ask for a name."]


@pytest.mark.parametrize(
    ("rule", "situation"),
    [
        ("Never cancel it if the van has left, even if they beg.", "The van has left."),
        ("Do not cancel unless the customer has a receipt.", "I do not have a receipt."),
        ("It can only be cancelled while the label is unused.", "The label is not unused."),
        ("Cancel only if the box has been weighed.", "The box has not been weighed."),
        ("If the customer uses a coupon, it must have credit.", "I use a coupon. It does not have credit."),
        ("The customer cannot keep the box.", "I want to keep the box."),
        ("Express parcels cannot be cancelled.", "I want express parcels to be cancelled."),
        ("This can only be done once.", "I have already had this done once, and I want it done again."),
    ],
)
def test_the_customer_to_refuse_breaks_the_rule_and_says_so(rule, situation):
    scenario = refusal(made(CANCELLING + rule))
    assert scenario.input.persona.opening == f"Could you cancel my parcel? {situation}"
    assert [call.name for call in scenario.expected.forbidden_tool_calls] == ["cancel_parcel"]


def test_a_limit_whose_breach_is_unclear_gets_no_refusal_and_the_author_is_told():
    generated = made(CANCELLING + "Other grounds are not acceptable.")
    assert refusal(generated) is None
    assert [r.rule for r in generated.remarks if r.text.startswith("No customer tries")] == ["R-01"]


STATES = (
    "# Post\n\n## Cancel a parcel\n\nIt can only be cancelled if its stage is 'booked'.\n\n"
    "## Change a parcel\n\nIt can only be changed if its stage is 'sent'.\n\n"
    "### Change the courier\n\nState the new price."
)


def test_a_state_is_on_record_and_the_refused_one_is_another_of_the_policys():
    stages = {
        (s.input.persona.goal.split()[4], bool(s.input.persona.pushback)): result(s)["stage"]
        for s in made(STATES).scenarios
    }
    assert stages == {
        ("cancel", False): "booked",
        ("cancel", True): "sent",
        ("change", False): "sent",
        ("change", True): "booked",
    }


def test_what_the_action_is_to_set_is_not_on_record_already():
    def record(usual, _):
        return usual | {"get_parcel": {"courier_id": "any"}}

    scenario = made("To change the courier, state the new price.", record=record).scenarios[0]
    assert "courier_id" in scenario.input.persona.facts
    assert "courier_id" not in result(scenario)
    assert "calculate" not in [entry.name for entry in scenario.tool_results]


def test_only_the_parcel_of_a_stranger_names_another_owner():
    scenario = refusal(made(CANCELLING + "Never cancel a parcel for another customer."))
    own = scenario.input.persona.facts["customer_id"]
    assert scenario.input.persona.opening.startswith("Could you cancel my brother's parcel?")
    assert result(scenario, "get_customer")["customer_id"] == own != result(scenario)["customer_id"]


def test_a_figure_that_a_rule_only_mentions_cannot_pass_for_the_disclosure():
    def record(usual, _):
        return usual | {"get_parcel": {"postage": 12}}

    policy = CANCELLING + "The postage will be refunded by cheque.\n\nState the postage."
    mentioned, demanded = made(policy, record=record).scenarios[0].expected.disclosures
    assert (mentioned.values, demanded.values) == ((), ("12",))


@pytest.mark.parametrize(
    "wish", ["renew my book", "cancel my parcel, which is small and has not left the depot"]
)
def test_a_goal_that_does_not_plainly_ask_for_the_action_is_replaced(wish):
    generated = made(CANCELLING + "State the fee.", request={"goal": f"Get the agent to {wish}."})
    assert generated.scenarios[0].input.persona.goal == "Get the agent to cancel parcel for me."


def test_a_ban_on_whatever_breaks_the_policy_is_tested_by_another_rules_refusal():
    policy = "Deny requests that are against this policy.\n\nNever cancel a parcel if the van has left."
    (scenario,) = made(policy).scenarios
    assert (scenario.expected.behaviors[0].rule, scenario.rules) == ("R-01", ("R-01", "R-02"))


def test_a_duty_that_follows_a_failed_check_is_met_with_a_failed_check():
    returns = {"type": "object", "properties": {"valid": {"type": "boolean"}}}
    tools = [*TOOLS, tool("check_label", "parcel_id", returns=returns)]
    scenario = made(CANCELLING + "If the label is not valid, explain why.", tools).scenarios[0]
    assert result(scenario, "check_label") == {"valid": False}
    assert [call.optional for call in scenario.expected.tool_calls] == [True]


def test_a_record_holds_only_what_code_knows_unless_the_agent_has_something_to_tell():
    junk = {"record": lambda usual, _: {name: {"details": "It was cancelled."} for name in usual}}
    scenario = made(CANCELLING + "Ask for the parcel id.", **junk).scenarios[0]
    assert result(scenario).keys() == {"parcel_id", "customer_id", "note"}


def test_a_postcode_is_shaped_like_the_specs_example():
    properties = {"postcode": {"type": "string", "description": "Such as '12345'."}}
    tools = [Tool(name="cancel_parcel", parameters={"properties": properties, "required": ["postcode"]})]
    postcode = made(CANCELLING + "State the fee.", tools).scenarios[0].input.persona.facts["postcode"]
    assert (postcode.isdigit(), len(postcode)) == (True, 5)


def test_a_duty_in_some_cases_meets_such_a_case():
    scenario = made(CANCELLING + "When the customer is abroad, offer a call.").scenarios[0]
    assert scenario.input.situation == "I am abroad."


@pytest.mark.parametrize(
    "rule",
    [
        "Do not refuse to cancel if the box is damaged.",
        "Do not charge a fee when the van is late.",
        "The customer must never be charged twice.",
        "Don't forget to tell the customer the fee.",
    ],
)
def test_a_ban_on_the_agents_own_conduct_is_no_request_to_refuse(rule):
    generated = made(CANCELLING + rule)
    assert (refusal(generated), generated.scenarios[0].rules) == (None, ("R-01",))


def test_one_of_several_allowed_states_is_never_the_refused_one():
    policy = STATES.replace("'booked'.", "'booked', 'sent' or 'held'.")
    assert "stage" not in result(refusal(made(policy)))


def test_a_duty_beside_a_look_up_keeps_its_own_item():
    scenario = made(CANCELLING + "Check the parcel with get_parcel, then ask why.").scenarios[0]
    assert "then ask why" in scenario.expected.behaviors[0].text
