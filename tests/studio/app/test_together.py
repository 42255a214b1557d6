"""The app beside the command line, other people, and its own restarts."""

import json

from support.cli import until
from support.project import AGENT, STALLING_AGENT, fee_scenario, import_scenarios, played, write_project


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


def test_a_verdict_is_overruled_and_a_replay_says_what_it_is_and_changes_no_default(desk):
    desk.configure(models={"small": desk.server.settings(), "big": desk.server.settings("big")})
    set_id = import_scenarios(desk.folder, 2)
    run = desk.cli("run", set_id, "--app-version", "v2", "--replicates", "2")["id"]
    owner = desk.visit(f"/run?id={run}")
    owner.follow("S-02")
    assert "Never said" in owner.page.locator(".talk .missed.failed").inner_text()
    owner.overrule("The fee is waived here.", "owner")
    owner.sees("The judge said: not met")
    assert desk.cli("runs", "show", run)["counts"]["passed"] == 3

    (desk.folder / "desk.py").write_text("import not_installed")
    owner.dialog("Replay from a turn")
    owner.press("Replay")
    owner.sees("This is a replay")
    owner.sees("not_installed")
    (desk.folder / "desk.py").write_text(AGENT)
    owner.follow("Go to the run")
    owner.press("Resume")
    owner.sees("1 failed")
    owner.go(f"/new-run?set={set_id}")
    owner.sees("4 conversations")


def test_an_imported_set_is_flagged_and_a_run_leaves_the_flagged_out(desk):
    owner = desk.visit("/new-set")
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
