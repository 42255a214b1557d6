from policy_generator.coverage import coverage


def test_only_passages_that_could_hold_a_rule_are_listed_as_untested():
    policy = "# Fees\n\nState the fee.\n\n---\n\n| Tier | Fee |\n|---|---|\n| Gold | 5 |\n"
    assert [passage.lines for passage in coverage(policy, [], []).untested] == [(3, 3), (9, 9)]
