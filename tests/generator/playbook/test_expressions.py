import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from policy_generator.playbook.expressions import ExpressionError, compiled, evaluate
from policy_generator.playbook.functions import FUNCTIONS
from policy_generator.playbook.mutants import edits
from policy_generator.playbook.tables import Tables

seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)
VALUES = {"a": 3, "b": 0.5, "r": {"n": 7, "list": [1, 2]}}
sums = st.recursive(
    st.integers(0, 99).map(str) | st.sampled_from(["a", "b", "2.5"]),
    lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map(lambda t: f"({' '.join(t)})"),
    max_leaves=5,
)
conditions = st.recursive(
    st.tuples(sums, st.sampled_from(["<", "<=", ">", ">=", "==", "!="]), sums).map(" ".join),
    lambda inner: (
        st.tuples(inner, st.sampled_from(["&&", "||"]), inner).map(" ".join) | inner.map("({})".format)
    ),
    max_leaves=4,
)
anything = st.recursive(
    st.sampled_from(["a", "r", "r.list", "null", "'x'", "'2025-01-31'", "-1", "1e308", "[]", "{}", "true"]),
    lambda inner: (
        st.builds(
            "{}({})".format,
            st.sampled_from([*FUNCTIONS, "get", "rows"]),
            st.lists(inner, max_size=3).map(", ".join),
        )
        | st.builds("{} {} {}".format, inner, st.sampled_from(["+", "/", "%", "in", "<", "&&"]), inner)
        | st.builds("{}.map(a, {})".format, inner, inner)
    ),
    max_leaves=5,
)


def in_python(source):
    return eval(source.replace("&&", "and").replace("||", "or"), dict(VALUES))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("1 / 2", 0.5),
        ("a * b", 1.5),
        ("0.1 + 0.2 == 0.3 || round(0.1 + 0.2, 2) == 0.3", True),
        ("round(2.675, 2)", 2.68),
        ("sum(r.list.map(x, x * r.n))", 21),
        ("r.list[1] + size(r.list)", 4),
        ("has(r.missing) ? 1 : r.n", 7),
        ("add_months('2024-01-31', 1)", "2024-02-29"),
        ("hours_between('2025-03-01T10:00:00', '2025-03-02T09:30:00')", 23.5),
    ],
)
def test_numbers_and_dates_work_as_people_expect(source, value):
    assert evaluate(source, VALUES) == value


@pytest.mark.parametrize(
    "source",
    [
        "range(1000).map(x, range(1000).map(y, range(1000).map(z, x)))",
        "['aa']" + ".map(s, s + s + s + s)" * 30,
        "range(1e12)",
        "(" * 500 + "1" + ")" * 500,
        "1 + " * 400 + "1",
        "__import__('os')",
        "calculate('9 ** 9 ** 9')",
        "1 / 0",
    ],
)
def test_no_expression_runs_code_hangs_or_grows_without_bound(source):
    with pytest.raises(ExpressionError):
        evaluate(source, {})


@seeded
@given(conditions)
def test_evaluation_agrees_with_python(source):
    assert evaluate(source, VALUES) is in_python(source)


@seeded
@given(anything | st.text("ar.'\"()[]{}?:,+-/1e \\", max_size=12))
def test_any_text_gives_json_or_an_expression_error(source):
    with suppress(ExpressionError):
        value = evaluate(source, VALUES, Tables({"x": ["id"]}, {"x": [{"id": 1}]}))
        assert json.loads(json.dumps(value, allow_nan=False)) == value


@seeded
@given(conditions)
def test_every_mutant_of_a_condition_is_another_condition(source):
    mutants = edits(source)
    assert source not in mutants and len(set(mutants)) == len(mutants) > 0
    for mutant in mutants:
        assert compiled(mutant).names.keys() <= compiled(source).names.keys()
        assert "/" in mutant or evaluate(mutant, VALUES) is in_python(mutant)  # It may divide by 0.


def test_mutants_move_limits_turn_operators_and_drop_conditions_but_leave_texts():
    assert edits("x <= 24 || y && z == 'a > 1'") == [
        "x > 24 || y && z == 'a > 1'",
        "x <= 25 || y && z == 'a > 1'",
        "x <= 23 || y && z == 'a > 1'",
        "y && z == 'a > 1'",
        "x <= 24",
        "x <= 24 || z == 'a > 1'",
        "x <= 24 || y",
        "x <= 24 || y && z != 'a > 1'",
    ]
    assert edits("round(p[0] * 0.5, 2)") == [
        "round(p[0] / 0.5, 2)",
        "round(p[0] * 0.55, 2)",
        "round(p[0] * 0.45, 2)",
    ]
