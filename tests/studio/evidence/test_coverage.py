"""A short, seeded run of benchmarks/interval_coverage.py."""

import runpy

import pytest

from support.shared import ROOT

simulate = runpy.run_path(str(ROOT / "benchmarks/interval_coverage.py"))["simulate"]


@pytest.mark.parametrize(
    ("scenarios", "replicates", "pass_rate", "spread"),
    [(30, 1, 0.8, 0.5), (30, 5, 0.8, 0.9), (100, 1, 0.5, 0.1)],
)
def test_intervals_cover_the_truth_and_equal_versions_are_seldom_called_a_regression(
    scenarios, replicates, pass_rate, spread
):
    found = simulate(scenarios, replicates, pass_rate, spread, trials=1000)
    assert found.rate_covered >= 0.95
    assert found.difference_covered >= 0.93
    assert found.false_regressions <= 0.05


def test_the_simulation_exposes_an_interval_that_pools_replicates():
    assert simulate(30, 5, 0.8, 0.9, trials=300).pooled_covered < 0.8
