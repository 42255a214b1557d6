"""The difference between two pass rates measured on the same scenarios."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from fractions import Fraction
from math import lcm, sqrt
from statistics import NormalDist

from policy_studio.evidence.intervals import CONFIDENCE, Estimate
from policy_studio.evidence.outcomes import Outcomes

RESOLUTION = 10**9
FINEST_STEP = 840
"""Differences are exact in 840ths for any mix of up to 8 replicates. Finer ones are rounded to that."""


def differences(baseline: Outcomes, candidate: Outcomes) -> dict[str, Fraction]:
    """Candidate minus baseline, for the scenarios that both have."""
    return {s: tally.mean - baseline[s].mean for s, tally in candidate.items() if s in baseline}


def gains_and_losses(changes: Collection[Fraction]) -> tuple[float, float]:
    return float(sum(d for d in changes if d > 0)), float(-sum(d for d in changes if d < 0))


def difference(changes: Collection[Fraction], confidence: float = CONFIDENCE) -> Estimate:
    return tango(*gains_and_losses(changes), len(changes), confidence)


def tango(gains: float, losses: float, n: int, confidence: float = CONFIDENCE) -> Estimate:
    """Tango's score interval: the differences that a score test would not reject."""
    return Estimate(
        estimate=(gains - losses) / n,
        low=_low_end(gains, losses, n, confidence),
        high=-_low_end(losses, gains, n, confidence),
    )


def _low_end(gains: float, losses: float, n: int, confidence: float) -> float:
    z = NormalDist().inv_cdf((1 + confidence) / 2)

    def plausible(delta: float) -> bool:
        # `loss` is the likeliest chance of a loss if the true difference is `delta`: a quadratic's root.
        b = (2 * n - gains + losses) * delta - gains - losses
        loss = (sqrt(max(b * b + 8 * n * losses * delta * (1 - delta), 0)) - b) / (4 * n)
        return gains - losses - n * delta <= z * sqrt(max(n * (2 * loss + delta * (1 - delta)), 0))

    steps = range(-RESOLUTION, RESOLUTION + 1)
    return steps[bisect_left(steps, True, key=lambda step: plausible(step / RESOLUTION))] / RESOLUTION


def sign_flip_p(changes: Collection[Fraction]) -> float:
    """The exact chance of a total this far from zero if each scenario was as likely to move the other way.

    With one replicate this is McNemar's exact test.
    """
    import numpy as np

    scale = min(lcm(*(d.denominator for d in changes)), FINEST_STEP)
    steps = [round(d * scale) for d in changes if d]
    # chances[t] is the chance that the scenarios which move up do so by t steps in all.
    chances = np.ones(1)
    for size, scenarios in Counter(map(abs, steps)).items():
        widened = np.zeros(len(chances) + size * scenarios)
        for up, chance in enumerate(_coin_tosses(scenarios)):
            widened[up * size : up * size + len(chances)] += chance * chances
        chances = widened
    totals = 2 * np.arange(len(chances)) - (len(chances) - 1)
    return min(float(chances[abs(totals) >= abs(sum(steps))].sum()), 1)


def _coin_tosses(n: int) -> Iterator[float]:
    """The chances of 0 to n heads. Importing scipy.stats for them would take longer than a comparison."""
    ways, outcomes = 1, 2**n
    for heads in range(n + 1):
        yield ways / outcomes
        ways = ways * (n - heads) // (heads + 1)
