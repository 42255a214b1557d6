"""What a run is asked to do, and the conversations that this comes to."""

from collections.abc import Collection, Sequence

from pydantic import Field

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import Frozen
from policy_generator.scenario import Scenario
from policy_studio.providers.settings import ModelSettings
from policy_studio.results.conversation import Conversation, Source
from policy_studio.results.runs import Run, Stamp
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.workflows.audits.rulebook import with_policy
from policy_studio.workflows.jobs.budget import Cap, require_prices
from policy_studio.workflows.project.config import MAX_REPLICATES
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.runs.tags import provenance
from policy_studio.workflows.sets.create import ready_set

MAX_CONCURRENCY = 2048
MAX_CONVERSATIONS = 200_000


class Replay(Frozen):
    """The user's messages up to `turn` are said again, word for word."""

    run_id: str
    scenario_id: str
    replicate: int = 0
    turn: int = Field(ge=1)


class RunRequest(Frozen):
    """Versions and models go by name; None is studio.yaml's choice. It is stored, for resuming."""

    version: str | None = None
    user_model: str | None = None
    judge_model: str | None = None
    replicates: int | None = Field(default=None, ge=1, le=MAX_REPLICATES)
    concurrency: int | None = Field(default=None, ge=1, le=MAX_CONCURRENCY)
    scenarios: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    failed_in: str | None = None
    """A scenario must fit each of `scenarios`, `rules` and `failed_in` that is given."""
    exclude: tuple[str, ...] = ()
    replay: Replay | None = None
    audit: bool | None = None
    """Whether each conversation is judged against the whole policy too. None leaves that to the set."""
    now: str | None = None
    """For an audit of a log: when its chats took place."""
    tags: dict[str, str] = Field(default_factory=dict)
    max_cost: Cap = None


def plan_run(studio: Studio, set_id: str, request: RunRequest) -> tuple[Run, RunRequest]:
    """A run to store, and the request with its version named. Its stamps are only names so far."""
    simulation_set = ready_set(studio, set_id)
    version, _ = studio.version(request.version)
    require_prices(request.max_cost, models_of(studio, request).values())
    if replay := request.replay:
        replayed_words(studio, replay)
        replicates, keys = 1, [(replay.scenario_id, replay.replicate)]
    else:
        replicates = request.replicates or studio.config.replicates
        chosen = _choose(studio, simulation_set, request)
        if len(chosen) * replicates > MAX_CONVERSATIONS:
            raise InputError(
                f"A run holds at most {MAX_CONVERSATIONS:,} conversations. Use fewer replicates."
            )
        keys = [(scenario.id, replicate) for scenario in chosen for replicate in range(replicates)]
    draft = Run(
        id="",
        application=studio.application,
        set_id=set_id,
        set_digest=simulation_set.digest,
        created_at=now(),
        status="running",
        agent=Stamp(name=version),
        simulated_user=Stamp(name=studio.model("simulated_user", request.user_model).identity),
        judge=Stamp(name=studio.model("judge", request.judge_model).identity),
        replicates=replicates,
        replays=replay.run_id if replay else None,
        provenance=provenance(studio, request.tags),
        conversations=tuple(Conversation(scenario_id=id, replicate=number) for id, number in keys),
    )
    audit = settle_audit(studio, simulation_set, request)
    return draft, request.model_copy(update={"version": version, "audit": audit})


def settle_audit(studio: Studio, simulation_set: SimulationSet, request: RunRequest) -> bool:
    """By default a set with a playbook is audited, if the judge is capable of it."""
    judge = studio.model("judge", request.judge_model)
    if request.audit is None:
        return bool(simulation_set.playbook and simulation_set.policy) and judge.capable_of == "strong"
    if request.audit:
        from policy_studio.judge.audit.auditor import require_capable
        from policy_studio.judge.audit.briefing import Briefing

        require_capable(judge.identity, judge.capable_of)
        Briefing.of(with_policy(simulation_set)).check_size()
    return request.audit


def models_of(studio: Studio, request: RunRequest) -> dict[Source, ModelSettings]:
    """The models that the run calls. Only a `prompt` agent's is among them."""
    models: dict[Source, ModelSettings] = {
        "simulated_user": studio.model("simulated_user", request.user_model),
        "judge": studio.model("judge", request.judge_model),
    }
    if model := studio.version_model(studio.version(request.version)[1]):
        models["agent"] = model
    return models


def plan_replay(studio: Studio, replay: Replay, version: str | None = None) -> tuple[str, RunRequest]:
    """The set and the request that replay a conversation, with the models of its own run."""
    source = studio.store.runs.entry(replay.run_id)
    if source.set_id is None:
        raise InputError(f"{source.id} holds chats that have no scenario, so they cannot be replayed.")
    asked = stored_request(studio, source.id)
    return source.set_id, RunRequest(
        version=version or asked.version,
        user_model=asked.user_model,
        judge_model=asked.judge_model,
        replay=replay,
        audit=bool(asked.audit),
    )


def replayed_words(studio: Studio, replay: Replay) -> tuple[str, ...]:
    from policy_studio.runner.play import said_until

    key = (replay.scenario_id, replay.replicate)
    return said_until(studio.store.conversations.get(replay.run_id, key), replay.turn)


def stored_request(studio: Studio, run_id: str) -> RunRequest:
    return RunRequest.model_validate(studio.store.runs.request(run_id))


def unattended(studio: Studio, run_id: str) -> str | None:
    """A warning, if the run waits for workers and none has it in hand."""
    store = studio.store
    if store.runs.with_workers(run_id) and not store.queue.live_workers(run_id):
        return (
            f"{run_id} has no live worker. Start one with `policy-studio worker`. One that is "
            "running may be busy with an older run, or have refused this one: see its output."
        )
    return None


def _choose(studio: Studio, simulation_set: SimulationSet, request: RunRequest) -> Sequence[Scenario]:
    if not (chosen := simulation_set.scenarios):
        raise InputError(f"{simulation_set.id} holds a policy for audits, and no scenarios. Run another set.")
    _require(simulation_set, "scenario", request.scenarios + request.exclude, {s.id for s in chosen})
    _require(simulation_set, "scenario that cites", request.rules, {r for s in chosen for r in _rules(s)})
    wanted = {s.id for s in chosen if not request.rules or _rules(s) & set(request.rules)}
    wanted -= set(request.exclude)
    if request.scenarios:
        wanted &= set(request.scenarios)
    if request.failed_in:
        earlier = studio.store.runs.get(request.failed_in, messages=False)
        if earlier.set_digest != simulation_set.digest:
            raise InputError(f"{earlier.id} is a run of another set. Name a run of {simulation_set.id}.")
        wanted &= {c.scenario_id for c in earlier.conversations if c.status == "failed"}
    if not wanted:
        raise InputError(f"No scenario of {simulation_set.id} fits that choice, so there is nothing to run.")
    return [scenario for scenario in chosen if scenario.id in wanted]


def _rules(scenario: Scenario) -> set[str]:
    return scenario.cited_rules | set(scenario.rules)


def _require(simulation_set: SimulationSet, what: str, named: Sequence[str], known: Collection[str]) -> None:
    for id in named:
        if id not in known:
            raise InputError(
                f'{simulation_set.id} has no {what} "{id}". '
                f"`policy-studio sets show {simulation_set.id}` lists them."
            )
