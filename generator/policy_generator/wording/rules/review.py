"""What the policy's author should fix: rules that are vague, or that contradict each other."""

from collections.abc import Sequence

from rapidfuzz import fuzz, process, utils

from policy_generator.llm.asking import ask_yes_no
from policy_generator.llm.model import Model
from policy_generator.scenario import Remark
from policy_generator.wording.patterns import numbers
from policy_generator.wording.questions import PROMPTS
from policy_generator.wording.rules.obligations import Obligation

SIMILAR = 75
NEIGHBOURS = 40


def vague(obligations: Sequence[Obligation]) -> list[Remark]:
    text = "Readers could disagree about what this rule demands. Say exactly when it applies and what to do."
    return [
        Remark(kind="vague", text=text, lines=o.rule.lines, rule=o.rule.id) for o in obligations if o.vague
    ]


def suspect_pairs(obligations: Sequence[Obligation]) -> list[tuple[Obligation, Obligation]]:
    """Each rule with the earlier one most like it, if they differ in a number or in being a ban."""
    earlier: dict[str, list[Obligation]] = {}
    pairs = []
    for later in obligations:
        peers = earlier.setdefault(later.action.name if later.action else "", [])
        rivals = [o for o in peers[-NEIGHBOURS:] if _stance(o) != _stance(later)]
        quotes = [o.rule.quote for o in rivals]
        if match := process.extractOne(
            later.rule.quote,
            quotes,
            scorer=fuzz.token_sort_ratio,
            processor=utils.default_process,
            score_cutoff=SIMILAR,
        ):
            pairs.append((rivals[match[2]], later))
        peers.append(later)
    return pairs


def _stance(obligation: Obligation) -> tuple[list[str], bool]:
    return numbers(obligation.rule.quote), obligation.rule.kind == "never"


async def contradiction(model: Model, first: Obligation, second: Obligation) -> Remark | None:
    if not await ask_yes_no(model, PROMPTS.chat("contradiction", first=first.shown, second=second.shown)):
        return None
    text = f"This rule seems to contradict {first.rule.id} (line {first.rule.lines[0]}). Say which one wins."
    return Remark(kind="contradiction", text=text, lines=second.rule.lines, rule=second.rule.id)
