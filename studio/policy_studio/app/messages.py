"""Messages are written for a terminal. On a page, their advice names the page's own controls."""

import re
from collections.abc import Mapping

_ADVICE = {
    "runs resume": "use Resume or Rerun errors on that run's page",
    "sets resume": "press Resume on that set's page",
    "runs import": "upload them with Upload real chats",
    "runs template": "the file to fill in lists them",
    "runs judge": "press Judge again on the run's page, and go on with the run that it makes",
    "worker": "ask whoever runs this studio to start one",
    "--baseline": "choose one as Baseline on the Compare page",
    "--encoding": "choose its encoding under the file",
    "--app-version": "choose another version, or add it on the Models and versions page",
    "--judge-model": "choose a strong one as Judge model",
    "--set": "import them on a set's New run page",
    "--max-cost": "raise the Cost limit, and press Resume",
}
_PHRASES = {
    "export a label sheet and fill it in": "draw some conversations, and label them",
    'add "api_key_env" to the model': "ask whoever runs this studio to declare the model with its key",
    '"prices: {input: 3, output: 15}"': "its prices in Models and versions",
    "name and base_url": "name and address",
    "has max_drop": "limits a drop",
    "so max_drop shows": "so a limit on drops shows",
    "left out in exclude": "left out in the release rules",
    "across_revisions: true": "a tick at Also across revisions, in the release rules",
    "require_validated_evaluators is false": "the release rules do not ask for that",
}
_COMMAND = r"`(?:policy-studio |(?=runs |sets |labels ))(?P<command>[a-z]+(?: [a-z]+(?![\w.-]))?)[^`]*`"
_FLAG = r"(?<!\S)`?(?P<flag>--[a-z][a-z-]+)"
_TERMINAL = re.compile(f"{_COMMAND}|{_FLAG}")
_CLAUSE_END = re.compile(r"(?<=[.:;])( +|\n)")


def for_page(message: str, labels: Mapping[str, str] | None = None) -> str:
    """A clause that names a command or a flag gives way to the page's advice, or goes if there is none."""
    clauses = _CLAUSE_END.split(message)
    told = ""
    for gap, clause in zip(["", *clauses[1::2]], clauses[::2], strict=True):
        if not (found := _TERMINAL.search(clause)):
            told += gap + clause
        elif advice := _ADVICE.get(found["command"] or found["flag"]):
            opens = not told.endswith((":", ";"))
            told += f"{gap}{advice[0].upper() + advice[1:] if opens else advice}."
        elif told:
            told = told.rstrip(".:;") + "."
        else:
            told = clause
    for phrase, plain in _PHRASES.items():
        told = told.replace(phrase, plain)
    for key, label in (labels or {}).items():
        told = told.replace(f'"{key}"', label)
    return told
