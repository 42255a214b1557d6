import httpx
import pytest

from support.cli import cli, cli_json
from support.project import fee_scenario, import_scenarios, write_project

HOSTILE = "![x](/fetched.png) <script>window.ran = 1</script> <img src=/fetched.gif> **5$/mo or 50$/yr**"
ECHO = """
def talk(case):
    user = case.simulated_user()
    user.end(user.opening())

def forgetful(case):
    raise ValueError(case.simulated_user().opening())
"""


def test_text_from_anywhere_shows_literally_and_fetches_nothing(tmp_path, server, visit):
    write_project(tmp_path, server, ECHO)
    hostile = {"title": HOSTILE, "description": HOSTILE, "goal": HOSTILE, "opening": HOSTILE}
    import_scenarios(tmp_path, [fee_scenario(1) | hostile])
    cli(tmp_path, "run", "set-1")
    cli(tmp_path, "run", "set-1", "--app-version", "v2")
    cli_json(tmp_path, "labels", "export", "run-1", "--out", "sheet.csv")

    reader = visit("/realism?run=run-1")
    reader.type("Your name", "reader")
    reader.sees(HOSTILE)
    for path in ("set?id=set-1", "run?id=run-2", "conversation?run=run-1&scenario=S-01", "compare"):
        reader.open(f"/{path}")
        reader.sees(HOSTILE)
        assert reader.page.evaluate("window.ran") is None
    reader.open("/new-set")
    reader.type("Policy", "Never say `" + HOSTILE + "`.")
    reader.sees("1 passage")
    reader.open("/new-run?set=set-1")
    reader.choose("Leave out", "S-01")
    reader.sees("0 conversations")
    own = (reader.url, "data:", "blob:")
    assert [url for url in reader.requested if "fetched" in url or not url.startswith(own)] == []


def test_a_stale_address_or_a_bad_upload_gets_a_message_and_keeps_what_was_typed(tmp_path, server, visit):
    write_project(tmp_path, server)
    owner = visit()
    for path in ("set?id=set-9", "run?id=", "conversation?run=run-1", "new-run?set=x", "compare?baseline=y"):
        owner.open(f"/{path}")
        owner.sees("There is nothing at this address")

    owner.open("/new-set")
    owner.type("Policy", "Always state the fee.")
    owner.upload("Policy file", "policy.md", b"%PDF-1.7\n\x00\xff")
    owner.sees("PDF")
    owner.upload("Tool spec", "tools.json", b'[{"name": ')
    owner.sees("tools.json, line 1")
    assert owner.field("Policy").input_value() == "Always state the fee."


def test_a_model_is_added_and_tested_but_a_key_is_never_stored(tmp_path, server, visit):
    write_project(tmp_path, server)
    owner = visit("/models")
    owner.dialog("Add a model")
    owner.type("Name", "mine")
    owner.type("Model", "scripted")
    owner.type("Address", server.url)
    owner.press("Test connection")
    owner.sees("answers.")
    owner.press("Save")
    owner.sees("Added here")

    owner.dialog("Add a version")
    owner.type("Name", "leak")
    owner.type("Address", server.url + "?api_key=sk-1234567890")
    owner.press("Save")
    owner.sees("may hold a key is not stored")
    assert owner.field("Name").input_value() == "leak"
    assert "leak" not in cli(tmp_path, "doctor", "--exam", "none").stdout


def test_only_our_own_host_and_origin_are_served(app):
    app.start()
    with httpx.Client(base_url=app.url, trust_env=False) as client:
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


def test_with_sign_in_a_stranger_sees_nothing(tmp_path, server, app, visit):
    write_project(tmp_path, server)
    import_scenarios(tmp_path, 1)
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text(
        f"[auth]\nredirect_uri = '{app.url}/oauth2callback'\ncookie_secret = 's'\n"
        f"client_id = 'a'\nclient_secret = 'b'\nserver_metadata_url = '{server.url}'"
    )
    stranger = visit("/set?id=set-1")
    stranger.sees("Sign in to see")
    assert "S-01" not in stranger.text()
