import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

from policy_studio.store import schema
from policy_studio.store.database import StoreError, sqlite_url
from policy_studio.store.store import Store
from policy_studio.store.tables import Row
from support.cli import cli_json
from support.old_studio import FIXTURES, contents

REVISIONS = [script.revision for script in ScriptDirectory(schema.MIGRATIONS).walk_revisions()]
NEXT_MIGRATION = """
import sqlalchemy
from alembic import op
revision, down_revision = "9998", "{head}"
def upgrade():
    op.add_column("studio_model", sqlalchemy.Column("note", sqlalchemy.Text))
    {then}
"""


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    def install(then=""):
        folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
        (folder / "versions" / "9998_next.py").write_text(NEXT_MIGRATION.format(head=schema.HEAD, then=then))
        monkeypatch.setattr(schema, "MIGRATIONS", folder)
        monkeypatch.setattr(schema, "HEAD", "9998")

    return install


def model_columns(store):
    return [column["name"] for column in inspect(store.database.engine).get_columns("studio_model")]


def test_the_migrations_make_exactly_the_tables(store):
    with store.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, Row.metadata) == []
    assert REVISIONS[0] == schema.HEAD


def test_many_can_open_a_new_database_at_once(url, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(lambda _: Store(url, tmp_path), range(4)))
    assert [store.runs.entries() for store in stores] == [[]] * 4


def test_a_database_is_backed_up_before_it_is_migrated(store, url, tmp_path, next_release, monkeypatch):
    store.registry.put_models({"big": {"model": "m"}})
    next_release()
    assert "note" in model_columns(Store(url, tmp_path / "backups"))
    monkeypatch.undo()
    [file] = (tmp_path / "backups").glob("*.db")
    backup = Store(sqlite_url(file), tmp_path)
    assert backup.registry.models() == {"big": {"model": "m"}}
    assert "note" not in model_columns(backup)


def test_a_migration_that_fails_changes_nothing(store, url, tmp_path, next_release):
    next_release(then="raise RuntimeError")
    with pytest.raises(RuntimeError):
        Store(url, tmp_path / "backups")
    assert (schema.revision(store.database), model_columns(store)) == (REVISIONS[0], ["name", "settings"])


def test_a_newer_releases_database_is_refused_untouched(store, url, tmp_path):
    with store.database.engine.begin() as connection:
        connection.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer release"):
        Store(url, tmp_path / "backups")
    assert schema.revision(store.database) == "9999"
    assert not (tmp_path / "backups").exists()


def test_listing_runs_imports_nothing_heavy(tmp_path):
    cli_json(tmp_path, "runs", "list")
    command = [sys.executable, "-X", "importtime", "-m", "policy_studio", "runs", "list"]
    imported = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    assert "sqlmodel" in imported
    assert [name for name in ("alembic", "langgraph", "scipy", "pandas") if name in imported] == []


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_database_of_every_schema_opens_whole(revision, store, tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((FIXTURES / f"{revision}.sql").read_text(encoding="utf-8"))
    Store(sqlite_url(tmp_path / "old.db"), tmp_path / "backups").copy_to(store)
    assert_holds(contents(store), json.loads((FIXTURES / f"{revision}.json").read_text(encoding="utf-8")))
    assert store.runs.create(store.runs.get("run-2")) == "run-3"


def assert_holds(found, expected):
    """Later releases may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == expected
