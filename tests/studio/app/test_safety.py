import sqlite3
from contextlib import closing

import httpx
import pytest

from support.cli import cli_json
from support.project import fee_scenario, import_scenarios

HOSTILE = "![x](/fetched.png) <script>window.ran = 1</script> <img src=/fetched.gif> **5$/mo or 50$/yr**"
ECHO = """
def talk(case):
    user = case.simulated_user()
    user.end(user.opening())

def forgetful(case):
    raise ValueError(case.simulated_user().opening())
"""


def test_text_from_anywhere_shows_literally_and_fetches_nothing(desk):
    desk.configure(ECHO)
    hostile = {"title": HOSTILE, "description": HOSTILE, "goal": HOSTILE, "opening": HOSTILE}
    set_id = import_scenarios(desk.folder, [fee_scenario(1) | hostile])
    run, broken = desk.cli("run", set_id)["id"], desk.cli("run", set_id, "--app-version", "v2", code=5)["id"]
    desk.cli("labels", "export", run, "--out", "sheet.csv")

    reader = desk.visit(f"/realism?run={run}")
    reader.start_labelling(HOSTILE[:40])
    reader.sees(HOSTILE)
    for path in (f"set?id={set_id}", f"run?id={broken}", f"conversation?run={run}&scenario=S-01", "compare"):
        reader.go("/new-set")
        reader.sees("What was read")
        reader.go(f"/{path}")
        reader.sees(HOSTILE)
    reader.go(f"/scenario?set={set_id}&like=S-01")
    reader.sees("Save as a revision")
    reader.go("/new-set")
    reader.type("Policy", "Never say `" + HOSTILE + "`.")
    reader.sees("1 passage")
    reader.go(f"/new-run?set={set_id}")
    reader.choose("Leave out", "S-01")
    reader.sees("there is nothing to run")
    assert reader.page.evaluate("window.ran") is None
    own = (reader.url, "data:", "blob:")
    assert [url for url in reader.requested if "fetched" in url or not url.startswith(own)] == []


def test_a_stale_address_or_a_bad_upload_gets_a_message_and_keeps_what_was_typed(desk):
    owner = desk.visit()
    for path in ("set?id=set-0", "run?id=", "conversation?run=run-0", "new-run?set=x", "compare?baseline=y"):
        owner.go(f"/{path}")
        owner.sees("There is nothing at this address")
        owner.go("/new-set")
        owner.sees("What was read")

    owner.type("Policy", "Always state the fee.")
    owner.upload("Policy file", "policy.md", b"%PDF-1.7\n\x00\xff")
    owner.sees("policy.md: ")
    owner.upload("Tool spec", "tools.json", b'[{"name": ')
    owner.sees("tools.json, line 1")
    assert owner.field("Policy").input_value() == "Always state the fee."


def test_a_model_is_added_edited_and_deleted_but_not_overwritten_and_a_key_is_never_stored(desk):
    server, owner = desk.server, desk.visit("/models")
    owner.dialog("Add a model")
    owner.type("Name", "mine")
    owner.type("Model", "scripted")
    owner.type("Address", server.url)
    owner.press("Test connection")
    owner.sees("answers.")
    owner.press("Save")
    owner.sees("Added here")

    owner.dialog("Add a model")
    for label, text in {"Name": "mine", "Model": "another", "Address": server.url}.items():
        owner.type(label, text)
    owner.press("Save")
    owner.sees("Replace it, or change the name")
    assert desk.studio.models()["mine"].model == "scripted"
    owner.page.keyboard.press("Escape")
    owner.dialog("Edit")
    owner.type("Model", "edited")
    owner.press("Save")
    owner.sees("openai_compatible/edited")
    owner.dialog("Delete")
    owner.press("Delete")
    owner.misses("openai_compatible/edited")
    assert "mine" not in desk.studio.models()

    owner.dialog("Add a version")
    owner.type("Name", "leak")
    owner.type("Address", server.url + "?api_key=sk-1234567890")
    owner.press("Save")
    owner.sees("may hold a key is not stored")
    assert owner.field("Name").input_value() == "leak"
    assert "leak" not in desk.studio.versions()
    with closing(sqlite3.connect(desk.studio.home / "studio.db")) as stored:
        assert "sk-1234567890" not in "".join(stored.iterdump())


def test_only_our_own_host_and_origin_are_served(shared_app):
    with httpx.Client(base_url=shared_app.url, trust_env=False) as client:
        assert "default-src 'self'" in client.get("/").headers["content-security-policy"]
        assert client.get("/", headers={"host": "rebound.example"}).status_code == 403
        assert client.get("/", headers={"origin": "https://other.example"}).status_code == 403


@pytest.mark.parametrize(
    ("secrets", "message"), [("", "needs sign-in"), ("[auth]\nclient_id = 'a'", "lacks redirect_uri")]
)
def test_another_address_is_not_served_without_sign_in(tmp_path, secrets, message):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(secrets)
    assert message in cli_json(tmp_path, "ui", "--address", "127.0.0.2", code=2)["error"]
