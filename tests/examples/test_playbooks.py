import pytest

from support.cli import cli_json
from support.shared import ROOT


@pytest.mark.parametrize("example", sorted(path.name for path in (ROOT / "policies").iterdir()))
def test_an_examples_playbook_gives_a_strong_set_without_asking_a_model(tmp_path, example):
    cli_json(tmp_path, "init", "--example", example)
    tools = ["--tools=tools.json"] * (tmp_path / "tools.json").exists()
    made = cli_json(tmp_path, "sets", "create", "policy.md", *tools, "--playbook=playbook.yaml")
    assert (made["status"], made["usage"]["calls"], made["strength"]["survivors"]) == ("ready", 0, [])
    assert {basis["allowed"] for one in made["scenarios"] for basis in one["basis"]} == {True, False}
