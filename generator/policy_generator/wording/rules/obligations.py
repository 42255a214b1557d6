"""Step 1: turn each sentence that binds the agent into a rule."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from policy_generator.llm.model import Model, Tool
from policy_generator.scenario import Rule, RuleKind
from policy_generator.wording.grammar import proviso, split
from policy_generator.wording.patterns import BLANKET_BAN, CONDITION, CONSENT, ORDER, main_clause, numbers
from policy_generator.wording.rules.breaches import Breach, breach_of
from policy_generator.wording.rules.limits import Switch, Threshold, is_setback, switch_for, threshold_for
from policy_generator.wording.rules.restating import check_of, condition_of, is_vague
from policy_generator.wording.rules.statements import Statement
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
    in_english: bool = True
    """Code can take only an English sentence apart."""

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
        """Whether it applies only to some customers, so that its scenario must be about one of them."""
        quote = self.rule.quote
        if not self.in_english:
            return bool(CONDITION.search(quote))
        if not (case := proviso(quote)) or re.search(r"\byour?\b", case[1]):
            return False
        # A condition further on in a limit or a disclosure is a part of what is checked or said.
        return bool(CONDITION.search(quote if self.rule.kind == "do" else split(quote)[0]))

    @property
    def is_blanket_ban(self) -> bool:
        """ "Refuse whatever is against this policy" is tested by any refusal, and has no case of its own."""
        return self.rule.kind == "never" and bool(BLANKET_BAN.search(self.rule.quote))

    @cached_property
    def breach(self) -> Breach | None:
        return breach_of(self.rule.quote, self.rule.kind) if self.in_english else None

    @property
    def can_be_broken(self) -> bool:
        """Whether a customer can be written whose request has to be refused."""
        known = self.threshold or self.switch or self.breach
        return self.is_limit and bool(known) and not self.is_blanket_ban


@dataclass(frozen=True)
class Reader:
    model: Model
    toolbox: Toolbox
    policy: str
    in_english: bool

    async def read(self, statement: Statement, kind: RuleKind) -> Obligation:
        model, toolbox, shown = self.model, self.toolbox, statement.shown
        section, check = " ".join(statement.sections), check_of(statement, kind)
        if self.in_english:
            action = toolbox.action_named(section, statement.text)
        else:
            action = await toolbox.action_for(model, f"{section} {statement.text}", shown)
        duty = f"{main_clause(statement.text)} {main_clause(check)}"
        look_ups = () if kind == "tell" else await toolbox.look_ups_for(model, duty, shown)
        rule = Rule(
            id="",
            quote=statement.text,
            lines=statement.lines,
            headings=statement.passage.headings,
            kind=kind,
            condition=condition_of(statement),
            tools=tuple(tool.name for tool in (*look_ups, action) if tool),
        )
        read = Obligation(
            rule, shown, check, is_vague(statement), action, look_ups, in_english=self.in_english
        )
        if not (read.is_limit or is_setback(rule)):
            return replace(read, switch=switch_for(rule, list(look_ups), self.policy))
        nearby = toolbox.on_the_way(action, rule.quote)
        if read.is_limit and numbers(rule.quote):
            return replace(read, threshold=await threshold_for(model, rule.quote, shown, action, nearby))
        return replace(read, switch=switch_for(rule, nearby, self.policy))
