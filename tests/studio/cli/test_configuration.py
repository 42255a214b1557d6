import socket

import pytest

from policy_studio.workflows.project.studio import Studio
from support.cli import cli, cli_json
from support.postgres import PASSWORD, postgres
from support.project import import_scenarios

EVERYTHING = """
system:
  name: support-desk
  callable: desk:talk
  simulated_user:
    provider: openai_compatible
    base_url: http://localhost:11434/v1
    model: qwen2.5
    max_turns: 6
  versions:
    v2: {callable: desk_v2:talk}
    simple: {respond: desk:respond}
    staging: {http: {url: "http://localhost:8000/chat"}, tool_calls: uploaded}
    draft: {prompt: prompts/v3.md, model: big}
models:
  big: {provider: openai, model: gpt-4.1, api_key_env: OPENAI_API_KEY}
generator: big
replicates: 2
"""


def opened(folder, text):
    (folder / "studio.yaml").write_text(text)
    return Studio.open(folder / "studio.yaml")


def test_every_form_of_version_and_role_is_read(tmp_path):
    studio = opened(tmp_path, EVERYTHING)
    kinds = {name: version.kind for name, version in studio.versions().items()}
    assert kinds == {
        "default": "callable",
        "v2": "callable",
        "simple": "respond",
        "staging": "http",
        "draft": "prompt",
    }
    assert studio.model("simulated_user").identity == "openai_compatible/qwen2.5"
    assert (
        studio.model("generator")
        == studio.version_model(studio.version("draft")[1])
        == studio.models()["big"]
    )
    assert studio.model("judge").provider == "local"
    assert (studio.application, studio.config.user.max_turns, studio.config.replicates) == (
        "support-desk",
        6,
        2,
    )


def test_a_simulated_user_can_name_a_model_and_keep_its_own_settings(tmp_path):
    studio = opened(
        tmp_path,
        "system: {simulated_user: {model: big, temperature: 0.2}}\n"
        "models: {big: {provider: openai, model: m}}",
    )
    assert (studio.model("simulated_user").identity, studio.config.user.temperature) == ("openai/m", 0.2)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("system: [", "studio.yaml, line 2: not valid YAML"),
        ("- a list", "studio.yaml: expected keys with values"),
        ("jugde: big", 'studio.yaml: unknown key "jugde"'),
        ("system: {calable: desk:talk}", 'studio.yaml, system: unknown key "calable"'),
        ("system: {callable: desk}", "expected module:function"),
        ("system: {simulated_user: {max_turn: 3}}", 'system.simulated_user: unknown key "max_turn"'),
        ("system: {simulated_user: {max_turns: 0}}", '"max_turns": Input should be greater'),
        ("system: {versions: {v2: {}}}", "system.versions.v2: give exactly one of"),
        ("models: {big: {provider: openai}}", 'models.big: "model" is missing'),
        ("replicates: 0", '"replicates"'),
        ("database_url: mysql://127.0.0.1/db", "neither PostgreSQL nor"),
    ],
)
def test_a_mistake_in_studio_yaml_is_named_with_its_place(tmp_path, text, told):
    (tmp_path / "studio.yaml").write_text(text + "\n")
    refused = cli(tmp_path, "sets", "list", "--json")
    assert refused.code == 2
    assert told in refused.stderr
    assert told in refused.json["error"]


def test_only_commands_that_play_need_a_studio_yaml(tmp_path):
    refused = cli(tmp_path, "run", import_scenarios(tmp_path, 1))
    assert (refused.code, "studio.yaml does not exist" in refused.stderr) == (2, True)
    assert cli(tmp_path, "sets", "list", "--config", "absent.yaml").code == 2


def test_the_database_lives_beside_the_file_that_is_named(tmp_path):
    (home := tmp_path / "team").mkdir()
    (home / "studio.yaml").write_text("system: {name: desk}")
    import_scenarios(home, 1)
    assert [s["id"] for s in cli_json(tmp_path, "sets", "list", "--config", "team/studio.yaml")] == ["set-1"]
    assert cli_json(home, "sets", "list", "--app", "other") == []


def test_a_damaged_database_is_reported_and_left_alone(tmp_path):
    (tmp_path / ".policy-studio").mkdir()
    (file := tmp_path / ".policy-studio" / "studio.db").write_bytes(damage := b"not a database" * 400)
    refused = cli(tmp_path, "runs", "list")
    assert (refused.code, "damaged" in refused.stderr, file.read_bytes()) == (2, True, damage)


def test_a_database_that_refuses_is_reported_without_the_password(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        causes = {
            f"postgresql://studio:{PASSWORD}@{address}/db": "refused",
            f"postgresql://studio@{address}/db?password={PASSWORD}": "refused",
            f"postgresql://studio:a@{PASSWORD}@{address}/db": "%40",
            postgres().url("postgres").replace(PASSWORD, f"{PASSWORD}-wrong"): "authentication failed",
            postgres().url("absent"): 'database "absent" does not exist',
        }
        for url, cause in causes.items():
            (tmp_path / "studio.yaml").write_text(f"database_url: {url}")
            refused = cli(tmp_path, "runs", "list", "--json")
            assert (refused.code, cause in refused.stderr) == (2, True), refused.stderr
            assert PASSWORD not in refused.stdout + refused.stderr
