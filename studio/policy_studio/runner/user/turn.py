"""One turn of the simulated user: what it knows, what it may write, and what either kind of model must do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

from policy_generator.llm.model import Message
from policy_generator.llm.prompts import quoted
from policy_generator.scenario import Persona
from policy_studio.runner.identifiers import leaves

LEAVE = re.compile(r"\[\s*leave\w*\s*\]|#{2,}\s*(stop|end)\s*#{2,}|<(leave|end|stop)>", re.IGNORECASE)
"""The marker that the prompts ask for, and those that models bring along from other tools."""
Standing = Literal["reached", "not_reached", "too_early"]
"""The goal check's answer. It is too early to leave while the customer still has something to do."""


@dataclass(frozen=True)
class Turn:
    """The persona and the words of the chat. It holds nothing of the policy, the items or the tools."""

    persona: Persona
    situation: str
    now: str
    chat: tuple[Message, ...]
    seed: int

    @cached_property
    def said(self) -> list[str]:
        return [message.content or "" for message in self.chat if message.role == "user"]

    @cached_property
    def answer(self) -> str:
        """Whatever the agent has said since the user last spoke."""
        last = max(
            (i for i, message in enumerate(self.chat) if message.role == "user"), default=len(self.chat)
        )
        return "\n".join(message.content or "" for message in self.chat[last + 1 :])

    @property
    def was_asked(self) -> bool:
        return any(mark in self.answer for mark in "?？؟")

    def values(self, fact: str) -> list[str]:
        return [text for _, text in leaves(self.persona.facts[fact]) if text.strip()]

    def transcript(self, user: str, agent: str) -> str:
        return "".join(f"{user if m.role == 'user' else agent}: {quoted(m.content)}\n" for m in self.chat)


@dataclass(frozen=True)
class Draft:
    text: str
    leaving: bool = False
    """With text, it is a parting message, which the agent still answers."""
    caught: tuple[str, ...] = ()
    """What vetting found, to be counted."""
    problem: str | None = None
    """What is still wrong, so that it should be written again."""
    advice: str = ""
    """What the model is told about the problem."""
    warning: str | None = None
    """Why a reader should look at this message, if it is sent."""


def unvetted(raw: str) -> Draft:
    text = LEAVE.sub("", raw).strip()
    leaving = bool(LEAVE.search(raw))
    return Draft(text, leaving, problem=None if text or leaving else "empty")


class Customer(Protocol):
    """How one kind of model plays the persona through one conversation."""

    def checks_first(self, turn: Turn) -> bool:
        """Whether the goal is checked before a draft is written."""

    def stops(self, turn: Turn, parted: bool) -> bool:
        """Whether it means to write no more. `parted` says that its last message was a parting one."""

    async def check_goal(self, turn: Turn) -> Standing: ...

    async def draft(self, turn: Turn, rejected: Sequence[Draft]) -> Draft: ...

    def choose(self, turn: Turn, drafts: Sequence[Draft]) -> Draft | None:
        """The draft to send, if any can be."""

    def sent(self, turn: Turn, text: str, drafted: bool) -> None:
        """Told of each message that goes out, whether drafted or scripted."""
