"""A key is enough: `init` and `demo` with a hosted model."""

import pytest

from policy_studio.workflows.project.config import load_config
from support.cli import cli, cli_json
from support.project import ModelServer

KEY = "test-key-0123456789"


@pytest.fixture(autouse=True)
def one_key(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


@pytest.fixture
def server(monkeypatch):
    with ModelServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        yield running


def test_a_key_that_is_found_is_offered_and_used_only_once_named(tmp_path, server):
    assert "--config studio.openai.yaml" in cli(tmp_path, "init").stdout
    assert KEY not in (tmp_path / "studio.openai.yaml").read_text()
    cli(tmp_path, "doctor", "--exam", "none")
    assert server.requests == []
    assert cli_json(tmp_path, "doctor", "--exam", "none", "--config", "studio.openai.yaml")["ok"]
    assert server.requests


def test_init_puts_a_named_model_in_every_role(tmp_path, server):
    cli_json(tmp_path, "init", "--model", "openai/ft:mine")
    config = load_config(tmp_path)
    assert (config.generator, config.judge, config.user_model) == ("main",) * 3
    assert (config.models["main"].model, config.user.max_turns > 1) == ("ft:mine", True)


def test_the_demo_asks_the_named_model_and_leaves_an_earlier_configuration_alone(tmp_path, server):
    (tmp_path / "studio.yaml").write_text("replicates: 2")
    server.answer = lambda request: 401
    assert cli(tmp_path, "demo", ".", "--model", "openai/mine").code == 5
    assert {request["model"] for request in server.requests} == {"mine"}
    assert (tmp_path / "studio.yaml").read_text() == "replicates: 2"


@pytest.mark.parametrize("command", ["init", "demo"])
@pytest.mark.parametrize(
    ("model", "advice"), [("anthropic", "ANTHROPIC_API_KEY"), ("gpt", "PROVIDER/MODEL"), ("acme/m", "openai")]
)
def test_a_model_that_cannot_be_used_is_refused_before_anything_is_written(tmp_path, command, model, advice):
    assert advice in cli_json(tmp_path, command, "--model", model, code=2)["error"]
    assert list(tmp_path.iterdir()) == []
