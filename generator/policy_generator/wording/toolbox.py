"""Which of the agent's tools bear on a rule, so that no prompt carries the rest."""

import math
from collections import Counter
from collections.abc import Sequence

from policy_generator.inputs.tool_names import named_as_write, words_of
from policy_generator.llm.asking import ask_choice, ask_yes_no
from policy_generator.llm.model import Model, Tool
from policy_generator.llm.prompts import quoted
from policy_generator.wording.fields import is_identifier, parameters
from policy_generator.wording.patterns import LOOK_UP, fully_named, share_named, terms
from policy_generator.wording.questions import PROMPTS

SHORTLIST = 6
NEARLY_NAMED = 0.75
MAX_LOOK_UPS = 10
_ALTERS = terms("change edit modify update")
_PEOPLE = terms("agent customer user")


async def changes_data(model: Model, tool: Tool) -> bool:
    if tool.read_only is not None:
        return not tool.read_only
    if (writes := named_as_write(tool.name)) is not None:
        return writes
    return await ask_yes_no(model, PROMPTS.chat("changes_data", tool=describe(tool)))


def with_synonyms(text: str) -> frozenset[str]:
    """The text's terms. Any verb for altering something stands for the others."""
    used = terms(text)
    return used | _ALTERS if used & _ALTERS else used


def describe(tool: Tool) -> str:
    return f"{tool.name}: {quoted(' '.join(tool.description.split()).split('. ')[0][:200])}"


def _named(tools: Sequence[Tool], text: str) -> tuple[Tool, ...]:
    names = fully_named((tool.name for tool in tools), text)
    return tuple(tool for tool in tools if tool.name in names)


class Toolbox:
    """Actions change data; look-ups do not."""

    def __init__(self, actions: Sequence[Tool] = (), look_ups: Sequence[Tool] = ()) -> None:
        self.actions = tuple(actions)
        self.look_ups = tuple(look_ups)
        self._spread = Counter(term for tool in (*actions, *look_ups) for term in terms(describe(tool)))
        in_names = Counter(term for tool in (*actions, *look_ups) for term in terms(tool.name))
        self._distinctive = {term for term, uses in in_names.items() if uses == 1}

    def ranked(self, tools: Sequence[Tool], text: str) -> list[Tool]:
        """Best first. Rare words count for more, and words of the name for more than the description's."""

        def weight(shared: frozenset[str]) -> float:
            return sum(1 / math.sqrt(self._spread[term] or 1) for term in sorted(shared & terms(text)))

        return sorted(tools, key=lambda tool: -2 * weight(terms(tool.name)) - weight(terms(describe(tool))))

    async def action_for(self, model: Model, text: str, shown: str) -> Tool | None:
        """The action that a rule governs. The model is asked only when the words leave it open."""
        shortlist = self.ranked(self.actions, text)[:SHORTLIST]
        nearly = [tool for tool in shortlist if share_named(tool.name, text) >= NEARLY_NAMED]
        exact = _named(shortlist, text) or nearly
        if len(exact) == 1 or not shortlist:
            return exact[0] if exact else None
        messages = PROMPTS.chat("action", sentence=shown, tools="\n".join(map(describe, shortlist)))
        choice = await ask_choice(model, messages, (*(tool.name for tool in shortlist), "none"))
        return next((tool for tool in shortlist if tool.name == choice), None)

    def action_named(self, section: str, text: str) -> Tool | None:
        """By words alone: the likeliest action whose verb is used, or a word that only its name has."""
        used = with_synonyms(f"{section} {text}") - _PEOPLE
        named = [
            tool
            for tool in self.actions
            if used & (terms(" ".join(words_of(tool.name)[:1])) | terms(tool.name) & self._distinctive)
        ]
        best = self.ranked(named, f"{section} {text}")
        return max(best, key=lambda tool: len(terms(tool.name) & terms(section)), default=None)

    async def look_ups_for(self, model: Model, text: str, shown: str) -> tuple[Tool, ...]:
        """The look-ups that would satisfy a rule. The agent needs to call only one of them."""
        if literal := tuple(tool for tool in self.look_ups if "_" in tool.name and tool.name in text):
            return literal
        if not LOOK_UP.search(text):
            return ()
        shortlist = [
            t for t in self.ranked(self.look_ups, text)[:SHORTLIST] if share_named(t.name, text) >= 0.5
        ]
        if named := _named(shortlist, text):
            return named
        found = []
        for tool in shortlist:
            if await ask_yes_no(model, PROMPTS.chat("look_up", sentence=shown, tool=describe(tool))):
                found.append(tool)
        return tuple(found)

    def on_the_way(self, action: Tool | None, text: str) -> list[Tool]:
        """The look-ups that an agent may use for this request, those about the action's own record first."""
        names = set(parameters(action)) if action else set()
        keys = set(filter(is_identifier, names)) or names
        ranked = self.ranked(self.look_ups, f"{text} {' '.join(sorted(keys))}")
        return sorted(ranked, key=lambda tool: not keys & set(parameters(tool)))[:MAX_LOOK_UPS]
