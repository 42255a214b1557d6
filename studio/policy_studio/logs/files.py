"""Conversation files: JSON Lines, read a line at a time so that a large log takes little memory."""

import io
import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from policy_generator.base.documents import DEFAULT_ENCODING, MB, decode, read_bytes
from policy_generator.base.errors import InputError, validated
from policy_generator.base.frozen import Frozen
from policy_generator.base.structured import load
from policy_generator.scenario import Text
from policy_studio.logs.chat import read_messages
from policy_studio.results.conversation import Conversation, Ending

MAX_LOG_MB = 200
MAX_LINE_MB = 10
MAX_CONVERSATIONS = 100_000


@dataclass(frozen=True)
class Log:
    """A file's bytes, and the name that messages call it by."""

    name: str
    data: bytes
    encoding: str = DEFAULT_ENCODING

    @classmethod
    def at(cls, path: Path, encoding: str = DEFAULT_ENCODING) -> "Log":
        return cls(str(path), read_bytes(path, MAX_LOG_MB), encoding)

    def lines(self) -> Iterator[tuple[str, Any]]:
        """Each line's place and value."""
        if len(self.data) > MAX_LOG_MB * MB:
            raise InputError(
                f"{self.name}: larger than the limit of {MAX_LOG_MB} MB. Split it into smaller files."
            )
        if next(filter(str.strip, self._text_lines()), "").lstrip().startswith("["):
            yield from self._entries()
            return
        for number, line in enumerate(self._text_lines(), 1):
            where = f"{self.name}, line {number}"
            if len(line) > MAX_LINE_MB * MB:
                raise InputError(f"{where}: longer than the limit of {MAX_LINE_MB} MB. Shorten it.")
            if line.strip():
                try:
                    yield where, json.loads(line)
                except (ValueError, RecursionError) as error:
                    decode(self.data, self.name, self.encoding)  # A wrong encoding is the better explanation.
                    cause = getattr(error, "msg", "too deep or too long a value")
                    raise InputError(
                        f"{where}: not JSON ({cause}). Put one JSON object on each line."
                    ) from None

    def _entries(self) -> Iterator[tuple[str, Any]]:
        """The same lines, saved as one JSON list."""
        entries = load(decode(self.data, self.name, self.encoding), self.name)
        return ((f"{self.name}, entry {number}", entry) for number, entry in enumerate(entries, 1))

    def _text_lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(io.BytesIO(self.data), self.encoding) as text:
                yield from (line.removeprefix("\ufeff") for line in text)
        except (UnicodeError, LookupError):
            decode(self.data, self.name, self.encoding)  # It raises the message that every other file gets.
            raise


class _Header(Frozen):
    """Logs carry keys of their own, such as timestamps, so unknown ones are let be."""

    model_config = ConfigDict(extra="ignore")

    scenario_id: Text | None = None
    replicate: int | None = Field(default=None, ge=0, le=1_000_000)
    ended: Ending | None = None


def read_conversations(log: Log, scenario_ids: Collection[str] | None) -> Iterator[Conversation]:
    """Without `scenario_ids` the chats belong to no set, and one with no id is numbered."""
    seen: dict[str, dict[int, str]] = defaultdict(dict)
    count = 0
    for count, (where, line) in enumerate(log.lines(), 1):
        if count > MAX_CONVERSATIONS:
            raise InputError(
                f"{where}: more than the limit of {MAX_CONVERSATIONS:,} conversations. Split the file."
            )
        if not isinstance(line, dict):
            raise InputError(f'{where}: expected {{"messages": [...]}}. Put one conversation on each line.')
        header = validated(_Header, line, where)
        messages = read_messages(line.get("messages"), where)
        if scenario_ids is not None:
            _check_scenario(header.scenario_id, scenario_ids, where)
        scenario_id = header.scenario_id or f"chat-{count}"
        taken = seen[scenario_id]
        replicate = len(taken) if header.replicate is None else header.replicate
        if replicate in taken:
            raise InputError(
                f"{where}: {scenario_id}, replicate {replicate}, is also at {taken[replicate]}. "
                'Remove one, or give each its own "replicate".'
            )
        taken[replicate] = where
        answered = any(
            m.role == "assistant" and (m.tool_calls or (m.content or "").strip()) for m in messages
        )
        yield Conversation(
            scenario_id=scenario_id,
            replicate=replicate,
            ended=header.ended if answered else "unanswered",
            messages=messages,
        )
    if not count:
        raise InputError(f"{log.name}: holds no conversations. Put one JSON object on each line.")


def _check_scenario(scenario_id: str | None, known: Collection[str], where: str) -> None:
    if scenario_id is None:
        raise InputError(f'{where}: "scenario_id" is missing. Add it, or import the chats without a set.')
    if scenario_id not in known:
        raise InputError(
            f"{where}: the set has no scenario {json.dumps(scenario_id[:80], ensure_ascii=False)}. "
            "Check the id and the set; `policy-studio sets show` lists its scenarios."
        )
