"""Corrections, results, audits and the trend, and where their links land."""

import json

import pytest
from playwright.sync_api import expect

from policy_generator.scenario import Rule
from policy_studio.app.messages import for_page
from policy_studio.results.runs import Stamp
from policy_studio.workflows.labels import draws
from policy_studio.workflows.project import lookup
from support.auditing import POLICY, chat, write_log
from support.evidence import ids, played
from support.incident import author_of_incidents
from support.talk import agent, user


def test_a_scenario_is_corrected_and_added_by_a_form_that_shows_what_changed(desk):
    first = desk.set(2)
    owner = desk.visit(f"/set?id={first.id}&scenario=S-02")
    owner.press("Correct")
    owner.type("Goal", "Have the card frozen.")
    owner.sees("+Have the card frozen.")
    owner.press("Add the item")
    owner.sees("D1 has nothing to check")
    owner.type("Values", "25 | twenty-five")
    owner.sees("+25 | twenty-five")
    owner.reload()
    owner.press("Save as a revision")
    owner.sees("1 scenario changed, 0 added")
    owner.sees("-Have the card cancelled.")
    second = lookup.find_set(desk.studio, owner.param("id"))
    assert (second.revises, second.rules, second.scenarios[0]) == (first.id, first.rules, first.scenarios[0])
    assert second.scenarios[1].expected.disclosures[0].values == (("25", "twenty-five"),)
    assert second.scenarios[1].expected.behaviors == first.scenarios[1].expected.behaviors

    owner.follow("Scenarios")
    owner.press("Add a scenario")
    owner.type("Persona", "A student.")
    owner.sees("Goal is missing")
    owner.type("Goal", "Learn the fee.")
    owner.press("Save as a revision")
    owner.sees("0 scenarios changed, 1 added")


def test_results_lead_with_causes_and_each_link_lands_on_what_it_cites(desk):
    filler = "\n\n".join(f"Paragraph {n} is background." for n in range(100))
    rules = (
        Rule(id="R-01", quote="Verify the customer first.", lines=(201, 201)),
        Rule(id="R-02", quote="State the balance.", lines=(203, 203)),
    )
    on = desk.set(
        20, rules=rules, policy=f"{filler}\n\nBe kind. Verify the customer first.\n\nState the balance."
    )
    owner = desk.visit(f"/run?id={desk.run(on, 'FFf' + 'P' * 17)}", width=390)
    assert owner.text().index("Breaks R-01") < owner.text().index("Rules against scenarios")
    assert owner.page.locator(".cells .cell.failed").count() == 3
    assert owner.page.evaluate(
        "[...document.querySelectorAll('.flush')].every(t => t.scrollWidth <= t.clientWidth)"
    )
    owner.follow("Breaks R-01")
    expect(owner.page.locator("table tr")).to_have_count(2)
    expect(owner.page.locator("table tr").first).to_be_in_viewport()
    owner.page.locator("table a").first.click()
    owner.page.locator("a.citation").first.click()
    expect(owner.page.locator("mark.focus")).to_be_in_viewport()
    assert owner.page.locator("mark.focus").inner_text() == "Verify the customer first."

    owner.follow("Scenarios")
    for words, found in (("persona", 0), ("STATE the balance", 20)):
        owner.type("Search", words)
        expect(owner.page.locator(".list a")).to_have_count(found)


def test_a_cause_reads_without_the_policys_markdown(desk):
    quote = "- **Verify** the customer first."
    on = desk.set(1, rules=(Rule(id="R-01", quote=quote, lines=(1, 1)),), policy=quote)
    owner = desk.visit(f"/run?id={desk.run(on, 'F')}")
    assert owner.page.locator(".cause .name").inner_text() == "Breaks R-01: Verify the customer first."


def test_a_chosen_row_a_new_page_and_a_new_card_come_into_view_and_verdicts_stay_in_it(desk):
    on = desk.set(30)
    long = (*user("And then?"), *agent("Then this.")) * 20
    talks = [played(id, "F").with_(messages=long) for id in ids(30)]
    desk.run(on, "P" * 30)
    run = desk.run(on, "F" * 30, "v2", conversations=talks)
    draws.draw(desk.studio, run, 2)
    owner = desk.visit("/compare", height=500)
    find = owner.page.locator
    owner.follow("Next")
    expect(find("a.row", has_text="S-13")).to_be_in_viewport()
    find("a.row", has_text="S-14").click()
    expect(find("h2", has_text="S-14")).to_be_in_viewport()

    owner.go(f"/conversation?run={run}&scenario=S-14&turn=18")
    expect(find("#turn-18")).to_be_in_viewport()
    expect(find(".verdict.failed")).to_be_in_viewport()

    owner.follow("Realism")
    owner.start_labelling("ada")
    find(".ending").scroll_into_view_if_needed()
    owner.page.keyboard.press("y")
    expect(owner.page.get_by_text("1 of 2 answered")).to_be_in_viewport()


def test_a_log_is_audited_and_a_breach_becomes_a_scenario(desk):
    desk.configure(generator="small")
    desk.server.answer = author_of_incidents()
    write_log(desk.folder, [chat(), chat("It will arrive on Friday.", "Zoë Park (zoe@mail.test)")])
    owner = desk.visit("/audits")
    owner.press("New audit")
    owner.upload("Logs or traces", "chats.jsonl", (desk.folder / "chats.jsonl").read_bytes())
    owner.upload("Policy files", "policy.md", POLICY.encode())
    owner.sees("3 model calls")
    assert desk.server.requests == []
    owner.press("Start the audit")
    owner.sees("Breaches by rule")
    owner.follow("Never promise a delivery date.")
    owner.page.locator("table a").first.click()
    assert owner.page.locator("#turn-1 ~ .said mark.failed").inner_text() == "arrive on Friday."
    owner.dialog("Make a scenario")
    owner.press("Make it")
    owner.sees("Asks for a refund")
    assert "Zoë" not in json.dumps(desk.cli("sets", "show", owner.param("id")), ensure_ascii=False)


def test_the_trend_shows_each_rule_and_marks_a_new_judge(desk):
    on = desk.set(4)
    desk.run(on, "PPPP")
    last = desk.run(on, "FPPP", "v2", judge=Stamp(name="another"))
    owner = desk.visit("/trend")
    owner.sees("New judge")
    assert owner.page.locator(".heat").all_inner_texts() == ["✓", "75%", "✓", "✓"]
    owner.page.locator(".heat.failed").click()
    owner.sees("Results of v2")
    assert (owner.param("id"), owner.param("rule")) == (last, "R-01")


def test_what_was_played_or_once_broken_is_listed_first(desk):
    on = desk.set(3)
    for marks in ("fP", "PP"):
        desk.run(on, "P", conversations=[played("S-02", marks[0]), played("S-03", marks[1])])
    owner = desk.visit("/compare")
    assert owner.page.locator("a.row .id").all_inner_texts() == ["S-02", "S-03", "S-01"]
    owner.follow("Trend")
    owner.sees("With its 95% interval")
    assert owner.page.locator(".trend .rule .id").all_inner_texts() == ["R-02", "R-01"]


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "It needs a run: name one with --baseline.",
            "It needs a run: choose one as Baseline on the Compare page.",
        ),
        ("Not ready. Try `policy-studio sets resume set-1`.", "Not ready. Press Resume on that set's page."),
        ("No such id. `policy-studio sets show set-1` lists them.", "No such id."),
        ('The model: "base_url" is missing.', "The model: Address is missing."),
        ("R-01: pay 5 -- or 6. Version 1.2 is old.", "R-01: pay 5 -- or 6. Version 1.2 is old."),
    ],
)
def test_advice_names_the_pages_own_controls(message, shown):
    assert for_page(message, {"base_url": "Address"}) == shown
