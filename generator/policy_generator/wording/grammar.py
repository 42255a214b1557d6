"""Just enough English grammar to reword a rule, for when the model cannot be trusted to."""

import re

CUSTOMER = r"(?:the|a) (?:user|customer|caller|client|member|guest|passenger)"
AGENT = r"(?:you|the agent|agents)"
MUST = r"(?:must|should|shall|ha(?:ve|s) to|needs? to|(?:is|are) required to)"
FINITE = re.compile(r"\b(is|are|was|were|has|have|will|can|may|does|do)\b")

_FILLER = re.compile(
    r"^((in particular|generally|note|so|also|first|then|always|please"
    r"|remember to|(don't|do not) forget to)\b[:,]? )+",
    re.IGNORECASE,
)
_OPENING = re.compile(
    r"((?:if|when|whenever|once|before|after|at the|for an?|to)\b(?:\([^)]*\)|[^,(])*), (.+)", re.IGNORECASE
)
_PROVISO = re.compile(
    r"(?<!even )(?<!ask )\b(?:if and only )?(if|when|whenever|while|unless) "
    r"((?:(?!, (?:and|but|even)\b)[^;])+)"
)
_FIRST_PERSON = {
    rf"{CUSTOMER}['’]s|their": "my",
    rf"(?:{CUSTOMER}|they) (?:is|are)": "I am",
    rf"{CUSTOMER} has": "I have",
    rf"{CUSTOMER} does": "I do",
    rf"{CUSTOMER} ((?:\w+ly )?\w+[^s\W])s": r"I \1",
    rf"^{CUSTOMER}|they": "I",
    rf"{CUSTOMER}|them": "me",
}


def bare(text: str) -> str:
    """Without Markdown, the closing stop, or an opening word that only links it to the sentence before."""
    return _FILLER.sub("", " ".join(re.sub("[*`]", "", text).split())).rstrip(".!")


def split(text: str) -> tuple[str, str]:
    """The clause that opens a sentence, such as "Before you book", if it has one, and the rest."""
    found = _OPENING.fullmatch(bare(text))
    return (lower(found[1]), bare(found[2])) if found else ("", bare(text))


def proviso(text: str) -> tuple[str, str] | None:
    """("unless", "the fee is paid"), wherever in the sentence that clause stands."""
    opening, main = split(text)
    found = _PROVISO.search(main) or _PROVISO.match(opening)
    return (found[1], found[2]) if found else None


def negated(clause: str) -> str:
    verbs = FINITE.findall(clause)
    if len(verbs) != 1 or " or " in clause or re.search(r"\b(no|never)\b|n['’]t", clause):
        return f"it is not true that {clause}"
    before, after = re.split(rf"\b{verbs[0]}\b ?", clause, maxsplit=1)
    if after.startswith("not "):
        return f"{before}{verbs[0]} {after[4:]}"
    if verbs[0] in ("has", "have") and not re.match(r"(already )?(been|\w+ed)\b", after):
        return f"{before}{'does' if verbs[0] == 'has' else 'do'} not have {after}"
    return f"{before}{verbs[0]} not {after}"


def in_first_person(text: str) -> str:
    """As the customer would put what a policy says of them."""
    for theirs, mine in _FIRST_PERSON.items():
        text = re.sub(rf"\b(?:{theirs})\b", mine, text, flags=re.IGNORECASE)
    return text


def third_person(verb: str) -> str:
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return {"be": "is", "have": "has"}.get(verb, verb + ("es" if re.search("(s|sh|ch|x|o)$", verb) else "s"))


def lower(text: str) -> str:
    """Ready to stand inside a sentence. An acronym keeps its capitals."""
    return text if text[:2].isupper() and text[1:2] != " " else text[:1].lower() + text[1:]


def as_sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
