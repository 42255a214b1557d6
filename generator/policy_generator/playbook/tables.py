"""Records in tables, as expressions read them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any, Self

from policy_generator.scenario import Table

Record = dict[str, Any]
Database = Mapping[str, Sequence[Record]]
Key = tuple[str, ...]
MAX_LINKED = 60
"""Records that a scenario takes along because others link to them."""


def spelling(value: object) -> str:
    """A key as a back end compares it: whatever its case, and whether it came as a number or as text."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip().casefold()


def at_path(value: Any, path: Sequence[str]) -> Iterator[Any]:
    """The values at a dotted path, through any lists on the way."""
    if isinstance(value, list | tuple):
        for part in value:
            yield from at_path(part, path)
    elif not path:
        yield value
    elif isinstance(value, dict) and path[0] in value:
        yield from at_path(value[path[0]], path[1:])


class Tables:
    def __init__(self, keys: Mapping[str, Sequence[str]], database: Database) -> None:
        self._keys = keys
        self._rows = {
            name: {_key(self.key_of(name, row)): row for row in database.get(name, ())} for name in keys
        }
        self._lists: dict[str, list[Record]] = {}
        self._indexes: dict[tuple[str, str], dict[str, list[Key]]] = {}
        self.read: dict[tuple[str, Key], None] = {}
        """The records that were read, in order."""
        self.open_ended = False
        """Whether an answer could change if the tables held more records."""

    def watched(self) -> Self:
        """The same records, with nothing read yet."""
        fresh = copy(self)
        fresh.read, fresh.open_ended = {}, False
        return fresh

    def key_of(self, table: str, record: Record) -> tuple[Any, ...]:
        if missing := [field for field in self._keys[table] if field not in record]:
            raise ValueError(f"a record of {table} lacks its key, {missing[0]}")
        return tuple(record[field] for field in self._keys[table])

    def all(self, table: str) -> list[Record]:
        """Unlike `rows`, this does not count as reading them."""
        if table not in self._lists:
            self._lists[table] = list(self._table(table).values())
        return self._lists[table]

    def get(self, table: str, *key: object) -> Record | None:
        if (found := self._table(table).get(_key(key))) is None:
            self.open_ended = True
        else:
            self.read[table, _key(key)] = None
        return found

    def where(self, table: str, field: str, value: object) -> list[Record]:
        if (table, field) not in self._indexes:
            index: dict[str, list[Key]] = {}
            for key, record in self._table(table).items():
                for held in {spelling(held) for held in at_path(record, field.split("."))}:
                    index.setdefault(held, []).append(key)
            self._indexes[table, field] = index
        return self._taken(table, self._indexes[table, field].get(spelling(value), ()))

    def rows(self, table: str) -> list[Record]:
        return self._taken(table, self._table(table))

    def put(self, table: str, key: Sequence[object], fields: Record) -> None:
        """Records are replaced, never changed in place: they are shared with the scenario."""
        start = self._table(table).get(_key(key)) or dict(zip(self._keys[table], key, strict=True))
        self._rows = self._rows | {table: self._rows[table] | {_key(key): start | fields}}
        self._lists, self._indexes = {}, {}

    def database(self) -> dict[str, tuple[Record, ...]]:
        return {name: tuple(rows.values()) for name, rows in self._rows.items()}

    def extract(self, declared: Mapping[str, Table]) -> dict[str, tuple[Record, ...]]:
        """The records that were read, and then those that they link to, nearest first."""
        found = list(self.read)
        room = len(found) + MAX_LINKED
        for table, key in found:
            for path, other in declared[table].links.items():
                for value in at_path(self._rows[table][key], path.split(".")):
                    linked = other, _key([value])
                    if linked[1] in self._rows[other] and linked not in found and len(found) < room:
                        found.append(linked)
        return {name: tuple(self._rows[t][key] for t, key in found if t == name) for name in self._rows}

    def _table(self, table: str) -> dict[Key, Record]:
        if table not in self._rows:
            raise ValueError(f"there is no table {table}")
        return self._rows[table]

    def _taken(self, table: str, keys: Iterable[Key]) -> list[Record]:
        self.open_ended = True
        self.read.update(dict.fromkeys((table, key) for key in keys))
        return [self._rows[table][key] for key in keys]


def _key(values: Iterable[object]) -> Key:
    return tuple(map(spelling, values))
