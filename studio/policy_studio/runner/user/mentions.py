"""Which values and identifiers a message holds, in any language."""

import re

_TOKEN = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|#?[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*", re.ASCII)
_QUANTITY = re.compile(r"(\d{1,4}|\d{1,2}-\d{1,2})(-?[a-z])*|\d{4}-\d\d-\d\d", re.IGNORECASE)


def mentions(text: str, value: str) -> bool:
    """As a whole value. Only ASCII counts as its continuation, since Korean attaches particles to it."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(value.casefold())}(?![a-z0-9])", text.casefold()))


def identifiers_in(text: str) -> list[str]:
    """Codes, long numbers and email addresses, but not amounts, dates or quantities such as 10kg."""
    amounts = re.findall(r"[$€£₺₩¥]\s?(\d+)", text)
    tokens = (token for token in _TOKEN.findall(text) if re.search(r"[\d@]", token) and len(token) > 2)
    return [token for token in tokens if not _QUANTITY.fullmatch(token) and token not in amounts]


def is_known(identifier: str, known: str) -> bool:
    """People leave out an identifier's punctuation."""
    return mentions(known, identifier) or mentions(
        re.sub(r"[-_#,]", "", known), re.sub(r"[-_#]", "", identifier)
    )
