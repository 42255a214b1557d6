"""Labelling realism, alone and together."""

import re

import pytest

from policy_studio.workflows.labels import draws


@pytest.fixture
def run(desk):
    desk.release("rules: [{id: overall, metric: pass_rate, min: 0.7}]")
    return desk.run(desk.set(30), "P" * 30)


def labels(desk, run):
    return [(label.labeller, label.answer, label.note) for label in draws.draw_of(desk.studio, run).labels]


def test_a_slip_is_pointed_out_and_changed_after_a_reload_with_its_note_and_history(desk, run):
    draws.draw(desk.studio, run, 30)
    ada = desk.visit("/realism")
    ada.start_labelling("Ada")
    ada.field("Note").fill("Stiff")
    ada.page.keyboard.press("Enter")
    ada.page.wait_for_function("document.activeElement === document.body")
    for done, key in enumerate("nny", 1):
        ada.page.keyboard.press(key)
        ada.sees(f"{done} of 30 answered")
    ada.sees("can no longer validate")
    assert sorted(labels(desk, run)) == [("ada", False, ""), ("ada", False, "Stiff"), ("ada", True, "")]

    ada.reload()
    ada.follow("Card 1: not realistic")
    ada.sees("Your answer:")
    ada.page.keyboard.press("y")
    ada.follow("Card 1: realistic")
    ada.sees("Before that: not realistic (Stiff)")
    assert "can no longer validate" not in ada.text()
    assert ("ada", True, "Stiff") in labels(desk, run)


def test_two_people_share_the_cards(desk, run):
    draws.draw(desk.studio, run, 4)
    people = [desk.visit("/realism"), desk.visit("/realism")]
    for person, name in zip(people, ("ada", "bo"), strict=True):
        person.start_labelling(name)
    for done in range(4):
        people[done % 2].button(re.compile("^Realistic")).dblclick()
        people[done % 2].sees(f"{done + 1} of 4 labelled")
    people[1].sees("Give a second opinion")
    assert sorted(name for name, _, _ in labels(desk, run)) == ["ada", "ada", "bo", "bo"]


def test_compare_says_of_a_draw_that_fell_short_what_the_command_line_says(desk, run):
    for number, card in enumerate(draws.draw(desk.studio, run, 30).cards):
        draws.label(desk.studio, card.id, number >= 2)
    sentence = desk.cli("gate", run, code=3)["sentence"]
    assert "28 of 30" in sentence
    desk.visit("/compare").sees(sentence)
