import json

import pytest

from policy_generator.base.errors import InputError
from policy_generator.inputs.records import MAX_RECORDS, parse_records

RECORDS = ({"id": "007", "name": "Kaya, Ayşe", "land": "NO"}, {"id": "0089", "land": "KR"})
CSV = 'id,name,land\n007,"Kaya, Ayşe",NO\n0089,,KR\n'
FILES = [
    ("a.json", json.dumps(RECORDS, indent=1)),
    ("a.json", json.dumps({"customers": RECORDS})),
    ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    ("a.yaml", "- id: 007\n  name: Kaya, Ayşe\n  land: NO\n- {id: 0089, land: KR}"),
    ("a.csv", CSV),
    ("a.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
    ("a.csv", "Test customers,,\n\n" + CSV + ",,\n"),
    ("a.csv", "id;name;land\n007;Kaya, Ayşe;NO\n0089;;KR"),
    ("a.csv", "sep=;\nid; name; land;\n007; Kaya, Ayşe; NO;\n0089;; KR;"),
    ("a.csv", CSV.replace("land\n", "land\n-,,(code)\n") + "Total,2,\n"),
    ("a.tsv", "id\tname\tland\n007\tKaya, Ayşe\tNO\n0089\t\tKR"),
]


@pytest.mark.parametrize(("name", "text"), FILES)
def test_every_form_gives_the_same_records_with_their_leading_zeros(name, text):
    assert parse_records(text, name) == RECORDS
    assert parse_records(text, "pasted") == RECORDS


def test_one_object_is_one_record_and_keeps_its_types():
    record = {"id": "U-1", "balance": 4.5, "orders": [{"id": "O-1"}]}
    assert parse_records(json.dumps(record), "a.json") == (record,)


def test_a_table_may_have_one_column():
    assert parse_records("id\n01\n02\n", "a.csv") == ({"id": "01"}, {"id": "02"})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "", "holds no records"),
        ("a.csv", "id,name\n", "holds no records"),
        ("a.json", "[]", "holds no records"),
        ("a.json", '[{"id": 1}, 2]', "record 2 is not an object"),
        ("a.json", '{"users": [], "orders": []}', "holds no records"),
        ("a.jsonl", '{"id": 1}\n{"id": ', "line 2: not JSON"),
        ("a.yaml", "just words", "not records"),
        ("a.csv", "id,id\n1,2", 'line 1: two columns are named "id"'),
        ("a.csv", "id,name\n1,Kaya, Ayşe", "line 2: column 3 has a value but no name"),
        ("a.csv", "id,name\n1,a,b,c,d\n2,e\n3,f", "line 2: column 3 has a value but no name"),
        ("a.csv", "id,name\n1,Ann\n2", "line 3: has fewer cells"),
        ("a.csv", 'id,name\n1,"Ann\n2,Bo\n', "never closed"),
        ("a.csv", "1001,Ann\n1002,Bo\n", "header"),
        pytest.param("a.csv", "id\n" + "1\n" * (MAX_RECORDS + 1), "past the limit", id="too many"),
    ],
)
def test_unclear_records_are_refused_with_the_cause(name, text, cause):
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        parse_records(text, name)


def test_a_database_keeps_its_tables_whether_they_are_lists_or_keyed():
    text = '{"users": {"u1": {"id": "u1"}}, "plans": {"gold": {"fee": 9}}, "orders": [{"id": 7}]}'
    assert parse_records(text, "db.json") == {
        "users": ({"id": "u1"},),
        "plans": ({"_key": "gold", "fee": 9},),
        "orders": ({"id": 7},),
    }


def test_records_under_their_keys_are_one_table():
    assert parse_records('{"u1": {"id": "u1"}, "u2": {"id": "u2"}}', "a.json") == ({"id": "u1"}, {"id": "u2"})
