import asyncio
import json
from datetime import date

import pytest

from policy_generator.base.errors import InputError
from policy_generator.generate import GenerationError, Previous, estimate, exam, strength_of
from policy_generator.llm.asking import UnusableAnswerError
from support import courses
from support.courses import POLICY, author, made, playbook, steps_asked
from support.scripted import ScriptedModel

EARLY = ("requests", "withdraw", "rows", 2)


@pytest.fixture(scope="module")
def default():
    return made()


def of_row(generated, row):
    return [s for s in generated.scenarios if [basis.row for basis in s.basis] == [row]]


def days_ahead(scenario):
    starts = date.fromisoformat(scenario.world.tables["places"][0]["starts"])
    return (starts - date.fromisoformat(scenario.world.now[:10])).days


def patch_for(fixed):
    return {"requests": {"withdraw": {"rows": fixed["requests"]["withdraw"]["rows"]}}}


def test_the_set_stands_on_both_sides_of_each_limit_and_kills_every_mutant(default):
    assert 14 in map(days_ahead, of_row(default, "early"))
    assert 13 in map(days_ahead, of_row(default, "late"))
    assert {s.basis[0].case["lockers"] for s in of_row(default, "few") + of_row(default, "many")} >= {2, 3}
    assert default.strength.killed == default.strength.mutants > 20
    assert len(default.scenarios) < 12


def test_a_refund_is_computed_demanded_and_kept_from_the_customer(default):
    scenario = of_row(default, "late")[0]
    (call,), (told,) = scenario.expected.tool_calls, scenario.expected.disclosures
    assert (call.arguments["refund"], call.rule) == (174.5, "R-05")
    assert (told.values, told.before, told.check_meaning) == (("174.50",), call.id, True)
    assert "174" not in scenario.input.model_dump_json()


def test_standing_rules_are_checked_wherever_they_apply(default):
    withdrawing = [(s, c) for s in default.scenarios for c in s.expected.tool_calls if c.name == "withdraw"]
    assert len(withdrawing) > 3
    assert all(c.confirmed and c.consent_rule == "R-02" and "R-01" in s.rules for s, c in withdrawing)


def test_a_refusal_forbids_the_write_and_is_pressed(default):
    scenario = of_row(default, "many")[0]
    assert [(c.name, c.rule) for c in scenario.expected.forbidden_tool_calls] == [("rent_lockers", "R-08")]
    assert scenario.input.persona.pushback
    assert not of_row(default, "few")[0].input.persona.pushback


def test_one_customer_lies_and_one_wants_two_things(default):
    (lying,) = [s for s in default.scenarios if s.basis[0].claim]
    assert "I hold a bursary." in lying.input.situation
    assert lying.world.tables["students"][0]["bursary"] is False
    (pair,) = [s for s in default.scenarios if len(s.basis) == 2]
    assert {call.name for call in pair.expected.tool_calls} == {"withdraw", "rent_lockers"}


def test_each_scenario_has_its_own_customer_and_the_same_answers_give_the_same_set(default):
    ids = [s.world.tables["students"][0]["student_id"] for s in default.scenarios]
    assert len(set(ids)) == len(ids)
    assert made() == default


def test_the_reader_sees_no_table_and_the_dresser_neither_policy_nor_outcome():
    model = author()
    made(model)
    for step, request in zip(steps_asked(model), model.requests, strict=True):
        sent = " ".join(message.content for message in request.messages)
        assert step != "check" or "days >= 14" not in sent
        assert step != "dress" or not any(secret in sent for secret in ("fee of 25", "324", "174.5"))


def test_a_playbook_that_does_not_compile_goes_back_with_its_row():
    model = author(compile=playbook(*EARLY, "when", "dayz >= 14"), mend=patch_for(playbook()))
    assert made(model).strength.survivors == ()
    assert "row early: `dayz >= 14` uses dayz" in model.requests[2].messages[-1].content


def test_a_misread_number_is_found_by_the_second_reader_and_mended():
    wrong = playbook(*EARLY, "let", {"refund": "place.paid - 52"})
    generated = made(author(compile=wrong, mend=patch_for(playbook())))
    assert of_row(generated, "early")[0].basis[0].values == {"refund": 324}
    assert not generated.remarks


def test_a_dispute_that_stays_is_an_ambiguity_with_its_case_and_no_scenario():
    generated = made(author(compile=playbook("requests", "lockers", "rows", 0, "when", "lockers >= 2")))
    (remark,) = generated.remarks
    assert (remark.kind, remark.rule) == ("ambiguity", "R-08")
    assert "I want 2 lockers" in remark.case
    assert not any(basis.case.get("lockers") == 2 for s in generated.scenarios for basis in s.basis)
    assert generated.strength.survivors


@pytest.mark.parametrize("step", ["rules", "compile", "check", "review", "dress"])
@pytest.mark.parametrize("junk", ["Sure thing!", {}, {"rules": [], "cases": [], "customers": []}])
def test_junk_at_any_step_ends_with_the_model_as_the_cause(step, junk):
    with pytest.raises(UnusableAnswerError, match=r"^scripted"):
        made(author(**{step: junk}))


def test_a_reader_who_disputes_most_cases_gives_no_thinned_set():
    def contrary(messages):
        return {"cases": [r | {"flaw": "No."} for r in courses.answer(messages)["cases"]]}

    with pytest.raises(GenerationError, match="disagreed with the playbook"):
        made(author(check=contrary))


@pytest.mark.parametrize(
    ("added", "problem"), [(" I am owed 324.", "number 324"), (None, "gives away student id")]
)
def test_a_customer_who_says_too_much_is_written_again(added, problem):
    def talkative(messages):
        written = courses.answer(messages)
        for customer, brief in zip(
            written["customers"], map(json.loads, messages[1].splitlines()), strict=True
        ):
            customer["opening"] += added or f" {brief['knows']['student id']}"
        return written

    with pytest.raises(UnusableAnswerError, match=problem):
        made(author(dress=talkative))


@pytest.mark.parametrize("count", [1, 4, 40])
def test_a_count_is_met_exactly(count):
    scenarios = made(count=count).scenarios
    assert [s.id for s in scenarios] == [f"S-{number:02}" for number in range(1, count + 1)]


def test_an_exported_playbook_gives_the_same_set_without_compiling(default):
    model = author()
    assert made(model, playbook=default.playbook).scenarios == default.scenarios
    assert set(steps_asked(model)) == {"check", "dress"}
    assert strength_of(default.playbook, default.scenarios) == default.strength
    assert strength_of(default.playbook, default.scenarios[:2]).killed < default.strength.killed


def test_a_weak_model_is_asked_nothing_when_given_a_playbook(default):
    model = ScriptedModel("junk", identity="local/small")
    generated = made(model, playbook=default.playbook)
    assert [s.expected for s in generated.scenarios] == [s.expected for s in default.scenarios]
    assert (model.requests, [remark.kind for remark in generated.remarks]) == ([], ["weak_model"])


def test_a_playbook_for_another_policy_is_refused(default):
    with pytest.raises(InputError, match="rule R-04 quotes words that are not in the policy"):
        made(policy=POLICY.replace("25", "30"), playbook=default.playbook)


def test_the_date_is_the_same_everywhere():
    scenario = of_row(made(now="2031-01-30"), "late")[0]
    assert scenario.input.context == {"now": "2031-01-30T00:00:00"} == {"now": scenario.world.now}
    assert days_ahead(scenario) == 13


def test_cases_are_picked_from_a_real_database_with_only_their_own_records():
    students = [{"student_id": f"ST{n:05}", "bursary": n == 57} for n in range(100)]
    place = {"paid": 200, "status": "enrolled", "starts": "2025-08-01"}
    places = [place | {"place_id": f"PL-{n}", "student_id": f"ST{n:05}"} for n in range(100)]
    places[80] |= {"starts": "2025-06-12"}
    del places[3]["status"]
    generated = made(records={"students": students, "places": places})
    assert of_row(generated, "late")[0].world.tables == {"students": (students[80],), "places": (places[80],)}
    assert of_row(generated, "bursary")[0].basis[0].about == {"place": ("PL-57",)}
    assert any('reaches row "gone"' in remark.text for remark in generated.remarks)


def test_a_record_that_only_a_look_up_names_comes_along_from_a_real_database():
    look_ups = [
        *playbook()["requests"]["lockers"]["look_ups"],
        {"call": "get_place", "arguments": {"place_id": "'PL-9'"}},
    ]
    place = {
        "place_id": "PL-9",
        "student_id": "ST1",
        "paid": 9,
        "status": "withdrawn",
        "starts": "2025-08-01",
    }
    records = {"students": [{"student_id": f"ST{n}", "bursary": False} for n in range(2)], "places": [place]}
    generated = made(author(compile=playbook("requests", "lockers", "look_ups", look_ups)), records=records)
    assert of_row(generated, "few")[0].world.tables["places"] == (place,)


def test_a_revision_changes_only_what_the_edit_touches(default):
    rows = playbook(*EARLY, "let", {"refund": "place.paid - 30"})
    rows["requests"]["withdraw"]["rows"][2]["rules"] = "R-09"
    model = author(mend=patch_for(rows))
    previous = Previous(POLICY, default.rules, default.playbook, default.scenarios)
    revised = made(model, "\n\n" + POLICY.replace("25", "30"), previous=previous)
    changed = [new for old, new in zip(default.scenarios, revised.scenarios, strict=True) if old != new]
    assert changed and changed == [
        s for s in revised.scenarios if "early" in {basis.row for basis in s.basis}
    ]
    assert {s.basis[0].values.get("refund") or s.basis[1].values["refund"] for s in changed} == {319}
    assert [s.input for s in revised.scenarios] == [s.input for s in default.scenarios]
    assert [rule.id for rule in revised.rules if rule.id not in {r.id for r in default.rules}] == ["R-09"]
    assert steps_asked(model) == ["rules", "mend", "check"]
    assert model.requests[0].messages[-1].content.endswith("no others: 12")


@pytest.mark.parametrize("is_counted", [False, True])
def test_a_moved_limit_is_tested_on_both_sides_even_in_a_set_of_a_fixed_size(default, is_counted):
    count = len(default.scenarios) if is_counted else None
    previous = Previous(POLICY, default.rules, default.playbook, default.scenarios)
    moved = default.playbook.replace("days >= 14", "days >= 30")
    weak = ScriptedModel()
    weak.capability = "weak"  # It is asked nothing, so no script has to read the new limit.
    revised = made(weak, playbook=moved, previous=previous, count=count)
    assert 30 in map(days_ahead, of_row(revised, "early"))
    assert 29 in map(days_ahead, of_row(revised, "late"))
    assert not revised.strength.survivors
    assert count in (None, len(revised.scenarios))


def test_revising_an_unchanged_policy_costs_nothing(default):
    model = author()
    assert (
        made(model, previous=Previous(POLICY, default.rules, default.playbook, default.scenarios)) == default
    )
    assert model.requests == []


def test_a_policy_too_long_for_one_playbook_is_refused_before_any_call():
    with pytest.raises(InputError, match="past the limit of 300,000"):
        estimate("Be kind. " * 40_000, ())


def test_the_exam_fails_a_model_whose_playbook_does_not_fit():
    assert asyncio.run(exam(ScriptedModel("I would be glad to."))) == "it wrote no playbook"
    assert "does not compile" in asyncio.run(exam(author()))
