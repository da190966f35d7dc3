import errno
import json
import os
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import polars
import pytest
from sqlalchemy import text

from core.backups import backup as backing_up
from core.backups import restore as restoring
from core.backups.backup import back_up
from core.backups.manifest import checksum
from core.backups.restore import restore
from core.datasets import keyed
from core.engine import open_workspace
from core.errors import Refusal
from core.settings import EngineSettings
from core.storage.folder import Folder
from tests.earlier_formats import FOR_GOOD, unpack_format
from tests.engine.test_masks import change, load
from tests.harness import ORDERS, Engine, Served, eventually, pipeline
from tests.syncs.syncing import ITEMS, Syncing


def refusal_of(function, *arguments):
    with pytest.raises(Refusal) as caught:
        function(*arguments)
    return caught.value.code()


def just_open(settings):
    with open_workspace(settings):
        pass


def sql(file, script):
    with closing(sqlite3.connect(file)) as catalog, catalog:
        return catalog.execute(script).fetchall()


def tables_of(backup):
    file = backup / "catalog.sqlite"
    names = [name for (name,) in sql(file, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {name: sorted(sql(file, f'SELECT * FROM "{name}"'), key=repr) for name in names}


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backed-up")
    with Engine(folder / "data") as engine:
        engine.upload("orders", ORDERS, partition_by=["dt"])
        back_up(engine.settings, folder / "backup")
    return folder / "backup"


@pytest.fixture
def new(tmp_path):
    return EngineSettings(data=tmp_path / "new")


def test_an_old_workspace_moves_to_postgresql_and_s3_and_back_whole(tmp_path, postgres, s3):
    unpack_format(2, old := tmp_path / "old")
    revision = sql(old / "catalog.db", "SELECT * FROM alembic_version")
    sql(old / "catalog.db", "UPDATE sqlite_sequence SET seq = 9000 WHERE name = 'run'")
    back_up(EngineSettings(data=old), first := tmp_path / "first")
    for untouched in (old / "catalog.db", first / "catalog.sqlite"):
        assert sql(untouched, "SELECT * FROM alembic_version") == revision

    remote = {"catalog_url": postgres.url, "storage_url": s3.new_url()}
    restore(cluster := EngineSettings(data=tmp_path / "cluster", **remote), first)
    assert refusal_of(restore, cluster, first) == "PLACE_NOT_EMPTY"
    back_up(cluster, second := tmp_path / "second")
    before, after = tables_of(first), tables_of(second)
    for name in before.keys() - {"alembic_version", "sqlite_sequence"}:
        kept = [row[: len(before[name][0])] for row in after[name]] if before[name] else []
        assert set(before[name]) <= set(kept), name
    assert {*before["sqlite_sequence"]} - {*after["sqlite_sequence"]} == {
        each for each in before["sqlite_sequence"] if each[0] == "auditentry" or not each[1]
    }
    with Engine(tmp_path / "cluster", **FOR_GOOD, **remote) as engine:
        assert engine.run("total")["id"] == 9001

    restore(EngineSettings(data=tmp_path / "home"), second)
    with Served(tmp_path / "home", **FOR_GOOD) as server:
        assert len(server.call("query", sql="FROM orders", versions={"orders": 1})["rows"]) == 4
        [(kept,)] = sql(old / "catalog.db", "SELECT kept_files FROM proposal WHERE state='pending'")
        assert json.loads(kept)
        assert server.workspace.store.has(json.loads(kept))
        server.call("delete_dataset", name="app_ship_unplaced")
        server.call("resume_publication", id=1)
        assert server.rows("SELECT count(*) FROM app_ship_placements") == [[2]]
        assert server.run("total")["id"] == 9001
        delta = server.call("get_delta_table", name="orders")["path"]
        assert [[polars.read_delta(delta).height]] == server.rows("SELECT count(*) FROM orders")
    assert (tmp_path / "home/secret.key").read_bytes() == (old / "secret.key").read_bytes()

    for crossed in ({"storage_url": remote["storage_url"]}, {"catalog_url": postgres.url}):
        settings = EngineSettings(data=tmp_path / "home", **crossed)
        assert refusal_of(just_open, settings) == "CATALOG_MISMATCH"


@pytest.mark.filterwarnings("error::sqlalchemy.exc.SAWarning")  # the terminal would show it
def test_a_backup_beside_writes_is_of_one_moment(engine, tmp_path, new, monkeypatch):
    monkeypatch.setattr(keyed, "REWRITTEN_BYTES", 0)
    load(engine, {1: 1, 2: 2, 3: 3})
    change(engine, {2: 20})
    engine.upload("log", "n\n0\n")
    stopping = threading.Event()

    def append():
        while not stopping.wait(0.02):
            engine.upload("log", "n\n1\n", mode="append")

    (writer := threading.Thread(target=append)).start()
    try:
        back_up(engine.settings, backup := tmp_path / "backup")
    finally:
        stopping.set()
        writer.join()
    for each in (backup, *backup.rglob("*")):
        assert each.stat().st_mode & 0o077 == 0
        assert each.is_dir() or each.stat().st_nlink == 1
    restore(new, backup)
    with Engine(new.data, catalog_url=None) as copy, copy.workspace.catalog.read() as session:
        assert copy.rows("FROM t ORDER BY 1") == [[1, 1], [2, 20], [3, 3]]
        assert session.scalar(text("SELECT count(*) FROM filepart"))
        uploads = session.scalar(text("SELECT count(*) FROM auditentry WHERE operation = 'upload'"))
        assert copy.rows("SELECT count(*) FROM log") == [[uploads - 1]]


def test_a_file_that_goes_meanwhile_is_left_out_and_one_that_is_lost_stops_it(
    engine, tmp_path, monkeypatch
):
    engine.upload("a", "n\n1\n")
    [going] = engine.files()
    engine.upload("b", "n\n2\n")
    [staying], snapshot = engine.files() - {going}, backing_up._snapshot

    def then_let_go(*arguments):
        needs = snapshot(*arguments)
        with engine.workspace.catalog.write() as transaction:
            transaction.execute(text("DELETE FROM datasetfile WHERE name = :n"), {"n": going})
        engine.workspace.store.discard([going])
        return needs

    monkeypatch.setattr(backing_up, "_snapshot", then_let_go)
    assert back_up(engine.settings, tmp_path / "backups/1").data_files == [staying]
    engine.workspace.store.discard([staying])
    assert refusal_of(back_up, engine.settings, tmp_path / "backups/2") == "FILES_MISSING"
    assert [each.name for each in (tmp_path / "backups").iterdir()] == ["1"]


@pytest.mark.parametrize("code", [errno.EXDEV, errno.EPERM])
def test_a_backup_needs_no_hard_links(engine, tmp_path, monkeypatch, code):
    """Two mounts of one disk have none between them, and another user's files take none."""
    engine.upload("orders", ORDERS)
    monkeypatch.setattr(Path, "hardlink_to", Mock(side_effect=OSError(code, os.strerror(code))))
    [name] = back_up(engine.settings, tmp_path / "backup").data_files
    original = engine.workspace.store.files.path / name
    assert (tmp_path / "backup/parquet" / name).read_bytes() == original.read_bytes()


def test_unfit_places_are_refused(backup, tmp_path, new):
    original = EngineSettings(data=backup.parent / "data", allowed_folders=str(tmp_path / "inbox"))
    for place in (backup, tmp_path / "inbox/backup", original.data / "parquet/backup"):
        assert refusal_of(back_up, original, place) == "BACKUP_PLACE_UNFIT"
    assert refusal_of(back_up, new, tmp_path / "backup") == "NO_WORKSPACE"
    assert refusal_of(restore, new, original.data) == "NOT_A_BACKUP"
    for taken in (original, EngineSettings(data=backup)):
        assert refusal_of(restore, taken, backup) == "PLACE_NOT_EMPTY"
    assert not new.data.exists()


def test_a_damaged_or_newer_backup_restores_nothing(backup, tmp_path, new):
    copy = shutil.copytree(backup, tmp_path / "copy")
    manifest = json.loads((copy / "backup.json").read_text())
    for path in manifest["sha256"]:
        (copy / path).write_bytes(b"x" + (backup / path).read_bytes())
        assert refusal_of(restore, new, copy) == "BACKUP_DAMAGED"
        shutil.copyfile(backup / path, copy / path)
    assert not new.data.exists()

    def refusal_with(**fields):
        (copy / "backup.json").write_text(json.dumps(manifest | fields))
        return refusal_of(restore, new, copy)

    sums = manifest["sha256"]
    assert refusal_with(format=2, sha256=[]) == "NEWER_BACKUP"
    assert refusal_with(sha256=sums | {"../x": ""}) == "BACKUP_DAMAGED"
    assert refusal_with(sha256={k: v for k, v in sums.items() if "/" not in k}) == "BACKUP_DAMAGED"
    sql(copy / "catalog.sqlite", "UPDATE alembic_version SET version_num = '9999'")
    sums["catalog.sqlite"] = checksum(copy / "catalog.sqlite")
    assert refusal_with() == "NEWER_BACKUP"
    assert not list(new.data.glob("[!.]*"))


def test_an_interrupted_restore_does_not_open_and_can_be_repeated(backup, new, monkeypatch):
    put_note = Folder.put_note

    def full_disk(*_):
        raise OSError("No space left on device")

    def all_but_the_last(self, name, content):
        is_last = name == "workspace.id" and not content.startswith(b"restoring")
        (full_disk if is_last else put_note)(self, name, content)

    for fault in ((Folder, "put_note", all_but_the_last), (restoring, "_copy_in", full_disk)):
        with monkeypatch.context() as patch:
            patch.setattr(*fault)
            with pytest.raises(OSError, match="No space"):
                restore(new, backup)
        assert refusal_of(just_open, new) == "RESTORE_UNFINISHED"
    restore(new, backup)
    with Engine(new.data) as engine:
        assert engine.deploy(pipeline("all_orders", "FROM orders"))["rows_written"] == 4


def test_a_copy_leaves_the_slot_alone_and_a_successor_takes_it(tmp_path, postgres, new):
    postgres.execute(ITEMS)
    with Engine(tmp_path / "original") as original:
        sync = Syncing(original, postgres)
        sync.command("start")
        sync.catches_up()
        eventually(lambda: sync.status()["observed_state"] == "RUNNING")
    back_up(original.settings, backup := tmp_path / "backup")
    slots = "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"
    [(slot,)] = postgres.execute(slots)

    detached = restore(new, backup).detached
    assert (detached.paused, detached.left) == (["copy"], {slot: "shop"})
    with Engine(new.data) as sync.client:
        assert sync.status()["observed_state"] == "PAUSED"
        sync.command("stop")
        sync.client.call("delete_sync", name="copy")
    assert postgres.execute(slots) == [[slot]]

    postgres.execute("DELETE FROM items WHERE id = 2")
    restore(EngineSettings(data=tmp_path / "successor"), backup, take_over=True)
    with Engine(tmp_path / "successor") as sync.client:
        sync.catches_up()
        assert postgres.execute(slots) == [[slot]]
        sync.command("stop")
