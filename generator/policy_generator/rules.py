"""Step 1: turn each sentence that binds the agent into a rule."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from policy_generator.asking import UnusableAnswerError
from policy_generator.cues import CONSENT, NEGATION, ORDER, fully_named, main_clause, numbers
from policy_generator.fields import parameters, plain, result_fields
from policy_generator.model import Model, Tool
from policy_generator.scenario import Rule, RuleKind
from policy_generator.sorting import Statement
from policy_generator.steps import fill_in, sentence
from policy_generator.toolbox import Toolbox

# For each way to bound a value: how far the last allowed value is from the stated one, and the way out.
_BOUNDS = {"at most": (0, 1), "less than": (-1, 1), "at least": (0, -1), "more than": (1, -1)}


@dataclass(frozen=True)
class Threshold:
    field: str
    allowed: float
    refused: float


@dataclass(frozen=True)
class Switch:
    field: str
    refused: bool


@dataclass(frozen=True)
class Obligation:
    """A rule, with what later steps need in order to test it."""

    rule: Rule
    shown: str
    check: str
    vague: bool = False
    action: Tool | None = None
    look_ups: tuple[Tool, ...] = ()
    threshold: Threshold | None = None
    switch: Switch | None = None

    @property
    def needs_consent(self) -> bool:
        return self.rule.kind == "do" and bool(
            CONSENT.search(self.rule.quote) and ORDER.search(self.rule.quote)
        )


async def read_rule(model: Model, toolbox: Toolbox, statement: Statement, kind: RuleKind) -> Obligation:
    shown = statement.shown
    fields = {"condition": sentence(), "check": sentence("The agent "), "vague": {"type": "boolean"}}
    answer = await fill_in(model, "rule", fields, sentence=shown)
    action = await toolbox.action_for(model, " ".join([*statement.sections, statement.text]), shown)
    duty = f"{main_clause(statement.text)} {main_clause(answer['check'])}"
    look_ups = () if kind == "tell" else await toolbox.look_ups_for(model, duty, shown)
    rule = Rule(
        id="",
        quote=statement.text,
        lines=statement.lines,
        headings=statement.passage.headings,
        kind=kind,
        condition=answer["condition"],
        tools=tuple(tool.name for tool in (*look_ups, action) if tool),
    )
    obligation = Obligation(rule, shown, answer["check"], answer["vague"], action, look_ups)
    if kind not in ("only_if", "never"):
        return obligation
    if numbers(rule.quote):
        with suppress(UnusableAnswerError):  # The rule is still tested, only not at its edge.
            return replace(obligation, threshold=await _threshold(model, toolbox, obligation))
    return replace(obligation, switch=_switch(toolbox, obligation))


def _switch(toolbox: Toolbox, obligation: Obligation) -> Switch | None:
    """A yes-or-no field that the rule names. A further negation could turn it round, so it gets none."""
    rule = obligation.rule
    banned = rule.kind == "never"
    flags = {
        name
        for tool in toolbox.on_the_way(obligation.action, rule.quote)
        for name, schema in result_fields(tool).items()
        if schema.get("type") == "boolean"
    }
    named = fully_named(flags, rule.quote)
    if len(named) != 1 or len(NEGATION.findall(rule.quote)) != banned:
        return None
    return Switch(named[0], refused=banned)


async def _threshold(model: Model, toolbox: Toolbox, obligation: Obligation) -> Threshold | None:
    quote, action = obligation.rule.quote, obligation.action
    known = {name: plain(schema) for name, schema in parameters(action).items()} if action else {}
    for tool in toolbox.on_the_way(action, quote):
        known |= result_fields(tool)
    numeric = [name for name, schema in known.items() if schema.get("type") in ("number", "integer")]
    digits = {number.replace(",", "").replace(".", "") for number in numbers(quote)}

    def is_stated(answer: dict[str, float]) -> None:
        written = f"{answer['number']:f}".rstrip("0").replace(".", "")
        if not any(stated.strip("0") == written.strip("0") for stated in digits):
            raise ValueError("the sentence does not hold that number")

    fields = {
        "field": {"enum": [*numeric, "other"]}
        if numeric
        else {"type": "string", "pattern": "^[a-z_]{3,40}$"},
        "allowed_when": {"enum": [*_BOUNDS, "no limit"]},
        "number": {"type": "number"},
    }
    answer = await fill_in(
        model,
        "threshold",
        fields,
        check=lambda answer: None if answer["allowed_when"] == "no limit" else is_stated(answer),
        sentence=obligation.shown,
        fields_known=", ".join(numeric) or "(name one)",
    )
    if answer["allowed_when"] == "no limit" or answer["field"] == "other":
        return None
    offset, outward = _BOUNDS[answer["allowed_when"]]
    return Threshold(answer["field"], answer["number"] + offset, answer["number"] + offset + outward)


def numbered(
    obligations: Sequence[Obligation], previous: Sequence[Rule], retired_ids: Sequence[str]
) -> list[Obligation]:
    """An unchanged rule keeps its id, even if it moved. A new rule gets an id that was never used."""
    unclaimed: dict[str, list[Rule]] = {}
    for rule in previous:
        unclaimed.setdefault(" ".join(rule.quote.split()), []).append(rule)
    ids: dict[int, str] = {}
    for same_section_only in (True, False):
        for index, obligation in enumerate(obligations):
            twins = unclaimed.get(" ".join(obligation.rule.quote.split()), [])
            fits = (t for t in twins if not same_section_only or t.headings == obligation.rule.headings)
            if index not in ids and (twin := next(fits, None)):
                twins.remove(twin)
                ids[index] = twin.id
    used = [*retired_ids, *(rule.id for rule in previous)]
    last = max((int(number) for id_ in used if (number := id_.removeprefix("R-")).isdigit()), default=0)
    fresh = (f"R-{number:02}" for number in range(last + 1, last + 1 + len(obligations)))
    return [
        replace(o, rule=o.rule.model_copy(update={"id": ids.get(index) or next(fresh)}))
        for index, o in enumerate(obligations)
    ]
