import csv
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from policy_generator.base.errors import InputError
from policy_studio.evidence.realism import extend_draw
from policy_studio.results.runs import Stamp
from policy_studio.workflows.labels import draws as labels
from policy_studio.workflows.labels.desk import sit_down
from policy_studio.workflows.labels.sheet import write_sheet
from policy_studio.workflows.labels.simulated_users import review
from policy_studio.workflows.sets.sources import Source
from support.evidence import a_run, filled, played, rows_of, stored_run, stored_set
from support.talk import agent, call, conversation, user


@pytest.fixture
def on(studio):
    return stored_set(studio)


@pytest.fixture
def run(studio, on):
    return stored_run(studio, on, ["PF"] * 30)


def export(studio, run, sample=30):
    return write_sheet(labels.draw(studio, run, sample).cards)


def test_the_draw_takes_distinct_scenarios_first_and_ignores_verdicts():
    def chosen(marks, size):
        return [(c.scenario_id, c.replicate) for c in extend_draw(a_run(marks), [], size)]

    assert chosen(["PPP"] * 20, 30) == chosen(["FPF"] * 20, 30)
    assert Counter(Counter(id for id, _ in chosen(["PPP"] * 20, 30)).values()) == {1: 10, 2: 10}
    assert chosen("PEP", 3) in ([("S-01", 0), ("S-03", 0)], [("S-03", 0), ("S-01", 0)])


def test_every_conversation_is_as_likely_to_be_drawn():
    run = a_run(["PP"] * 5)
    draws = (extend_draw(run.model_copy(update={"set_id": f"set-{n}"}), [], 3) for n in range(500))
    times = Counter((c.scenario_id, c.replicate) for draw in draws for c in draw)
    assert len(times) == 10 and all(115 < count < 185 for count in times.values())


def test_the_sheet_shows_what_was_said_and_nothing_of_the_verdict_items_or_tools(studio, on):
    talk = conversation(user("Cancel it"), call("secret_tool"), agent("Done.\nUser: thanks"))
    run = stored_run(studio, on, "F", conversations=[talk.scored(played("S-01", "F").verdicts)])
    sheet = export(studio, run)
    [row] = rows_of(sheet)
    assert row["conversation"] == "User: Cancel it\nAgent: Done.\n  | User: thanks"
    assert row["persona"] == "Who: A shop owner.\nGoal: Have the card cancelled."
    assert (row["passed"], row["labelled_by"], row["note"]) == ("", "", "")
    assert not [word for word in ("fail", "R-01", "Verify", "judge", "secret", run) if word in sheet.decode()]


def test_exporting_again_returns_the_same_draw_whichever_run_or_smaller_size_is_named(studio, on, run):
    first = export(studio, run)
    labels.import_sheet(studio, filled(first, ["yes"] * 30))
    assert export(studio, run, 20) == export(studio, stored_run(studio, on, "P" * 30)) == first
    assert labels.validation(studio, run).looks == 1


def test_a_larger_sample_extends_the_draw_and_counts_as_a_look(studio, run):
    first = export(studio, run)
    assert labels.import_sheet(studio, filled(first, ["yes"] * 30)).validation.validated
    assert export(studio, run, 40).startswith(first)
    found = labels.validation(studio, run)
    assert (found.validated, found.sampled, found.realistic, found.looks) == (False, 40, 30, 2)
    assert "Replicates had to fill" in found.warnings[0] and "2 looks" in found.warnings[1]


def test_a_copy_of_a_run_adds_nothing_to_the_draw(studio, on):
    export(studio, stored_run(studio, on, "P" * 30))
    found = labels.draw(studio, stored_run(studio, on, "F" * 30, judge=Stamp(name="other")), 60).validation
    assert (found.sampled, found.looks) == (30, 1)


def test_a_draw_too_small_to_validate_says_so_before_anyone_labels(studio, run):
    found = labels.draw(studio, run, 16).validation
    assert found.realistic_needed is None and "at least 17" in found.sentence
    assert labels.draw(studio, run, 30).validation.realistic_needed == 29


@pytest.mark.parametrize(
    ("marks", "fields", "cause"),
    [
        ("PW", {}, "not finished"),
        ("EE", {}, "only errors"),
        ("PP", {"simulated_user": None}, "needs no realism labels"),
        ("PP", {"replays": "run-9"}, "replay"),
    ],
)
def test_a_run_that_would_bias_the_draw_is_refused(studio, on, marks, fields, cause):
    with pytest.raises(InputError, match=cause):
        labels.draw(studio, stored_run(studio, on, marks, **fields))


def test_a_blank_or_deleted_row_counts_as_unrealistic(studio, run):
    sheet = export(studio, run)
    done = labels.import_sheet(studio, filled(sheet, ["yes"] * 28))
    assert (done.stored, done.blank, done.validation.validated) == (28, 2, False)
    kept = "".join(f"{row['conversation_id']},yes\n" for row in rows_of(sheet)[:28])
    found = labels.import_sheet(studio, Source("short.csv", "conversation_id,passed\n" + kept)).validation
    assert (found.sampled, found.realistic) == (30, 28)


def test_all_labellers_must_agree_and_a_new_answer_replaces_the_old(studio, run):
    sheet = export(studio, run)

    def answer(answers, by):
        return labels.import_sheet(studio, filled(sheet, answers, by))

    answer(["no"] * 2, "Second Reader")
    assert answer(["yes"] * 30, "").validation.realistic == 28
    done = answer(["yes"], " second  reader")
    assert (done.changed, done.validation.realistic, done.validation.validated) == (1, 29, True)
    assert answer(["", "", "no"], "").validation.realistic == 28


def test_a_validation_covers_one_simulated_user_on_one_set_whichever_the_agent(studio, on, run):
    labels.import_sheet(studio, filled(export(studio, run), ["yes"] * 30))
    others = [
        stored_run(studio, on, "P", agent=Stamp(name="v2")),
        stored_run(studio, on, "P", simulated_user=Stamp(name="small", settings={"temperature": 1})),
        stored_run(studio, stored_set(studio, 5), "P"),
    ]
    assert [labels.validation(studio, other).validated for other in others] == [True, False, False]


def test_two_people_label_at_once_and_neither_sees_the_others_answers(studio, run):
    assert sit_down(studio, run, "first").cards == {}
    cards = labels.draw(studio, run, 6).cards
    jobs = [(card.id, True, "first") for card in cards] + [(card.id, False, "second") for card in cards[:2]]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: labels.label(studio, *job), jobs))
    second = sit_down(studio, run, "Second")
    assert {id: label.answer for id, label in second.answers.items()} == {
        cards[0].id: False,
        cards[1].id: False,
    }
    validation = labels.validation(studio, run)
    assert (validation.labelled, validation.realistic) == (6, 4)


@pytest.mark.parametrize("dialect", [{"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}])
def test_a_sheet_that_went_through_a_spreadsheet_reads_like_a_clean_one(studio, run, dialect):
    answers = [
        "Yes ",
        "TRUE",
        "1",
        "예",
        "evet",
        "DOĞRU",
        "1.0",
        " No",
        "FALSE",
        "0",
        "아니요",
        "HAYIR",
        "hayır",
    ]
    text = filled(export(studio, run), answers, **dialect).text.replace("passed", "Passed ", 1)
    saved = f'\ufeffLabels, "March\n\n{text}\n{text}\nEnd of sheet\n'.replace("\n", "\r\n").encode()
    found = labels.import_sheet(studio, Source.uploaded("sheet.csv", saved, 1)).validation
    assert (found.labelled, found.realistic) == (13, 7)


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        ("{1},maybe", 'row 3: "maybe"'),
        ("{1}0,yes", "row 3: .* not in the draw"),
        (",yes", "row 3: .* not in the draw"),
        ("{0},no", "row 3: .* opposite answer"),
        ("{1},yes,no", "row 3: has more cells"),
        ('{1},"yes', "row 3: not valid CSV"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(studio, run, last_row, message):
    names = [card.id for card in labels.draw(studio, run).cards]
    with pytest.raises(InputError, match=message):
        labels.import_sheet(
            studio, Source("s.csv", f"conversation_id,passed\n{{0}},yes\n{last_row}\n".format(*names))
        )
    assert labels.validation(studio, run).labelled == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("conversation_id,passed\n", "no rows"),
        ("conversation_id,passed,Passed\n", "two columns"),
        ("conversation_id,passed\ndraw-0-0,yes\n", "row 2: .* not in the draw"),
    ],
)
def test_a_file_that_is_not_this_studios_sheet_is_refused(studio, text, message):
    with pytest.raises(InputError, match=message):
        labels.import_sheet(studio, Source("s.csv", text))


def test_a_transcript_never_becomes_a_formula_and_a_long_one_survives(studio, on):
    talk = conversation(user("=1+1\n=2+2;=3+3\t@SUM(A1)"), agent("long " * 40_000), status="awaiting_details")
    sheet = export(studio, stored_run(studio, on, "P", conversations=[talk]))
    for delimiter in ",;\t":
        cells = [cell for line in sheet.decode().splitlines() for cell in line.split(delimiter)]
        assert not [cell for cell in cells if cell.lstrip(' "').startswith(("=", "@"))]
    answered = sheet.decode().replace(",,,\r\n", ",yes,,\r\n")
    assert labels.import_sheet(studio, Source("s.csv", answered)).stored == 1


def test_simulated_users_are_described_beside_real_ones(studio, on):
    simulated = stored_run(studio, on, "PPE")
    chats = [
        conversation(user("Hi"), agent("Hello"), user("Bill"), ended="unanswered", scenario_id="a"),
        conversation(user("Cancel"), agent("Yes"), ended=None, scenario_id="b"),
    ]
    real = stored_run(studio, on, "", set_id=None, simulated_user=None, conversations=chats)
    labels.label(studio, labels.draw(studio, simulated).cards[0].id, False, note="Too formal")
    found = review(studio, simulated, real)
    assert (found.simulated.conversations, found.simulated.cut_short, found.notes) == (2, 0, ("Too formal",))
    assert (found.real.user_messages.mean, found.real.user_message_characters.median) == (1.5, 4)
    assert (found.real.cut_short, found.real.endings) == (0.5, {"unanswered": 1, "none": 1})
    with pytest.raises(InputError, match="simulated too"):
        review(studio, simulated, simulated)
