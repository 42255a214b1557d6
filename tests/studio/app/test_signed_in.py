"""A team's studio: PostgreSQL, and an OIDC provider on loopback."""

import re

from support.cli import cli_json
from support.oidc import Provider
from support.postgres import postgres
from support.project import import_scenarios, write_project


def test_two_signed_in_people_label_and_overrule_under_their_own_names(tmp_path, server, app, visit):
    write_project(tmp_path, server, database_url=postgres().new_database())
    import_scenarios(tmp_path, 2)
    cli_json(tmp_path, "run", "set-1", "--app-version", "v2")
    (tmp_path / ".streamlit").mkdir()
    with Provider() as provider:
        (tmp_path / ".streamlit" / "secrets.toml").write_text(provider.secrets_for(app.url))
        ada, bo = visit("/set?id=set-1"), visit("/set?id=set-1")
        for person, address in ((ada, "ada@example.com"), (bo, "bo@example.com")):
            person.sees("Sign in to see")
            assert "S-01" not in person.text()
            person.press("Sign in")
            person.field("Email").fill(address)
            person.page.keyboard.press("Enter")
            person.sees(f"Signed in as {address}")

    ada.follow("Realism")
    ada.press("Draw conversations")
    ada.sees("0 of 2 answered")
    bo.follow("Realism")
    bo.sees("as bo@example.com")
    assert "Your name" not in bo.text()
    ada.button(re.compile("^Realistic")).click()
    ada.sees("Others are labelling the last 1 conversation")
    bo.press("Not realistic")
    bo.sees("2 of 2 labelled, 1 realistic")

    for person in (ada, bo):
        person.go("/conversation?run=run-1&scenario=S-02")
        person.sees("0 of 1 met")
    ada.overrule("The fee is waived here.")
    ada.sees("ada@example.com: The fee is waived here.")
    bo.overrule("It is not waived.", answer="Not met")
    bo.sees("ada@example.com has just marked D1 as met")
    bo.press("Save")
    bo.sees("Earlier, ada@example.com said met")
    verdict = cli_json(tmp_path, "runs", "show", "run-1")["conversations"][1]["verdicts"][0]
    assert [o["by"] for o in (*verdict["earlier_overrules"], verdict["overrule"])] == [
        "ada@example.com",
        "bo@example.com",
    ]
