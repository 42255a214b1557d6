"""Two-sided intervals for a rate, and what they can decide."""

from bisect import bisect_left
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Literal

from policy_generator.base.frozen import Frozen

Decision = Literal["PASS", "FAIL", "INSUFFICIENT_EVIDENCE"]
CONFIDENCE = 0.95
MOST_NEEDED = 1_000_000


class Estimate(Frozen):
    estimate: float
    low: float
    high: float

    def against(self, threshold: float) -> Decision:
        if self.low >= threshold:
            return "PASS"
        return "FAIL" if self.high < threshold else "INSUFFICIENT_EVIDENCE"


def clopper_pearson(x: float, n: int, confidence: float = CONFIDENCE) -> Estimate:
    """The exact interval for `x` successes in `n`. A sum of scenario means makes `x` fractional."""
    # The beta distribution's quantile, without the seconds that importing scipy.stats takes.
    from scipy.special import betaincinv

    tail = (1 - confidence) / 2
    return Estimate(
        estimate=x / n,
        low=float(betaincinv(x, n - x + 1, tail)) if x > 0 else 0,
        high=float(betaincinv(x + 1, n - x, 1 - tail)) if x < n else 1,
    )


def rate(means: Collection[Fraction], confidence: float = CONFIDENCE) -> Estimate | None:
    """The pass rate of scenarios, from each one's mean over its replicates."""
    return clopper_pearson(float(sum(means)), len(means), confidence) if means else None


def needed(decides: Callable[[int], bool]) -> int | None:
    """The smallest sample that `decides`. None if no practical one does."""
    n = bisect_left(range(MOST_NEEDED + 1), True, lo=1, key=decides)
    return n if n <= MOST_NEEDED else None
