import pytest

from policy_generator.scenario import Rule
from policy_studio.evidence.comparison import compare
from policy_studio.results.runs import Stamp
from policy_studio.workflows.release import compare as workflow
from support.evidence import RULES, a_run, a_set, played, stored_run, stored_set, verdict

SET = a_set(4)


def between(before, after, **candidate):
    return compare(a_run(before), a_run(after, **candidate), SET, SET)


def test_the_scenarios_and_rules_that_moved_are_named():
    found = between("PfPF", "FPPf")
    assert (found.regressed, found.fixed, found.finding) == (("S-01",), ("S-02",), "no_clear_difference")
    assert [(r.rule, r.regressed, r.fixed) for r in found.by_rule if r.changed] == [
        ("R-01", ("S-01",), ("S-04",)),
        ("R-02", ("S-04",), ("S-02",)),
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"simulated_user": Stamp(name="small", settings={"temperature": 1})}, "simulated users differ"),
        ({"simulated_user": None}, "simulated users differ"),
        ({"judge": Stamp(name="other")}, "judges differ"),
        ({"replays": "run-0"}, "replay"),
        ({"set_id": None}, "no scenarios"),
    ],
)
def test_runs_that_differ_in_more_than_the_agent_are_shown_and_decide_nothing(change, cause):
    found = between("PPPP", "FFFF", **change)
    assert (found.paired, found.finding, found.difference, found.p_value) == (False, None, None, None)
    assert not found.regressed and not any(rule.regressed for rule in found.by_rule)
    assert (found.baseline.pass_rate.estimate, found.candidate.pass_rate.estimate) == (1, 0)
    assert cause in found.sentence


def test_the_same_scenarios_in_another_set_are_paired():
    assert between("PPPP", "PPPF", set_id="set-2").regressed == ("S-04",)


def test_imported_runs_are_paired_unless_two_judge_models_decided_them():
    def paired(method, judge, **settings):
        logs = {
            "simulated_user": None,
            "conversations": [played("S-01").scored([verdict(True, method=method)])],
        }
        return compare(
            a_run("P", **logs), a_run("P", judge=Stamp(name=judge, settings=settings), **logs), SET, SET
        ).paired

    assert [paired("model", "big"), paired("code", "other"), paired("model", "other")] == [True, True, False]
    assert not paired("code", "big", checks=2)


@pytest.mark.parametrize(
    ("before", "after"), [("PPPE", "FFFF"), ("PPPP", "FFFE"), ("PPPP", "FFFW"), ("PP--", "--FF")]
)
def test_there_is_no_finding_until_both_runs_are_complete(before, after):
    found = between(before, after)
    assert (found.paired, found.finding, found.difference, found.regressed) == (True, None, None, ())


def test_a_subset_is_compared_on_what_both_have_and_says_so():
    found = between("PPFF", "PP--")
    assert (found.pairs, found.left_out, found.difference.estimate) == (2, ("S-03", "S-04"), 0)
    assert "leaving out S-03, S-04" in found.sentence


def test_two_sets_are_matched_by_the_words_of_their_rules_with_the_policys_diff():
    rules = (
        Rule(id="R-01", quote="Greet the customer.", lines=(1, 1)),
        RULES[0].model_copy(update={"id": "R-02"}),
    )
    revised = a_set(4, rules, id="set-2")
    found = compare(a_run("PPPF"), a_run("PPff", revised), SET, revised)
    assert {r.quote: r.in_policy for r in found.by_rule} == {
        "Greet the customer.": "added",
        "Verify the customer first.": "unchanged",
        "State the balance.": "removed",
        "Never waive a fee.": "removed",
    }
    kept = next(r for r in found.by_rule if r.in_policy == "unchanged")
    assert (kept.baseline.estimate, kept.candidate.estimate) == (0.75, 0.5)
    assert {"+Greet the customer.", "-State the balance."} <= set(found.policy_diff.splitlines())


def test_the_grid_puts_regressions_first_and_then_fixes(studio):
    on = stored_set(studio, 4)
    first, second, third = (stored_run(studio, on, marks) for marks in ("PFPP", "PPFP", "FPPE"))
    rows = workflow.grid(studio, workflow.compare(studio, first, second), [third])
    changes = [(row.scenario_id, row.change) for row in rows]
    assert changes == [("S-03", -1), ("S-02", 1), ("S-01", 0), ("S-04", 0)]
    assert [cell and cell.passed for cell in rows[3].cells] == [1, 1, None]


def test_a_finding_on_an_unlabelled_simulated_user_carries_a_warning(studio):
    on = stored_set(studio, 4)
    found = workflow.compare(studio, stored_run(studio, on, "PPPP"), stored_run(studio, on, "PPPF"))
    assert found.warnings == (workflow.NOT_VALIDATED,)


def test_a_rule_that_was_kept_wherever_it_was_reached_has_not_changed():
    found = between("PPPf", "PPPu")
    assert found.by_rule[0].baseline != found.by_rule[0].candidate
    assert not any(rule.changed for rule in found.by_rule)
