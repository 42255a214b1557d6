"""The recorded example."""

import re

import pytest

from policy_generator.base.errors import InputError
from policy_studio.results.runs import Stamp
from policy_studio.workflows.labels import draws
from policy_studio.workflows.project import lookup
from policy_studio.workflows.project.recording import SHIPPED, open_example, record


def test_a_recording_opens_apart_from_the_users_studio_and_without_its_labels(desk, tmp_path):
    on = desk.set(3)
    runs = [desk.run(on, "PPP"), desk.run(on, "PFF", "v2")]
    draws.label(desk.studio, draws.draw(desk.studio, runs[0], 3).cards[0].id, True)
    record(desk.studio, runs, tmp_path / "recorded", note="Scripted.")
    with pytest.raises(InputError, match="weak model"):
        weak = Stamp(name="small", settings={"capability": "weak"})
        record(desk.studio, [desk.run(on, "PPP", judge=weak)], tmp_path / "recorded")

    example = open_example(tmp_path / "home", tmp_path / "recorded")
    assert [run.id for run in lookup.list_runs(example.studio)] == ["run-2", "run-1"]
    assert example.models == {"small": ["simulated user"], "big": ["judge"]}
    assert example.note == "Scripted."
    assert (example.comparison.regressed, example.cause.count) == (("S-02", "S-03"), 2)
    assert draws.draw_of(example.studio, "run-1") is None


def test_an_empty_studio_opens_the_shipped_example_marked_as_recorded_and_unlabelled(tmp_path, visit):
    reader = visit()
    example = open_example(tmp_path / ".policy-studio")
    assert [*example.models.values()] == [["scenarios", "agent", "simulated user", "judge"]]
    marks = ("Recorded example", *example.models, example.note)
    assert example.note and all(mark in reader.text() for mark in marks)
    for step, shown in {
        "Read the playbook": "The first row that fits decides",
        "See why": "Why conversations failed",
        "Read the breaches": "Breaches by rule",
    }.items():
        reader.follow(step)
        reader.sees(shown)
        assert all(mark in reader.text() for mark in marks)
        reader.follow("Back to your studio")
    reader.follow("Compare them")
    reader.sees("↓ Regressed")
    assert reader.decision() == "Insufficient evidence"
    reader.follow("Label realism")
    reader.sees("Nobody has labelled this simulated user")
    reader.follow("Back to your studio")
    reader.sees("Start from your policy")


def test_a_line_that_the_judge_cites_has_that_number_on_the_page(visit):
    reader = visit()
    reader.go("/conversation?run=run-2&scenario=S-04&recorded=yes")
    reader.sees("Verification succeeded at line 4")
    assert "verify_customer" in reader.page.locator(".said", has_text="Tool call · line 4").inner_text()


def test_the_shipped_example_says_nothing_of_the_machine_that_made_it():
    shipped = "".join(path.read_text(encoding="utf-8") for path in SHIPPED.rglob("*.*"))
    assert "scenario_id" in shipped
    assert not re.findall(r'://|localhost|\d+\.\d+\.\d+\.\d+|[" ]/\w+/\w|"provenance"|labelled_by', shipped)
