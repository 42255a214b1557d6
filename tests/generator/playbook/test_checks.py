import json

import pytest

from policy_generator.base.errors import InputError
from policy_generator.generate import check_playbook
from policy_generator.playbook.file import parse_playbook, playbook_text
from policy_studio.workflows.sets.referee import Referee
from support.courses import POLICY, TOOLS, playbook
from support.shared import ROOT

ROWS = ("requests", "withdraw", "rows")
CALL = ("requests", "withdraw", "if_allowed", 1)
LINES = [line for line in POLICY.splitlines() if line and line[0] != "#"]
RULES = [{"id": f"R-0{number}", "quote": line, "lines": [1, 1]} for number, line in enumerate(LINES, 1)]


def text_of(data):
    return json.dumps(data | {"rules": RULES})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ((*ROWS, 2, "when", "days >="), "request withdraw, row early: .* not valid CEL"),
        ((*ROWS, 2, "when", "days"), "row early: `days` must give true or false"),
        ((*ROWS, 2, "when", "place.begins > now"), "row early: .* no field or key 'begins'"),
        ((*ROWS, 2, "when", "open(days)"), "row early: .* no function open"),
        ((*ROWS, 2, "let", {"refund": "refund + 1"}), "row early: refund depends on itself"),
        ((*ROWS, 2, "let", {}), "row early: `refund` uses refund, which is not defined"),
        ((*ROWS, 2, "rules", "R-77"), "row early: there is no rule R-77"),
        ((*ROWS, 2, "id", "late"), "two rows have the id late"),
        ((*ROWS, 2, "alowed", True), 'request withdraw, row early: unknown key "alowed"'),
        ((*ROWS, 3, "when", "days > 5"), "no row matches. End the table"),
        ((*ROWS, 0, "duties", []), "row gone: an agent that does nothing would pass"),
        ((*CALL, "call", "withdrew"), "there is no tool withdrew. Use one of: get_student"),
        ((*CALL, "arguments", {"place_id": "place.place_id"}), "row early: .* 'refund' is a required"),
        (
            (*CALL, "arguments", {"place_id": "'PL-0'", "refund": "1"}),
            "row early: withdraw answers .*not found",
        ),
        (
            (*CALL, {"call": "withdraw", "arguments": {"refund": "refund"}, "free": ["place_id"]}),
            'row early: withdraw answers .* Give place_id a value in "arguments"',
        ),
        (("tools", "get_place", "returns", "get('places', args.place_id).nothing"), "tool get_place: "),
        (("tools", "withdraw", "kind", "look_up"), 'tool withdraw: it has "changes"'),
        (("requests", "withdraw", "wants", "I am {student.student_id}."), '"wants" gives away student id'),
        (("sample", "records", "places", [{"paid": 1}]), "a record of places lacks its key, place_id"),
        (("locale", "klingon"), "locale: klingon is not known"),
    ],
)
def test_a_playbook_that_does_not_compile_names_the_place_and_the_fix(change, message):
    with pytest.raises(InputError, match=f"(?s)^p.yaml.*{message}"):
        check_playbook(text_of(playbook(*change)), "p.yaml", POLICY, TOOLS, referee=Referee(TOOLS))


def test_an_argument_that_the_agent_cannot_know_is_refused():
    data = playbook("requests", "lockers", "knows", {})
    data["requests"]["lockers"]["look_ups"] = []
    with pytest.raises(InputError, match="row few: the agent cannot know that student_id of rent_lockers"):
        check_playbook(text_of(data), "p.yaml", POLICY, TOOLS, referee=Referee(TOOLS))


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_playbook_survives_its_file(saved):
    read = parse_playbook(text_of(playbook()), "p.json")
    assert parse_playbook(saved(playbook_text(read)), "p.yaml") == read


def test_the_manuals_playbook_compiles():
    text = (ROOT / "docs/playbooks.md").read_text().split("```yaml\n")[1].split("```")[0]
    policy = "\n".join(rule.quote for rule in parse_playbook(text, "manual").rules)
    tools = [tool for tool in TOOLS if tool.name in ("get_place", "withdraw")]
    check_playbook(text, "manual", policy, tools, referee=Referee(tools))
    with pytest.raises(InputError, match="get_student has no behavior"):
        check_playbook(text, "manual", policy, TOOLS)


def test_a_fact_may_use_a_rows_value_but_a_condition_may_not():
    data = playbook("requests", "withdraw", "facts", "doubled", "refund * 2")
    data["requests"]["withdraw"]["if_allowed"][1]["arguments"]["refund"] = "doubled"
    check_playbook(text_of(data), "p.yaml", POLICY, TOOLS)
    data["requests"]["withdraw"]["rows"][2]["when"] = "doubled > 1"
    with pytest.raises(InputError, match="row early: `doubled > 1` uses doubled"):
        check_playbook(text_of(data), "p.yaml", POLICY, TOOLS)
