"""Keeping terminal escapes out of files, since CI logs and `cat` would obey them."""

import re

# Colour and cursor sequences go whole. Of any other sequence the control characters go, which disarms it,
# and its words stay: a message cannot hide text from a reader by wrapping it in one.
_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-9;:?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def without_escapes(text: str) -> str:
    """A lone carriage return would overwrite its line, so it becomes a new one."""
    return re.sub(r"\r\n?", "\n", _ESCAPES.sub("", text))
