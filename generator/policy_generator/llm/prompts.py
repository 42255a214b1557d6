"""Prompt files: a chat in plain text, with `### role` lines and `$name` placeholders."""

import json
import re
from pathlib import Path
from string import Template

from policy_generator.base.frozen import digest
from policy_generator.llm.model import Message

_ROLE = re.compile(r"^### (system|user|assistant)\n", re.MULTILINE)


class Prompts:
    """The `.txt` files of one folder. Their digest is part of the version of whatever uses them."""

    def __init__(self, folder: Path) -> None:
        self._texts = {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("*.txt")}
        self.digest = digest(self._texts)

    def chat(self, name: str, /, **values: object) -> tuple[Message, ...]:
        """Roles are split before values go in, so no value can start a message of its own."""
        _, *parts = _ROLE.split(self._texts[name])
        return tuple(
            Message.model_validate(
                {"role": role, "content": Template(text.strip()).substitute(values).strip()}
            )
            for role, text in zip(parts[::2], parts[1::2], strict=True)
        )

    def source(self, name: str) -> str:
        return self._texts[name]

    def text(self, name: str, /, **values: object) -> str:
        return Template(self._texts[name].strip()).substitute(values)


def quoted(value: object) -> str:
    """Someone else's text or data as one line of JSON, which cannot close its quotes or add a line."""
    return json.dumps(value, ensure_ascii=False)
