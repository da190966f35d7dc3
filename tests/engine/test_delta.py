"""Published datasets, as `deltalake` and Polars read them."""

import random
import shutil
import sys
from pathlib import Path

import polars
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from core.datasets.history import restore
from core.datasets.lookup import require_dataset
from core.exports import delta_follower, delta_log
from core.exports.download import Options, find_export
from core.pipelines.graph import DatasetNotMaterialized
from tests.harness import ORDERS, Engine, eventually, pipeline, refused


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path / "data é 1") as opened:
        opened.upload("orders", ORDERS, partition_by="dt")
        yield opened


def publish(engine, name="orders"):
    published = engine.call("publish_as_delta", name=name, enabled=True)
    assert published["error"] is None
    return Path(published["path"])


def assert_equal(engine, name="orders"):
    status = engine.call("get_delta_table", name=name)
    assert status["error"] is None
    assert status["version"] == engine.call("get_dataset", name=name)["version"]
    export = find_export(engine.context, Options(name=name, format="parquet"))
    with export.write(engine.workspace)[1] as file:
        expected = polars.read_parquet(file.read())
    by_deltalake = (
        QueryBuilder().register("t", DeltaTable(status["path"])).execute("SELECT * FROM t")
    )
    for found in (polars.DataFrame(by_deltalake.read_all()), polars.read_delta(status["path"])):
        assert found.columns == expected.columns
        assert sorted(map(repr, found.rows())) == sorted(map(repr, expected.rows()))


def data_files(folder):
    return {path.name for path in folder.glob("*.parquet")}


def restore_version(engine, name, number):
    with engine.workspace.catalog.write() as transaction:
        restore(transaction, require_dataset(transaction, name), number)


def test_the_table_is_there_at_once_and_copies_nothing(engine):
    path = publish(engine)
    assert polars.read_delta(path).sort("id")["id"].to_list() == [1, 2, 3, 4]
    assert data_files(path) == engine.files()
    assert all((path / name).samefile(engine.workspace.store.path(name)) for name in engine.files())
    assert polars.scan_delta(path).filter(polars.col("amount") > 6).collect().height == 2


def test_it_follows_by_itself_and_catches_up_after_a_stop(engine):
    path = publish(engine)
    engine.upload("orders", "id,dt,amount\n5,2026-10-04,1.00\n", mode="append")
    eventually(lambda: polars.read_delta(path).height == 5)
    with engine.paused():
        for at in range(6, 9):
            engine.upload("orders", f"id,dt,amount\n{at},2026-10-04,1.00\n", mode="append")
    eventually(lambda: polars.read_delta(path).height == 8)
    engine.restart()
    assert_equal(engine)
    assert [each["sluicegateVersion"] for each in DeltaTable(path).history()] == [5, 2, 1]


def test_every_type_that_delta_has_and_odd_names_come_back_equal(engine):
    sql = """SELECT true AS "a b", (-128)::TINYINT AS "x,;{}()=", 1::SMALLINT AS "a.b", 1 AS "É""`",
        9007199254740993 AS "*", 255::UTINYINT AS u1, 65535::USMALLINT AS u2,
        4294967295::UINTEGER AS u4, 1.1::FLOAT AS f, 'nan'::DOUBLE AS d, 1.5 AS small,
        1234567890123456789012345678.123 AS wide, 1::HUGEINT AS huge, 'é' AS t, '\\xFF'::BLOB AS b,
        DATE '0001-01-01' AS day, TIMESTAMP '2026-10-03 10:00:00.123456' AS naive,
        TIMESTAMPTZ '2026-10-03 10:00:00+02' AS zoned, [[1, NULL], []] AS list, MAP {'k': 1.5} AS map,
        {'in side': [{'at': TIMESTAMP '2026-01-01'}], 'n': 255::UTINYINT} AS nested
        UNION ALL BY NAME SELECT false AS "a b" """
    engine.deploy(pipeline("every", sql))
    publish(engine, "every")
    assert_equal(engine, "every")


@pytest.mark.parametrize(
    "sql",
    [
        "TIME '10:00:00' AS odd",
        "TIMESTAMP_NS '2026-01-01' AS odd",
        "1::UBIGINT AS odd",
        "'{}'::JSON AS odd",
        "{'ids': [uuid()]} AS odd",
        "{'É': 1, 'é': 2} AS odd",
    ],
)
def test_a_column_that_delta_cannot_hold_is_named(engine, sql):
    engine.deploy(pipeline("typed", f"SELECT 1 AS fine, {sql}"))
    with refused("DELTA_CANNOT_HOLD", "`odd`"):
        publish(engine, "typed")
    assert not engine.call("get_delta_table", name="typed")["enabled"]


def test_new_columns_copy_nothing_and_one_that_it_cannot_hold_withdraws_it(engine):
    def append(columns):
        sql, source = (
            f"SELECT {columns} FROM orders",
            {"dataset": "orders", "trigger_on_update": False},
        )
        run = engine.deploy(
            pipeline("grown", sql, [source], mode="append", on_schema_change="add_columns")
        )
        assert run["state"] == "Completed"

    append("id")
    path = publish(engine, "grown")
    append("id, dt::TIMESTAMP AS moment")
    assert_equal(engine, "grown")
    assert data_files(path) <= engine.files()
    append("id, dt::TIMESTAMP AS moment, TIME '10:00:00' AS clock")
    status = engine.call("get_delta_table", name="grown")
    assert (status["version"], status["error"]["code"]) == (None, "DELTA_CANNOT_HOLD")
    assert not path.exists()
    restore_version(engine, "grown", 2)
    assert_equal(engine, "grown")


def test_it_stays_equal_through_any_writes(engine, monkeypatch):
    monkeypatch.setattr(delta_log, "CHECKPOINT_EVERY", 3)
    monkeypatch.setattr(delta_log, "KEPT_COMMITS", 6)
    engine.upload("mixed", "k,n\na/b,1\n,2\n", partition_by="k")
    path, chance = publish(engine, "mixed"), random.Random(4)
    steps = ["append", "widen", "overwrite", "empty", "reshape", "compact", "restore"] * 4
    chance.shuffle(steps)
    for step in ["widen", *steps]:
        version = engine.call("get_dataset", name="mixed")["version"]
        row = f"k,n\np{chance.randrange(3)},{version}"
        match step:
            case "append" | "overwrite":
                engine.upload("mixed", f"{row}\n", mode=step)
            case "widen":
                engine.upload("mixed", f"{row}.75\n", mode="append")
            case "empty":
                engine.upload("mixed", "k,n\n", mode="overwrite")
            case "reshape":
                engine.upload("mixed", f"N,K\n{version},x\n", mode="replace")
            case "compact":
                engine.upload("mixed", f"{row}\n", mode="append")
                engine.upload("mixed", f"{row}\n", mode="append")
                engine.call("compact_dataset", name="mixed")
            case "restore":
                restore_version(engine, "mixed", chance.randint(1, version))
        assert_equal(engine, "mixed")
    assert DeltaTable(path).version() > 12
    assert len(list(path.glob("_delta_log/*.json"))) <= 9
    assert DeltaTable(path, version=DeltaTable(path).version() - 6).schema().fields


def test_other_writers_cannot_harm_the_store_and_the_table_mends(engine):
    path, rows = publish(engine), engine.rows("FROM orders ORDER BY id")

    def vacuum():
        table = DeltaTable(path)
        table.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)

    engine.upload("orders", ORDERS, mode="overwrite")
    assert_equal(engine)
    table_id = DeltaTable(path).metadata().id
    vacuum()
    restore_version(engine, "orders", 1)
    assert_equal(engine)
    assert DeltaTable(path).metadata().id == table_id

    harms = (
        lambda: DeltaTable(path).delete("id < 3"),
        lambda: write_deltalake(path, polars.read_delta(path), mode="append"),
        lambda: write_deltalake(
            path,
            polars.DataFrame({"x": [1], "p": ["a b"]}),
            mode="overwrite",
            schema_mode="overwrite",
            partition_by="p",
        ),
        lambda: max(path.glob("_delta_log/*.json")).write_text("{damaged"),
        lambda: shutil.rmtree(path),
    )
    for harm in harms:
        with engine.paused():
            harm()
            if harm in harms[:3]:
                vacuum()
        assert engine.rows("FROM orders ORDER BY id") == rows
        assert_equal(engine)


def test_replaced_files_go_once_the_store_has_let_them_go(tmp_path, monkeypatch):
    monkeypatch.setattr(delta_follower, "TIDY_SECONDS", 0.01)
    monkeypatch.setattr(delta_follower, "REST_SECONDS", 0.01)
    with Engine(tmp_path, history_days=1e-6) as engine:
        engine.upload("orders", "n\n1\n")
        path = publish(engine)
        engine.upload("orders", "n\n2.5\n", mode="append")
        assert_equal(engine)
        replaced = engine.files()
        assert data_files(path) - replaced, "the file from before the widening was converted"
        engine.upload("orders", "n\n3\n", mode="overwrite")
        engine.workspace.store.discard(replaced)
        eventually(lambda: data_files(path) == engine.files())
        assert_equal(engine)


def test_turning_it_off_or_deleting_the_dataset_withdraws_it(engine):
    path = publish(engine)
    assert engine.call("publish_as_delta", name="orders", enabled=False)["path"] is None
    assert not path.exists()
    assert len(engine.rows("FROM orders")) == 4
    assert publish(engine) == path
    engine.call("delete_dataset", name="orders")
    engine.upload("orders", "other\n1\n")
    eventually(lambda: not path.exists())


def test_a_folder_that_someone_else_made_is_left_alone(engine):
    theirs = engine.settings.data / "delta" / "orders"
    write_deltalake(theirs, polars.DataFrame({"mine": [1]}))
    engine.restart()
    assert engine.call("publish_as_delta", name="orders")["error"]["code"] == "STORAGE_UNAVAILABLE"
    engine.call("publish_as_delta", name="orders", enabled=False)
    assert polars.read_delta(theirs).rows() == [(1,)]


def test_a_registered_dataset_is_exported_but_has_no_versions_or_table(tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)
    with Engine(tmp_path / "data", allowed_folders=str(tmp_path)) as engine:
        engine.call("register_dataset", name="orders", path="orders.csv")
        export = find_export(engine.context, Options(name="orders", format="parquet"))
        with export.write(engine.workspace)[1] as file:
            assert (polars.read_parquet(file.read()).height, export.fingerprint) == (4, None)
        with pytest.raises(DatasetNotMaterialized):
            find_export(engine.context, Options(name="orders", format="csv", version=1))
        with refused("DATASET_NOT_MATERIALIZED"):
            publish(engine)


def test_without_the_extra_it_says_how_to_install_it(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with refused("DELTA_NOT_INSTALLED", "sluicegate[delta]"):
        publish(engine)
