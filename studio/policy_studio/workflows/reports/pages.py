"""Reports for people: one self-contained HTML page, and Markdown for a pull request."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from policy_generator.base.frozen import digest
from policy_studio.evidence import wording
from policy_studio.evidence.causes import BLAMED
from policy_studio.results.conversation import Verdict
from policy_studio.results.transcript import Said, ToolCall, events
from policy_studio.workflows.reports.contents import Report
from policy_studio.workflows.reports.escapes import without_escapes

MAX_TRANSCRIPTS = 500
DECISIONS = {"PASS": "✓ Pass", "FAIL": "✕ Fail", "INSUFFICIENT_EVIDENCE": "? Insufficient evidence"}
MARKS = {"passed": "✓", "failed": "✕", "error": "!"}
_URGENCY = {"error": 0, "failed": 1, "passed": 3}


def html(report: Report) -> bytes:
    simulation_set = report.simulation_set
    shown = sorted(report.run.conversations, key=lambda c: _URGENCY.get(c.status, 2))[:MAX_TRANSCRIPTS]
    # Anchors are numbered, because an id may be any text. A scenario's leads to its worst conversation.
    anchors = {
        "scenarios": {c.scenario_id: f"conversation-{n}" for n, c in reversed(list(enumerate(shown, 1)))},
        "rules": {result.rule: f"rule-{n}" for n, result in enumerate(report.summary.by_rule, 1)},
    }
    return _render(
        "report.html.j2",
        report,
        shown=shown,
        anchors=anchors,
        scenarios={s.id: s for s in simulation_set.scenarios} if simulation_set else {},
        lines={
            rule.id: _lines(*rule.lines) + simulation_set.in_file(rule.lines) for rule in simulation_set.rules
        }
        if simulation_set
        else {},
        events=events,
        digest=digest,
        shows_failure=_shows_failure,
    )


def markdown(report: Report) -> bytes:
    return _render("report.md.j2", report)


def _render(template: str, report: Report, **more: Any) -> bytes:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=".html" in template,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_harmless,
    )
    environment.filters |= {
        "percent": wording.percent,
        "rate": wording.rate_text,
        "change": wording.change_text,
        "counted": wording.counted,
        "listed": wording.listed,
        "words": lambda name: name.replace("_", " "),
        "width": lambda share: f"{share:.1%}",
        "text": _markdown_text,
    }
    page = environment.get_template(template).render(
        vars(report),
        report=report,
        set=report.simulation_set,
        DECISIONS=DECISIONS,
        MARKS=MARKS,
        BLAMED=BLAMED,
        **more,
    )
    return page.encode(errors="replace")


def _harmless(value: object) -> object:
    """Every value that a template prints passes through here. Markup stays markup."""
    return type(value)(without_escapes(value)) if isinstance(value, str) else value


def _markdown_text(text: str) -> str:
    """One line with no markup. A zero-width space stops the mentions and links that escaping does not."""
    escaped = re.sub(r"[\\`*_\[\]<>|~$&!#]", r"\\\g<0>", " ".join(without_escapes(text).split()))
    return re.sub(r"@|#|:(?=/)|www(?=\.)", "\\g<0>\u200b", escaped, flags=re.IGNORECASE)


def _lines(first: int, last: int) -> str:
    return f"line {first}" if first == last else f"lines {first}–{last}"


def _shows_failure(event: Said | ToolCall, unmet: Sequence[Verdict]) -> bool:
    text = event.text if isinstance(event, Said) else f"{event.name}({event.raw_arguments})"
    return any(v.turn == event.turn and v.quote and v.quote.removesuffix("…") in text for v in unmet)
