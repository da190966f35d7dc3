import threading

import pytest

from core.errors import Refusal
from core.sql.sandbox import Cancellation
from tests.harness import ORDERS, SLOW_SQL, Engine, refused


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("shop"), memory_mb=1000) as engine:
        engine.upload("orders", ORDERS)
        yield engine


@pytest.mark.parametrize(
    "sql",
    [
        "COPY orders TO '{folder}/out.csv'",
        "WITH x AS (COPY orders TO '{folder}/out.csv') SELECT 1",
        "WITH x AS (DELETE FROM orders RETURNING *) SELECT * FROM x",
        "SELECT 1; COPY orders TO '{folder}/out.csv'",
        "SELECT * FROM glob('{folder}/*')",
        "SELECT (SELECT count(*) FROM read_parquet('{folder}/*.parquet'))",
        "SELECT * FROM range((SELECT count(*) FROM glob('{folder}/*')))",
        "SELECT * FROM orders, LATERAL (FROM read_text('{folder}/x'))",
        "SELECT * FROM query('SELECT 1')",
        "SELECT * FROM query_table('orders')",
        "DESCRIBE FROM read_blob('{folder}/*')",
        "SUMMARIZE FROM duckdb_settings()",
        "SELECT current_setting('allowed_directories')",
        "SELECT 'allowed_directories'.current_setting()",
        "SHOW ALL TABLES",
        "ATTACH '{folder}/new.db'",
        "INSTALL httpfs",
        "SET enable_external_access = true",
        "PRAGMA version",
        "EXPLAIN ANALYZE SELECT 1",
        "CREATE TABLE t AS SELECT 1",
    ],
)
def test_only_a_single_harmless_query_runs(shop, sql):
    before = shop.files()
    with refused("SQL_NOT_ALLOWED"):
        shop.rows(sql.format(folder=shop.workspace.store.files.path))
    assert shop.files() == before


@pytest.mark.parametrize(
    "sql",
    [
        "FROM '{file}'",
        "FROM information_schema.tables",
        "FROM duckdb_views",
        'FROM (WITH "{file}" AS (SELECT 1) SELECT 1), "{file}"',
        'WITH "{file}" AS (FROM "{file}") FROM "{file}"',
        'WITH a AS (FROM "{file}"), "{file}" AS (SELECT 1) FROM a',
        'WITH RECURSIVE "{file}" AS (FROM "{file}" UNION ALL SELECT 1, NULL, 2 WHERE false) FROM "{file}"',
    ],
)
def test_a_table_that_is_not_a_dataset_is_never_read(shop, sql):
    [name] = shop.files()
    with refused("DATASET_NOT_FOUND"):
        shop.rows(sql.format(file=shop.workspace.store.path(name)))


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT count(*) FROM ORDERS; -- all", [[4]]),
        ("WITH orders AS (FROM orders WHERE id = 1) SELECT count(*) FROM orders", [[1]]),
        (
            "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 3) SELECT max(n) FROM t",
            [[3]],
        ),
        ("SELECT sum(n) FROM range(3) t(n), unnest([1, 2])", [[6]]),
        ("SELECT column_name FROM (DESCRIBE orders) LIMIT 1", [["id"]]),
        ("SELECT min FROM (SUMMARIZE orders) LIMIT 1", [["1"]]),
        ("PIVOT (SELECT id FROM orders) ON id IN (1, 9) USING count(*)", [[1, 0]]),
        ("SELECT nvl(NULL, 'a;b')", [["a;b"]]),
    ],
)
def test_ordinary_queries_run(shop, sql, rows):
    assert shop.rows(sql) == rows


@pytest.mark.parametrize(
    ("sql", "code", "saying"),
    [
        ("SELEC 1", "INVALID_SQL", "syntax error"),
        ("", "INVALID_SQL", "empty"),
        ("SELECT 1\0", "INVALID_SQL", "NUL"),
        ("SELECT ?", "INVALID_SQL", "parameter"),
        ("SELECT amont FROM orders", "INVALID_SQL", "amount"),
        ("FROM order_s", "DATASET_NOT_FOUND", "Did you mean `orders`"),
        ("SELECT ('x' || id)::INT FROM orders", "QUERY_FAILED", "x1"),
        ("PIVOT orders ON dt USING sum(amount)", "SQL_NOT_ALLOWED", "list its values"),
        ("SELECT " + "1 + " * 900 + "1", "LIMIT_EXCEEDED", "nested"),
        ("SELECT 1 -- " + "x" * 200_000, "LIMIT_EXCEEDED", "200,000"),
        ("SELECT repeat('x', 100000) FROM range(600)", "LIMIT_EXCEEDED", "fewer rows"),
        ("SELECT " + "[" * 60 + "1" + "]" * 60, "LIMIT_EXCEEDED", "50 deep"),
        ("SELECT len(list(range)) FROM range(200000000)", "MEMORY_LIMIT_EXCEEDED", ""),
    ],
    ids=lambda value: value[:30],
)
def test_bad_sql_gets_a_code_and_a_cause(shop, sql, code, saying):
    with refused(code, saying):
        shop.rows(sql)
    assert shop.rows("SELECT 1") == [[1]]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_blob('{root}/catalog.db')",
        "FROM read_text('{root}/parquet/../secret.key')",
        "SET threads = 1",
        "LOAD httpfs",
    ],
)
def test_the_second_wall_holds_without_the_first(shop, sql):
    with (
        pytest.raises(Refusal, match=r"disabled|locked"),
        shop.workspace.interactive.connection() as connection,
    ):
        connection.execute(sql.format(root=shop.settings.data)).fetchall()


def test_values_reach_json_without_loss(shop):
    assert shop.rows(
        """SELECT 9007199254740993, 9007199254740992, 1.50, 1e-7::DECIMAL(18, 9), 0.1::FLOAT, 'nan'::DOUBLE,
                  DATE '2026-10-03', 'infinity'::DATE, TIMESTAMP_NS '2026-10-03 01:02:03.123456789',
                  TIMESTAMPTZ '2026-10-03 12:00:00+02', INTERVAL 1 MONTH, [INTERVAL 1 MONTH], {'a': [1.5]}, NULL"""
    ) == [
        [
            *(
                "9007199254740993",
                9007199254740992,
                "1.50",
                "0.000000100",
                0.1,
                "nan",
                "2026-10-03",
                "infinity",
            ),
            *(
                "2026-10-03T01:02:03.123456789",
                "2026-10-03T10:00:00+00:00",
                "1 month",
                ["1 month"],
                {"a": ["1.5"]},
                None,
            ),
        ]
    ]


def test_a_limit_keeps_the_order_and_says_that_it_cut(shop):
    result = shop.call("query", sql="SELECT id, id FROM orders ORDER BY id DESC", limit=2)
    assert (result["rows"], result["truncated"]) == ([[4, 4], [3, 3]], True)
    assert [column["name"] for column in result["columns"]] == ["id", "id"]
    assert not shop.call("query", sql="FROM orders", limit=4)["truncated"]


def test_a_query_that_takes_too_long_is_stopped_and_the_next_is_answered(tmp_path):
    with Engine(tmp_path / "data", query_seconds=2) as engine:
        with refused("TIME_LIMIT_EXCEEDED", "2 seconds"):
            engine.rows(SLOW_SQL)
        assert engine.rows("SELECT 1") == [[1]]


def test_a_cancellation_interrupts_the_query(engine):
    cancellation = Cancellation()
    threading.Timer(0.1, cancellation.cancel).start()
    with (
        pytest.raises(Refusal, match="stopped before"),
        cancellation.applied(),
        engine.workspace.interactive.connection() as connection,
    ):
        connection.execute(SLOW_SQL).fetchall()


def test_nested_values_reach_json_without_loss(shop):
    sql = "SELECT ['ab'::BLOB], [DATE 'infinity'], {'x_NS': 1, 'm': MAP {DATE '2026-01-01': [true]}}, (1, 'a')"
    assert shop.rows(sql) == [
        [["ab"], ["infinity"], {"x_NS": 1, "m": {"2026-01-01": [True]}}, "(1, a)"]
    ]
