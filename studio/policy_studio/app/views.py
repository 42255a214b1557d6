"""The one way that text reaches a page: a template that escapes it.

Streamlit reads Markdown in nearly every label and message, which would fetch an image named in a transcript
and turn two prices into a formula. So only our own words are ever given to it.
"""

import json
import re
from datetime import UTC, datetime
from typing import Any, Literal
from urllib.parse import urlencode

import streamlit as st
from babel.dates import format_timedelta
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from policy_studio.app import transcript
from policy_studio.evidence import wording


def url(path: str, **params: object) -> str:
    query = urlencode({name: value for name, value in params.items() if value})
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
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(message)))


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"url": url, "here": _here, "marked": transcript.marked}
_templates.filters |= {
    "ago": _ago,
    "literal": _literal,
    "with_code": _with_code,
    "percent": wording.percent,
    "rate": wording.rate_text,
    "change": wording.change_text,
    "listed": wording.listed,
    "counted": wording.counted,
    "words": lambda name: name.replace("_", " ").capitalize(),
    "width": lambda share: f"{share:.2%}",
}


def show(macro: str, *arguments: Any, width: Literal["stretch", "content"] = "stretch", **named: Any) -> None:
    """Draw `macro`, given as "template.name"."""
    template, name = macro.split(".")
    body = getattr(_templates.get_template(f"{template}.html.j2").module, name)(*arguments, **named)
    # A model can write half of a surrogate pair, which cannot be sent.
    st.html(f'<div class="ps">{body}</div>'.encode(errors="replace").decode(), width=width)
