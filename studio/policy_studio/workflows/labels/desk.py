"""One person at work on a draw: the card that is theirs to label next, and what they have answered."""

from contextlib import suppress
from dataclasses import dataclass, field

from policy_generator.base.errors import InputError
from policy_studio.evidence.intervals import clopper_pearson, needed
from policy_studio.evidence.realism import Validation
from policy_studio.store.records import Label
from policy_studio.workflows.labels import draws
from policy_studio.workflows.labels.sheet import Card
from policy_studio.workflows.project.studio import Studio


@dataclass(frozen=True)
class Desk:
    cards: dict[str, Card] = field(default_factory=dict)
    """The whole draw, in its order."""
    answers: dict[str, Label] = field(default_factory=dict)
    """This person's own, by card id."""
    earlier: dict[str, list[Label]] = field(default_factory=dict)
    """Their answers that a later one replaced, oldest first."""
    unlabelled: tuple[str, ...] = ()
    """The cards that nobody has answered."""
    dealt: Card | None = None
    """Nobody else is dealt this card for a while. None when each is labelled, or with someone else."""


def sit_down(studio: Studio, run_id: str, name: str) -> Desk:
    """Without a name, nothing is dealt. It needs no release rules, so a typo in them stops nobody."""
    if not (stored := draws.draw_of(studio, run_id)):
        return Desk()
    labeller, cards = draws.labeller_named(name), draws.cards_of(studio, stored)
    earlier: dict[str, list[Label]] = {}
    for label in studio.store.draws.earlier_labels(stored.id):
        if label.labeller == labeller:
            earlier.setdefault(cards[label.conversation].id, []).append(label)
    labelled = {label.conversation for label in stored.labels}
    dealt = studio.store.draws.deal(stored.id, labeller) if name else None
    return Desk(
        cards={card.id: card for card in cards.values()},
        answers={cards[own.conversation].id: own for own in stored.labels if own.labeller == labeller},
        earlier=earlier,
        unlabelled=tuple(card.id for entry, card in cards.items() if entry not in labelled),
        dealt=cards[dealt] if dealt else None,
    )


def standing(studio: Studio, run_id: str) -> Validation | None:
    """None while the release rules, which set the bar, cannot be read."""
    with suppress(InputError):
        return draws.validation(studio, run_id)
    return None


def smallest_draw(validation: Validation) -> int | None:
    """With fewer conversations than this, even all of them being realistic would not validate."""
    return needed(lambda n: clopper_pearson(n, n, validation.confidence_level).low >= validation.minimum)
