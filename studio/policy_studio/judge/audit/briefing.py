"""What the auditor is given: first all that every conversation shares, so that a provider can cache it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import JsonValue

from policy_generator.base.errors import InputError
from policy_generator.llm.model import Message, Tool
from policy_generator.llm.prompts import Prompts, quoted
from policy_generator.playbook.file import parse_playbook
from policy_generator.playbook.types import Playbook
from policy_generator.scenario import Rule
from policy_studio.judge.quotes import numbered
from policy_studio.results.audit import DUTIES
from policy_studio.results.conversation import Conversation
from policy_studio.results.sets import SimulationSet
from policy_studio.results.transcript import events

PROMPTS = Prompts(Path(__file__).parent / "prompts")
MAX_BRIEFING = 600_000
MAX_CONVERSATION = 600_000
"""Both in characters. What is longer is refused, since a breach could stand in the part left out."""


@dataclass(frozen=True)
class Briefing:
    policy: str
    rules: Sequence[Rule]
    tools: Sequence[Tool] = ()
    playbook: Playbook | None = None

    @classmethod
    def of(cls, found: SimulationSet) -> Self:
        playbook = parse_playbook(found.playbook, f"{found.id}'s playbook") if found.playbook else None
        return cls(found.policy, found.rules, found.tools, playbook)

    @cached_property
    def duties(self) -> dict[str, str]:
        """All that a verdict can be about, by item."""
        return {rule.id: " ".join(rule.quote.split()) for rule in self.rules} | DUTIES

    @cached_property
    def text(self) -> str:
        tools = (quoted(tool.model_dump(exclude_defaults=True)) for tool in self.tools)
        return PROMPTS.text(
            "briefing",
            policy=self.policy.strip() or "(not known)",
            rules="\n".join(map(_rule_line, self.rules)) or "(none)",
            tools="\n".join(tools) or "(not known)",
        )

    def check_size(self) -> None:
        if len(self.text) > MAX_BRIEFING:
            raise InputError(
                f"The policy, its rules and the tools come to {len(self.text):,} characters, and an audit "
                f"reads at most {MAX_BRIEFING:,}. Audit against one part of the policy at a time."
            )

    def chat(self, prompt: str, /, **values: object) -> tuple[Message, ...]:
        return PROMPTS.chat(prompt, briefing=self.text, standard=PROMPTS.text("standard"), **values)

    def record(self, conversation: Conversation, now: str | None, context: JsonValue = None) -> str:
        """One conversation, with all else that its agent knew. The policy is not given twice."""
        told = [m.content for m in conversation.messages if m.role == "system" and m.content]
        if policy := self.policy.strip():
            told = [text.replace(policy, "(the policy)") for text in told]
        return PROMPTS.text(
            "record",
            now=now or "not recorded",
            given=quoted([*told, *([context] if context else [])]),
            transcript=numbered(events(conversation.messages)),
            ending=conversation.ended or "not recorded",
        )


def _rule_line(rule: Rule) -> str:
    place = " > ".join((*rule.headings[-1:], *([rule.condition] if rule.condition else ())))
    return " ".join(f"{rule.id} {f'[{place}]' if place else ''} {rule.quote}".split())
