import sqlite3
from contextlib import closing, suppress

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError, InvalidRequestError
from sqlmodel import SQLModel, insert, select

from core.catalog.migrating import NewerDataFolder
from core.catalog.tables import User
from core.opening import CatalogMissing, DataFolderInUse, make_data_folder
from tests.harness import ORDERS, Engine


def test_the_migrations_build_exactly_the_tables(engine, catalog):
    with engine.workspace.catalog.read() as session:
        options = {"compare_type": not catalog.is_shared}
        context = MigrationContext.configure(session.connection(), opts=options)
        assert compare_metadata(context, SQLModel.metadata) == []


@pytest.mark.embedded
def test_commits_are_synced(engine):
    with engine.workspace.catalog.write() as transaction:
        pragmas = [
            transaction.connection().exec_driver_sql(f"PRAGMA {name}").scalar()
            for name in ("journal_mode", "synchronous")
        ]
    assert pragmas == ["wal", 2]


def test_only_a_data_folder_that_is_new_ignores_itself_in_git(tmp_path):
    make_data_folder(tmp_path / "new")
    make_data_folder(tmp_path)
    assert (tmp_path / "new" / ".gitignore").read_text() == "*\n"
    assert not (tmp_path / ".gitignore").exists()


@pytest.mark.embedded
def test_a_second_server_cannot_open_the_folder(engine):
    with pytest.raises(DataFolderInUse), Engine(engine.settings.data):
        pass


def test_a_folder_from_a_newer_release_is_refused(tmp_path):
    with Engine(tmp_path):
        pass
    with closing(sqlite3.connect(tmp_path / "catalog.db")) as catalog, catalog:
        catalog.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(NewerDataFolder), Engine(tmp_path):
        pass


def test_files_are_not_swept_for_want_of_a_catalog(tmp_path):
    with Engine(tmp_path) as engine:
        engine.upload("orders", ORDERS)
    (tmp_path / "catalog.db").unlink()
    with pytest.raises(CatalogMissing), Engine(tmp_path):
        pass
    assert len(engine.files()) == 1


def test_a_read_sees_one_state_and_a_failed_write_leaves_none(engine):
    catalog = engine.workspace.catalog
    with catalog.read() as session:
        assert len(session.exec(select(User)).all()) == 1
        with catalog.write() as transaction:
            transaction.add(User(name="second"))
        assert len(session.exec(select(User)).all()) == 1
    with pytest.raises(IntegrityError), catalog.write() as transaction:
        transaction.connection().execute(insert(User), [{"name": "third"}, {"name": "second"}])
    with catalog.read() as session:
        assert len(session.exec(select(User)).all()) == 2


def test_a_write_that_goes_on_after_a_failed_flush_commits_nothing(engine):
    def write(transaction):
        transaction.add(User(name="admin"))
        with suppress(IntegrityError):
            transaction.flush()
        transaction.connection().execute(insert(User), {"name": "second"})

    catalog = engine.workspace.catalog
    with pytest.raises(InvalidRequestError), catalog.write() as transaction:
        write(transaction)
    with catalog.write() as transaction:
        assert transaction.exec(select(User.name)).all() == ["admin"]
