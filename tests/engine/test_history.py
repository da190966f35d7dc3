import pytest

from core.catalog.tables import Dataset, DatasetKind
from tests.engine.upkeep import append, dataset_of, numbers
from tests.harness import ORDERS, HttpClient, pipeline, refused

NEW_ROWS = [{"dataset": "t", "only_new_rows": True}]
DAY = "dt = DATE '{{ run.dt }}'"


def listed(engine, name, *fields, **page):
    versions = engine.call("list_versions", name=name, **page)["versions"]
    return [tuple(each[field] for field in fields) for each in versions]


def last_error(engine, name):
    engine.settle()
    return (engine.runs(name)[-1]["error"] or {}).get("code")


def last_change(engine):
    return engine.call("list_audit_log", limit=1)["changes"][0]["change_id"]


def test_versions_are_listed_in_pages_with_what_each_did(engine):
    append(engine, 1, 2)
    engine.call("compact_dataset", name="t")
    engine.upload("t", "n\n7\n8\n9\n", mode="overwrite")
    engine.call("restore_version", name="t", version=1)
    assert listed(engine, "t", "version", "action", "rows", "rows_added", "rows_removed") == [
        (5, "restore", 1, 1, 3),
        (4, "overwrite", 3, 3, 2),
        (3, "compact", 2, 0, 0),
        (2, "append", 2, 1, 0),
        (1, "append", 1, 1, 0),
    ]
    assert engine.call("list_versions", name="t", limit=3)["next_before"] == 3
    assert listed(engine, "t", "version", before=3) == [(2,), (1,)]
    assert engine.call("list_versions", name="t", before=3)["next_before"] is None
    assert listed(engine, "t", "version", before=1) == []


def test_a_runs_version_names_it_and_counts_only_the_rows_it_wrote(engine):
    engine.upload("t", "n\n1\n2\n3\n")
    engine.deploy(pipeline("latest", "FROM t", NEW_ROWS, mode="upsert", keys=["n"]))
    engine.upload("t", "n\n3\n4\n", mode="append")
    engine.settle()
    fields = ("written_by", "run_id", "rows_added", "rows_removed")
    assert listed(engine, "latest", *fields, limit=1) == [
        ("pipeline latest", engine.runs("latest")[-1]["id"], 2, 1)
    ]


def test_a_query_reads_an_earlier_version_with_the_columns_it_had(engine):
    append(engine, 1, 2)
    engine.upload("t", "word\nx\n", mode="replace")
    engine.upload("u", "n\n2\n")
    joined = engine.call("query", sql="FROM T JOIN u USING (n)", versions={"T": 2})
    assert joined["rows"] == [[2]]
    with refused("VERSION_NOT_KEPT", "1 to 3"):
        numbers(engine, version=4)
    with refused("INVALID_ARGUMENTS", "does not read `u`"):
        engine.call("query", sql="FROM t", versions={"u": 1})


def test_a_diff_shows_changed_rows_by_key(engine):
    engine.upload("orders", ORDERS)
    changed = ORDERS.replace("5.50", "6.50").replace("4,2026", "5,2026")
    engine.upload("orders", changed, mode="overwrite")
    found = engine.call("diff_versions", name="orders", from_version=1, keys=["ID"])
    assert (found["rows_added"], found["rows_removed"], found["rows_changed"]) == (2, 2, 1)
    assert found["changed"]["rows"] == [[2, "amount", "5.50", "6.50"]]
    same = engine.call("diff_versions", name="orders", from_version=1, to_version=1)
    assert (same["rows_added"], same["rows_removed"]) == (0, 0)
    with refused("COLUMN_NOT_FOUND"):
        engine.call("diff_versions", name="orders", from_version=1, keys=["nope"])


def test_a_restore_brings_back_rows_order_and_columns_and_copies_nothing(engine):
    append(engine, 3, 1, 2)
    engine.call("restore_version", name="t", version=1)
    engine.upload("t", "word\nx\n", mode="replace")
    files = engine.files()
    assert engine.call("restore_version", name="t", version=3)["version"] == 6
    append(engine, 0)
    assert numbers(engine) == [3, 1, 2, 0]
    assert len(engine.files() - files) == 1
    engine.restart()
    assert numbers(engine) == [3, 1, 2, 0]
    assert numbers(engine, version=4) == [3]


def test_a_restore_triggers_only_the_partitions_whose_rows_change(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    engine.upload("orders", "id,dt,amount\n5,2026-10-01,1\n", mode="append")
    engine.call("compact_dataset", name="orders")
    engine.upload("orders", "id,dt,amount\n6,2026-10-02,1\n", mode="append")
    engine.deploy(pipeline("copy", f"FROM orders WHERE {DAY}", predicate=DAY), dt="2026-10-02")
    engine.call("restore_version", name="orders", version=2)
    engine.settle()
    assert [run["run_context"]["run"]["dt"] for run in engine.runs("copy")] == ["2026-10-02"] * 2
    assert engine.rows("SELECT id FROM copy") == [[3]]
    assert engine.rows("SELECT count(*) FROM orders") == [[5]]


def test_restoring_a_source_after_a_bad_overwrite_lets_its_cursor_go_on(engine):
    append(engine, 1, 2)
    engine.deploy(pipeline("log", "FROM t", NEW_ROWS, mode="append"))
    engine.upload("t", "n\n99\n", mode="overwrite")
    assert last_error(engine, "log") == "SOURCE_NOT_APPEND_ONLY"
    assert engine.call("restore_version", name="t", version=2)["warnings"] == []
    append(engine, 3)
    assert last_error(engine, "log") is None
    assert numbers(engine, "log") == [1, 2, 3]

    [warning] = engine.call("restore_version", name="t", version=1)["warnings"]
    assert warning["code"] == "BREAKS_DOWNSTREAM"
    assert last_error(engine, "log") == "SOURCE_NOT_APPEND_ONLY"


def test_a_restore_warns_of_a_reader_that_appends_the_partition_again(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    engine.upload("orders", "id,dt,amount\n5,2026-10-01,1\n", mode="append")
    engine.deploy(pipeline("log", f"FROM orders WHERE {DAY}", mode="append"), dt="2026-10-01")
    [warning] = engine.call("restore_version", name="orders", version=1)["warnings"]
    assert warning["code"] == "APPENDS_DUPLICATES"


def test_a_restored_destination_is_written_again_by_the_next_run(engine):
    append(engine, 1)
    engine.deploy(pipeline("copy", "FROM t", ["t"]))
    append(engine, 2)
    engine.settle()
    assert engine.call("restore_version", name="copy", version=1)["warnings"] == []
    assert numbers(engine, "copy") == [1]
    append(engine, 3)
    engine.settle()
    assert numbers(engine, "copy") == [1, 2, 3]


@pytest.mark.parametrize("way_out", ["rebuild", "undo"])
def test_a_restored_destination_of_new_rows_neither_loses_nor_doubles_any(engine, way_out):
    append(engine, 1)
    engine.deploy(pipeline("log", "FROM t", NEW_ROWS, mode="append"))
    append(engine, 2)
    engine.settle()
    [warning] = engine.call("restore_version", name="log", version=1)["warnings"]
    restore = last_change(engine)
    assert warning["code"] == engine.run("log")["error"]["code"] == "DESTINATION_RESTORED"
    assert numbers(engine, "log") == [1]
    if way_out == "rebuild":
        engine.run("log", rebuild=True)
    else:
        engine.call("undo", change_id=restore)
    append(engine, 3)
    engine.settle()
    assert numbers(engine, "log") == [1, 2, 3]


def test_a_deleted_dataset_comes_back_with_its_history(engine):
    append(engine, 1, 2)
    engine.call("delete_dataset", name="t")
    append(engine, 7)
    with refused("NAME_TAKEN", "another name"):
        engine.call("restore_dataset", name="t")
    engine.call("delete_dataset", name="t")
    newer, older = engine.call("list_deleted_datasets")["datasets"]
    assert (newer["rows"], older["rows"]) == (1, 2)

    engine.call("restore_dataset", name="t", id=older["id"], new_name="old")
    engine.call("restore_dataset", name="t")
    assert (numbers(engine), numbers(engine, "old"), numbers(engine, "old", 1)) == (
        [7],
        [1, 2],
        [1],
    )
    assert engine.call("list_deleted_datasets")["datasets"] == []
    with refused("DATASET_NOT_FOUND"):
        engine.call("restore_dataset", name="t")


def test_a_dataset_is_not_restored_into_a_pipelines_destination(engine):
    append(engine, 1)
    engine.call("delete_dataset", name="t")
    engine.save(pipeline("t", "SELECT 5 AS n", []))
    engine.call("set_pipeline_enabled", name="t", enabled=False)
    engine.call("deploy_pipeline", name="t")
    with refused("DATASET_HAS_PRODUCER"):
        engine.call("restore_dataset", name="t")


def test_a_dataset_that_is_read_in_place_has_no_history(engine):
    append(engine, 1)
    with engine.workspace.catalog.write() as transaction:
        transaction.get_one(Dataset, dataset_of(engine, "t").id).kind = DatasetKind.REGISTERED
    for operation, arguments in {
        "list_versions": {"name": "t"},
        "diff_versions": {"name": "t", "from_version": 1},
        "restore_version": {"name": "t", "version": 1},
        "compact_dataset": {"name": "t"},
        "query": {"sql": "FROM t", "versions": {"t": 1}},
    }.items():
        with refused("DATASET_NOT_MATERIALIZED"):
            engine.call(operation, **arguments)


def test_agents_read_history_and_cannot_restore(server):
    append(server, 1, 2)
    agent = HttpClient(server.url, server.call("create_key", name="bot", scope="write")["key"])
    assert listed(agent, "t", "version") == [(2,), (1,)]
    with refused("FORBIDDEN"):
        agent.call("restore_version", name="t", version=1)
    with refused("FORBIDDEN"):
        agent.call("restore_dataset", name="t")
