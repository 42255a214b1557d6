"""A verdict for every item of a scenario. Code decides whatever it can, and a model the rest."""

from collections.abc import Sequence

from policy_generator.llm.model import Capability, Completion, Metered, Model, ModelError, Request, Usage
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import AnyItem, Behavior, Disclosure, ExpectedCall, Item, ItemKind, Scenario
from policy_studio.judge import careful, claims, quick
from policy_studio.judge.calls import OTHER_CALLS, Calls
from policy_studio.judge.disclosures import Replies
from policy_studio.judge.statements import Statement
from policy_studio.judge.verdicts import Event, shown, verdict
from policy_studio.results.conversation import Conversation, Verdict, VerdictKind
from policy_studio.results.runs import Stamp
from policy_studio.results.transcript import Said, ToolCall, events

CHECKS_VERSION = 2
"""Raised whenever code would judge the same conversation differently, so that such runs are not paired."""

_GOAL, _ENDING = Item(id="goal"), Item(id="ending")
_AWAITED = "Waiting for the tool calls to be uploaded."


class Judge:
    def __init__(self, model: Model) -> None:
        self._model = model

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
        transcript = events(conversation.messages)
        verdicts = await _Hearing(model, scenario, conversation, transcript).verdicts()
        usage = dict(conversation.usage)
        if model.usage != Usage():
            usage["judge"] = usage.get("judge", Usage()) + model.usage
        noticed = claims.warnings(scenario, transcript) if conversation.calls_known else ()
        others = (w for w in conversation.warnings if not w.startswith((claims.UNBACKED, claims.UNREADABLE)))
        judged = conversation.with_(usage=usage, warnings=(*others, *noticed))
        return judged.scored(_keep_overrules(conversation.verdicts, verdicts))


async def score_by_code(scenario: Scenario, conversation: Conversation) -> Conversation:
    """Scored if code can decide every item, and otherwise left in `judging`."""
    try:
        return await Judge(_NoModel()).score(scenario, conversation)
    except _ModelNeededError:
        return conversation.with_(status="judging")


class _ModelNeededError(Exception):
    pass


class _NoModel:
    identity = "none"
    capability: Capability = "strong"

    async def complete(self, request: Request) -> Completion:
        raise _ModelNeededError


def _keep_overrules(earlier: Sequence[Verdict], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """What a person decided about a transcript stands, whichever judge reads it next."""
    decided = {(v.kind, v.item): v.overrule for v in earlier if v.overrule}
    return [
        v.model_copy(update={"overrule": decided[v.kind, v.item]}) if (v.kind, v.item) in decided else v
        for v in verdicts
    ]


class _Hearing:
    """One conversation before the judge."""

    def __init__(
        self, model: Model, scenario: Scenario, conversation: Conversation, transcript: Sequence[Event]
    ) -> None:
        self._model = model
        self._scenario = scenario
        self._conversation = conversation
        self._transcript = transcript
        self._replies = Replies(transcript)
        self._calls = Calls(scenario.expected, [e for e in transcript if isinstance(e, ToolCall)])
        self._calls_known = conversation.calls_known

    async def verdicts(self) -> list[Verdict]:
        expected = self._scenario.expected
        found = [await self._item(kind, item) for kind, item in expected.items]
        if all(isinstance(item, ExpectedCall) and item.optional for _, item in expected.items):
            found.append(await self._goal())
        if expected.no_other_calls_to:
            awaited = verdict("other_calls", OTHER_CALLS, None, _AWAITED)
            found.append(self._calls.check_others() if self._calls_known else awaited)
        if self._conversation.ended == "unanswered":
            last = next((e for e in reversed(self._transcript) if isinstance(e, Said)), None)
            found.append(verdict("ending", _ENDING, False, "The agent left the user unanswered.", last))
        return found

    async def _item(self, kind: ItemKind, item: AnyItem) -> Verdict:
        if isinstance(item, Behavior):
            statement = Statement(item.text)
            # A `never` item that is also worded as a prohibition forbids once, not twice.
            wanted = not item.never or statement.forbidden_deed is not None
            return await self._ask(kind, item, statement, self._transcript, wanted=wanted)
        if isinstance(item, Disclosure):
            return await self._disclosure(kind, item)
        if not self._calls_known:
            return verdict(kind, item, None, _AWAITED)
        if isinstance(item, ExpectedCall):
            return await self._expected_call(item)
        return self._calls.check_forbidden(item)

    async def _disclosure(self, kind: ItemKind, item: Disclosure) -> Verdict:
        required = kind == "disclosure"
        call = self._calls.first(item.before) if item.before else None
        if item.values:
            found = (self._replies.check_required if required else self._replies.check_forbidden)(item, call)
        else:
            spoken = [e for e in self._transcript[: call.position if call else None] if isinstance(e, Said)]
            found = await self._ask(kind, item, Statement(_told(item.text), "words"), spoken, wanted=required)
            if call and found.met is False:
                found = found.model_copy(update={"reason": f"Before the call to {call.name}: {found.reason}"})
        said = found.met is required
        if said and item.before and not self._calls_known:
            return verdict(kind, item, None, _AWAITED)
        return found

    async def _expected_call(self, item: ExpectedCall) -> Verdict:
        found = self._calls.check_expected(item)
        call = self._calls.satisfying(item.id)
        if not (item.confirmed and found.met and call):
            return found
        earlier = self._transcript[: call.position]
        text = f"The customer has agreed to this action, and has not taken that back: {shown(call)}"
        consent = await self._ask("tool_call", item, Statement(text, "consent"), earlier)
        if consent.met is False:
            reason = f"Called {call.name} without the user's agreement. {consent.reason}"
            return verdict("tool_call", item, False, reason, call, method=consent.method)
        return consent

    async def _goal(self) -> Verdict:
        """The simulated user watches for the goal only in a scenario that has no items."""
        ended = self._conversation.ended
        if ended is None or (self._scenario.expected.items and ended != "goal_reached"):
            text = f"The customer has reached this goal: {quoted(self._scenario.input.persona.goal)}"
            return await self._ask("goal", _GOAL, Statement(text, "goal"), self._transcript)
        if ended == "goal_reached":
            return verdict("goal", _GOAL, True, "The user's goal was reached.")
        return verdict("goal", _GOAL, False, f"It ended with {ended} before the user's goal was reached.")

    async def _ask(
        self,
        kind: VerdictKind,
        item: Item,
        statement: Statement,
        transcript: Sequence[Event],
        *,
        wanted: bool = True,
    ) -> Verdict:
        examine = quick.examine if self._model.capability == "weak" else careful.examine
        try:
            finding = await examine(self._model, statement, transcript)
        except ModelError as error:
            return verdict(kind, item, None, str(error), method="model")
        met = finding.holds == wanted
        return verdict(kind, item, met, finding.reason, finding.at, quote=finding.quote, method="model")


def _told(text: str) -> str:
    """A disclosure's text is a sentence about the agent, or only names what is to be told."""
    if text.lower().startswith(("the agent ", "agent ")):
        return text
    return f"The agent tells the customer this: {text}"
