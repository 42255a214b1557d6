"""The units that an amount can carry, and their spellings in folded text."""

import re
from functools import lru_cache

_DOLLARS = {
    "usd": ("us", r"u\.?s\.?|american"),
    "cad": ("ca?", "canadian"),
    "aud": ("a|au ?", "australian"),
    "nzd": ("nz ?", "new zealand"),
    "sgd": ("s|sg ?", "singapore"),
    "hkd": ("hk ?", "hong kong"),
    "twd": ("nt", "taiwan"),
    "mxn": ("mx", "mexican"),
    "brl": ("r", "brazilian"),
}
_SIGNS = {code: rf"(?<![a-z])(?:{sign})\$" for code, (sign, _) in _DOLLARS.items()}
_UNITS = {
    "%": r"%|percent\b|per cent\b|퍼센트|프로(?!모|그|필)|yüzde",
    **{code: rf"{_SIGNS[code]}|{code}\b|(?:{name}) dollars?\b" for code, (_, name) in _DOLLARS.items()},
    "dollar": r"\$|dollars?\b|bucks\b|d[oó]lar\w*|달러",
    "eur": r"€|eur\b|euros?\b|avro\w*|유로",
    "gbp": r"£|gbp\b|(?:pounds? )?sterlin\w*",
    "lb": r"lbs?\b",
    "pound": r"pounds?\b",
    "try": r"₺|tl\b|(?:türk )?lira\w*",
    "krw": r"₩|krw\b|won\b(?!')|원",
    "yen": r"¥|jpy\b|cny\b|yen\b|yuan\b|円|元",
    "inr": r"₹|inr\b|rupees?\b",
    "chf": r"chf\b|francs?\b",
}
_SHARED_NAMES = {"dollar": tuple(_DOLLARS), "pound": ("gbp", "lb")}

CODES = "|".join([*_DOLLARS, "eur", "gbp", "krw", "jpy", "cny", "inr", "chf"])
BEFORE = rf"{'|'.join(_SIGNS.values())}|\b(?:{CODES}) ?\$|[$€£₺₩¥₹%]|\b(?:{CODES}|tl|yüzde)"
AFTER = "|".join(_UNITS.values())

MEASURES = {
    "minutes": "mins?",
    "hours": "hrs?|h",
    "weeks": "wks?",
    "months": "mos?",
    "years": "yrs?",
    "business days": "(?:working|work|business)[ -]?days?",
    "kg": "kgs|kilos?|kilograms?",
    "km": "kms|kilomet(?:er|re)s?",
}
"""Words for what is counted, by the spelling that they are compared in."""


@lru_cache(maxsize=256)
def unit_of(before: str | None, after: str | None) -> str:
    """The more exact of the two, as in `$420 CAD`."""
    written = (re.sub(r"(?<=[a-z]{3}) ?\$", "", part) for part in (before, after) if part)
    units = [next(unit for unit, way in _UNITS.items() if re.fullmatch(way, part)) for part in written]
    return units[-1] if units and units[-1] in _SHARED_NAMES.get(units[0], ()) else "".join(units[:1])


def stated_by(unit: str) -> list[str]:
    """A plain `$` can be any dollar. As a value it means the US dollar, and no other that is named."""
    shared = [name for name, units in _SHARED_NAMES.items() if unit in units]
    return [unit, *shared, *{"dollar": ("usd",), "pound": ("gbp", "lb")}.get(unit, ())]
