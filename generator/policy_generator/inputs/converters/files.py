"""One policy from its files. A converter is imported only when a file needs it, as each is slow to load."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from policy_generator.base.documents import DEFAULT_ENCODING, MB, decode
from policy_generator.base.errors import InputError
from policy_generator.base.structured import check_size
from policy_generator.inputs.policy import MAX_POLICY_MB, file_line

MAX_DOCUMENT_MB = 50
"""For a file with its pictures and fonts. Its text is still held to `MAX_POLICY_MB`."""
MAX_FILES = 100

_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)\b", re.IGNORECASE)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def policy_text(files: Sequence[tuple[str, bytes]], encoding: str = DEFAULT_ENCODING) -> str:
    """Each file's text under a line that names it. One plain text file by itself is left as it is."""
    if len(files) > MAX_FILES:
        raise InputError(f"A policy has at most {MAX_FILES} files, and {len(files)} were given. Join some.")
    parts: dict[str, str] = {}
    for (name, data), label in zip(files, _labels([name for name, _ in files]), strict=True):
        converted = _converted(name, data, encoding)
        text = decode(data, name, encoding) if converted is None else converted
        check_size(text, name, MAX_POLICY_MB)
        if converted is None and len(files) == 1:
            return text
        if not any(map(str.isalnum, text)):
            raise InputError(f"{name}: holds no text. If its words are pictures, save them as text.")
        if label in parts:
            raise InputError(f"{name}: given twice. Name each file of the policy once.")
        parts[label] = text.strip("\n")
    return "\n".join(f"{file_line(label)}\n\n{text}\n" for label, text in parts.items())


def _labels(names: list[str]) -> list[str]:
    """The fewest last parts of the paths that tell them apart, so that any checkout gives the same text."""
    paths = [PurePath(name).parts for name in names]
    longest = max(map(len, paths), default=0)
    kept = next((n for n in range(1, longest) if len({p[-n:] for p in paths}) == len(set(paths))), longest)
    return ["/".join(path[-kept:]) for path in paths]


def _converted(name: str, data: bytes, encoding: str) -> str | None:
    """None for plain text. The content decides first, since a download often has the wrong ending."""
    if len(data) > MAX_DOCUMENT_MB * MB:
        raise InputError(
            f"{name}: larger than the limit of {MAX_DOCUMENT_MB} MB. Save it without its pictures."
        )
    ending = PurePath(name).suffix.lower()
    if data.startswith(_OLD_OFFICE):
        raise InputError(
            f"{name}: this is a Word document that is locked with a password, or an old .doc. "
            "Save it as .docx, without a password."
        )
    if data.startswith(b"{\\rtf"):
        raise InputError(f"{name}: this is Rich Text, which is not read. Save it as .docx.")
    if _HTML.match(data[:1000]) or (
        ending in (".html", ".htm", ".xhtml") and not data.startswith((b"%PDF", b"PK"))
    ):
        from policy_generator.inputs.converters import html

        return html.read(name, data, encoding)
    if data.startswith(b"%PDF") or (ending == ".pdf" and not data.startswith(b"PK")):
        from policy_generator.inputs.converters import pdf

        return pdf.read(name, data)
    if data.startswith(b"PK\x03\x04") or ending == ".docx":
        from policy_generator.inputs.converters import word

        return word.read(name, data)
    return None
