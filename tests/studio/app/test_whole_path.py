from support.cli import cli_json
from support.old_studio import CRASHES_ONCE
from support.project import start_example


def test_a_policy_owner_goes_from_a_policy_to_a_release_decision(tmp_path, server, visit):
    start_example(tmp_path, server)
    (tmp_path / "release.yaml").unlink()
    with (tmp_path / "card_agent.py").open("a") as agent:
        agent.write(CRASHES_ONCE)

    owner = visit()
    owner.press("Start from your policy")
    owner.upload("Policy file", "cards.md", (tmp_path / "policy.md").read_bytes())
    owner.sees("no tool spec")
    owner.upload("Tool spec", "tools.json", (tmp_path / "tools.json").read_bytes())
    owner.sees("cancel_card(card_id)")
    owner.type("Scenarios", "4")
    owner.press("Generate scenarios")

    owner.sees("Items to check")
    owner.follow("Policy and coverage")
    owner.sees("Scenarios test 5 of 5 rules")
    owner.press("Run this set")
    owner.choose("Version", "v1")
    owner.type("Replicates", "5")
    owner.sees("20 conversations")
    owner.button("Start run").dblclick()
    owner.sees("Results of v1")
    owner.sees("20 passed")

    owner.follow("Run v2")
    owner.sees("20 conversations")
    owner.press("Start run")
    owner.sees("ended in an error")
    owner.open("/compare")
    owner.sees("There is no")
    assert "Regressed" not in owner.text()
    owner.follow("Go to the errors of run-2")
    owner.press("Rerun errors")
    owner.follow("Compare versions")
    owner.sees("Regressed")
    owner.sees("state the remaining instalments")
    owner.press("Use these release rules")
    owner.follow("Label realism")

    owner.press("Draw conversations")
    owner.start_labelling("owner")
    for done in range(20):
        owner.sees(f"{done} of 20 answered")
        assert "Passed" not in owner.text()
        owner.page.keyboard.press("y")
    owner.follow("See the decision")
    owner.sees("Release decision")

    assert [run["id"] for run in cli_json(tmp_path, "runs", "list")] == ["run-2", "run-1"]
    gate = cli_json(tmp_path, "gate", "run-2", "--baseline", "run-1", code=1)
    assert "too_many_agent_errors" in gate["reasons"]
    owner.sees(gate["sentence"])
