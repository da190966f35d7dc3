from collections import Counter

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets.profiles import operations, sample
from core.operations.definition import Caller, Context, Door
from tests.harness import ORDERS, SLOW_SQL, Engine, refused

pytestmark = pytest.mark.embedded  # one engine serves them all


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    share = tmp_path_factory.mktemp("share")
    with Engine(tmp_path_factory.mktemp("data"), allowed_folders=str(share)) as opened:
        opened.share = share
        yield opened


def profile_of(engine, sql, **arguments):
    with duckdb.connect() as connection:
        connection.sql(sql).write_parquet(str(engine.share / "t.parquet"))
    engine.call("register_dataset", name="t", path="t.parquet", replace=True)
    return engine.call("profile_dataset", name="t", **arguments)


def by_name(profile):
    return {each["name"]: each | each["values"] for each in profile["columns"]}


def test_a_profile_is_computed_once_for_each_version(engine, monkeypatch):
    computed, compute = [], operations._compute
    monkeypatch.setattr(
        operations, "_compute", lambda *given: computed.append(1) or compute(*given)
    )
    engine.upload("orders", ORDERS)
    first = engine.call("profile_dataset", name="orders")
    assert (first["rows"], first["keys"], first["sampled_rows"]) == (4, [["id"]], None)
    assert by_name(first)["amount"]["range"] == ["1.00", "10.00"]
    assert by_name(first)["dt"]["common"][0] == ["2026-10-01", 2]
    assert engine.call("profile_dataset", name="orders") == first
    engine.upload("orders", "id,dt,amount\n4,2026-10-04,\n", mode="append")
    second = engine.call("profile_dataset", name="orders")
    assert (second["version"], second["keys"], len(computed)) == (2, [["id", "dt"]], 2)
    assert by_name(second)["amount"]["null_share"] == 0.2


def test_an_agent_gets_a_restricted_datasets_profile_without_values(engine, monkeypatch):
    engine.upload("private", ORDERS)
    engine.call("set_dataset_restricted", name="private", restricted=True)
    agent = Caller(1, "agent", Door.READ_ONLY_AGENT)
    monkeypatch.setattr(engine, "context", Context(engine.workspace, agent))
    profile = engine.call("profile_dataset", name="private")
    assert (profile["keys"], profile["columns"][1]["distinct"]) == ([["id"]], 3)
    assert not any(value in str(profile) for value in ("2026", "10.00", "7.25"))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.none() | st.integers(-30, 30), st.integers(0, 9)), min_size=2))
def test_the_figures_are_those_counted_in_python(engine, rows):
    cells = ", ".join(f"({'NULL' if a is None else a}::INT, {b})" for a, b in rows)
    profile = profile_of(engine, f"FROM (VALUES {cells}) t(a, b)")
    column, counts = by_name(profile)["a"], Counter(a for a, _ in rows if a is not None)
    assert column["distinct"] == len(counts)
    assert column["null_share"] == pytest.approx(1 - counts.total() / len(rows), abs=0.001)
    assert column["range"] == ([min(counts), max(counts)] if counts else None)
    assert all(counts[value] == count for value, count in column["common"])
    assert sum(column["histogram"] or [n for _, n in column["common"]]) == counts.total()

    def is_key(names):
        values = [tuple(row["ab".index(name)] for name in names) for row in rows]
        return len(set(values)) == len(rows) and not any(None in each for each in values)

    singles = [[name] for name in "ab" if is_key(name)]
    assert profile["keys"] == (singles or [["a", "b"]] * is_key("ab"))


EVERY_TYPE = """SELECT range AS "it's ""odd"" c0", NULL::INT AS value, range % 2 = 0 AS n,
    CASE range WHEN 0 THEN 'nan' WHEN 1 THEN 'inf' WHEN 2 THEN 1.7e308 WHEN 3 THEN -1.7e308 ELSE range::DOUBLE END AS wild,
    range::FLOAT AS float, (9e36::DECIMAL(38,0) + range)::DECIMAL(38,0) AS huge, (range / 4)::DECIMAL(5,2) AS money,
    CASE range WHEN 0 THEN 'infinity'::DATE ELSE DATE '2026-01-01' + range::INT END AS day,
    to_timestamp(range) AS zoned, make_timestamp_ns(range) AS nanos, make_time(range, 0, 0) AS clock,
    repeat('é', 1000) || range AS long, '\\xFF\\x00'::BLOB AS blob, uuid() AS uuid,
    [range % 2]::DECIMAL(5,2)[] AS list, [DATE '2026-01-01' + range::INT] AS days, {'a': [range]} AS struct, MAP {'k': range % 2} AS map
    FROM range(20)"""


def test_every_type_is_profiled(engine):
    columns = by_name(profile_of(engine, EVERY_TYPE))
    assert columns['it\'s "odd" c0']["histogram"] == columns["zoned"]["histogram"] == [2] * 10
    assert (columns["value"]["null_share"], columns["value"]["distinct"]) == (1, 0)
    assert (columns["wild"]["non_finite"], columns["wild"]["range"]) == (2, [-1.7e308, 1.7e308])
    assert sum(columns["wild"]["histogram"]) == 18
    assert columns["day"]["range"] == ["2026-01-02", "2026-01-20"]
    assert columns["long"]["range"][0] == "é" * 60 + "…"
    assert columns["blob"]["common"] == [["\\xFF\\x00", 20]]
    assert columns["map"]["common"] == [["{k=0}", 10], ["{k=1}", 10]]
    empty = profile_of(engine, EVERY_TYPE + " LIMIT 0")
    assert (empty["keys"], {each["distinct"] for each in empty["columns"]}) == ([], {0})


def test_a_wide_table_is_profiled_in_parts(engine, monkeypatch):
    monkeypatch.setattr(operations, "MAX_COLUMNS", 5)
    wide = profile_of(engine, "SELECT " + ", ".join(f"{n} AS x{n}" for n in range(2000)))
    assert wide["notes"] == ["It has 1,995 more columns. Name them in `columns`."]
    chosen = engine.call("profile_dataset", name="t", columns=["X1999"])
    assert by_name(chosen)["x1999"]["range"] == [1999, 1999]
    with refused("COLUMN_NOT_FOUND"):
        engine.call("profile_dataset", name="t", columns=["y"])


LARGE = """SELECT if(range = 99999, 50000, range) AS nearly, hash(range // 4) AS order_id, range % 4 AS line,
    nullif(range, 70000) AS gap FROM range(100000)"""


def test_a_large_table_is_sampled_but_its_keys_and_ranges_are_exact(engine, monkeypatch):
    monkeypatch.setattr(sample, "EXACT_CELLS", 20_000)
    profile = profile_of(engine, LARGE)
    columns = by_name(profile)
    assert 4000 < profile["sampled_rows"] < 6000
    assert "random sample" in profile["notes"][0]
    assert profile["keys"] == [["nearly", "order_id"]]
    assert (columns["gap"]["range"], columns["gap"]["null_share"]) == ([0, 99999], 0.00001)
    assert (columns["line"]["distinct"], columns["line"]["approximate"]) == (4, True)
    assert columns["order_id"]["distinct"] == pytest.approx(25_000, rel=0.3)
    assert sum(columns["gap"]["histogram"]) == pytest.approx(100_000, rel=0.01)


def test_without_time_for_a_scan_it_says_what_it_saw_and_claims_no_key(engine, monkeypatch):
    monkeypatch.setattr(sample, "EXACT_CELLS", 20_000)
    monkeypatch.setattr(operations, "_SHARE_OF_TIME_LIMIT", 0)
    profile = profile_of(engine, LARGE)
    assert "the first 5,000 rows" in profile["notes"][0]
    assert (profile["keys"], profile["notes"][1]) == ([], "The search for keys ran out of time.")


def test_a_scan_that_runs_late_leaves_the_connection_usable(engine):
    with engine.workspace.interactive.connection() as connection:
        assert sample.Deadline(connection, 0.2).attempt(SLOW_SQL) is None
        assert connection.execute("SELECT 1").fetchall() == [(1,)]
