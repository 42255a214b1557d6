"""Step 1: turn each sentence that binds the agent into a rule."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from policy_generator.llm.asking import UnusableAnswerError
from policy_generator.llm.model import Model, Tool
from policy_generator.scenario import Rule, RuleKind
from policy_generator.wording.grammar import proviso, split
from policy_generator.wording.patterns import BLANKET_BAN, CONDITION, CONSENT, ORDER, main_clause, numbers
from policy_generator.wording.questions import fill_in, sentence
from policy_generator.wording.rules.breaches import Breach, breach_of
from policy_generator.wording.rules.limits import Switch, Threshold, is_setback, switch_for, threshold_for
from policy_generator.wording.rules.restating import restate
from policy_generator.wording.rules.sorting import Statement
from policy_generator.wording.toolbox import Toolbox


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
    by_wording: bool = False
    """The model is too weak to read it, so code did."""

    @property
    def is_limit(self) -> bool:
        return self.rule.kind in ("only_if", "never")

    @property
    def needs_consent(self) -> bool:
        return self.rule.kind == "do" and bool(
            CONSENT.search(self.rule.quote) and ORDER.search(self.rule.quote)
        )

    @property
    def needs_a_case(self) -> bool:
        """It applies only to some customers, so its scenario has to be about one of them."""
        quote = self.rule.quote
        if self.by_wording and (not (case := proviso(quote)) or re.search(r"\byour?\b", case[1])):
            return False
        # A condition further on in a limit or a disclosure is a part of what is checked or said.
        return bool(
            CONDITION.search(quote if self.rule.kind == "do" or not self.by_wording else split(quote)[0])
        )

    @property
    def is_blanket_ban(self) -> bool:
        """ "Refuse whatever is against this policy" is tested by any refusal, and has no case of its own."""
        return self.rule.kind == "never" and bool(BLANKET_BAN.search(self.rule.quote))

    @cached_property
    def breach(self) -> Breach | None:
        return breach_of(self.rule.quote, self.rule.kind) if self.by_wording else None

    @property
    def can_be_broken(self) -> bool:
        """Whether a customer can be written whose request has to be refused."""
        known = not self.by_wording or self.threshold or self.switch or self.breach
        return self.is_limit and bool(known) and not self.is_blanket_ban


@dataclass(frozen=True)
class Reader:
    model: Model
    toolbox: Toolbox
    policy: str
    by_wording: bool = False

    async def read(self, statement: Statement, kind: RuleKind) -> Obligation:
        model, toolbox, shown = self.model, self.toolbox, statement.shown
        if self.by_wording:
            answer = restate(statement, kind)
            action = toolbox.action_named(" ".join(statement.sections), statement.text)
        else:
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
        read = Obligation(
            rule, shown, answer["check"], answer["vague"], action, look_ups, by_wording=self.by_wording
        )
        if not (read.is_limit or is_setback(rule)):
            return replace(read, switch=switch_for(rule, list(look_ups), self.policy))
        nearby = toolbox.on_the_way(action, rule.quote)
        if read.is_limit and numbers(rule.quote):
            with suppress(UnusableAnswerError):  # The rule is still tested, only not at its edge.
                return replace(read, threshold=await threshold_for(model, rule.quote, shown, action, nearby))
        return replace(read, switch=switch_for(rule, nearby, self.policy))
