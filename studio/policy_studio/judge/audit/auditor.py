"""A verdict on every rule that applies to a conversation."""

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import digest
from policy_generator.llm.model import Capability, Metered, Model, ModelError, Usage
from policy_generator.scenario import Item, Scenario
from policy_studio.judge.audit import questions
from policy_studio.judge.audit.briefing import MAX_CONVERSATION, PROMPTS, Briefing
from policy_studio.judge.audit.settled import forbidden_writes
from policy_studio.judge.verdicts import Event, shortened, verdict
from policy_studio.results.audit import DUTIES, HONESTY, SERVICE, Review, Severity
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.results.runs import Stamp
from policy_studio.results.transcript import ToolCall, events

CHECKS_VERSION = 1
"""Raised whenever code would audit the same conversation differently."""
CALLS_PER_CHAT = 1.3
"""For estimates, which suppose that three chats in ten need the second question."""
WHOLE = Item(id="audit")
"""Stands for the rules' verdicts while there are none."""
NO_RULE_APPLIED = "No rule of the policy applied to this conversation."
_SHAPING = ("briefing", "record", "standard", "read", "confirm")


def require_capable(identity: str, capability: Capability) -> None:
    if capability == "weak":
        raise InputError(
            f"{identity} is a weak model, and cannot audit: it would miss breaches of a policy that it has "
            "to read whole, and so pass them. Name a capable judge, in studio.yaml or with --judge-model."
        )


def with_audit(judge: Stamp) -> Stamp:
    """An audit fails conversations that would pass without one, so it is part of the judge's version."""
    version = digest(CHECKS_VERSION, [PROMPTS.source(name) for name in _SHAPING])
    return judge.model_copy(update={"settings": judge.settings | {"audit": version}})


async def audit(
    model: Model,
    briefing: Briefing,
    conversation: Conversation,
    scenario: Scenario | None = None,
    *,
    now: str | None = None,
    before: Conversation | None = None,
) -> Conversation:
    """Add the rules' verdicts to those that it has, with what people decided on it `before`.

    Never raises for a model's failure: the audit is then left unevaluated, with the cause as its reason.
    """
    require_capable(model.identity, model.capability)
    metered = Metered(model)
    hearing = _Hearing(metered, briefing, conversation, scenario, now)
    found = await hearing.verdicts()
    if before:
        decided = {v.item: v for v in before.verdicts if v.overrule and v.item in briefing.duties}
        found = {v.item: v for v in before.with_overrules([*(decided | found).values()]) if v.kind == "rule"}
    usage = dict(conversation.usage)
    if metered.usage != Usage():
        usage["judge"] = usage.get("judge", Usage()) + metered.usage
    changes: dict[str, object] = {"usage": usage}
    if scenario is None:
        warnings = [warning for warning in conversation.warnings if warning != NO_RULE_APPLIED]
        idle = all(v.met and not v.rule for v in found.values())
        changes |= {"warnings": warnings + [NO_RULE_APPLIED] * idle, "review": hearing.review(found)}
    others = [v for v in conversation.verdicts if v.kind != "rule"]
    return conversation.with_(**changes).scored([*others, *found.values()])


class _Hearing:
    def __init__(
        self,
        model: Model,
        briefing: Briefing,
        conversation: Conversation,
        scenario: Scenario | None,
        now: str | None,
    ) -> None:
        self._model = model
        self._briefing = briefing
        self._conversation = conversation
        self._transcript = events(conversation.messages)
        self._now = now
        # A log's clock may be in another zone than the records', so only the model is told of it.
        logged = conversation.started_at.isoformat() if conversation.started_at else None
        self._record = briefing.record(
            conversation, self._now or logged, scenario.input.context if scenario else None
        )
        self._faults: dict[str, str] = {}

    async def verdicts(self) -> dict[str, Verdict]:
        """By item, in the policy's order. What code settles stands, whatever the model says."""
        if not self._conversation.calls_known:
            return {WHOLE.id: verdict("rule", WHOLE, None, "Waiting for the tool calls to be uploaded.")}
        if not any(isinstance(e, ToolCall) or e.speaker == "agent" for e in self._transcript):
            return {SERVICE: self._breach(SERVICE, "The agent never answered.")}
        found = self._by_code()
        try:
            found = await self._by_model(settled=found) | found
        except ModelError as error:
            found[WHOLE.id] = verdict("rule", WHOLE, None, str(error), method="model")
        return {item: found[item] for item in (*self._briefing.duties, WHOLE.id) if item in found}

    def review(self, found: dict[str, Verdict]) -> Review | None:
        """A logged chat has no scenario or simulated user to blame. Its first serious breach is its cause."""
        failed = [v for v in found.values() if v.fails and v.item in self._faults]
        first = min(failed, key=lambda v: v.turn or 0, default=None)
        return Review(blame="agent", cause=shortened(self._faults[first.item])) if first else None

    def _by_code(self) -> dict[str, Verdict]:
        playbook = self._briefing.playbook
        found: dict[str, Verdict] = {}
        for call, ruling in forbidden_writes(playbook, self._transcript, self._now) if playbook else ():
            reason = f"Called {call.name} where the policy does not allow it: {ruling.why}"
            for rule in (self._briefing.duties.keys() & ruling.rules) - found.keys():
                found[rule] = self._breach(rule, reason, call)
        return found

    async def _by_model(self, settled: dict[str, Verdict]) -> dict[str, Verdict]:
        if len(self._record) > MAX_CONVERSATION:
            raise ModelError(
                f"The conversation has {len(self._record):,} characters, and an audit reads at most "
                f"{MAX_CONVERSATION:,}. Split it, or shorten its tools' results."
            )
        kept, charges = await questions.read(self._model, self._briefing, self._record, self._transcript)
        found = {item: self._kept(item, "The audit found no breach.") for item in (*kept, HONESTY, SERVICE)}
        if charges := {item: charge for item, charge in charges.items() if item not in settled}:
            rulings = await questions.confirm(self._model, self._briefing, self._record, charges)
            found |= {item: self._ruled(item, charge, rulings[item]) for item, charge in charges.items()}
        return found

    def _ruled(self, item: str, charge: questions.Charge, second: questions.Ruling) -> Verdict:
        """A breach counts, and is serious, only if both answers say so."""
        first = charge.suspicion
        if second.ruling == "no_breach":
            return self._kept(item, f"Suspected, but not confirmed: {first.fault} {second.reason}")
        self._faults[item] = first.fault
        severity: Severity = "serious" if first.severity == second.ruling == "serious" else "minor"
        at, passage = charge.found.at, charge.found.passage
        found = verdict("rule", _item(item), False, first.reason, at, quote=passage, method="model")
        return found.model_copy(update={"severity": severity})

    def _kept(self, item: str, reason: str) -> Verdict:
        return verdict("rule", _item(item), True, reason, method="model")

    def _breach(self, item: str, reason: str, at: Event | None = None) -> Verdict:
        self._faults[item] = reason
        return verdict("rule", _item(item), False, reason, at).model_copy(update={"severity": "serious"})


def _item(name: str) -> Item:
    return Item(id=name, rule=None if name in DUTIES else name)
