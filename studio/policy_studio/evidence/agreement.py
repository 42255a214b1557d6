"""How often people who checked a verdict agreed with the judge."""

from collections.abc import Iterable
from statistics import fmean

from policy_generator.base.frozen import Frozen
from policy_studio.results.conversation import Verdict


class Agreement(Frozen):
    reviewed: int
    rate: float
    kappa: float | None
    """Cohen's. None when both sides always gave one and the same answer, which chance explains too."""
    false_passes: int
    """Items that the judge found met and a person did not."""


def agreement(verdicts: Iterable[Verdict]) -> Agreement | None:
    """Over the verdicts that a person confirmed or overruled. None when there are none."""
    pairs = [(v.met, v.overrule.met) for v in verdicts if v.overrule and v.met is not None]
    if not pairs:
        return None
    observed = fmean(judge == person for judge, person in pairs)
    judge_met, person_met = map(fmean, zip(*pairs, strict=True))
    chance = judge_met * person_met + (1 - judge_met) * (1 - person_met)
    return Agreement(
        reviewed=len(pairs),
        rate=observed,
        kappa=(observed - chance) / (1 - chance) if chance < 1 else None,
        false_passes=pairs.count((True, False)),
    )
