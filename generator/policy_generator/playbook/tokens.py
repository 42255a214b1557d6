"""An expression's tokens, for rewriting and mutating it without touching its strings."""

import re
from collections.abc import Sequence

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
_NUMBER = r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_TOKEN = re.compile(
    rf"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[A-Za-z_]\w*|{_NUMBER}|&&|\|\||[<>=!]=|//|\S""", re.DOTALL
)


def tokens(source: str) -> list[str]:
    return _TOKEN.findall(source)


def spans(source: str) -> list[tuple[int, int]]:
    return [found.span() for found in _TOKEN.finditer(source)]


def is_name(token: str) -> bool:
    return token.isidentifier() and token != "in"


def is_quantity(parts: Sequence[str], at: int) -> bool:
    """A number, other than the 0 of `list[0]`."""
    if not re.fullmatch(_NUMBER, parts[at]):
        return False
    bracketed = at >= 2 and parts[at - 1] == "[" and list(parts[at + 1 : at + 2]) == ["]"]
    return not (bracketed and (is_name(parts[at - 2]) or parts[at - 2] in CLOSING))
