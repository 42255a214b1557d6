import json

import pytest

from policy_generator.base.errors import InputError
from policy_generator.scenario import Basis
from policy_studio.results.sets import Origin
from policy_studio.store.records import Flag
from policy_studio.workflows.git.set_folder import tool_spec
from policy_studio.workflows.project.studio import Studio
from policy_studio.workflows.sets.edits import as_generated, edit_again, edits_between
from policy_studio.workflows.sets.revise import next_scenario_id, revise
from support import courses
from support.cli import Started, cli, cli_json
from support.evidence import RULES, a_set
from support.project import ModelServer, every_role, start_example, write_project

CREATE = ("sets", "create", "policy.md")
BASIS = (Basis(request="cancel", row="allowed", allowed=True, why="It is theirs."),)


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


def test_a_set_with_a_playbook_keeps_its_edits_through_git_and_a_later_edition(tmp_path):
    with ModelServer(courses.over_http()) as server:
        for name in ("here", "there"):
            (tmp_path / name).mkdir()
            write_project(tmp_path / name, server, generator="small")
            (tmp_path / name / "policy.md").write_text(courses.POLICY)
        here, there = tmp_path / "here", tmp_path / "there"
        (here / "tools.json").write_text(tool_spec(courses.TOOLS))
        first = cli_json(here, *CREATE, "--tools", "tools.json")
        refusals = [s["id"] for s in first["scenarios"] if s["basis"][0]["row"] == "many"]
        kept = next(s for s in first["scenarios"] if s["id"] not in refusals)
        (here / "put.json").write_text(json.dumps(kept | {"title": "By hand"}))
        second = cli_json(here, "sets", "revise", "set-1", "--put", "put.json", "--drop", ",".join(refusals))
        assert second["strength"]["killed"] < first["strength"]["killed"]

        cli_json(here, "sets", "export", "set-2", "--folder", there / "set")
        assert cli_json(there, "sets", "import", "set")["digest"] == second["digest"]
        server.requests.clear()
        third = cli_json(there, *CREATE, "--revises", "set-1")
    assert (third["scenarios"], third["strength"]) == (second["scenarios"], second["strength"])
    assert server.requests == []


def test_junk_from_the_model_costs_only_the_answers_that_were_junk(tmp_path):
    with ModelServer(courses.over_http(dress="Lorem ipsum.")) as server:
        write_project(tmp_path, server, generator="small")
        (tmp_path / "policy.md").write_text(courses.POLICY)
        (tmp_path / "tools.json").write_text(tool_spec(courses.TOOLS))
        assert "So far it has taken" in cli(tmp_path, *CREATE, "--tools", "tools.json").stdout
        server.requests.clear()
        server.answer = courses.over_http()
        assert cli_json(tmp_path, "sets", "resume", "set-1")["status"] == "ready"
    steps = {courses.step_of([message["content"] for message in r["messages"]]) for r in server.requests}
    assert steps == {"dress"}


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

    generated = tuple(scenario.model_copy(update={"basis": BASIS}) for scenario in a_set(3).scenarios)
    one, two, three = generated
    edited = (retitled(one), three, retitled(three, id="S-04"))
    earlier = a_set(3, scenarios=edited, origin=Origin(edits=edits_between(generated, edited)))

    def test_the_generator_is_shown_the_set_as_it_wrote_it(self):
        assert as_generated(self.earlier) == self.generated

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
