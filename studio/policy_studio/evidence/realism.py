"""Whether people found a simulated user realistic, judged on one random draw of its conversations."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from policy_generator.base.frozen import Frozen, digest
from policy_studio.evidence.intervals import clopper_pearson, needed
from policy_studio.evidence.wording import counted, percent
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run
from policy_studio.results.transcript import Said, events


class Answers(NamedTuple):
    """What each labeller said of one drawn conversation."""

    scenario_id: str
    realistic: Sequence[bool]


class Validation(Frozen):
    validated: bool
    sampled: int
    realistic: int
    labelled: int
    lower_bound: float
    minimum: float
    confidence_level: float
    realistic_needed: int | None
    """How many of this draw must be realistic. None when all of it would be too few."""
    looks: int
    """Each time that the draw grows is one more chance to validate by luck."""
    scenarios: int
    sentence: str
    warnings: tuple[str, ...]


def spoken(conversation: Conversation) -> list[Said]:
    """What the simulated user saw, and so all that a labeller is shown."""
    return [event for event in events(conversation.messages) if isinstance(event, Said)]


def fingerprint(conversation: Conversation) -> str:
    """Names what a labeller sees, which stays the same when a run is judged again."""
    words = [(said.speaker, said.text) for said in spoken(conversation)]
    return digest(conversation.scenario_id, conversation.replicate, words, conversation.ended)


def extend_draw(run: Run, drawn: Sequence[Conversation], size: int) -> list[Conversation]:
    """The conversations to add so that the draw has `size`, scenarios not yet in it first.

    Nothing about a verdict reaches the choice. Errors are left out, because a rerun replaces them.
    """
    if size <= len(drawn):
        return []
    taken = set(map(fingerprint, drawn))
    pool = [c for c in run.conversations if c.status != "error" and fingerprint(c) not in taken]
    pool.sort(key=lambda c: (c.scenario_id, c.replicate))
    Random(digest(run.set_id, run.simulated_user, len(drawn))).shuffle(pool)
    uses = Counter(conversation.scenario_id for conversation in drawn)
    rounds = defaultdict(list)
    for conversation in pool:
        rounds[uses[conversation.scenario_id]].append(conversation)
        uses[conversation.scenario_id] += 1
    return [c for number in sorted(rounds) for c in rounds[number]][: size - len(drawn)]


def validate(drawn: Sequence[Answers], looks: int, minimum: float, confidence: float) -> Validation:
    """A conversation is realistic if it has a label and all its labels say so."""
    given = [all(answers.realistic) for answers in drawn if answers.realistic]
    sampled, realistic = len(drawn), sum(given)

    def low(x: int, n: int) -> float:
        return clopper_pearson(x, n, confidence).low if n else 0

    enough = next((x for x in range(1, sampled + 1) if low(x, sampled) >= minimum), None)
    scenarios = len({answers.scenario_id for answers in drawn})
    smallest = needed(lambda n: low(n, n) >= minimum)
    warnings = []
    if scenarios < sampled:
        warnings.append(
            f"Replicates had to fill the draw: its {sampled} conversations come from "
            f"{counted(scenarios, 'scenario')}, so the bound is more confident than it should be."
        )
    if looks > 1:
        warnings.append(f"The draw was extended: each of its {looks} looks was a chance to validate by luck.")

    figures = (
        f"{realistic} of {sampled} conversations are labelled realistic, a lower bound of "
        f"{percent(low(realistic, sampled))} against a minimum of {percent(minimum)}"
    )
    if not drawn:
        sentence = "Nobody has labelled this simulated user on this set: export a label sheet and fill it in."
    elif enough is None:
        sentence = (
            f"A draw of {sampled} can never validate: a minimum of {percent(minimum)} takes at least "
            f"{smallest or 'a million'} conversations, so draw more, using replicates if need be."
        )
    elif realistic >= enough:
        sentence = f"The simulated user is validated: {figures}."
    elif realistic + sampled - len(given) >= enough:
        sentence = f"So far {figures}: label the other {sampled - len(given)}, since {enough} are needed."
    else:
        sentence = (
            f"Only {figures}: read the labellers' notes, improve the simulated user's model or "
            "instructions, and label a run of the new one."
        )
    return Validation(
        validated=enough is not None and realistic >= enough,
        sampled=sampled,
        realistic=realistic,
        labelled=len(given),
        lower_bound=low(realistic, sampled),
        minimum=minimum,
        confidence_level=confidence,
        realistic_needed=enough,
        looks=looks,
        scenarios=scenarios,
        sentence=sentence,
        warnings=tuple(warnings),
    )
