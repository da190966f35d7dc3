import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets.lookup import require_dataset
from core.datasets.views import narrowed
from core.sql.statement import parse_query
from tests.harness import ORDERS, Engine, pipeline, refused


def table_of(engine, name):
    with engine.workspace.catalog.read() as session:
        return engine.workspace.snapshots.table(require_dataset(session, name))


def test_each_upload_is_a_version(engine):
    assert engine.upload("Orders", ORDERS, partition_by="DT")["version"] == 1
    assert engine.upload("orders", "amount,id,dt\n2.00,5,2026-10-09\n", mode="append")["rows"] == 1
    dataset = engine.call("get_dataset", name="orders")
    assert (dataset["kind"], dataset["tier"], dataset["version"], dataset["rows"]) == (
        "materialized",
        "Bronze",
        2,
        5,
    )
    assert (dataset["partition_by"], dataset["partitions"]) == (["dt"], 4)
    assert engine.rows("FROM orders WHERE id = 5") == [[5, "2026-10-09", "2.00"]]

    engine.upload("orders", "id,dt,amount\n9,2026-11-01,3\n", mode="overwrite")
    engine.restart()
    assert engine.rows("FROM orders") == [[9, "2026-11-01", "3.00"]]
    assert engine.call("get_dataset", name="orders")["partition_by"] == ["dt"]


@pytest.mark.parametrize(
    ("text", "fields", "code"),
    [
        (ORDERS, {}, "NAME_TAKEN"),
        (ORDERS, {"mode": "append", "partition_by": "id"}, "SCHEMA_MISMATCH"),
        (ORDERS, {"mode": "overwrite", "partition_by": "day"}, "COLUMN_NOT_FOUND"),
        (ORDERS, {"mode": "merge"}, "INVALID_ARGUMENTS"),
    ],
)
def test_a_refused_upload_changes_nothing(engine, text, fields, code):
    engine.upload("orders", ORDERS)
    files = engine.files()
    with refused(code):
        engine.upload("orders", text, **fields)
    assert (engine.files(), engine.call("get_dataset", name="orders")["version"]) == (files, 1)


def test_later_files_are_not_rounded_to_the_first_ones_type(engine):
    engine.upload("prices", "n,price\n1,1.5\n")
    engine.upload("prices", "n,price\n2.5,1.265\n", mode="append")
    assert engine.rows("SELECT n::DOUBLE, price FROM prices ORDER BY n") == [
        [1, "1.500"],
        [2.5, "1.265"],
    ]
    assert engine.rows("SELECT price FROM prices WHERE price = 1.5 AND n = 1") == [["1.500"]]


def test_partition_values_stay_what_they_were(engine):
    values = [
        "10",
        "010",
        "a/b",
        "",
        "NULL",
        "a",
        "A",
        "../x",
        "x" * 300,
        "__HIVE_DEFAULT_PARTITION__",
        None,
    ]
    listed = ", ".join("NULL" if value is None else f"'{value}'" for value in values)
    engine.deploy(
        pipeline("odd", f"SELECT unnest([{listed}]) AS k, 1 AS n", [], partition_by=["k"])
    )
    assert engine.call("get_dataset", name="odd")["partitions"] == len(values)
    assert sorted(engine.rows("SELECT k FROM odd"), key=repr) == sorted(
        ([value] for value in values), key=repr
    )

    engine.deploy(
        pipeline(
            "copy",
            "FROM odd WHERE k IS NOT DISTINCT FROM {{ run.k }}",
            ["odd"],
            predicate="k IS NOT DISTINCT FROM {{ run.k }}",
        ),
        k="none",
    )
    engine.run("odd")
    engine.settle()
    assert engine.rows("SELECT count(*) FROM (FROM odd INTERSECT ALL FROM copy)") == [[len(values)]]
    assert engine.call("get_dataset", name="copy")["rows"] == len(values)


def test_too_many_partitions_are_refused(engine):
    with refused("LIMIT_EXCEEDED", "10,000 partitions"):
        engine.deploy(pipeline("many", "FROM range(10001)", [], partition_by=["range"]))
    assert engine.files() == set()


def test_a_data_folder_may_have_any_name(tmp_path):
    with Engine(tmp_path / "it's [my] dt=5 *data? é") as engine:
        engine.upload("orders", ORDERS, partition_by="dt")
        engine.deploy(pipeline("copy", "FROM orders", mode="upsert", keys=["id"]))
        engine.upload("orders", "id,dt,amount\n1,2026-10-01,0\n", mode="overwrite")
        engine.settle()
        assert engine.rows("SELECT count(*), sum(amount) FROM copy") == [[4, "13.75"]]


def test_a_dataset_in_use_cannot_be_deleted(engine):
    engine.upload("orders", ORDERS)
    engine.deploy(pipeline("copy", "FROM orders"))
    for name in ("orders", "copy"):
        with refused("DATASET_IN_USE", "`copy`"):
            engine.call("delete_dataset", name=name)
    engine.call("delete_pipeline", name="copy")
    assert engine.rows("SELECT count(*) FROM copy") == [[4]]

    engine.call("delete_dataset", name="orders")
    with refused("DATASET_NOT_FOUND"):
        engine.rows("FROM orders")
    assert engine.upload("orders", "x\n1\n")["version"] == 1
    assert engine.rows("FROM orders") == [[1]]


def test_readers_see_whole_versions(server):
    def version(number):
        return "dt,n\n" + "".join(f"2026-10-0{day},{number}\n" for day in range(1, 6))

    server.upload("t", version(0), partition_by="dt")
    with ThreadPoolExecutor(4) as pool:
        writes = [
            pool.submit(server.upload, "t", version(n), mode="overwrite") for n in range(1, 12)
        ]
        while not all(write.done() for write in writes):
            assert server.rows("SELECT count(*), count(DISTINCT n) FROM t") == [[5, 1]]
    assert sorted(write.result()["version"] for write in writes) == list(range(2, 13))


def test_the_engine_runs_in_utc_whatever_the_hosts_zone(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    time.tzset()
    try:
        with Engine(tmp_path) as engine:
            assert engine.rows("SELECT (TIMESTAMPTZ '2026-10-03 23:30:00+00')::DATE") == [
                ["2026-10-03"]
            ]
    finally:
        monkeypatch.undo()
        time.tzset()


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """The same rows in the engine, over many files, and in a plain DuckDB table."""
    sql = """SELECT n, DATE '2026-10-01' + (n // 5)::INT AS dt, CASE WHEN n % 7 > 0 THEN (n // 3)::VARCHAR END AS s,
                    (n / 4)::DECIMAL(9, 2) AS d, TIMESTAMP '2026-10-01' + INTERVAL (n * 5) HOUR AS ts FROM range(30) r(n)"""
    plain = duckdb.connect()
    plain.execute(f"CREATE TABLE t AS {sql}")
    with Engine(tmp_path_factory.mktemp("grid")) as engine:
        engine.deploy(pipeline("t", sql, [], partition_by=["dt"]))
        yield engine, plain


CONSTANTS = {
    "n": ["7", "'12'", "-1", "4.5", "1e1", "29"],
    "dt": ["DATE '2026-10-02'", "'2026-10-04'", "'2026-10-3'", "TIMESTAMP '2026-10-03 12:00:00'"],
    "s": ["'2'", "'10'", "''", "'5' COLLATE nocase", "NULL"],
    "d": ["1.25", "3", "'2.501'", "2.4999"],
    "ts": [
        "'2026-10-02'",
        "TIMESTAMP '2026-10-02 01:00:00'",
        "DATE '2026-10-04'",
        "DATE '2026-10-02 20:00:00'",
    ],
}
SHAPES = [
    "FROM t a WHERE {}",
    "FROM t a LEFT JOIN t b ON a.n = b.n + 9 WHERE {}",
    "FROM t b LEFT JOIN t a ON a.n = b.n + 9 WHERE {}",
    "FROM t a ASOF JOIN t b ON a.n > b.n WHERE {}",
    "FROM range(0, 30, 4) b ASOF JOIN t a ON b.range > a.n WHERE {}",
    "FROM range(30) b FULL JOIN t a ON b.range = a.n + 3 WHERE {}",
    "FROM (SELECT * REPLACE (29 - n AS n) FROM t) a WHERE {}",
    "FROM t a(d, dt, s, n) WHERE {}",
]


@st.composite
def conditions(draw):
    column = draw(st.sampled_from(list(CONSTANTS)))
    form = draw(
        st.sampled_from(
            [
                "{c} = {x}",
                "{c} < {x}",
                "{x} <= {c}",
                "{c} > {x}",
                "{c} <> {x}",
                "{c} IN ({x}, {y})",
                "{c} BETWEEN {x} AND {y}",
                "NOT {c} >= {x}",
            ]
        )
    )
    x, y = (draw(st.sampled_from(CONSTANTS[column])) for _ in "xy")
    return form.format(c=f"a.{column}", x=x, y=y)


@settings(max_examples=300)
@given(
    st.sampled_from(SHAPES),
    st.lists(conditions(), min_size=1, max_size=2),
    st.sampled_from([" AND ", " OR "]),
)
def test_skipping_files_never_changes_a_result(grid, shape, parts, joiner):
    engine, plain = grid
    sql = "SELECT count(*), sum(a.n)::DOUBLE " + shape.format(joiner.join(parts))
    assert engine.rows(sql) == [list(plain.execute(sql).fetchone())]


def test_a_read_opens_only_the_files_that_can_match(grid):
    table = table_of(grid[0], "t")

    def opened(where):
        return len(narrowed({"t": table}, [parse_query(f"FROM t WHERE {where}")])["t"].files)

    assert [opened(where) for where in ("true", "dt = DATE '2026-10-02'", "n > 19", "n < 0")] == [
        6,
        1,
        2,
        0,
    ]


def test_replace_takes_the_files_own_columns(engine):
    engine.upload("t", ORDERS, partition_by="dt")
    engine.upload("t", "code\n7\n", mode="replace", text_columns="code")
    assert (engine.rows("FROM t"), engine.call("get_dataset", name="t")["partition_by"]) == (
        [["7"]],
        [],
    )
