"""A verdict for every item of a scenario. Code decides whatever it can, and a model the rest."""

from collections.abc import Sequence

from policy_generator.llm.model import Message, Metered, Model, ModelError, Tool, Usage
from policy_generator.llm.together import each
from policy_generator.scenario import Rule, Scenario
from policy_studio.judge import careful, claims, quick
from policy_studio.judge.checks import Check, Checks, Question
from policy_studio.judge.statements import Finding
from policy_studio.judge.verdicts import Event, verdict
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.results.runs import Stamp
from policy_studio.results.transcript import events

CHECKS_VERSION = 3
"""Raised whenever code would judge the same conversation differently, so that such runs are not paired."""
AT_ONCE = 8
"""Questions about one conversation that a capable model is asked together."""


class Judge:
    """`rules` and `tools` are the set's. They tell a model what an item means and what the agent could do."""

    def __init__(self, model: Model, rules: Sequence[Rule] = (), tools: Sequence[Tool] = ()) -> None:
        self._model = model
        self._rules = {rule.id: rule for rule in rules}
        self._tools = tools

    @property
    def stamp(self) -> Stamp:
        settings = {
            "model": self._model.identity,
            "prompts": careful.PROMPTS.digest,
            "checks": CHECKS_VERSION,
            "capability": self._model.capability,
        }
        return Stamp.model_validate({"name": self._model.identity, "settings": settings})

    async def score(self, scenario: Scenario, conversation: Conversation) -> Conversation:
        """Never raises for a model's failure: that item is left unevaluated, with the cause as its reason."""
        model = Metered(self._model)
        weak = model.capability == "weak"
        transcript = events(conversation.messages)
        setting = careful.background(today(scenario), self._tools, transcript)

        async def settle(check: Check) -> Verdict:
            if isinstance(check, Verdict):
                return check
            if weak and check.by_code and check.statement.about == "words":  # It cannot judge a meaning.
                return check.by_code
            try:
                return check.answered(await self._examine(model, check, setting))
            except ModelError as error:
                return verdict(check.kind, check.item, None, str(error), method="model")

        checks = Checks(scenario, self._tools, conversation, transcript).all()
        verdicts = await each(
            "", settle, checks, progress=lambda *_: None, concurrency=1 if weak else AT_ONCE
        )
        if model.usage != Usage():
            spent = conversation.usage.get("judge", Usage()) + model.usage
            conversation = conversation.with_(usage={**conversation.usage, "judge": spent})
        return _scored(scenario, self._tools, conversation, transcript, verdicts)

    async def _examine(self, model: Model, question: Question, setting: str) -> Finding:
        if model.capability == "weak":
            return await quick.examine(model, question.statement, question.transcript)
        rule = self._rules.get(question.item.rule or "")
        return await careful.examine(model, question.statement, question.transcript, setting, rule)


def today(scenario: Scenario) -> str | None:
    now = scenario.input.context.get("now") or (scenario.world and scenario.world.now)
    return str(now) if now else None


def code_verdicts(
    scenario: Scenario, messages: Sequence[Message], tools: Sequence[Tool] = ()
) -> list[Verdict]:
    """All that code alone can say of these messages. What only a model could decide is left out."""
    conversation = Conversation(scenario_id=scenario.id, messages=tuple(messages))
    checks = Checks(scenario, tools, conversation, events(messages)).all()
    found = (check.by_code if isinstance(check, Question) else check for check in checks)
    return [check for check in found if check]


def score_by_code(scenario: Scenario, conversation: Conversation, tools: Sequence[Tool] = ()) -> Conversation:
    """Scored if code can decide every item, and otherwise left in `judging`."""
    transcript = events(conversation.messages)
    checks = Checks(scenario, tools, conversation, transcript).all()
    verdicts = [check for check in checks if isinstance(check, Verdict)]
    if len(verdicts) < len(checks):
        return conversation.with_(status="judging")
    return _scored(scenario, tools, conversation, transcript, verdicts)


def _scored(
    scenario: Scenario,
    tools: Sequence[Tool],
    conversation: Conversation,
    transcript: Sequence[Event],
    verdicts: Sequence[Verdict],
) -> Conversation:
    """What a person decided about a transcript stands, whichever judge reads it next."""
    noticed = claims.warnings(scenario, tools, transcript, calls_known=conversation.calls_known)
    others = (warning for warning in conversation.warnings if not warning.startswith(claims.KINDS))
    return conversation.with_(warnings=(*others, *noticed)).scored(conversation.with_overrules(verdicts))
