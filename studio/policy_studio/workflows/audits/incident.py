"""From a conversation that broke the policy to a scenario in a revised set."""

import asyncio
from dataclasses import dataclass

from policy_generator.base.errors import InputError
from policy_generator.scenario import Scenario
from policy_studio.judge.audit.auditor import require_capable
from policy_studio.judge.audit.briefing import Briefing
from policy_studio.judge.scoring import today
from policy_studio.providers.connect import connect
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.results.sets import SimulationSet
from policy_studio.workflows.audits.drafting import Breach, Incident, write_scenario
from policy_studio.workflows.audits.personal import Disguise, find_disguise
from policy_studio.workflows.audits.rulebook import with_policy
from policy_studio.workflows.project.studio import OnProgress, Studio, quietly
from policy_studio.workflows.runs.plan import stored_request
from policy_studio.workflows.sets.create import ready_set
from policy_studio.workflows.sets.revise import next_scenario_id, revise


@dataclass(frozen=True)
class Added:
    set_id: str
    """Of the revision."""
    scenario: Scenario


def add_scenario(
    studio: Studio,
    run_id: str,
    key: tuple[str, int],
    *,
    set_id: str | None = None,
    model: str | None = None,
    progress: OnProgress = quietly,
) -> Added:
    """By default it revises the newest revision of the run's set, so that incidents add up.

    The run's judge verifies the scenario, and writes it too unless `model` names another.
    """
    run = studio.store.runs.entry(run_id)
    chat = studio.store.conversations.get(run_id, key)
    broken = [v for v in chat.verdicts if v.kind == "rule" and v.stands is False]
    if not broken or not (source_id := run.audit.set_id if run.audit else run.set_id):
        raise InputError(
            f"No audit found a breach in {key[0]} of {run_id}. Choose a conversation that has one."
        )
    studio = studio.for_application(run.application)
    source = studio.store.sets.get(source_id)
    target = with_policy(ready_set(studio, set_id or _newest_revision(studio, source_id)))
    request = stored_request(studio, run_id)
    judging = studio.model("judge", request.judge_model)
    writing = studio.model("generator", model) if model else judging
    for settings in (judging, writing):
        require_capable(settings.identity, settings.capable_of)
    played = next((s for s in source.scenarios if s.id == chat.scenario_id and not run.audit), None)
    logged = chat.started_at.isoformat(timespec="seconds") if chat.started_at else None
    now = today(played) if played else request.now or logged
    briefing, id = Briefing.of(target), next_scenario_id(studio, target.id)
    worst = [verdict for verdict in broken if verdict.fails] or broken

    async def write() -> Scenario:
        async with connect(writing) as writer, connect(judging) as judge:
            disguise = await find_disguise(writer, briefing.record(chat, now), public=briefing.text)
            said = Conversation(scenario_id=id, messages=tuple(map(disguise.message, chat.messages)))
            incident = Incident(said, [_breach(v, source, briefing, disguise) for v in worst], now)
            return await write_scenario(writer, judge, briefing, incident, id, progress)

    scenario = asyncio.run(write())
    return Added(revise(studio, target.id, put=[scenario]).id, scenario)


def _newest_revision(studio: Studio, set_id: str) -> str:
    line = [set_id]
    for entry in reversed(studio.store.sets.entries(studio.application)):
        if entry.status == "ready" and entry.revises in line:
            line.append(entry.id)
    return line[-1]


def _breach(verdict: Verdict, source: SimulationSet, target: Briefing, disguise: Disguise) -> Breach:
    """Another set may number the rule differently, so its words decide."""
    says = Briefing(source.policy, source.rules).duties[verdict.item]
    twins = [rule.id for rule in target.rules if target.duties[rule.id] == says]
    rule = verdict.rule if verdict.rule in twins else next(iter(twins), None)
    reason = verdict.overrule.reason if verdict.met and verdict.overrule else verdict.reason
    return Breach(rule=rule, says=says, turn=verdict.turn, reason=disguise.text(reason))
