"""What Compare shows is the one decision, about the pair that the user chose."""

import pytest

from policy_studio.results.runs import Stamp
from policy_studio.workflows.labels import draws
from support.desk import TRUSTING

NO_DROP = "rules: [{id: steady, metric: pass_rate, max_drop: 0.1}]\n"


def test_a_downloaded_reports_decision_is_compares(desk):
    desk.release(TRUSTING + NO_DROP)
    on = desk.set(40)
    old, bad, good = (
        desk.run(on, "P" * 40),
        desk.run(on, "F" * 20 + "P" * 20, "v2"),
        desk.run(on, "P" * 40, "v3"),
    )
    owner = desk.visit(f"/run?id={bad}")
    from_the_run = owner.download("Download report", "Web page")
    for candidate, word, code in ((bad, "Fail", 1), (good, "Pass", 0)):
        owner.go(f"/compare?baseline={old}&candidate={candidate}")
        sentence = desk.cli("gate", candidate, "--baseline", old, code=code)["sentence"]
        owner.sees(sentence)
        assert owner.decision() == word
        for report in (owner.download("Download report", "Web page"), *[from_the_run] * (candidate == bad)):
            assert sentence.split('"')[0] in report and "Insufficient evidence" not in report
            assert ("✕ Fail" if code else "✓ Pass") in report and old in report


def test_the_chosen_pair_survives_labelling_a_detour_and_a_reload(desk):
    desk.release(NO_DROP)
    on = desk.set(20)
    first, _, third = (
        desk.run(on, "P" * 20),
        desk.run(on, "F" * 20, "v2"),
        desk.run(on, "FF" + "P" * 18, "v3"),
    )
    for card in draws.draw(desk.studio, third, 20).cards[1:]:
        draws.label(desk.studio, card.id, True, "mina")
    desk.release("minimum_simulated_user_realism: 0.83\n" + NO_DROP)
    owner = desk.visit("/compare")
    owner.choose("Baseline", f"{first} ·")
    owner.sees("-10.0 points")
    owner.follow("Label realism")
    owner.start_labelling("ada")
    owner.page.keyboard.press("y")
    owner.follow("See the decision")

    def is_unmoved():
        owner.sees("moved by -10.0 points")
        pair = (owner.param("baseline"), owner.param("candidate"))
        return (owner.decision(), pair) == ("Insufficient evidence", (first, third))

    assert is_unmoved()
    owner.follow("Trend")
    owner.sees("With its 95% interval")
    owner.follow("Compare")
    assert is_unmoved()
    owner.reload()
    assert is_unmoved()


@pytest.mark.parametrize(("path", "name"), [("/compare", "candidate"), ("/realism", "run")])
def test_a_colleagues_new_run_moves_nothing(desk, path, name):
    mine = desk.run(desk.set(3), "PPF")
    owner = desk.visit(path)
    theirs = desk.run(desk.set(3), "PPP", "theirs")
    owner.reload()
    assert owner.param(name) == mine
    assert theirs not in owner.page.locator(".st-key-header").inner_html()


def test_the_usual_rules_stop_a_worse_version_and_can_be_edited(desk):
    on = desk.set(80)
    desk.run(on, "P" * 80)
    candidate = desk.run(on, "F" * 10 + "P" * 70, "v2")
    for card in draws.draw(desk.studio, candidate, 17).cards:
        draws.label(desk.studio, card.id, True)
    owner = desk.visit("/compare")
    owner.sees("-12.5 points")
    owner.press("Use these release rules")
    owner.sees("no-regression")
    assert owner.decision() == "Insufficient evidence"

    owner.follow("Edit the release rules")
    owner.page.get_by_label("Drops at most (points)").nth(1).fill("2")
    owner.page.keyboard.press("Enter")
    owner.sees("max_drop: 0.02")
    owner.dialog("Save the rules")
    owner.press("Replace the rules")
    owner.sees("a drop of at most 2 points")
    assert owner.decision() == "Fail"


def test_a_typo_in_the_rules_hides_only_the_decision_and_is_corrected_in_the_browser(desk):
    on = desk.set(3)
    desk.run(on, "PPP")
    draws.draw(desk.studio, desk.run(on, "PPF", "v2"), 3)
    desk.release(TRUSTING + "rules: [{id: all, metric: pass_rate, max_failure: 0}]")
    owner = desk.visit("/realism")
    owner.start_labelling("ada")
    owner.page.keyboard.press("y")
    owner.sees("1 of 3 answered")
    owner.follow("Compare")
    owner.sees("↓ Regressed")
    owner.follow("Correct the rules")
    owner.type("release.yaml", TRUSTING + "rules: [{id: all, metric: pass_rate, max_failures: 0}]")
    owner.dialog("Save the rules")
    owner.press("Replace the rules")
    owner.sees("1 of 3 scenarios failed")


def test_only_the_candidate_marks_a_row_and_its_transcripts_show_the_change(desk):
    on = desk.set(14)
    rest = ["PP"] * 12
    baseline = desk.run(on, ["FP", "PP", *rest])
    third = desk.run(on, ["PP", "FF", *rest], "other", judge=Stamp(name="another"))
    desk.run(on, ["FF", "PP", *rest], "v2")
    owner = desk.visit("/compare")
    assert owner.param("baseline") == baseline
    owner.choose("More runs", third)
    owner.page.get_by_role("table").get_by_text(f"other · {third}").wait_for()
    owner.reload()
    assert owner.text().count("↓ Regressed") == 1 and f"other · {third}" in owner.text()
    statuses = owner.page.locator(".halves h3 .status").all_text_contents()
    assert statuses == ["✓Passed", "✕Failed"]
    assert owner.page.locator("td.moved a").all_inner_texts() == ["S-01"]

    owner.follow("Next")
    owner.sees("13–14 of 14")
    owner.choose("Candidate", f"{third} ·")
    owner.sees("1–12 of 14")
