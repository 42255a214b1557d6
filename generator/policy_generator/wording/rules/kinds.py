"""Which kind of rule a sentence is, by its wording. A weak model gives nearly every sentence one label."""

import re

from policy_generator.scenario import RuleKind
from policy_generator.wording.rules.statements import Statement

_CLAUSE = r"(?:^\W*|, |\b(?:must|should|shall|always|to|then|please) )"
_TELLS = "tell|state|inform|explain|remind|disclose|mention|notify|warn|quote|list(?! of)"
_DOES = "ask|verify|check|confirm|offer|transfer|escalate|collect|obtain|apologi[sz]e"
_VERBS = f"{_TELLS}|{_DOES}|look up|provide|give|get|use|keep|send|issue|(be|make) sure"
_CONDUCT = "refus|den(y|ied)|charg|ask|promis|assum|guess|argu|blam|interrupt|pressur|insult|mislead|lie\\b"
"""What an agent is barred from doing of its own accord. No customer asks for it."""
_NO_VERBS = r"(as|at|by|for|from|if|in|of|on|to|with|when|once|after|before|and|or|but|\w+(ed|ing|[^s]s))\b"
IMPERATIVE = rf"({_VERBS})\b|(?!{_NO_VERBS})\w+ (the|a|an|their) "
_PERMISSION = re.compile(r"\b(you|the agent) (can|may) (?!only|not|never)", re.IGNORECASE)
# Within a language the first match wins: "must not" is a ban before it is a duty.
WORDING: dict[str, list[tuple[RuleKind, str]]] = {
    "English": [
        (
            "do",
            r"\b(tool calls?|make up|invent|confirmation (\(|to|from|before)|(has|have) (confirmed|agreed))"
            r"|\bif and only if\b",
        ),
        ("do", rf"\b(not|never|don't) (be )?({_CONDUCT})"),
        (
            "only_if",
            r"\b(can|may|must|is|are) only\b|\bonly (if|when|while|be|for|after|within|up to|once)\b",
        ),
        ("only_if", r"^\W*only\b|\b(at most|at least|no more than|up to \W?\d|must (have|be|either|remain))"),
        ("only_if", r"\b(allowed|eligible|possible|can be \w+ed) (if|when|within)\b|\bbut not(hing)?\b"),
        (
            "never",
            r"\b(never|cannot|can't|(must|should|may|shall) not|deny|refuse)\b"
            r"|(^\W*|, )do(n't| not)\b(?! forget)",
        ),
        ("never", r"\b(not|non)[ -](be able|allowed|permitted|accept|eligible|available|refund)"),
        (
            "tell",
            _CLAUSE + rf"({_TELLS})\b",
        ),
        ("tell", r"\bgive the \w+ (the|their)\b|\bwill (be (refunded|charged|sent|issued)|receive)\b"),
        ("do", r"\b(must|should|shall|always|ha(ve|s) to|(?<!no )needs? to|required?|make sure|be sure)\b"),
        (
            "tell",
            r"[$€£]\d|\d ?(%|dollars|euros|pounds)|\b(waived|free of)"
            r"|\d (business )?(day|hour|month)s|\b(within|in|after) \d+ (business )?(day|hour|month)",
        ),
        ("do", _CLAUSE + rf"({_DOES})\b"),
        ("do", rf"(^\W*|, )(({_VERBS})\b|({IMPERATIVE})(?!.*\b(is|are|has)\b))"),
    ],
    "Korean": [
        ("only_if", "(경우에|때|에|까지)만|최대|이하|이내"),
        ("never", "절대|금지|마세요|않는다|않습니다|불가|수 없"),
        ("tell", "안내|알려|고지|설명"),
        ("do", "세요|[해어아봐]야|반드시|한다|합니다"),
    ],
    "Turkish": [
        ("never", r"\b(asla|yasak)|\wm[ae]z\b|\wm[ae](y[ıi]n)?\W*$"),
        ("only_if", r"\b(yaln[ıi]zca|sadece|en fazla|en az)\b"),
        ("tell", r"\b(bilgi ver|belirt|s[öo]yle|bildir|a[çc][ıi]kla\b)"),
        ("do", r"m[ae]l[ıi]|zorunlu|gerek|mutlaka|\b(et|ver|yap|sor|kullan|bekle|aktar|y[öo]nlendir)\W*$"),
    ],
}


def kind_by_wording(statement: Statement, language: str) -> RuleKind | None:
    """An item with no verb of its own takes the kind of the line or heading that introduces its list."""
    passage = statement.passage
    heading = passage.headings[-1:] if passage.kind == "list_item" else ()
    allowed = _PERMISSION.search(passage.lead)
    for part in (statement.text, passage.lead, *heading):
        for kind, pattern in WORDING[language]:
            if allowed and kind == "do":
                continue  # A list of what the agent can do demands none of it.
            if re.search(pattern, " ".join(part.replace("*", "").split()), re.IGNORECASE):
                return kind
    return None
