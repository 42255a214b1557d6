"""Where the work stands, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from policy_studio.evidence.intervals import clopper_pearson, needed
from policy_studio.evidence.realism import Validation
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run
from policy_studio.store.records import RunEntry, SetEntry
from policy_studio.workflows.labels.draws import Queue, validation_of
from policy_studio.workflows.labels.sheet import Card
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import read_release


@dataclass(frozen=True)
class Overview:
    sets: list[tuple[SetEntry, RunEntry | None]]
    """Newest first, each with its latest run."""
    logs: list[RunEntry]
    """Chats that have no scenario."""
    busy: bool


@dataclass(frozen=True)
class Step:
    kind: Literal["run", "compare", "label", "decide"]
    subject: str = ""
    """The version to run, or the run to compare with."""


def overview(studio: Studio) -> Overview:
    sets = studio.store.sets.entries(studio.application)
    runs = studio.store.runs.entries(studio.application)
    latest = {run.set_id: run for run in reversed(runs) if not run.replays}
    return Overview(
        sets=[(entry, latest.get(entry.id)) for entry in sets],
        logs=[run for run in runs if run.set_id is None],
        busy=any(s.status == "generating" for s in sets) or any(r.status == "running" for r in runs),
    )


def next_step(studio: Studio, run: Run) -> Step | None:
    """What follows a complete run."""
    if run.set_id is None or run.replays:
        return None
    runs = [other for other in studio.store.runs.entries(set_id=run.set_id) if not other.replays]
    entry = next(other for other in runs if other.id == run.id)
    if baseline := usual_baseline(entry, runs):
        return Step("compare", baseline)
    versions = studio.versions()
    played = [versions.get(other.agent.name) for other in runs]
    if run.simulated_user and (fresh := [name for name in versions if versions[name] not in played]):
        return Step("run", fresh[0])
    validation = validation_of(studio, run, read_release(studio))
    return Step("label" if validation and not validation.validated else "decide")


def usual_baseline(candidate: RunEntry, runs: Sequence[RunEntry]) -> str | None:
    """The latest earlier run of the same set, of another version if there is one. `runs` is newest first."""
    earlier = [
        run
        for run in runs
        if run.set_id == candidate.set_id and run.created_at < candidate.created_at and not run.replays
    ]
    earlier.sort(key=lambda run: run.agent.name == candidate.agent.name)
    return earlier[0].id if earlier else None


def telling_conversation(studio: Studio, run_id: str, scenario_id: str) -> Conversation | None:
    """The replicate most worth reading: one that failed, if any did."""
    replicates = studio.store.conversations.of_scenario(run_id, scenario_id)
    return min(replicates, key=lambda c: (c.status != "failed", c.status == "passed"), default=None)


def still_to_label(studio: Studio, run: RunEntry, queue: Queue) -> list[Card]:
    """What this labeller has not answered. What nobody has comes first, so that people share the work."""
    draw = (
        studio.store.draws.find(run.set_id, run.simulated_user) if run.set_id and run.simulated_user else None
    )
    if draw is None:
        return []
    labelled = {label.conversation for label in draw.labels}
    ordered = sorted(zip(queue.cards, draw.conversations, strict=False), key=lambda pair: pair[1] in labelled)
    return [card for card, _ in ordered if card.id not in queue.answers]


def smallest_draw(validation: Validation) -> int | None:
    """With fewer conversations than this, even all of them being realistic would not validate."""
    return needed(lambda n: clopper_pearson(n, n, validation.confidence_level).low >= validation.minimum)
