"""Where the work stands, and what to do next."""

from dataclasses import dataclass
from typing import Literal

from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run
from policy_studio.results.sets import SimulationSet
from policy_studio.store.records import RunEntry, SetEntry
from policy_studio.workflows.labels.draws import validation_of
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.release.requirements import lenient_release
from policy_studio.workflows.runs.plan import RunRequest, stored_request
from policy_studio.workflows.sets.generation import SetRequest
from policy_studio.workflows.sets.lineage import family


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
        logs=[run for run in runs if not (run.set_id or run.audit)],
        busy=any(s.status == "generating" for s in sets) or any(r.status == "running" for r in runs),
    )


def next_step(studio: Studio, run: Run, baseline_id: str | None) -> Step | None:
    """What follows a complete run."""
    if run.set_id is None or run.replays:
        return None
    if baseline_id:
        return Step("compare", baseline_id)
    versions = studio.versions()
    played = [
        versions.get(r.agent.name) for r in studio.store.runs.entries(set_id=run.set_id) if not r.replays
    ]
    if run.simulated_user and (fresh := [name for name in versions if versions[name] not in played]):
        return Step("run", fresh[0])
    validation = validation_of(studio, run, lenient_release(studio)[0])
    return Step("label" if validation and not validation.validated else "decide")


def usual_baseline(studio: Studio, candidate: RunEntry) -> str | None:
    """The latest earlier run that the candidate can be compared with.

    One of the same set comes before one of a revision, then one with no errors, then one of another version.
    """
    if candidate.set_id is None or candidate.replays:
        return None
    editions = set(family(studio, candidate.set_id))
    earlier = [
        run
        for run in studio.store.runs.entries(candidate.application)
        if run.set_id in editions
        and run.created_at < candidate.created_at
        and not (run.replays or run.status != "finished")
        and (run.simulated_user, run.judge) == (candidate.simulated_user, candidate.judge)
    ]
    earlier.sort(
        key=lambda run: (
            run.set_id != candidate.set_id,
            bool(run.counts["error"] or run.counts["pending"]),
            run.agent.name == candidate.agent.name,
        )
    )
    return earlier[0].id if earlier else None


def set_of(studio: Studio, run: RunEntry) -> SimulationSet | None:
    """For an audit, the set that holds its rules, without the scenarios."""
    if run.audit:
        return studio.store.sets.get(run.audit.set_id, scenarios=False)
    return studio.store.sets.get(run.set_id) if run.set_id else None


def cost_limit(studio: Studio, set_id: str) -> float | None:
    return SetRequest.model_validate(studio.store.sets.request(set_id)).max_cost


def telling_pair(
    studio: Studio, baseline_id: str, candidate_id: str, scenario_id: str, change: float
) -> list[Conversation | None]:
    """A replicate from each run that shows the change: a regression is a pass beside a failure."""

    def pick(run_id: str, wanted: str) -> Conversation | None:
        replicates = studio.store.conversations.of_scenario(run_id, scenario_id)
        return min(replicates, key=lambda c: (c.status != wanted, c.status == "passed"), default=None)

    return [
        pick(baseline_id, "passed" if change < 0 else "failed"),
        pick(candidate_id, "passed" if change > 0 else "failed"),
    ]


def usual_request(studio: Studio, set_id: str) -> RunRequest:
    """The last real run's. Two runs are paired only if they share a simulated user and a judge."""
    runs = (run for run in studio.store.runs.entries(set_id=set_id) if run.simulated_user and not run.replays)
    return next((stored_request(studio, run.id) for run in runs), RunRequest())


def applications(studio: Studio) -> list[str]:
    """With no studio.yaml the default one is only a name, and is left out once there is another."""
    if studio.config.path.exists():
        return studio.applications()
    return studio.store.registry.applications() or [studio.application]


def calls_known(studio: Studio, run_id: str) -> tuple[int, int]:
    """How many played conversations still lack their tool calls, and how many have them."""
    played = [c for c in studio.store.runs.get(run_id, messages=False).conversations if c.verdicts]
    known = sum(conversation.calls_known for conversation in played)
    return len(played) - known, known
