"""A rule's condition and check, in the rule's own words. A weak model's restatement often reverses them."""

import re

from policy_generator.scenario import RuleKind
from policy_generator.wording.grammar import (
    AGENT,
    CUSTOMER,
    FINITE,
    MUST,
    as_sentence,
    bare,
    lower,
    proviso,
    split,
    third_person,
)
from policy_generator.wording.patterns import CONDITION, ORDER
from policy_generator.wording.rules.kinds import IMPERATIVE
from policy_generator.wording.rules.statements import Statement

_VAGUE = re.compile(
    r"\b(appropriate|reasonabl|as (needed|necessary|you see fit)|(if|when|where) (needed|necessary|possible)"
    r"|generally|usually|judge?ment|discretion|cautious)",
    re.IGNORECASE,
)


def is_vague(statement: Statement) -> bool:
    return bool(_VAGUE.search(statement.text))


def condition_of(statement: Statement) -> str:
    opening, _ = split(statement.text)
    case = opening or " ".join(proviso(statement.text) or ())
    section = f"the request is about: {statement.sections[-1]}" if statement.sections else "always"
    return as_sentence(case or section)


def check_of(statement: Statement, kind: RuleKind) -> str:
    """What an agent that keeps the rule is seen to do. A sentence that code cannot reword is quoted."""
    opening, main = split(statement.text)
    # A disclosure's order is checked by code.
    case = f" {opening}" if kind == "do" and (ORDER.search(opening) or CONDITION.search(opening)) else ""
    if deed := _deed(main):
        check = re.sub(r"(?<=that )you (?=can|could|will)", "it ", f"The agent {deed}{case}.")
        if not re.search(r"\byour?\b", check):
            return check
    whole = bare(statement.text if FINITE.search(main) else f"{statement.passage.lead} {statement.text}")
    if kind != "tell":
        return f'The agent keeps to this rule: "{whole}."'
    if FINITE.search(main) and not CONDITION.search(main):
        return f"The agent tells the customer that {lower(main)}."
    return f'The agent tells the customer what applies to them of this: "{whole}."'


def _deed(main: str) -> str | None:
    """What follows "The agent", if the clause commands the agent or demands something of the customer."""
    if found := re.fullmatch(rf"(?i){CUSTOMER} {MUST} (?!not |be )(.+)", main):
        return f"gets the customer to {found[1]}"
    if found := re.fullmatch(rf"(?i)(?:{AGENT} {MUST} (?:not|never)|do not|don't|never) (.+)", main):
        return f"does not {found[1]}"
    told = re.fullmatch(rf"(?i){AGENT} {MUST} (.+)", main)
    if not (told or re.match(IMPERATIVE, main, re.IGNORECASE)):
        return None
    command = re.sub("^be sure", "make sure", lower(bare(told[1] if told else main)))
    verb, _, rest = command.partition(" ")
    # A further verb after "and" could not be told from a noun, and would keep its form.
    several = re.search(r"\b(and|or) (?!(the|an?|their|\w+ing) )", rest) or not re.match(IMPERATIVE, command)
    return f"must {command}" if several else f"{third_person(verb)} {rest}".strip()
