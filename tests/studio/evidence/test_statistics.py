import csv
from collections import defaultdict
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from policy_studio.evidence.comparison import compare
from policy_studio.evidence.intervals import Estimate, clopper_pearson
from policy_studio.evidence.paired import sign_flip_p, tango
from policy_studio.evidence.realism import Answers, validate
from policy_studio.evidence.summary import summarise
from support.evidence import a_run, a_set
from support.shared import shared

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def rounded(interval):
    return tuple(round(value, 4) for value in (interval.estimate, interval.low, interval.high))


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ("P" * 27 + "F" * 3, (0.9, 0.7347, 0.9789)),
        (["PPP"] * 27 + ["FFF"] * 3, (0.9, 0.7347, 0.9789)),
        (["PPP"] * 20 + ["PPF"] * 5 + ["PFF"] * 3 + ["FFF"] * 2, (0.8111, 0.6270, 0.9299)),
    ],
)
def test_the_pass_rate_counts_scenarios_and_not_replicates(marks, expected):
    assert rounded(summarise(a_run(marks), None).pass_rate) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected", "p"),
    [
        ("F" + "P" * 29, "P" + "F" * 7 + "P" * 22, (-0.2, -0.3864, -0.0188), 0.0703125),
        (
            ["PPP"] * 8 + ["PPF"] * 2 + ["PPP"] * 20,
            ["FFF"] * 3 + ["PFF"] * 2 + ["PPF"] * 3 + ["PPP"] * 22,
            (-0.1556, -0.3325, 0.0060),
            0.03515625,
        ),
        ("P" * 25 + "F" * 5, "P" * 25 + "F" * 5, (0, -0.1135, 0.1135), 1),
    ],
)
def test_a_paired_difference_matches_its_reference_value(before, after, expected, p):
    found = compare(a_run(before), a_run(after), a_set(), a_set())
    assert rounded(found.difference) == expected
    assert found.p_value == pytest.approx(p)
    assert (found.finding == "worse") == (expected[2] < 0), "the interval decides, whatever p is"


@pytest.mark.parametrize(
    ("realistic", "sampled", "low", "validated"),
    [
        (30, 30, 0.8843, True),
        (29, 30, 0.8278, True),
        (28, 30, 0.7793, False),
        (17, 17, 0.8049, True),
        (16, 16, 0.7941, False),
    ],
)
def test_realism_is_the_exact_lower_bound(realistic, sampled, low, validated):
    found = validate([Answers(str(n), [n < realistic]) for n in range(sampled)], 1, 0.8, 0.95)
    assert (round(found.lower_bound, 4), found.validated) == (low, validated)


def test_pass_hat_k_reproduces_the_tau_bench_paper():
    marks = defaultdict(str)
    with shared("data/pass-k/outcomes.csv").open() as file:
        for row in csv.DictReader(file):
            marks[row["task"]] += "P" if row["passed"] == "1" else "F"
    found = summarise(a_run(list(marks.values())), None).pass_hat_k
    assert found == pytest.approx({"1": 0.420, "2": 0.273, "3": 0.220, "4": 0.200}, abs=0.0005)


def test_a_threshold_is_reached_by_the_low_end_and_missed_by_the_high_end():
    interval = Estimate(estimate=0.8, low=0.7, high=0.9)
    decisions = [interval.against(threshold) for threshold in (0.7, 0.71, 0.9, 0.91)]
    assert decisions == ["PASS", "INSUFFICIENT_EVIDENCE", "INSUFFICIENT_EVIDENCE", "FAIL"]


@seeded
@given(st.integers(0, 200), st.integers(0, 200), st.sampled_from([0.8, 0.95, 0.99]))
def test_whole_counts_give_scipys_own_exact_interval_and_test(up, down, confidence):
    if up + down == 0:
        up = 1
    theirs = binomtest(up, up + down)
    ours = clopper_pearson(up, up + down, confidence)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.proportion_ci(confidence)), abs=1e-9)
    assert sign_flip_p([Fraction(1)] * up + [Fraction(-1)] * down) == pytest.approx(theirs.pvalue)


@seeded
@given(st.lists(st.fractions(-1, 1, max_denominator=8), min_size=1, max_size=8))
def test_the_p_value_equals_trying_every_flip(changes):
    totals = [sum(flipped) for flipped in product(*((d, -d) for d in changes))]
    assert sign_flip_p(changes) == pytest.approx(
        sum(abs(t) >= abs(sum(changes)) for t in totals) / len(totals)
    )


@pytest.mark.parametrize("n", [1, 2, 12, 100_000])
def test_a_difference_has_an_interval_even_when_every_scenario_moves_one_way(n):
    for gains, losses in [(0, 0), (n, 0), (0, n), (n / 2, n / 2), (n / 3, 0)]:
        found = tango(gains, losses, n)
        assert -1 <= found.low <= found.estimate <= found.high <= 1
        assert found.high - found.low > 1 / n
