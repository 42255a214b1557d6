"""The forms that a report takes, and the two that programs read: JUnit and CSV."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from policy_generator.base.errors import InputError
from policy_studio.results.conversation import Conversation, Verdict
from policy_studio.workflows.reports.contents import Report
from policy_studio.workflows.reports.escapes import without_escapes
from policy_studio.workflows.reports.pages import html, markdown
from policy_studio.workflows.reports.spreadsheet import write_csv

_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def junit(report: Report) -> bytes:
    """A test for each conversation. One with no result is an error, since CI shows a skip as green."""
    run = report.run
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=f"{run.application} {run.agent.name} ({run.id})")

    def case(name: str, outcome: str | None, message: str, detail: str = "") -> None:
        test = SubElement(suite, "testcase", classname=run.application, name=name)
        if outcome:
            SubElement(test, outcome, message=without_escapes(message)).text = without_escapes(detail)

    for c in run.conversations:
        name = f"{c.scenario_id} [{c.replicate}]"
        if c.status == "failed":
            broken = ", ".join(dict.fromkeys(v.rule or v.item for v in _unmet(c)))
            case(name, "failure", f"Not met: {broken}", _reasons(c))
        else:
            case(name, None if c.status == "passed" else "error", str(c.error or f"No result: {c.status}"))
    for scenario in report.summary.missing:
        case(scenario, "skipped" if scenario in report.excluded else "error", "Missing from the run")
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for total, path in totals.items():
        root.attrib[total] = suite.attrib[total] = str(len(suite.findall(path)))
    indent(root)
    text = without_escapes(tostring(root, encoding="unicode", xml_declaration=True))
    return _NOT_XML.sub("\ufffd", text).encode()


def table(report: Report) -> bytes:
    """A row for each conversation, and one for each scenario that the run lacks."""
    header = (
        "run",
        "scenario_id",
        "replicate",
        "status",
        "ended",
        "turns",
        "rules_broken",
        "reasons",
        "error",
    )
    rows: list[tuple[object, ...]] = [
        (
            report.run.id,
            c.scenario_id,
            c.replicate,
            c.status,
            c.ended,
            sum(message.role == "user" for message in c.messages),
            " ".join(dict.fromkeys(v.rule for v in _unmet(c) if v.rule)),
            _reasons(c),
            str(c.error or ""),
        )
        for c in report.run.conversations
    ]
    rows += [
        (report.run.id, scenario, "", "missing", "", "", "", "", "") for scenario in report.summary.missing
    ]
    return write_csv(header, rows)


def _unmet(conversation: Conversation) -> list[Verdict]:
    return [verdict for verdict in conversation.verdicts if verdict.fails]


def _reasons(conversation: Conversation) -> str:
    return "\n".join(
        f"{v.item}: {v.overrule.reason if v.met and v.overrule else v.reason}" for v in _unmet(conversation)
    )


@dataclass(frozen=True)
class Format:
    suffix: str
    media_type: str
    render: Callable[[Report], bytes]


FORMATS = {
    "html": Format(".html", "text/html", html),
    "markdown": Format(".md", "text/markdown", markdown),
    "junit": Format(".xml", "application/xml", junit),
    "csv": Format(".csv", "text/csv", table),
}


def format_of(file_name: str) -> Format:
    for form in FORMATS.values():
        if file_name.lower().endswith(form.suffix):
            return form
    suffixes = ", ".join(form.suffix for form in FORMATS.values())
    raise InputError(
        f"{file_name}: its name does not tell the format. End it in one of {suffixes}, or give --format."
    )
