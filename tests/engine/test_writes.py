import pytest

from tests.harness import ORDERS, pipeline, refused

DAY = "dt = DATE '{{ run.dt }}'"
MANUAL = [{"dataset": "orders", "trigger_on_update": False}]


@pytest.fixture
def shop(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    return engine


def test_a_huge_integer_is_stored_exactly(engine):
    engine.deploy(
        pipeline(
            "total", "SELECT sum(n) AS s, [sum(n)] AS l FROM (VALUES (9007199254740993)) t(n)", []
        )
    )
    assert engine.rows("FROM total") == [["9007199254740993", ["9007199254740993"]]]
    with refused("QUERY_FAILED"):
        engine.deploy(
            pipeline("over", "SELECT 170141183460469231731687303715884105727::HUGEINT AS s", [])
        )


@pytest.mark.parametrize(
    "value",
    [
        "18446744073709551615::UBIGINT",
        "'-inf'::DOUBLE",
        "'infinity'::TIMESTAMP",
        "TIMESTAMP_NS '2026-01-01 00:00:00.123456789'",
        "TIMESTAMP_S '2026-01-01 00:00:01'",
        "TIMESTAMPTZ '2026-01-01 00:00:00+05'",
        "TIME '23:59:59.999999'",
        "'a'::ENUM('a', 'b')",
        "'\\x00\\xFF'::BLOB",
        "'8d2c1f0e-0000-4000-8000-000000000001'::UUID",
        "'{\"a\": 1}'::JSON",
        "[1, NULL]::INT[2]",
        "{'a b': [{'it''s': 1.5}], 'n': NULL}",
        "MAP {'k': [1]}",
    ],
)
def test_types_round_trip(engine, value):
    assert engine.deploy(pipeline("t", f'SELECT {value} AS "a ""b"', []))["state"] == "Completed"
    assert engine.rows('SELECT "a ""b"::VARCHAR FROM t') == engine.rows(
        f"SELECT ({value})::VARCHAR"
    )
    assert (
        engine.call("query", sql="FROM t")["columns"]
        == engine.call("get_dataset", name="t")["columns"]
    )


@pytest.mark.parametrize(
    "value", ["INTERVAL 1 MICROSECOND", "[-INTERVAL 1 DAY]", "TIMETZ '12:00:00+02'", "'01'::BIT"]
)
def test_a_type_that_would_not_round_trip_is_named_with_a_cast(engine, value):
    with refused("UNSUPPORTED_TYPE", 'CAST("gap" AS VARCHAR)'):
        engine.deploy(pipeline("t", f"SELECT {value} AS gap", []))


def test_columns_that_differ_only_in_case_are_refused(engine):
    with refused("DUPLICATE_COLUMN", "`id` and `ID`"):
        engine.deploy(pipeline("t", "SELECT 1 AS id, 2 AS ID", []))
    uploaded = engine.upload("pair", "id,ID\n1,2\n")
    assert (engine.rows("FROM pair"), len(uploaded["notes"])) == ([[1, 2]], 1)


@pytest.mark.parametrize("partition_by", [[], ["dt"]])
def test_an_empty_overwrite_removes_the_old_rows(shop, partition_by):
    shop.deploy(pipeline("out", "FROM orders", partition_by=partition_by))
    shop.upload("orders", "id,dt,amount\n", mode="overwrite")
    shop.settle()
    assert (shop.rows("FROM out"), len(shop.call("get_dataset", name="out")["columns"])) == ([], 3)


def test_a_failed_overwrite_leaves_the_old_version(shop):
    shop.deploy(
        pipeline(
            "out", "SELECT CASE WHEN id < 5 THEN id ELSE error('bad id') END AS id FROM orders"
        )
    )
    shop.upload("orders", "id,dt,amount\n5,2026-10-04,1\n", mode="append")
    shop.settle()
    assert "bad id" in shop.runs("out")[-1]["error"]["message"]
    assert shop.rows("SELECT count(*) FROM out") == [[4]]


@pytest.mark.parametrize("partition_by", [[], ["dt"], ["id"]])
def test_a_predicate_replaces_just_its_rows(shop, partition_by):
    shop.deploy(
        pipeline(
            "out", "FROM orders UNION ALL SELECT 0, NULL, 0", MANUAL, partition_by=partition_by
        )
    )
    shop.deploy(
        pipeline(
            "out",
            f"SELECT id * 10 AS id, dt, amount FROM orders WHERE {DAY}",
            MANUAL,
            predicate=DAY,
        ),
        dt="2026-10-01",
    )
    assert shop.run("out", dt="2026-10-01")["state"] == "Completed"
    assert shop.rows("SELECT id FROM out ORDER BY id") == [[0], [3], [4], [10], [20]]
    assert shop.call("get_dataset", name="out")["rows"] == 5


def test_rows_outside_the_predicate_fail_the_run(shop):
    shop.save(pipeline("out", "FROM orders", predicate=DAY))
    before = shop.files()
    run = shop.deploy(pipeline("out", "FROM orders", predicate=DAY), dt="2026-10-01")
    assert run["error"]["code"] == "OUTSIDE_PREDICATE"
    assert "2 rows" in run["error"]["message"]
    assert (shop.files(), len(shop.call("list_datasets")["datasets"])) == (before, 1)


@pytest.mark.parametrize(
    "predicate", ["true) OR (true", "id IN (FROM orders)", "id > 0 UNION SELECT 1"]
)
def test_a_predicate_is_one_expression_over_the_row(shop, predicate):
    with pytest.raises(Exception, match=r"INVALID_SQL|SQL_NOT_ALLOWED"):
        shop.save(pipeline("out", "FROM orders", predicate=predicate))


@pytest.mark.parametrize("partition_by", [[], ["part"]])
def test_upsert_matches_keys_null_safely_and_across_partitions(engine, partition_by):
    engine.upload("changes", "k,part,v\n1,a,old\n2,a,old\n,b,old\n")
    engine.deploy(
        pipeline(
            "out", "FROM changes", ["changes"], mode="upsert", keys=["K"], partition_by=partition_by
        )
    )
    engine.upload("changes", "k,part,v\n1,b,new\n,b,new\n3,c,new\n", mode="overwrite")
    engine.settle()
    engine.run("out")
    assert engine.rows("FROM out ORDER BY k") == [
        [1, "b", "new"],
        [2, "a", "old"],
        [3, "c", "new"],
        [None, "b", "new"],
    ]


def test_duplicate_keys_fail_an_upsert_and_are_named(shop):
    run = shop.deploy(pipeline("out", "FROM orders", mode="upsert", keys=["dt"]))
    assert run["error"]["code"] == "DUPLICATE_KEYS"
    assert '{"dt": "2026-10-01"}' in run["error"]["message"]
    with refused("UPSERT_NEEDS_KEY"):
        shop.deploy(pipeline("other", "FROM orders", mode="upsert"))
    with refused("COLUMN_NOT_FOUND", "Did you mean `id`"):
        shop.deploy(pipeline("other", "FROM orders", mode="upsert", keys=["ids"]))


@pytest.mark.parametrize("options", [{"mode": "upsert", "keys": ["id"]}, {"predicate": "id = 1"}])
def test_a_write_rewrites_only_the_files_that_it_affects(shop, options):
    shop.deploy(pipeline("out", "FROM orders", partition_by=["dt"]))
    shop.deploy(
        pipeline("watcher", f"FROM out WHERE {DAY}", ["out"], predicate=DAY), dt="2000-01-01"
    )
    before = shop.files()
    shop.deploy(pipeline("out", "FROM orders WHERE id = 1", **options))
    shop.settle()
    assert [run["run_context"]["run"]["dt"] for run in shop.runs("watcher")[1:]] == ["2026-10-01"]
    assert len(shop.files() - before) == 3  # the new row, its old neighbour, and the watcher's day


def test_append_matches_columns_by_name(engine):
    engine.deploy(pipeline("out", "SELECT 1 AS a, 2 AS b", [], mode="append"))
    engine.deploy(pipeline("out", "SELECT 4 AS B, 3 AS a", [], mode="append"))
    assert engine.rows("SELECT a, b FROM out ORDER BY a") == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("sql", "difference"),
    [
        ("SELECT 1 AS a, 2 AS b, 3 AS c", "`c` is new"),
        ("SELECT 1 AS a", "`b` is missing"),
        ("SELECT 1.26 AS a, 2 AS b", "`a` is DECIMAL(3,2), not INTEGER"),
    ],
)
def test_a_changed_schema_deploys_with_a_warning_and_fails_the_run(engine, sql, difference):
    engine.deploy(pipeline("out", "SELECT 1 AS a, 2 AS b", []))
    engine.save(pipeline("out", sql, []))
    deployed = engine.call("deploy_pipeline", name="out")
    [warning] = deployed["warnings"]
    assert (deployed["deployed_version"], warning["code"]) == (2, "SCHEMA_MISMATCH")
    assert "`replace`" in warning["hint"]
    assert difference in engine.wait(deployed["run_id"])["error"]["message"]
    assert engine.rows("FROM out") == [[1, 2]]

    engine.deploy(pipeline("out", sql, [], on_schema_change="replace"))
    assert engine.rows("FROM out") == engine.rows(sql)


def test_added_columns_are_null_in_the_old_rows(engine):
    engine.deploy(pipeline("out", "SELECT unnest([1, 2, 3]) AS k", [], mode="upsert", keys=["k"]))
    engine.deploy(
        pipeline(
            "out", "SELECT 'x' AS note, 9 AS k", [], mode="append", on_schema_change="add_columns"
        )
    )
    engine.deploy(pipeline("out", "SELECT 'y' AS note, 2 AS k", [], mode="upsert", keys=["k"]))
    assert engine.rows("FROM out ORDER BY k") == [[1, None], [2, "y"], [3, None], [9, "x"]]
    run = engine.deploy(
        pipeline("out", "SELECT 5 AS k", [], mode="append", on_schema_change="add_columns")
    )
    assert "`note` is missing" in run["error"]["message"]


def test_a_stage_that_is_read_twice_gives_both_readers_the_same_rows(engine):
    definition = pipeline("out", "SELECT count(*) AS n FROM drawn a JOIN drawn b USING (r)", [])
    definition["stages"].insert(0, {"name": "drawn", "sql": "SELECT uuid() AS r FROM range(5)"})
    engine.deploy(definition)
    assert engine.rows("FROM out") == [[5]]


@pytest.mark.parametrize(
    ("check", "shown"),
    [
        (
            {"type": "not_null", "columns": ["amount"]},
            '"id": 1, "dt": "2026-10-09", "amount": null',
        ),
        ({"type": "unique", "columns": ["id"]}, '{"id": 1}'),
        (
            {
                "type": "accepted_values",
                "columns": ["dt"],
                "values": ["2026-10-01", "2026-10-02", "2026-10-03"],
            },
            "2026-10-09",
        ),
        ({"type": "row_count", "min": 1, "max": 4}, "at most 4 failed: the result has 5 rows"),
        ({"type": "condition", "sql": "amount > 0"}, '"amount": null'),
    ],
)
def test_a_failed_check_publishes_nothing_and_triggers_nothing(shop, check, shown):
    shop.deploy(pipeline("out", "FROM orders", checks=[check]))
    shop.deploy(pipeline("next", "FROM out", ["out"]))
    shop.upload("orders", "id,dt,amount\n1,2026-10-09,\n", mode="append")
    shop.settle()
    error = shop.runs("out")[-1]["error"]
    assert error["code"] == "CHECK_FAILED"
    assert shown in error["message"]
    assert (shop.rows("SELECT count(*) FROM out"), len(shop.runs("next"))) == ([[4]], 1)

    before = shop.files()
    with refused("CHECK_FAILED", shown):
        shop.deploy(pipeline("again", "FROM orders", checks=[check]))
    assert (shop.call("get_pipeline", name="again")["deployed_version"], shop.files()) == (
        None,
        before,
    )


def test_unique_also_holds_against_the_rows_already_there(shop):
    unique = [{"type": "unique", "columns": ["id"]}]
    shop.deploy(pipeline("out", "FROM orders", MANUAL, mode="append", checks=unique))
    assert "already there" in shop.run("out")["error"]["message"]
    assert (
        shop.deploy(
            pipeline("out", "FROM orders WHERE id = 1", MANUAL, predicate="id = 1", checks=unique)
        )["error"]
        is None
    )


@pytest.mark.parametrize(
    "accepted", [[[1, 2], [1, 2, 3, 4]], [[1, 1.5, 3, 4]], [["1", "1.5", "3", "4"]]]
)
def test_every_check_counts_and_none_rounds(shop, accepted):
    checks = [
        {"type": "accepted_values", "columns": ["id"], "values": values} for values in accepted
    ]
    with refused("CHECK_FAILED"):
        shop.deploy(pipeline("out", "FROM orders", checks=checks))


def test_replacing_a_schema_warns_of_what_is_lost(shop):
    shop.deploy(pipeline("out", "FROM orders", partition_by=["dt"]))
    shop.save(pipeline("out", "SELECT id, dt FROM orders", on_schema_change="replace"))
    [warning] = shop.call("deploy_pipeline", name="out")["warnings"]
    assert "`amount` is missing; it is partitioned by nothing" in warning["message"]


def test_a_value_that_decides_a_type_is_bound_for_each_run(engine):
    definition = pipeline(
        "out", "SELECT struct_extract({'a': 1, 'b': 1.26}, '{{ run.field }}') AS v", []
    )
    engine.deploy(definition, field="a")
    assert engine.run("out", field="b")["error"]["code"] == "SCHEMA_MISMATCH"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT round(1.2345, {{ run.n }}) AS v WHERE CASE {{ run.n }} WHEN 1 THEN true WHEN 3 THEN true END",
        "SELECT (SELECT count(*) FROM range(9) WHERE range < {{ run.n }})",
    ],
)
def test_a_value_in_the_select_list_is_bound_for_each_run(engine, sql):
    engine.deploy(pipeline("out", sql, [], on_schema_change="replace"), n=1)
    engine.run("out", n=3)
    assert engine.rows("FROM out") == engine.rows(sql.replace("{{ run.n }}", "3"))
