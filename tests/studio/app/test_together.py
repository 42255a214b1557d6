"""The app beside the command line, other people, and its own restarts."""

import json
import re

from support.cli import cli_json, until
from support.project import STALLING_AGENT, fee_scenario, import_scenarios, played, write_project


def test_restarting_the_app_in_mid_run_loses_nothing(tmp_path, server, app, visit):
    write_project(tmp_path, server, STALLING_AGENT)
    import_scenarios(tmp_path, 3)
    (tmp_path / "stall-S-03").touch()
    owner = visit("/new-run?set=set-1")
    owner.press("Start run")
    owner.sees("What is the fee?")
    until(lambda: len(played(tmp_path)) == 2)

    app.kill()
    app.start()
    owner.open("/run?id=run-1")
    owner.sees("Running default")
    (tmp_path / "stall-S-03").unlink()
    owner.sees("3 passed")
    assert played(tmp_path) == ["S-01", "S-02", "S-03"]


def test_two_people_label_at_once_and_every_answer_is_kept(tmp_path, server, visit):
    write_project(tmp_path, server)
    import_scenarios(tmp_path, 3)
    cli_json(tmp_path, "run", "set-1")
    cli_json(tmp_path, "labels", "export", "run-1", "--out", "sheet.csv")
    people = {"Realistic": visit("/realism"), "Not realistic": visit("/realism")}
    for number, person in enumerate(people.values()):
        person.type("Your name", f"labeller {number}")
    for done in range(3):
        for person in people.values():
            person.sees(f"{done} of 3 answered")
        for answer, person in people.items():
            person.button(re.compile(f"^{answer}")).click()
    for person in people.values():
        person.sees("Extend the draw")
    people["Realistic"].open("/realism")
    people["Realistic"].sees("3 of 3 labelled, 0 realistic")


def test_a_verdict_is_overruled_replayed_and_reported(tmp_path, server, visit):
    write_project(tmp_path, server)
    import_scenarios(tmp_path, 2)
    cli_json(tmp_path, "run", "set-1", "--app-version", "v2")
    owner = visit("/run?id=run-1")
    owner.follow("S-02")
    owner.dialog("Overrule a verdict")
    owner.type("Reason", "The fee is waived here.")
    owner.type("Your name", "owner")
    owner.press("Save")
    owner.sees("The judge said: not met")
    assert cli_json(tmp_path, "runs", "show", "run-1")["counts"]["passed"] == 2

    owner.dialog("Replay from a turn")
    owner.choose("Version", "default")
    owner.press("Replay")
    owner.sees("The fee is $25.")

    owner.open("/run?id=run-1")
    owner.press("Download report")
    with owner.page.expect_download() as download:
        owner.press("JUnit XML")
    assert 'failures="0"' in download.value.path().read_text()


def test_an_imported_set_is_flagged_and_a_run_leaves_the_flagged_out(tmp_path, server, visit):
    write_project(tmp_path, server)
    owner = visit("/new-set")
    owner.dialog("Import scenarios")
    owner.upload("JSON Lines", "fees.jsonl", "\n".join(json.dumps(fee_scenario(n)) for n in (1, 2)).encode())
    owner.press("Import")
    owner.sees("Items to check")
    owner.dialog("Flag as doubtful")
    owner.type("What looks wrong?", "The fee is out of date.")
    owner.type("Your name", "owner")
    owner.press("Flag")
    owner.sees("Flagged by owner")
    owner.press("Run this set")
    owner.press("Start run")
    owner.sees("Left out: S-01")
