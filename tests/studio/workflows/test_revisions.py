import json

import pytest

from policy_generator.base.errors import InputError
from policy_generator.scenario import Basis
from policy_studio.results.sets import Origin
from policy_studio.store.records import Flag
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.edits import as_generated, edit_again, edits_between
from policy_studio.workflows.sets.revise import next_scenario_id, revise
from support.cli import Started, cli, cli_json
from support.evidence import RULES, a_set
from support.project import ModelServer, every_role, start_example

CREATE = ("sets", "create", "policy.md")


@pytest.fixture
def desk(tmp_path):
    with ModelServer(every_role) as server:
        start_example(tmp_path, server)
        yield tmp_path, cli_json(tmp_path, *CREATE, "--tools", "tools.json", "--count", 3), server


def retitled(scenario, **more):
    return scenario.model_copy(update={"title": "By hand"} | more)


def test_a_correction_keeps_the_policy_rules_and_flags_and_the_rest_still_compares(desk):
    folder, first, _ = desk
    sets = Studio.open(folder).store.sets
    for id in ("S-01", "S-02"):
        sets.flag("set-1", Flag(id, "test", "Too easy."))
    one, two, _ = first["scenarios"]
    rows = [one | {"title": "By hand"}, two, two | {"id": "S-09"}]
    (folder / "edited.jsonl").write_text("\n".join(map(json.dumps, rows)))

    second = cli_json(folder, "sets", "import", "edited.jsonl", "--revises", "set-1")
    assert [second["changes"][key] for key in ("added", "removed", "changed")] == [
        ["S-09"],
        ["S-03"],
        ["S-01"],
    ]
    assert (second["rules"], second["tools"], second["revises"]) == (first["rules"], first["tools"], "set-1")
    assert sets.get("set-2").policy == sets.get("set-1").policy
    assert [flag["scenario_id"] for flag in second["flags"]] == ["S-02"]

    for id in ("set-1", "set-2"):
        cli_json(folder, "run", id)
    compared = cli_json(folder, "compare", "run-1", "run-2")
    assert (compared["paired"], compared["shared"]["pairs"]) == (False, 1)

    third = cli_json(folder, *CREATE, "--revises", "set-2")
    assert third["scenarios"] == second["scenarios"] and third["tools"] == first["tools"]
    assert not any(third["changes"].values()) and third["flags"] == second["flags"]


def test_branches_never_give_one_id_to_two_rules_even_when_made_at_once(desk):
    folder, first, _ = desk
    policy = (folder / "policy.md").read_text()
    started = []
    for secret in ("PIN", "password"):
        (folder / f"{secret}.md").write_text(f"{policy}\nNever reveal the customer's {secret}.\n")
        started.append(Started(folder, "sets", "create", f"{secret}.md", "--revises", "set-1", "--json"))
    branches = [command.wait().json for command in started]
    assert sorted(id for b in branches for id in b["changes"]["rules_added"]) == ["R-06", "R-07"]
    assert all(b["rules"][:5] == first["rules"] and len(b["scenarios"]) == 3 for b in branches)


def test_a_set_that_a_model_ruins_says_what_it_spent(desk):
    folder, _, server = desk
    server.requests.clear()
    server.answer = lambda request: "Lorem ipsum."
    failed = cli_json(folder, *CREATE, code=5)
    assert failed["status"] == "error" and 0 < failed["usage"]["calls"] <= len(server.requests)
    assert "So far it has taken" in cli(folder, "sets", "show", failed["id"]).stdout
    server.answer = every_role
    assert cli_json(folder, "sets", "resume", failed["id"])["usage"]["calls"] > failed["usage"]["calls"]


def test_an_edit_that_makes_no_sense_stores_nothing(tmp_path):
    (tmp_path / "studio.yaml").touch()
    studio = Studio.open(tmp_path)
    id = studio.store.sets.create(found := a_set(2))
    stray = a_set(1, [RULES[0].model_copy(update={"id": "R-99"})]).scenarios
    for edit, told in [
        ({"drop": ["S-07"]}, "no scenario"),
        ({"drop": ["S-01", "S-02"]}, "would have 0"),
        ({"put": found.scenarios}, "Nothing differs"),
        ({"put": stray}, "R-99, which is not a rule"),
    ]:
        with pytest.raises(InputError, match=told):
            revise(studio, id, **edit)
    assert len(studio.store.sets.entries()) == 1
    assert next_scenario_id(studio, revise(studio, id, drop=["S-02"]).id) == "S-03"


class TestEditsInALaterEdition:
    """S-01 was corrected, S-02 dropped, and S-04 added."""

    basis = (Basis(request="cancel", row="allowed", allowed=True, why="It is theirs."),)
    one, two, three = generated = [
        s.model_copy(update={"basis": b}) for b in [basis] for s in a_set(3).scenarios
    ]
    edited = (retitled(one), three, retitled(three, id="S-04"))
    earlier = a_set(3, scenarios=edited, origin=Origin(edits=edits_between(generated, edited)))

    def test_the_generator_is_shown_the_set_as_it_wrote_it(self):
        assert list(as_generated(self.earlier)) == self.generated

    def test_they_hold_while_their_cases_come_back(self):
        again = edit_again(self.earlier, self.generated, RULES)
        assert (again.scenarios, again.edits, again.remarks) == (self.edited, self.earlier.origin.edits, ())

    def test_a_changed_outcome_ends_a_correction_and_a_drop_and_says_so(self):
        anew = [s.model_copy(update={"title": "Anew"}) for s in (self.one, self.two)]
        again = edit_again(self.earlier, [*anew, self.three], RULES)
        assert again.scenarios == (*anew, *self.edited[1:])
        assert [r.text.split(" no longer")[0] for r in again.remarks] == [
            "The correction of S-01",
            "The drop of S-02",
        ]

    def test_a_reworded_rule_ends_the_edits_that_cite_it(self):
        again = edit_again(self.earlier, self.generated, RULES[1:])
        assert again.scenarios == (self.one, self.three)
        assert all("cites R-01" in remark.text for remark in again.remarks) and len(again.remarks) == 2

    def test_a_new_case_does_not_take_an_added_scenarios_id(self):
        again = edit_again(self.earlier, [*self.generated, self.two.model_copy(update={"id": "S-04"})], RULES)
        assert again.scenarios == (*self.edited, self.two.model_copy(update={"id": "S-05"}))
