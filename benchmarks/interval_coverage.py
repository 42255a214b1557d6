"""How often the 95% intervals hold the truth, and how often equal versions are called a regression.

Each scenario has its own chance of passing, drawn from a beta distribution. `spread` is the correlation
between replicates of one scenario. The worse version loses a fifth of the scenarios outright.

    python benchmarks/interval_coverage.py [TRIALS]
"""

import sys
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from policy_studio.evidence.intervals import clopper_pearson, rate
from policy_studio.evidence.paired import difference

LOST = 0.2


class Shares(NamedTuple):
    rate_covered: float
    pooled_covered: float
    """For contrast: the interval that treats replicates as independent."""
    difference_covered: float
    false_regressions: float


def simulate(scenarios: int, replicates: int, pass_rate: float, spread: float, trials: int) -> Shares:
    random = np.random.default_rng(0)
    weight = 1 / spread - 1

    def play(chances: np.ndarray) -> list[Fraction]:
        return [Fraction(int(passes), replicates) for passes in random.binomial(replicates, chances)]

    def trial() -> tuple[bool, ...]:
        chances = random.beta(pass_rate * weight, (1 - pass_rate) * weight, scenarios)
        first, equal, worse = play(chances), play(chances), play(chances * (random.random(scenarios) > LOST))
        measured = rate(first)
        pooled = clopper_pearson(float(sum(first) * replicates), scenarios * replicates)
        drop, noise = (
            difference([b - a for a, b in zip(first, other, strict=True)]) for other in (worse, equal)
        )
        return (
            measured.low <= pass_rate <= measured.high,
            pooled.low <= pass_rate <= pooled.high,
            drop.low <= -LOST * pass_rate <= drop.high,
            noise.high < 0,
        )

    return Shares(*np.mean([trial() for _ in range(trials)], axis=0))


def main(trials: int = 4000) -> None:
    print("scenarios replicates pass_rate spread", *Shares._fields)
    results = []
    for setting in product((10, 30, 100), (1, 3, 10), (0.5, 0.8, 0.95), (0.1, 0.9)):
        results.append(simulate(*setting, trials))
        print(*setting, *(f"{share:.1%}" for share in results[-1]), flush=True)
    print("lowest", *(f"{share:.1%}" for share in np.min(results, axis=0)))
    print("highest", *(f"{share:.1%}" for share in np.max(results, axis=0)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
