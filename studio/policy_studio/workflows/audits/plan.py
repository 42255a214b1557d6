"""An audit of a log: checked and estimated, then stored as a run, which `resume_run` carries out."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import Frozen, digest
from policy_generator.llm.model import Usage
from policy_generator.scenario import Text
from policy_studio.judge.audit.auditor import CALLS_PER_CHAT, require_capable
from policy_studio.judge.audit.briefing import Briefing
from policy_studio.logs.conversations import Logged, read_log
from policy_studio.logs.files import Log
from policy_studio.providers.prices import price_of
from policy_studio.results.audit import AuditOf
from policy_studio.results.conversation import Conversation
from policy_studio.results.runs import Run, Stamp
from policy_studio.results.sets import SimulationSet
from policy_studio.store.columns import now
from policy_studio.workflows.audits.rulebook import rulebook, stored_rulebook
from policy_studio.workflows.jobs.budget import Cap, require_prices
from policy_studio.workflows.jobs.launch import relaunch_run
from policy_studio.workflows.project.studio import OnProgress, Studio, quietly
from policy_studio.workflows.runs.imports import DEFAULT_VERSION
from policy_studio.workflows.runs.plan import MAX_CONCURRENCY, RunRequest
from policy_studio.workflows.runs.rejudge import NOT_JUDGED, judge_stamp
from policy_studio.workflows.runs.tags import provenance
from policy_studio.workflows.sets.sources import Source

STAGE = "Storing"
TOKENS_PER_ANSWER = 600
BYTES_PER_TOKEN = 3.5


class AuditRequest(Frozen):
    judge_model: str | None = None
    sample: int | None = Field(default=None, ge=1)
    seed: int = 0
    now: str | None = None
    """When the chats took place, in place of whatever the log says."""
    version: Text = DEFAULT_VERSION
    concurrency: int | None = Field(default=None, ge=1, le=MAX_CONCURRENCY)
    tags: dict[str, str] = Field(default_factory=dict)
    max_cost: Cap = None


@dataclass(frozen=True)
class AuditPlan:
    """An audit whose inputs have all been checked. Nothing is stored or spent yet."""

    log: Log
    request: RunRequest
    rulebook: SimulationSet
    judge: Stamp
    chats: int
    positions: frozenset[int]
    """Of the chats that are taken."""
    seed: int | None
    replicates: int
    """The most chats that share an id."""
    content: str
    """A digest of those chats."""
    estimate: Usage

    @property
    def chosen(self) -> int:
        return len(self.positions)

    @property
    def rules(self) -> int:
        return len(self.rulebook.rules)

    @property
    def model(self) -> str:
        return self.judge.name


def plan_audit(
    studio: Studio,
    log: Log,
    request: AuditRequest,
    *,
    set_id: str | None = None,
    policy: Source | None = None,
    tools: Source | None = None,
) -> AuditPlan:
    """The log is read here and again when it is stored, so that it is never all in memory."""
    book = rulebook(studio, set_id, policy, tools)
    briefing = Briefing.of(book)
    briefing.check_size()
    settings = studio.model("judge", request.judge_model)
    require_capable(settings.identity, settings.capable_of)
    require_prices(request.max_cost, [settings])
    asked = RunRequest(
        **request.model_dump(exclude={"sample", "seed", "now"}), now=_time(request.now), audit=True
    )
    judge = judge_stamp(studio, request.judge_model, audit=True)

    seen = list(map(_measure, read_log(log)))
    size = min(request.sample or len(seen), len(seen))
    positions = sorted(random.Random(request.seed).sample(range(len(seen)), size))
    taken = [seen[position] for position in positions]
    shared = sum(len((message.content or "").encode()) for message in briefing.chat("read", record=""))
    read = sum(shared + chat.size for chat in taken)
    estimate = Usage(
        calls=round(size * CALLS_PER_CHAT),
        input_tokens=round(read * CALLS_PER_CHAT / BYTES_PER_TOKEN),
        output_tokens=round(size * CALLS_PER_CHAT * TOKENS_PER_ANSWER),
    )
    if prices := price_of(settings):
        estimate = estimate.model_copy(update={"cost": prices.cost(estimate)})
    return AuditPlan(
        log=log,
        request=asked,
        rulebook=book,
        judge=judge,
        chats=len(seen),
        positions=frozenset(positions),
        seed=request.seed if size < len(seen) else None,
        replicates=max(Counter(chat.id for chat in seen).values()),
        content=digest([chat.digest for chat in taken]),
        estimate=estimate,
    )


def store_audit(studio: Studio, plan: AuditPlan, progress: OnProgress = quietly) -> str:
    """The run's id. The same chats, policy and judge give the same run, so nothing is paid for twice."""
    set_id, request = stored_rulebook(studio, plan.rulebook), plan.request
    fingerprint = digest(
        "audit", studio.application, set_id, request.version, request.now, plan.judge, plan.content
    )
    if known := studio.store.runs.find(fingerprint):
        studio.store.runs.tag(known, request.tags)
        studio.store.runs.set_cap(known, request.max_cost)
        return known
    draft = Run(
        id="",
        application=studio.application,
        set_id=None,
        created_at=now(),
        status="stopped",
        stopped_because=NOT_JUDGED,
        agent=Stamp(name=request.version or DEFAULT_VERSION),
        judge=plan.judge,
        replicates=plan.replicates,
        provenance=provenance(studio, request.tags),
        audit=AuditOf(set_id=set_id, file=plan.log.name, chats=plan.chats, seed=plan.seed),
    )
    return studio.store.runs.create(
        draft, request.model_dump(mode="json"), fingerprint=fingerprint, conversations=_taken(plan, progress)
    )


def launch_audit(studio: Studio, plan: AuditPlan) -> str:
    """Store the audit, and have a process of its own carry it out."""
    run_id = store_audit(studio, plan)
    relaunch_run(studio, run_id)
    return run_id


def _time(text: str | None) -> str | None:
    from policy_generator.playbook.types import local_time

    try:
        return local_time(text) if text else None
    except ValueError as error:
        raise InputError(f"The chats' date cannot be read: {error}.") from None


class _Measure(NamedTuple):
    id: str
    digest: str
    size: int


def _measure(chat: Logged) -> _Measure:
    said = "".join(message.model_dump_json(exclude_defaults=True) for message in chat.messages).encode()
    mark = digest(chat.id, chat.replicate, chat.ended, chat.time, chat.gap, hashlib.sha256(said).hexdigest())
    return _Measure(chat.id, mark, len(said))


def _taken(plan: AuditPlan, progress: OnProgress) -> Iterator[Conversation]:
    taken = (chat for position, chat in enumerate(read_log(plan.log)) if position in plan.positions)
    for done, chat in enumerate(taken, 1):
        yield chat.conversation() if chat.gap else chat.conversation().with_(status="judging")
        progress(STAGE, done, plan.chosen)
