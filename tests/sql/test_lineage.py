import time

import duckdb
import pytest

from core.sql.columns import Column
from core.sql.lineage import trace_columns
from core.sql.quoting import identifier

TABLES = {
    "t": {"id": "INT", "a": "INT", "b": "INT"},
    "u": {"id": "INT", "c": "INT"},
    "n": {"s": "STRUCT(x INT)", "l": "INT[]", "j": "JSON", "unit": "TEXT", "day": "DATE"},
    "m": {"Total": "INT", 'a "b".c': "INT", "É": "INT", "é": "INT"},
}


def trace(*queries, tables=TABLES):
    """Traces stages named S0, S1..., with the output names that DuckDB gives the last."""
    stages = [(f"S{position}", sql) for position, sql in enumerate(queries)]
    with duckdb.connect() as connection:
        for table, columns in tables.items():
            definitions = ", ".join(f"{identifier(name)} {kind}" for name, kind in columns.items())
            connection.execute(f"CREATE TABLE {table} ({definitions})")
        for name, sql in stages:
            connection.execute(f"CREATE VIEW {name} AS {sql}")
        outputs = connection.sql(queries[-1]).columns
    sources = {
        table: [Column(name=name, type=kind) for name, kind in columns.items()]
        for table, columns in tables.items()
    }
    return trace_columns(stages, sources, outputs)


def written(lineage):
    assert lineage is not None
    return "; ".join(
        " ".join([f"{name}:", *sorted(map(".".join, origins))]) for name, origins in lineage.items()
    )


TRACED = {
    "SELECT * FROM t": "id: t.id; a: t.a; b: t.b",
    "FROM u": "id: u.id; c: u.c",
    "FROM t SELECT a; -- done": "a: t.a",
    "SELECT a FROM t WHERE b > 0 -- done": "a: t.a",
    "SELECT 1 AS one, x: a + b FROM t": "one:; x: t.a t.b",
    "SELECT a + b, count(*), a::TEXT FROM t GROUP BY ALL": (
        "(a + b): t.a t.b; count_star():; CAST(a AS TEXT): t.a"
    ),
    "SELECT * EXCLUDE (ID) REPLACE (a + b AS a) RENAME (b AS z) FROM t": "a: t.a t.b; z: t.b",
    "SELECT * EXCLUDE (t.id, a, b) FROM t, u": "id: u.id; c: u.c",
    "SELECT x.* EXCLUDE (id), t.a FROM t, u AS x": "c: u.c; a: t.a",
    "FROM t AS x(p, q)": "p: t.id; q: t.a; b: t.b",
    "FROM m": 'Total: m.Total; a "b".c: m.a "b".c; É: m.É; é: m.é',
    'SELECT M."TOTAL" AS "Sum", É FROM "M"': "Sum: m.Total; É: m.É",
    # Joins
    "FROM t JOIN u USING (id)": "id: t.id; a: t.a; b: t.b; c: u.c",
    "FROM t NATURAL RIGHT JOIN u": "id: u.id; a: t.a; b: t.b; c: u.c",
    "FROM t FULL JOIN u USING (id)": "id: t.id u.id; a: t.a; b: t.b; c: u.c",
    "SELECT id, u.id AS other FROM t LEFT JOIN u USING (id)": "id: t.id; other: u.id",
    "SELECT id FROM t FULL JOIN u USING (id) LEFT JOIN u v USING (id)": "id: t.id u.id",
    "FROM (FROM t) JOIN u USING (id) SELECT a, c": "a: t.a; c: u.c",
    "FROM u ANTI JOIN t USING (id)": "id: u.id; c: u.c",
    "FROM u ASOF JOIN t USING (id)": "id: u.id; c: u.c; a: t.a; b: t.b",
    "FROM u JOIN t ON a = c": "id: u.id; c: u.c; id_1: t.id; a: t.a; b: t.b",
    "SELECT id_1 FROM (FROM t, u)": "id_1: u.id",
    "SELECT z FROM t, LATERAL (SELECT a + 1 AS z)": "z: t.a",
    # Nested queries
    "WITH t AS (SELECT a + b AS a FROM t), v(z) AS (FROM t) FROM v": "z: t.a t.b",
    "SELECT q.z FROM (SELECT a, b FROM t) q(y, z)": "z: t.b",
    "SELECT (SELECT max(c) + a FROM u WHERE u.id = t.id) AS z FROM t": "z: t.a u.c",
    "SELECT a IN (SELECT id FROM u) AS y, EXISTS (FROM u) AS z FROM t": "y: t.a u.id; z:",
    "WITH RECURSIVE r(x, y, z) AS (SELECT a, 0, 0 FROM t UNION SELECT 0, x, y FROM r) FROM r": (
        "x: t.a; y: t.a; z: t.a"
    ),
    # Set operations
    "SELECT a, b FROM t UNION ALL FROM u": "a: t.a u.id; b: t.b u.c",
    "SELECT a, id FROM t UNION BY NAME FROM u": "a: t.a; id: t.id u.id; c: u.c",
    "FROM (SELECT a, id FROM t UNION BY NAME FROM u) q(x, y)": "x: t.a; y: t.id u.id; c: u.c",
    "(SELECT a FROM t) EXCEPT (SELECT c FROM u) ORDER BY 1": "a: t.a",
    "WITH v AS (FROM u) SELECT a FROM t INTERSECT SELECT c FROM v": "a: t.a u.c",
    # Expressions
    "SELECT sum(a) OVER (PARTITION BY b ORDER BY id) AS z FROM t": "z: t.a t.b t.id",
    "SELECT sum(a) OVER w AS z FROM t WINDOW w AS (ORDER BY b)": "z: t.a t.b",
    "SELECT count(*) FILTER (a > 0) AS y, first(a ORDER BY b) AS z FROM t": "y: t.a; z: t.a t.b",
    "SELECT a + 1 AS y, y * b AS z FROM t": "y: t.a; z: t.a t.b",
    "SELECT b AS a, a AS z FROM t": "a: t.b; z: t.a",
    "SELECT a AS y, (SELECT y) AS z FROM t": "y: t.a; z: t.a",
    "SELECT u AS z FROM u": "z: u.c u.id",
    "SELECT c AS u, u AS z FROM u": "u: u.c; z: u.c u.id",
    "SELECT a.abs() AS y, t.b.abs().gcd(id) AS z FROM t": "y: t.a; z: t.b t.id",
    "SELECT s.x, n.s.x AS y, {'day': l[1]} AS z FROM n": "x: n.s; y: n.s; z: n.l",
    "SELECT struct_pack(a := b) AS z FROM t": "z: t.b",
    "SELECT date_trunc(unit, day) AS y, extract(day FROM now()) AS z FROM n": "y: n.day n.unit; z:",
    "SELECT day + INTERVAL (a) DAY AS y, day + INTERVAL 1 DAY AS z FROM n, t": (
        "y: n.day t.a; z: n.day"
    ),
    "SELECT list_transform(l, lambda a: A + b) AS z FROM n, t": "z: n.l t.b",
    "SELECT [a + 1 FOR a IN l IF a > b] AS z FROM n, t": "z: n.l t.b",
    "SELECT to_json(j -> 'a') AS y, upper(j ->> 'a') AS z FROM n": "y: n.j; z: n.j",
    "SELECT trim(unit FROM j) AS y, CASE a WHEN 1 THEN b END AS z FROM n, t": (
        "y: n.j n.unit; z: t.a t.b"
    ),
    "SELECT string_agg(unit, ',' ORDER BY day) AS y, max(l[a:b]) AS z FROM n, t": (
        "y: n.day n.unit; z: n.l t.a t.b"
    ),
    "SELECT MAP {a: b} AS y, unit COLLATE nocase AS z FROM n, t": "y: t.a t.b; z: n.unit",
    "SELECT day + INTERVAL (a) DAY + INTERVAL '1 day' * b AS z FROM n, t": "z: n.day t.a t.b",
    "SELECT unit.upper()[a] AS y, (s).x + s.x.abs() AS z FROM n, t": "y: n.unit t.a; z: n.s",
    # Generators
    "SELECT x, unnest(l) AS y FROM n, unnest(l) v(x)": "x: n.l; y: n.l",
    "SELECT range, a FROM range(3), t": "range:; a: t.a",
    "SELECT i FROM t, generate_series(a, b) g(i)": "i: t.a t.b",
    "FROM (SELECT v FROM n, unnest(l) v) UNION BY NAME FROM range(3) v": "v: n.l",
    "FROM (VALUES (1, 2)) v(x)": "x:; col1:",
}


@pytest.mark.parametrize(("sql", "expected"), TRACED.items())
def test_traces(sql, expected):
    assert written(trace(sql)) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT COLUMNS('^a') FROM t",
        "SELECT greatest(*COLUMNS(*)) FROM t",
        "SELECT * LIKE 'a%' FROM t",
        "SELECT * ILIKE 'a%' FROM t",
        "SELECT * EXCLUDE (t.id) FROM t FULL JOIN u USING (id)",
        "SELECT * REPLACE (1 AS id) FROM t, u",
        "SELECT #2 FROM t",
        "SELECT s.* FROM n",
        "SELECT unnest({'x': a, 'y': b}) FROM t",
        "PIVOT t ON a IN (1) USING sum(b)",
        "FROM u UNPIVOT (value FOR name IN (id, c))",
        "SELECT key FROM n, json_each(j)",
        "SELECT c FROM (t JOIN u USING (id))",
    ],
)
def test_declines_what_it_cannot_trace(sql):
    assert trace(sql) is None


def test_declines_what_it_cannot_parse():
    assert trace_columns([("s", "SELECT (")], {}, ["a"]) is None


def test_follows_earlier_stages():
    lineage = trace(
        "SELECT id, sum(a), max(b) AS Most FROM t GROUP BY id;",
        "FROM s0 JOIN u USING (id)",
        'SELECT "sum(a)" + c AS z, most FROM S1',
    )
    assert written(lineage) == "z: t.a u.c; Most: t.b"


def test_wide_tables_stay_quick():
    names = [f"c{position}" for position in range(500)]
    started = time.process_time()
    lineage = trace(
        "SELECT " + ", ".join(f"{name} + 1 AS {name}" for name in names) + " FROM wide",
        "FROM s0 UNION ALL BY NAME FROM wide",
        f"SELECT *, {' + '.join(names)} AS total FROM s1",
        tables={"wide": dict.fromkeys(names, "INT")},
    )
    assert time.process_time() - started < 5
    assert lineage == {name: {("wide", name)} for name in names} | {
        "total": {("wide", name) for name in names}
    }
