from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from policy_generator.scenario import Rule
from policy_studio.results.runs import Stamp
from policy_studio.workflows.reports import pages
from policy_studio.workflows.reports.contents import gather
from policy_studio.workflows.reports.formats import FORMATS
from support.browser import chromium
from support.evidence import RULES, played, rows_of, stored_run, stored_set, verdict
from support.talk import agent, call, conversation, user

MARKUP = (
    '=<script>document.title="ran"</script><img src="x.png"> ![a](x.png) | *5$/mo* or 50$/yr @team 취소 ğ'
)


@pytest.fixture
def report(studio):
    on = stored_set(studio, 6, rules=(Rule(id="R-01", quote=MARKUP, lines=(1, 1)), RULES[1]))
    failed = conversation(user("Hi"), call("look_up", MARKUP), agent(MARKUP), scenario_id="S-02").scored(
        [verdict(False, item="=B1", reason=MARKUP + "\x1b", quote=MARKUP, turn=1)]
    )
    talks = [played("S-01"), failed, played("S-03", "E"), played("S-04", "W")]
    run = stored_run(studio, on, "P", conversations=talks, agent=Stamp(name=MARKUP))
    (studio.folder / "release.yaml").write_text(
        "rules: [{id: a, metric: pass_rate, min: 0.5}]\nexclude: [S-06]"
    )
    return gather(studio, run, stored_run(studio, on, "PPPPPP"))


def test_the_page_stands_alone_shows_text_as_text_and_leads_from_rule_to_evidence(report, tmp_path):
    file = tmp_path / "report.html"
    file.write_bytes(FORMATS["html"].render(report))
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(file.as_uri())
        expect(page.locator("#decision")).to_contain_text("Insufficient evidence")
        expect(page.locator(".evidence")).to_be_hidden()
        page.locator(".broken").get_by_role("link", name="S-02").click()
        expect(page.locator(".evidence p")).to_be_visible()
        expect(page.locator(".evidence p")).to_have_text(MARKUP)
        page.locator(".verdict.failed").get_by_role("link", name="R-01").click()
        expect(page.locator("tr:target")).to_contain_text(MARKUP)
        assert page.locator("script, img").count() == 0
        assert requests == [file.as_uri()]


def test_a_long_run_keeps_its_failures_and_says_what_it_left_out(studio):
    on = stored_set(studio, 2)
    marks = ["P" * pages.MAX_TRANSCRIPTS, "F"]
    page = FORMATS["html"].render(gather(studio, stored_run(studio, on, marks))).decode()
    assert page.count("<details>") == 500 and "The first 500 of 501" in page and "✕ Not met" in page


def test_markdown_keeps_its_tables_and_adds_no_markup(report):
    page = MarkdownIt("commonmark").enable("table").render(FORMATS["markdown"].render(report).decode())
    assert not [tag for tag in ("<script", "<img", "<em", "<a ", "@team") if tag in page]
    assert "| *5$/mo* or 50$/yr" in page and page.count("<table>") == 4


def test_junit_lets_nothing_without_a_result_look_green(report):
    root = ElementTree.fromstring(FORMATS["junit"].render(report))
    assert {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")} == {
        "S-01 [0]": [],
        "S-02 [0]": ["failure"],
        "S-03 [0]": ["error"],
        "S-04 [0]": ["error"],
        "S-05": ["error"],
        "S-06": ["skipped"],
    }
    assert root.attrib == {"tests": "6", "failures": "1", "errors": "3", "skipped": "1"}
    assert MARKUP in root.find(".//failure").text


def test_csv_has_every_conversation_and_no_formula(report):
    rows = rows_of(FORMATS["csv"].render(report))
    assert [row["status"] for row in rows] == ["passed", "failed", "error", "waiting", "missing", "missing"]
    assert (rows[1]["rules_broken"], rows[1]["reasons"][:4], rows[2]["error"]) == (
        "R-01",
        "'=B1",
        "agent: it raised",
    )


@pytest.mark.parametrize("form", ["html", "markdown"])
def test_a_report_without_usable_release_rules_gives_results_and_no_decision(studio, form):
    logs = stored_run(studio, stored_set(studio, 1), "W", set_id=None, simulated_user=None)
    assert "No release rules are set" in FORMATS[form].render(gather(studio, logs)).decode()
    (studio.folder / "release.yaml").write_text('rules: [{id: a, metric: "rule:R-77", max_failures: 0}]')
    page = FORMATS[form].render(gather(studio, stored_run(studio, stored_set(studio, 2), "PF"))).decode()
    assert "names R-77" in page and "50%" in page


@pytest.mark.parametrize("form", FORMATS)
def test_terminal_escapes_reach_no_report(studio, form):
    text = "\x1b[31mred\x1b[0m \x1b]0;title\x07 \x9b2J\u202e over\rwritten"
    talk = conversation(user(text), call("look_up", text), agent(text)).scored(
        [verdict(False, reason=text, quote=text, turn=1)]
    )
    on = stored_set(studio, 2, rules=(Rule(id="R-01", quote=text, lines=(1, 1)),))
    talks = [talk, played("S-02").broken("agent", text)]
    run = stored_run(studio, on, "P", conversations=talks, agent=Stamp(name=text))
    written = FORMATS[form].render(gather(studio, run)).decode().replace("\r\n", "\n")
    assert "red " in written and "31mred " not in written
    assert not set(written) & set("\x1b\x07\x9b\u202e\r")
