"""Each way in which the gate could wrongly say PASS, starting from a run that rightly does."""

import pytest

from policy_generator.base.errors import InputError
from policy_studio.evidence.gate import decide
from policy_studio.evidence.realism import Answers, validate
from policy_studio.evidence.release import parse_release
from policy_studio.results.runs import Stamp
from support.evidence import a_run, a_set, ids

RELEASE = """
rules:
  - {id: overall, metric: pass_rate, min: 0.70}
  - {id: identity, metric: "rule:R-01", max_failures: 0}
  - {id: no-worse, metric: pass_rate, max_drop: 0.15}
  - {id: stable, metric: agent_errors, max_failures: 0}
"""
GOOD = "P" * 30
BASELINE = a_run(GOOD, id="run-0")
OPEN = "INSUFFICIENT_EVIDENCE"


def gate(marks=GOOD, release=RELEASE, baseline=BASELINE, realistic=30, on=None, **run):
    on = on or a_set(len(marks))
    validation = validate([Answers(id, [n < realistic]) for n, id in enumerate(ids(30))], 1, 0.8, 0.95)
    return decide(parse_release(release), a_run(marks, on, **run), on, validation, baseline)


def only(threshold, metric="pass_rate"):
    return f'rules: [{{id: one, metric: "{metric}", {threshold}}}]\n'


def outcome(found):
    return found.decision, *found.reasons


def test_a_complete_good_run_on_a_validated_user_passes():
    assert outcome(gate()) == ("PASS",)
    assert gate().warnings == ()


def test_one_broken_rule_fails_even_while_other_rules_are_undecided():
    found = gate("F" + GOOD[1:], baseline=None)
    assert outcome(found) == ("FAIL", "too_many_failures", "no_baseline")
    assert found.sentence == (
        '1 of 30 scenarios broke R-01 (S-01), and "identity" allows 0: fix the agent before releasing it.'
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"realistic": 28}, "simulated_user_not_validated"),
        ({"realistic": 28, "marks": "F" * 30}, "simulated_user_not_validated"),
        ({"marks": GOOD[1:] + "E"}, "errors_remain"),
        ({"marks": "F" * 29 + "E"}, "errors_remain"),
        ({"marks": ["PP"] * 29 + ["PE"]}, "errors_remain"),
        ({"marks": GOOD[1:] + "W"}, "conversations_pending"),
        ({"status": "running"}, "conversations_pending"),
        ({"marks": GOOD[1:] + "A"}, "awaiting_details"),
        ({"marks": GOOD[1:] + "-"}, "scenarios_missing"),
        ({"marks": GOOD[2:] + "--", "release": RELEASE + "exclude: [S-30]"}, "scenarios_missing"),
        ({"marks": "-" * 30, "release": RELEASE + f"exclude: {ids(30)}"}, "nothing_scored"),
        ({"replays": "run-0"}, "replay"),
        ({"baseline": a_run(GOOD[1:] + "E")}, "baseline_errors_remain"),
    ],
)
def test_no_rule_is_decided_on_a_run_that_cannot_be_trusted(change, reason):
    found = gate(**change)
    assert outcome(found) == (OPEN, reason)
    assert [check.decision for check in found.checks] == [OPEN] * 4
    assert found.errors_remain == reason.endswith("errors_remain")


def test_every_obstacle_is_reported_at_once():
    reasons = gate("EW-" + GOOD[3:], realistic=0).reasons
    assert reasons == (
        "errors_remain",
        "conversations_pending",
        "scenarios_missing",
        "simulated_user_not_validated",
    )


@pytest.mark.parametrize(
    ("baseline", "reason"),
    [
        (None, "no_baseline"),
        (a_run(GOOD, simulated_user=Stamp(name="other")), "baseline_not_paired"),
        (a_run(GOOD, judge=Stamp(name="other")), "baseline_not_paired"),
        (a_run(GOOD, set_digest="other"), "baseline_not_paired"),
        (a_run(GOOD, replays="run-9"), "baseline_not_paired"),
        (a_run(GOOD[1:] + "W"), "baseline_conversations_pending"),
        (a_run(GOOD[1:] + "A"), "baseline_awaiting_details"),
        (a_run(GOOD[1:] + "-"), "baseline_scenarios_missing"),
    ],
)
def test_max_drop_needs_a_complete_paired_baseline(baseline, reason):
    assert outcome(gate(baseline=baseline)) == (OPEN, reason)


def test_runs_that_share_no_scenario_show_no_drop():
    release = only("max_drop: 0.9") + "exclude: [S-01, S-02]"
    assert outcome(gate("P-", release, a_run("-P"))) == (OPEN, "baseline_not_paired")


def test_logged_chats_without_scenarios_decide_nothing():
    logs = a_run("", set_id=None, simulated_user=None)
    found = decide(parse_release(only("max_failures: 0")), logs, None, None)
    assert outcome(found) == (OPEN, "nothing_scored")


def test_an_excluded_scenario_may_be_lacking_but_counts_when_it_was_played():
    release = RELEASE + "exclude: [S-30]"
    assert gate(GOOD[1:] + "-", release).decision == "PASS"
    assert gate(GOOD[1:] + "F", release).decision == "FAIL"


@pytest.mark.parametrize("threshold", ["max_failures: 0", "min: 0.5", "max_drop: 0.5"])
def test_a_rule_that_no_item_cites_or_that_was_not_evaluated_does_not_pass(threshold):
    assert outcome(gate(release=only(threshold, "rule:R-03"))) == (OPEN, "rule_not_tested")
    assert outcome(gate(GOOD[1:] + "u", only(threshold, "rule:R-01"))) == (OPEN, "rule_not_evaluated")
    assert outcome(gate(GOOD[1:] + "f", only(threshold, "rule:R-01"))) == ("PASS",)


def test_a_failure_already_seen_is_not_hidden_by_a_gap():
    assert gate("Fu", only("max_failures: 0", "rule:R-01")).decision == "FAIL"


def test_max_failures_counts_scenarios_with_any_failing_replicate():
    assert gate(["FFF", "PPP"], only("max_failures: 1")).decision == "PASS"
    assert gate(["FPP", "PPF"], only("max_failures: 1")).decision == "FAIL"


def test_every_threshold_of_a_rule_must_hold():
    found = gate("f" + GOOD[1:], only("min: 0.5, max_failures: 0"))
    assert (found.decision, len(found.checks)) == ("FAIL", 2)


def test_an_agent_error_counts_after_a_rerun_has_passed():
    assert outcome(gate(agent_errors=1)) == ("FAIL", "too_many_agent_errors")


@pytest.mark.parametrize(("passes", "decision"), [(27, "PASS"), (26, OPEN), (16, OPEN), (15, "FAIL")])
def test_min_is_decided_on_the_interval(passes, decision):
    assert gate("P" * passes + "f" * (30 - passes), only("min: 0.7")).decision == decision


def test_replicates_and_a_stricter_confidence_level_do_not_make_passing_easier():
    assert gate(["P" * 20] * 3, only("min: 0.7")).decision == OPEN
    assert gate("fff" + GOOD[3:], only("min: 0.7") + "confidence_level: 0.99").decision == OPEN


def test_a_clear_drop_fails():
    assert outcome(gate("f" * 12 + GOOD[12:], only("max_drop: 0.15"))) == ("FAIL", "regression")


def test_an_undecided_threshold_says_how_many_scenarios_it_needs():
    found = gate(release=only("max_drop: 0.05"))
    assert (found.checks[0].scenarios_needed, "73 scenarios" in found.sentence) == (73, True)
    decisions = [gate("P" * n, only("max_drop: 0.05"), a_run("P" * n)).decision for n in (72, 73)]
    assert decisions == [OPEN, "PASS"]
    assert gate("P" * 5, only("min: 0.8")).checks[0].scenarios_needed == 17


def test_more_scenarios_are_not_advised_when_the_rate_itself_falls_short():
    assert "improve the agent" in gate("P" * 20 + "f" * 10, only("min: 0.7")).sentence


def test_validation_can_be_waived_and_the_decision_says_so():
    found = gate(release=RELEASE + "require_validated_evaluators: false", realistic=0)
    assert (found.decision, "not validated" in found.warnings[0]) == ("PASS", True)


def test_imported_chats_need_no_labels():
    assert gate(release=only("min: 0.7"), baseline=None, realistic=0, simulated_user=None).decision == "PASS"


def test_a_baseline_that_shows_nothing_is_pointed_out():
    assert "the run itself" in gate(id="run-0").warnings[0]
    assert "No rule has max_drop" in gate(release=only("min: 0.7")).warnings[0]


@pytest.mark.parametrize(
    ("release", "named"),
    [
        ("", '"rules" is empty'),
        ("rules:", '"rules" is empty'),
        ("rules: []", '"rules" is empty'),
        ("rules: all", '"rules"'),
        ("- {id: a}", "keys with values"),
        ("rules: [", "not valid YAML"),
        (RELEASE + "rules: []", '"rules" is given twice'),
        (RELEASE + "confidence: 0.9", '"confidence"'),
        (RELEASE + "confidence_level: 95", '"confidence_level"'),
        (RELEASE + "minimum_simulated_user_realism: 0", '"minimum_simulated_user_realism"'),
        (RELEASE + "require_validated_evaluators:", '"require_validated_evaluators"'),
        (RELEASE + "exclude: [S-99]", '"exclude" names S-99'),
        (RELEASE + "  - {id: stable, metric: pass_rate, min: 0.1}", '"id" stable'),
        (only("max_failures: 0", "rule:R-99"), '"rules.0.metric" names R-99'),
        (only("max_failures: 0", "rule:"), '"metric"'),
        (only("min: 0.5", "accuracy"), '"metric"'),
        (only("min: 0.5", "agent_errors"), '"min"'),
        (only(""), "no threshold"),
        (only("minimum: 0.5"), '"rules.0.minimum"'),
        (only("min: 70"), '"rules.0.min"'),
        (only("min: .nan"), '"rules.0.min"'),
        (only("min: false"), '"rules.0.min"'),
        (only("max_drop: 15"), '"rules.0.max_drop"'),
        (only("max_drop: null, min: 0.5"), '"rules.0.max_drop"'),
        (only("max_failures: -1"), '"rules.0.max_failures"'),
        (only("max_failures: 0.5"), '"rules.0.max_failures"'),
    ],
)
def test_a_bad_release_file_is_refused_by_key_before_anything_else(release, named):
    with pytest.raises(InputError, match=named):
        gate(GOOD[1:] + "E", release, realistic=0)


def test_a_rate_that_falls_short_is_named_before_a_set_that_is_too_small():
    found = gate("PPPPPPff", RELEASE.replace("max_failures: 0", "max_failures: 2"), a_run("P" * 8))
    assert "play a larger set" in found.checks[0].sentence
    assert (found.decision, "improve the agent" in found.sentence) == (OPEN, True)
