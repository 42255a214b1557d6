"""Replacing personal details. A model finds them, and code replaces every occurrence alike."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import JsonValue

from policy_generator.base.frozen import Frozen
from policy_generator.llm.asking import ask_typed
from policy_generator.llm.model import FunctionCall, Message, Model
from policy_generator.llm.prompts import Prompts, quoted
from policy_generator.scenario import Text

PROMPTS = Prompts(Path(__file__).parent / "prompts")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+", re.ASCII)


class Detail(Frozen):
    real: Text
    invented: Text


class Details(Frozen):
    details: tuple[Detail, ...]


class Disguise:
    def __init__(self, invented: Mapping[str, str]) -> None:
        self._exact = dict(invented)
        self._folded = {real.lower(): new for real, new in invented.items()}
        longest_first = "|".join(map(re.escape, sorted(invented, key=len, reverse=True))) or "(?!)"
        # Only Latin letters and digits join a word: other scripts add endings to names, or lack spaces.
        self._pattern = re.compile(rf"(?<![A-Za-z0-9])(?:{longest_first})(?![A-Za-z0-9])", re.IGNORECASE)

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._like(found[0]), text)

    def message(self, message: Message) -> Message:
        content = message.content and self._maybe_json(message.content)
        return message.model_copy(
            update={"content": content, "tool_calls": tuple(map(self._call, message.tool_calls))}
        )

    def _like(self, real: str) -> str:
        new = self._exact.get(real) or self._folded.get(real.lower(), "x" * len(real))
        return (
            new
            if real in self._exact
            else new.upper()
            if real.isupper()
            else new.lower()
            if real.islower()
            else new
        )

    def _call(self, call: FunctionCall) -> FunctionCall:
        function = call.function.model_copy(update={"arguments": self._maybe_json(call.function.arguments)})
        return call.model_copy(update={"function": function})

    def _maybe_json(self, text: str) -> str:
        """JSON is read first, since its escapes can hide a name."""
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            return self.text(text)
        return quoted(self._value(value))

    def _value(self, value: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            # A key may be an id. But a customer called Price must not rename the field "price".
            return {
                self._pattern.sub(lambda found: self._exact.get(found[0], found[0]), key): self._value(part)
                for key, part in value.items()
            }
        if isinstance(value, list):
            return list(map(self._value, value))
        if isinstance(value, str):
            return self.text(value)
        if type(value) is int and (new := self._exact.get(str(value))):
            return int(new) if new.isdecimal() else new
        return value


async def find_disguise(model: Model, record: str, public: str) -> Disguise:
    """An e-mail address that the model missed is sent back, unless it is in the `public` text."""
    addresses = {found for found in _ADDRESS.findall(re.sub(r"\\+[ntr]", " ", record)) if found not in public}

    def check(answer: Details) -> None:
        real = {detail.real.lower() for detail in answer.details}
        if kept := [detail.invented for detail in answer.details if detail.invented.lower() in real]:
            raise ValueError(f"{quoted(kept[0])} is a real detail, so invent another")
        if missed := [address for address in sorted(addresses) if address.lower() not in real]:
            raise ValueError(f"list {', '.join(map(quoted, missed))} too")

    answer = await ask_typed(
        model, PROMPTS.chat("personal", record=record), Details, check=check, max_tokens=6000
    )
    return Disguise({detail.real: detail.invented for detail in answer.details})
