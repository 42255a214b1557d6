"""The one way that text reaches a page: a template that escapes it.

Streamlit reads Markdown in nearly every label and message, which would fetch an image named in a transcript
and turn two prices into a formula. So only our own words are ever given to it.
"""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from difflib import unified_diff
from typing import Any, Literal
from urllib.parse import urlencode

import streamlit as st
from babel.dates import format_timedelta
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from policy_generator.playbook.types import PLACEHOLDER
from policy_generator.scenario import AnyItem, Scenario
from policy_studio.app import transcript
from policy_studio.app.messages import for_page
from policy_studio.evidence import wording
from policy_studio.results.audit import DUTIES
from policy_studio.results.conversation import Verdict

RECORDED = "recorded"
"""In an address, it says that the ids are those of the recorded example."""


def query_of(params: Mapping[str, object]) -> dict[str, str]:
    """A link leads to the same studio as the page that it is on."""
    given = {RECORDED: st.query_params.get(RECORDED)} | dict(params)
    return {name: str(value) for name, value in given.items() if value}


def url(path: str, **params: object) -> str:
    query = urlencode(query_of(params))
    return f"/{path}?{query}" if query else f"/{path}"


def _here(**changes: object) -> str:
    """This page, with some of its parameters changed."""
    return "?" + urlencode({k: v for k, v in (st.query_params.to_dict() | changes).items() if v})


def _ago(moment: datetime) -> str:
    past = moment - datetime.now(UTC)
    return (
        "just now" if past.total_seconds() > -60 else format_timedelta(past, add_direction=True, locale="en")
    )


def _literal(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _with_code(message: str) -> Markup:
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(message))))


def _prose(quote: str) -> str:
    """A rule's words, alone or in a cause, without their Markdown. The policy's tab shows them exactly."""
    return re.sub(r"(?m)^(Breaks \S+: )?\s*(?:[-*+]|#+) +", r"\1", re.sub(r"\*\*(\S.*?)\*\*", r"\1", quote))


def _with_blanks(text: str) -> Markup:
    """A playbook's {name} is filled in for each scenario."""
    return Markup(PLACEHOLDER.sub(r"<var>\1</var>", str(escape(text))))


def _line_diff(old: str, new: str) -> list[str]:
    """Without the header, or the mark before the first change."""
    return list(unified_diff(old.splitlines(), new.splitlines(), lineterm="", n=2))[3:]


def _item_of(scenario: Scenario | None, verdict: Verdict) -> AnyItem | None:
    items = scenario.expected.items if scenario else ()
    return next((item for kind, item in items if (kind, item.id) == (verdict.kind, verdict.item)), None)


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "url": url,
    "here": _here,
    "marked": transcript.marked,
    "cut": transcript.cut,
    "line_diff": _line_diff,
    "item_of": _item_of,
    "duties": DUTIES,
}
_templates.filters |= {
    "ago": _ago,
    "advice": for_page,
    "prose": _prose,
    "with_blanks": _with_blanks,
    "literal": _literal,
    "with_code": _with_code,
    "percent": wording.percent,
    "rate": wording.rate_text,
    "change": wording.change_text,
    "listed": wording.listed,
    "counted": wording.counted,
    "words": lambda name: name.replace("_", " ").capitalize(),
    "of": lambda field, record: record.get(field),
    "width": lambda share: f"{share:.2%}",
}


def show(macro: str, *arguments: Any, width: Literal["stretch", "content"] = "stretch") -> None:
    """Draw `macro`, given as "template.name"."""
    if (body := _render(macro, *arguments)).strip():
        st.html(f'<div class="ps">{body}</div>', width=width)


def as_text(macro: str, *arguments: Any) -> str:
    """Its words alone, for an option of a select box."""
    return Markup(_render(macro, *arguments)).striptags()


def _render(macro: str, *arguments: Any) -> str:
    template, name = macro.split(".")
    body = str(getattr(_templates.get_template(f"{template}.html.j2").module, name)(*arguments))
    return body.encode(errors="replace").decode()  # A model can write half of a surrogate pair.
