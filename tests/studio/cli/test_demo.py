import pytest

from policy_studio.workflows.project.examples import EXAMPLES
from support.cli import cli, cli_json
from support.project import ModelServer, every_role, start_example


@pytest.fixture
def server():
    with ModelServer(every_role) as running:
        yield running


def test_the_demo_shows_which_rule_the_second_version_broke(tmp_path, server):
    start_example(tmp_path, server)
    for file in tmp_path.iterdir():
        if file.name != "studio.yaml":
            file.unlink()
    config = (tmp_path / "studio.yaml").read_text()
    shown = cli_json(tmp_path, "demo", ".", "--count", 3)
    assert (tmp_path / "studio.yaml").read_text() == config
    assert shown["set"]["name"] == "Card cancellation policy"
    v1, v2 = (run["counts"] for run in shown["runs"])
    assert (v1["passed"], v2["error"]) == (3, 0)
    assert len(shown["comparison"]["regressed"]) == v2["failed"] > 0
    assert [rule["quote"] for rule in shown["runs"][1]["by_rule"] if rule["failing"]] == [
        "Before cancelling a card, state the remaining instalments."
    ]
    verdicts = [verdict for talk in shown["runs"][1]["conversations"] for verdict in talk["verdicts"]]
    assert {verdict["turn"] for verdict in verdicts if not verdict["met"]} == {3}

    again = cli(tmp_path, "demo", ".", "--count", 3)
    assert (again.code, "run-4: version v2 on set-2" in again.stdout) == (0, True)
    in_short = " ".join(again.stdout.partition("== In short ==")[2].split())
    assert in_short.startswith(
        "v1 passed 3 of 3 conversations. v2 passed 2 of 3 conversations. v2 broke R-03 in"
    )
    assert "runs show run-4 --scenario S-01" in in_short


def test_the_demo_stops_at_the_step_whose_model_is_down(tmp_path, server):
    start_example(tmp_path, server)
    server.answer = lambda request: 401
    assert cli(tmp_path, "demo", ".").code == 5
    assert cli_json(tmp_path, "runs", "list") == []


@pytest.mark.parametrize("example", EXAMPLES)
def test_init_writes_a_project_that_loads(tmp_path, example):
    assert "cd 'my desk'" in cli(tmp_path, "init", "my desk", "--example", example).stdout
    checks = cli(tmp_path / "my desk", "doctor", "--exam", "none", "--json").json["checks"]
    assert {check["status"] for check in checks if check["name"].startswith("version")} == {"ok"}


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "policy.md").write_text("Mine.")
    assert "already has policy.md" in cli_json(tmp_path, "init", code=2)["error"]
    assert "card-cancellation" in cli_json(tmp_path, "init", "--example", "bank", code=2)["error"]
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("policy.md", "Mine.")]
