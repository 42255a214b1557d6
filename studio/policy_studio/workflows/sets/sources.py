"""What people hand in, from a path or an upload, and what is read from it before any model is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from policy_generator.base.documents import DEFAULT_ENCODING, MB, decode, read_bytes, read_text
from policy_generator.base.errors import InputError
from policy_generator.inputs.converters.files import MAX_DOCUMENT_MB, policy_text
from policy_generator.inputs.policy import Passage, parse_policy
from policy_generator.inputs.tools import MAX_SPEC_MB, parse_tools, spec_warnings
from policy_generator.llm.model import Tool


@dataclass(frozen=True)
class Source:
    """A file's text, and the name that messages call it by."""

    name: str
    text: str

    @classmethod
    def read(cls, path: Path, max_mb: int, encoding: str = DEFAULT_ENCODING) -> Self:
        return cls(str(path), read_text(path, max_mb, encoding))

    @classmethod
    def uploaded(cls, name: str, data: bytes, max_mb: int, encoding: str = DEFAULT_ENCODING) -> Self:
        if len(data) > max_mb * MB:
            raise InputError(f"{name}: larger than the limit of {max_mb} MB. Split it into smaller files.")
        return cls(name, decode(data, name, encoding))


@dataclass(frozen=True)
class Inspection:
    passages: tuple[Passage, ...]
    tools: tuple[Tool, ...]
    warnings: tuple[str, ...] = ()


def read_policy(path: Path | None, encoding: str = DEFAULT_ENCODING) -> Source | None:
    return read_policies([path], encoding) if path else None


def read_policies(paths: Sequence[Path], encoding: str = DEFAULT_ENCODING) -> Source:
    """One policy from files of Markdown, plain text, Word, PDF or HTML. It goes by the first one's name."""
    return uploaded_policies([(str(path), read_bytes(path, MAX_DOCUMENT_MB)) for path in paths], encoding)


def uploaded_policies(files: Sequence[tuple[str, bytes]], encoding: str = DEFAULT_ENCODING) -> Source:
    if not files:
        raise InputError("No file was given. Name at least one file of the policy.")
    return Source(files[0][0], policy_text(files, encoding))


def read_tools(path: Path | None, encoding: str = DEFAULT_ENCODING) -> Source | None:
    return Source.read(path, MAX_SPEC_MB, encoding) if path else None


def inspect(policy: Source | None, tools: Source | None) -> Inspection:
    if not policy and not tools:
        raise InputError("There is nothing to inspect. Give a policy, a tool spec, or both.")
    return Inspection(
        passages=parse_policy(policy.text, policy.name) if policy else (),
        tools=parse_tools(tools.text, tools.name) if tools else (),
        warnings=spec_warnings(tools.text, tools.name) if tools else (),
    )
