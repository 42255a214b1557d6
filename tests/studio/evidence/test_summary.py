import pytest

from policy_generator.llm.model import Usage
from policy_studio.evidence.summary import summarise
from policy_studio.results.conversation import Overrule
from policy_studio.results.runs import Stamp
from support.evidence import a_run, a_set, played, verdict


def of(*conversations):
    return summarise(a_run("", conversations=conversations), None)


def judged(*verdicts, id="S-01"):
    return played(id).scored(verdicts)


def test_errors_pending_and_missing_scenarios_stay_outside_the_pass_rate():
    summary = summarise(a_run("PFEWA-"), a_set(6))
    assert dict(summary.counts) == {"passed": 1, "failed": 1, "error": 1, "pending": 2}
    assert (summary.pass_rate.estimate, summary.scenarios_scored) == (0.5, 2)
    assert (summary.missing, summary.errors_by_source) == (("S-06",), {"agent": 1})


def test_with_nothing_scored_there_is_no_rate():
    summary = summarise(a_run("EW"), a_set(2))
    assert (summary.pass_rate, summary.pass_hat_k, summary.tool_call_accuracy) == (None, {}, None)


def test_a_scenario_that_both_passes_and_fails_is_flaky():
    summary = summarise(a_run(["PP", "PF", "FF", "PPP"]), None)
    assert summary.flaky == ("S-02",)
    assert summary.pass_hat_k == {"1": 0.625, "2": 0.5}


def test_rules_come_worst_first_and_count_only_where_they_were_evaluated():
    rules = summarise(a_run("PFfu"), a_set(4)).by_rule
    assert [(r.rule, r.scenarios, r.failing) for r in rules] == [
        ("R-02", 4, ("S-03", "S-04")),
        ("R-01", 3, ("S-02",)),
        ("R-03", 0, ()),
    ]
    assert (rules[0].quote, rules[2].pass_rate) == ("State the balance.", None)


def test_failures_are_placed_at_the_first_turn_that_went_wrong():
    summary = of(
        judged(verdict(False, turn=3), verdict(False, turn=2)), judged(verdict(False)), played("S-03")
    )
    assert [(t.turn, t.failures, t.rate) for t in summary.by_turn] == [(2, 1, 1 / 3), (None, 1, 1 / 3)]


def test_results_are_broken_down_by_item_kind_and_ending():
    calls = [
        verdict(True, kind="tool_call"),
        verdict(False, kind="other_calls"),
        verdict(None, kind="tool_call"),
    ]
    summary = of(
        judged(*calls, verdict(True, kind="forbidden_tool_call")), played("S-02", ended="turn_limit")
    )
    assert dict(summary.tool_call_accuracy) == {"count": 2, "total": 3, "rate": 2 / 3}
    assert {kind: share.total for kind, share in summary.by_kind.items()} == {
        "behavior": 2,
        "forbidden_tool_call": 1,
        "other_calls": 1,
        "tool_call": 1,
    }
    assert {ending: share.rate for ending, share in summary.by_ending.items()} == {
        "goal_reached": 0,
        "turn_limit": 1,
    }


def test_each_role_is_billed_apart_and_errors_cost_too():
    spent = {"agent": Usage(calls=2, seconds=3), "judge": Usage(calls=1, input_tokens=40, cost=0.25)}
    usage = of(played("S-01", usage=spent), played("S-02", "E", usage=spent)).usage
    assert (usage["agent"].seconds_per_call, usage["agent"].cost) == (1.5, None)
    assert (usage["judge"].input_tokens, usage["judge"].cost) == (80, 0.5)


def reviewed(judge, person):
    return verdict(judge, overrule=Overrule(met=person, by="owner", reason="read it"))


def test_agreement_with_people_has_a_rate_and_cohens_kappa():
    table = {(True, True): 20, (True, False): 5, (False, True): 10, (False, False): 15, (None, True): 3}
    verdicts = [reviewed(*pair) for pair, times in table.items() for _ in range(times)]
    found = of(judged(*verdicts, verdict(True))).judge_agreement
    assert dict(found) == pytest.approx({"reviewed": 50, "rate": 0.7, "kappa": 0.4, "false_passes": 5})


def test_kappa_is_withheld_when_everyone_always_says_the_same():
    assert of(judged(reviewed(True, True))).judge_agreement.kappa is None
    assert of(played("S-01")).judge_agreement is None


def test_a_persons_answer_is_the_one_that_counts():
    assert of(judged(reviewed(True, False))).by_rule[0].failing == ("S-01",)


@pytest.mark.parametrize(("judge", "warned"), [("local/small", True), ("openai/large", False)])
def test_results_that_rest_on_the_local_judge_are_counted_in_a_warning(judge, warned):
    by_code = {"method": "code", "item": "T1"}
    conversations = [
        judged(verdict(True), verdict(True, **by_code), id="S-01"),
        judged(verdict(True, **by_code), id="S-02"),
        judged(verdict(False), verdict(True, **by_code), id="S-03"),
        judged(verdict(False), verdict(False, **by_code), id="S-04"),
    ]
    summary = summarise(a_run("", conversations=conversations, judge=Stamp(name=judge)), None)
    assert ["1 of the passes and 1 of the failures" in text for text in summary.warnings] == [True] * warned
