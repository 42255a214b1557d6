"""Runs of two editions of a set: compared, gated, and in a trend."""

import pytest

from policy_generator.base.errors import InputError
from policy_generator.base.frozen import digest
from policy_generator.scenario import Rule
from policy_studio.evidence.comparison import compare
from policy_studio.evidence.gate import decide
from policy_studio.evidence.release import parse_release
from policy_studio.evidence.trend import trend_of
from policy_studio.results.runs import Stamp
from policy_studio.workflows.release.decision import decision
from policy_studio.workflows.release.gate import gate
from policy_studio.workflows.release.requirements import release_text, save_release
from policy_studio.workflows.reports.contents import gather
from support.evidence import RULES, a_run, a_set, stored_run, stored_set

OLD = a_set(40)
_EDITED = [s.model_copy(update={"title": "Anew"}) for s in OLD.scenarios[:10]] + list(OLD.scenarios[10:])
NEW = a_set(40, id="set-2", scenarios=_EDITED, digest=digest(*_EDITED))
RULE = """
require_validated_evaluators: false
rules: [{id: drop, metric: %s, max_drop: 0.15, across_revisions: %s}]
"""


def test_only_unchanged_scenarios_are_paired():
    found = compare(a_run("P" * 39 + "F", OLD), a_run("F" * 11 + "P" * 29, NEW), OLD, NEW)
    assert (found.paired, found.finding, found.difference, found.regressed) == (False, None, None, ())
    shared = found.shared
    assert (shared.pairs, shared.regressed, shared.fixed, shared.difference.estimate) == (
        30,
        ("S-11",),
        ("S-40",),
        0,
    )
    assert found.by_rule[0].regressed == ("S-11",)


@pytest.mark.parametrize(
    ("marks", "change"), [("P" * 40, {"judge": Stamp(name="other")}), ("E" + "P" * 39, {})]
)
def test_nothing_is_shared_if_more_than_the_set_differs_or_errors_remain(marks, change):
    assert compare(a_run("P" * 40, OLD), a_run(marks, NEW, **change), OLD, NEW).shared is None


@pytest.mark.parametrize("metric", ["pass_rate", '"rule:R-01"'])
@pytest.mark.parametrize(
    ("across", "marks", "reasons"),
    [
        ("false", "P" * 40, ("baseline_not_paired",)),
        ("true", "F" * 10 + "P" * 30, ()),
        ("true", "P" * 20 + "F" * 20, ("regression",)),
    ],
)
def test_max_drop_crosses_revisions_only_when_it_is_told_to(metric, across, marks, reasons):
    release = parse_release(RULE % (metric, across))
    assert (
        decide(release, a_run(marks, NEW), NEW, None, a_run("P" * 40, OLD, id="run-0"), OLD).reasons
        == reasons
    )


@pytest.mark.parametrize("words", ["Greet the customer.", None], ids=["reworded", "imported"])
def test_two_rules_with_one_id_are_not_taken_for_the_same(words):
    other = a_set(2, (Rule(id="R-01", quote=words or "Be brief.", lines=(1, 1)),), id="set-2")
    other = other if words else other.model_copy(update={"rules": (), "policy": ""})
    found = compare(a_run("PP", OLD), a_run("PP", other), OLD, other)
    assert sorted(r.in_policy for r in found.by_rule if r.rule == "R-01") == ["added", "removed"]


def test_a_trend_follows_a_rule_by_its_words_and_marks_what_changed():
    swapped = [RULES[1].model_copy(update={"id": "R-01"}), RULES[0].model_copy(update={"id": "R-02"})]
    first, second = a_set(2), a_set(2, swapped, id="set-2")
    runs = [(a_run("PF", first), first), (a_run("Pf", second), second)]
    found = trend_of([*runs, (a_run("P-", second, judge=Stamp(name="other")), second)])
    assert [(p.changed, p.complete) for p in found.points] == [
        ((), True),
        (("set",), True),
        (("judge",), False),
    ]
    assert {r.quote: [rate.estimate for rate in r.pass_rates] for r in found.rules} == {
        "Verify the customer first.": [0.5, 0.5, 1],
        "State the balance.": [1, 1, 1],
    }


def test_the_gate_says_when_it_rests_on_a_weak_judge():
    def warnings(judge):
        run = a_run("P" * 40, judge=Stamp(name="small", settings={"capability": judge}))
        return " ".join(decide(parse_release(RULE % ("pass_rate", "false")), run, OLD, None).warnings)

    assert "weak judge" in warnings("weak") and "weak judge" not in warnings("strong")


def test_the_gate_the_page_and_the_report_have_one_decision_and_a_typo_withholds_only_that(studio):
    on = stored_set(studio)
    old, new = stored_run(studio, on, "P" * 30), stored_run(studio, on, "F" * 30)
    save_release(studio, RULE % ("pass_rate", "false"), release_text(studio))
    assert gate(studio, new, old) == decision(studio, new, old).gate == gather(studio, new, old).gate
    assert gate(studio, new, old).decision == "FAIL"

    (studio.folder / "release.yaml").write_text("rulez: []")
    found = decision(studio, new, old)
    assert (found.gate, found.comparison.finding) == (None, "worse") and "rulez" in found.no_gate


@pytest.mark.parametrize(
    ("text", "replacing", "told"),
    [("rules: []", "# ours", "is empty"), (RULE % ("pass_rate", "true"), "# older", "has changed")],
)
def test_release_rules_are_not_saved_if_they_are_void_or_a_colleague_was_quicker(
    studio, text, replacing, told
):
    (studio.folder / "release.yaml").write_text("# ours")
    with pytest.raises(InputError, match=told):
        save_release(studio, text, replacing)
    assert release_text(studio) == "# ours"
