"""How far a run's simulated user can be believed, and how it compares with real customers."""

from dataclasses import dataclass

from policy_generator.base.errors import InputError
from policy_studio.evidence.realism import Validation
from policy_studio.evidence.resemblance import Profile, profile
from policy_studio.workflows.labels.draws import draw_of, validation
from policy_studio.workflows.project.studio import Studio


@dataclass(frozen=True)
class Review:
    validation: Validation
    notes: tuple[str, ...]
    """What labellers wrote about the conversations that they found unrealistic."""
    simulated: Profile
    real: Profile | None


def review(studio: Studio, run_id: str, real_id: str | None = None) -> Review:
    found = validation(studio, run_id)
    run = studio.store.runs.get(run_id)
    real = studio.store.runs.get(real_id) if real_id else None
    if real and real.simulated_user:
        raise InputError(
            f"{real.id} is simulated too. Bring in real chats with `policy-studio runs import FILE`."
        )
    draw = draw_of(studio, run_id)
    labels = draw.labels if draw else ()
    notes = tuple(dict.fromkeys(label.note for label in labels if label.note and not label.answer))
    return Review(found, notes, profile(run), profile(real) if real else None)
