"""A team's own test records, from JSON, JSON Lines, YAML or CSV: one table, or a database of several."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import multimode
from typing import Any

from policy_generator.base.errors import InputError
from policy_generator.base.structured import check_size, load

MAX_RECORDS_MB = 10
MAX_RECORDS = 50_000

Record = dict[str, Any]
Records = Sequence[Record] | Mapping[str, Sequence[Record]]
Row = tuple[int, list[str]]
_SEPARATORS = "\t;,|"
_VALUE = re.compile(r"#?\d+|\w+[-_]\d{2,}|[A-Z]{1,3}\d{3,}|\S+@\S+")
_UNIT = re.compile(r"\W*|[(\[]\D*[)\]]")
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|합계|toplam):?", re.IGNORECASE)
_ADVICE = "Give a table with a header row, or a list of objects."


def parse_records(text: str, name: str) -> tuple[Record, ...] | dict[str, tuple[Record, ...]]:
    """Table cells stay text, as written: "007" is an id, and "1.234" is not guessed at."""
    check_size(text, name, MAX_RECORDS_MB)
    text = text.removeprefix("\ufeff")
    tables = {"": _table(text, name)} if _is_table(text, name) else _tables(load(text, name), name)
    if not any(tables.values()):
        raise InputError(f"{name}: holds no records. {_ADVICE}")
    if sum(map(len, tables.values())) > MAX_RECORDS:
        raise InputError(f"{name}: past the limit of {MAX_RECORDS:,} records. Keep those that tests need.")
    found = {table: tuple(records) for table, records in tables.items()}
    return found if len(found) > 1 else next(iter(found.values()))


def as_database(records: Records) -> Mapping[str, Sequence[Record]]:
    if isinstance(records, Mapping):
        return records
    return {"records": records} if records else {}


def one_table(records: Records) -> Sequence[Record]:
    """For a generator that cannot follow links between tables."""
    if isinstance(records, Mapping):
        raise InputError(
            f"The records hold several tables ({', '.join(islice(records, 3))}), which only a playbook can "
            "link. Use a strong generator model, or give a list with one object for each customer."
        )
    return records


def _is_table(text: str, name: str) -> bool:
    if name.lower().endswith((".csv", ".tsv")):
        return True
    if name.lower().endswith((".json", ".jsonl", ".ndjson", ".yaml", ".yml")):
        return False
    return not re.match(r"\s*(?:[\[{]|-|[\w-]+:\s)", text)


def _tables(document: Any, name: str) -> dict[str, list[Record]]:
    if not isinstance(document, dict):
        return {"": _objects(document, name)}
    if document and all(isinstance(group, list) or _is_keyed(group) for group in document.values()):
        return {table: _objects(group, f'{name}, "{table}"') for table, group in document.items()}
    return {"": _objects(document if _is_keyed(document) else [document], name)}


def _is_keyed(group: Any) -> bool:
    return isinstance(group, dict) and all(isinstance(record, dict) for record in group.values())


def _objects(document: Any, name: str) -> list[Record]:
    if isinstance(document, dict):
        holds_keys = all(key in map(str, record.values()) for key, record in document.items())
        document = [record if holds_keys else {"_key": key} | record for key, record in document.items()]
    if document is not None and not isinstance(document, list):
        raise InputError(f"{name}: these are not records. {_ADVICE}")
    for number, record in enumerate(document or (), 1):
        if not isinstance(record, dict):
            raise InputError(f"{name}: record {number} is not an object. Give it keys with values.")
    return [record for record in document or () if record]


def _table(text: str, name: str) -> list[Record]:
    if declared := re.match(r"sep=(.)\r?(?=\n)", text):  # Excel's own hint.
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda each: _fit(text, each))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(
            f"{name}, line {reader.line_num}: not valid CSV ({error}). Check its quotes."
        ) from None
    if text.count('"') % 2 and rows and any("\n" in cell for cell in rows[-1][1]):
        raise InputError(f"{name}: a quote is opened and never closed. Close it.")
    rows = [row for row in rows if any(row[1])]
    if not rows:
        return []
    (line, header), *body = rows[_header_index(rows) :]
    if _VALUE.fullmatch(next(filter(None, header))):
        raise InputError(f"{name}, line {line}: starts with a value, not a column's name. Add a header row.")
    if repeated := [key for key, count in Counter(filter(None, header)).items() if count > 1]:
        raise InputError(f'{name}, line {line}: two columns are named "{repeated[0]}". Rename one.')
    body = [row for row in body if row[1] != header and not all(map(_UNIT.fullmatch, row[1]))]
    if body and _TOTAL.fullmatch(next(filter(None, body[-1][1]))):
        body.pop()
    return [_record(header, cells, f"{name}, line {line}") for line, cells in body]


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into one same width, and that width."""
    reader = csv.reader(io.StringIO(text[:65_536], newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(cells) for cells in islice(reader, 50) if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _header_index(rows: list[Row]) -> int:
    """Titles and notes above a table fill fewer cells than its header does."""
    top = [cells for _, cells in rows[:50]]
    width = max(multimode(map(len, top)))
    filled = [sum(map(bool, cells)) for cells in top]
    full = max(count for count, cells in zip(filled, top, strict=True) if len(cells) == width)
    return next(index for index, count in enumerate(filled) if count > full / 2)


def _record(header: list[str], cells: list[str], where: str) -> Record:
    if any(header[len(cells) :]):
        raise InputError(f"{where}: has fewer cells than the header. Complete the row, or remove it.")
    for column, cell in enumerate(cells):
        if cell and not (column < len(header) and header[column]):
            raise InputError(
                f"{where}: column {column + 1} has a value but no name in the header. "
                "Name the column, or put quotes around a value that holds the separator."
            )
    return {key: cell for key, cell in zip(header, cells, strict=False) if cell}
