"""A model writes a playbook, and mends it by patches."""

import json
import re
from collections.abc import Sequence
from difflib import unified_diff
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from policy_generator.base.values import leaves
from policy_generator.llm.asking import ask, last_object
from policy_generator.llm.model import Message, Model, Request, Tool
from policy_generator.llm.prompts import Prompts, quoted
from policy_generator.playbook.tables import Database
from policy_generator.playbook.types import DEFAULT_NOW, Playbook
from policy_generator.scenario import Rule
from policy_generator.writing.plan import Inputs, UnfitPlaybookError

PROMPTS = Prompts(Path(__file__).parent / "prompts")
MAX_ANSWER_TOKENS = 24_000
MAX_PROBLEMS = 40
FEW_VALUES = 12
MAX_FIELDS = 100
QUOTED = 130


class Compiler:
    """Holds the playbook as the model wrote it, which may not be a valid one yet."""

    def __init__(self, model: Model, inputs: Inputs, rules: Sequence[Rule], now: str | None) -> None:
        self._model, self._rules, self._now = model, tuple(rules), now
        unless = "whatever the policy says" if now else 'unless your playbook sets "now"'
        setting = [f"The time is {now or DEFAULT_NOW}, {unless}."]
        if inputs.database:
            setting.append(PROMPTS.text("real_records", tables="\n".join(_described(inputs.database))))
        self._messages = PROMPTS.chat(
            "compile",
            policy=inputs.policy,
            rules=rule_lines(rules),
            tools=tool_lines(inputs.tools),
            setting="\n".join(setting),
        )
        self._draft: Any = {}

    def playbook(self) -> Playbook:
        """Raises UnfitPlaybookError."""
        try:
            return Playbook.model_validate(
                self._draft | {"rules": self._rules} | ({"now": self._now} if self._now else {})
            )
        except ValidationError as error:
            faults = [f"at {'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()]
            raise UnfitPlaybookError(faults) from None

    async def write(self, max_tokens: int = MAX_ANSWER_TOKENS) -> None:
        self._draft = await self._ask(self._messages, max_tokens)

    def start_from(self, playbook: Playbook) -> None:
        self._draft = playbook.model_dump(mode="json", exclude_defaults=True, exclude={"rules"}) | {
            "now": playbook.now
        }

    async def mend(self, why: str, problems: Sequence[str], max_tokens: int = MAX_ANSWER_TOKENS) -> bool:
        """False if the model changed nothing."""
        listed = "\n".join(f"- {problem}" for problem in problems[:MAX_PROBLEMS])
        turns = (
            Message(role="assistant", content=compact(_about(self._draft, problems))),
            Message(role="user", content=PROMPTS.text("mend", why=why, problems=listed)),
        )
        before, self._draft = (
            self._draft,
            _patched(self._draft, await self._ask(self._messages + turns, max_tokens)),
        )
        return bool(before != self._draft)

    async def _ask(self, messages: tuple[Message, ...], max_tokens: int) -> Any:
        # No schema is sent: it would double the prompt, and few providers enforce one with free keys.
        return await ask(self._model, Request(messages, max_tokens=max_tokens), last_object, whole=True)


def edits_between(
    old_policy: str, policy: str, old_rules: Sequence[Rule], rules: Sequence[Rule]
) -> list[str]:
    """What changed, for a model that is to bring the playbook up to date."""
    diff = list(unified_diff(old_policy.splitlines(), policy.splitlines(), lineterm="", n=1))[2:]
    gone = [f"{rule.id} {quoted(rule.quote)}" for rule in old_rules if rule.id not in {r.id for r in rules}]
    new = [rule.id for rule in rules if rule.id not in {r.id for r in old_rules}]
    parts = {
        "The edit": "\n".join(["", *diff]),
        "Rules that are gone": "; ".join(gone),
        "New rules": ", ".join(new),
    }
    return [f"{title}: {text}" for title, text in parts.items() if text]


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def rule_lines(rules: Sequence[Rule]) -> str:
    """The policy is in the same prompt, so a rule's first words are enough to find it."""
    return "\n".join(
        f"{r.id} ({''.join(r.headings[-1:])}) {' '.join(r.quote.split())[:QUOTED]}" for r in rules
    )


def tool_lines(tools: Sequence[Tool]) -> str:
    return "\n".join(compact(tool.model_dump(exclude_none=True)) for tool in tools) or "None."


def _about(draft: Any, problems: Sequence[str]) -> Any:
    """Where every problem names its request or tool, the other requests are not sent again."""
    places = [re.match(r"request (\w+)|tool |table ", problem) for problem in problems]
    if not all(places) or not isinstance(draft.get("requests"), dict):
        return draft
    named = {place[1] for place in places if place}
    return draft | {"requests": {k: v if k in named else "(not shown)" for k, v in draft["requests"].items()}}


def _patched(target: Any, patch: Any) -> Any:
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _patched(merged.get(key), value)
    return merged


def _described(database: Database) -> list[str]:
    lines = []
    for table, records in database.items():
        held: dict[str, dict[object, None]] = {}
        for field, value in leaves(list(records)):
            held.setdefault(field, {})[value[:60] if isinstance(value, str) else value] = None
        lines.append(f"{table} ({len(records)} records), such as {compact(records[:1])[:3000]}")
        for field, values in islice(held.items(), MAX_FIELDS):
            shown = (
                compact(list(values)) if len(values) <= FEW_VALUES else f"{compact(next(iter(values)))} etc."
            )
            lines.append(f"  {field}: {shown}")
    return lines
