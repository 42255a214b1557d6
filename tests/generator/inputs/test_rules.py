import asyncio

import pytest

from policy_generator.inputs.rules import read_rules
from policy_generator.llm.asking import UnusableAnswerError
from support import courses
from support.scripted import ScriptedModel

POLICY = "# Fees\r\n\r\nWelcome.\r\n\r\n## Gold\r\n\r\nBe kind. Never waive\r\na  fee.\r\n"
WELCOME = {"other_lines": [[3, 3]]}


def read(policy, model, **options):
    return asyncio.run(read_rules(policy, model, progress=lambda *_: None, concurrency=4, **options))


def test_a_rule_has_the_policys_own_words_lines_and_headings():
    listed = [{"lines": [7, 8], "quote": quote, "kind": "do"} for quote in ("Never waive a fee.", "Be kind.")]
    rules = read(POLICY, ScriptedModel({"rules": listed} | WELCOME))
    assert [(r.id, r.quote, r.lines, r.headings) for r in rules] == [
        ("R-01", "Be kind.", (7, 7), ("Fees", "Gold")),
        ("R-02", "Never waive\na  fee.", (7, 8), ("Fees", "Gold")),
    ]


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        ({"rules": [{"lines": [7, 8], "quote": "Always waive", "kind": "do"}]} | WELCOME, "is not in them"),
        ({"rules": [{"lines": [70, 80], "kind": "do"}]} | WELCOME, "do not start on a line"),
        ({"rules": [{"lines": [3, 3], "kind": "do"}]}, "lines 7-8 are in neither list"),
        ({"rules": [], "other_lines": [[1, 8]]}, "lists no rule"),
    ],
)
def test_an_invented_quote_or_a_skipped_passage_is_sent_back(answer, problem):
    with pytest.raises(UnusableAnswerError, match=problem):
        read(POLICY, ScriptedModel(answer))


def test_a_long_policy_is_read_by_sections_with_all_of_it_in_view():
    policy = "".join(f"## Part {n}\n\nRule {n} {'is long, ' * 300}\n\n" for n in range(20))
    model = courses.author()
    assert len(read(policy, model)) == 20
    assert len(model.requests) == 3
    assert all(
        "Rule 0 " in r.messages[1].content and "Rule 19 " in r.messages[1].content for r in model.requests
    )


def test_a_rule_under_a_changed_heading_is_read_again():
    earlier, model = read(courses.POLICY, courses.author()), courses.author()
    edited = courses.POLICY.replace("## Lockers", "## Lockers for staff")
    rules = read(edited, model, previous_policy=courses.POLICY, previous_rules=earlier)
    assert rules[:-1] == earlier[:-1] and rules[-1].headings[-1] == "Lockers for staff"
    assert model.requests[0].messages[-1].content.endswith("no others: 18")
