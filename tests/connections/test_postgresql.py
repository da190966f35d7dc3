import threading
import time

import pytest

from core.errors import Refusal
from core.sources.connectors.connector import Since
from core.sources.connectors.postgresql import reading
from core.sql.errors import Cancelled
from core.sql.sandbox import Cancellation
from tests.databases import PASSWORD
from tests.harness import eventually, refused

AWKWARD = ["\ufeffa", "", " ", "\\N", "NULL", 'a\tb\n"c"\r\\n\\', "\\\\t\b\f\v", "\\.", "é😀", None]
HUGE = "1234567890" * 5 + ".5"
# A column's type, the type that it gets, and its values: as they go in, and out where that differs.
CASES = [
    ("text", "VARCHAR", AWKWARD),
    ("bool", "BOOLEAN", ["true", "false"]),
    ("int8", "BIGINT", ["-9223372036854775808", "9007199254740993"]),
    ("float4", "FLOAT", ["0.1", "3.4028235e+38", ("NaN", "nan")]),
    ("float8", "DOUBLE", ["0.30000000000000004", "5e-324", ("-Infinity", "-inf")]),
    ("numeric(12,2)", "DECIMAL(12,2)", ["-9999999999.99"]),
    ("numeric(3,-2)", "DECIMAL(5,0)", ["12300"]),
    ("numeric(2,4)", "DECIMAL(4,4)", [("0.0012", ".0012")]),
    ("numeric", "DECIMAL(38,9)", [("19.99", "19.990000000"), ("-5", "-5.000000000")]),
    ("numeric", "DECIMAL(38,20)", ["0.33333333333333333333"]),
    ("numeric", "DECIMAL(38,0)", ["9" * 38]),
    ("numeric", "VARCHAR", [HUGE, "1"]),
    ("numeric", "VARCHAR", ["NaN", "1.50"]),
    ("numeric", "VARCHAR", ["-Infinity", "1"]),
    ("numeric(60,2)", "DECIMAL(38,2)", ["1.25"]),
    ("money", "DECIMAL(19,2)", ["-92233720368547758.08", "1234.50", "0.05"]),
    ("bytea", "BLOB", [("\\x00ff5c", "\\x00\\xFF\\x5C"), ("\\x", "")]),
    ("uuid", "UUID", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
    (
        "date",
        "DATE",
        ["2026-02-03", "infinity", "12026-01-01", ("0044-03-15 BC", "0044-03-15 (BC)")],
    ),
    ("time", "TIME", ["24:00:00", "01:02:03.000004"]),
    ("timetz", "VARCHAR", ["01:02:03+05:30"]),
    ("timestamp", "TIMESTAMP", ["-infinity", ("0044-03-15 12:00 BC", "0044-03-15 (BC) 12:00:00")]),
    (
        "timestamptz",
        "TIMESTAMP WITH TIME ZONE",
        [("2026-03-29 02:30:00.000001+05:30", "2026-03-28 21:00:00.000001+00"), "infinity"],
    ),
    ("interval", "VARCHAR", ["-1 years -2 mons +3 days -04:05:06.000007"]),
    ("json", "VARCHAR", ['{"a": 1.10,  "a": 12345678901234567890123}', "null"]),
    ("bit varying", "VARCHAR", ["0010", ""]),
    ("mood", "VARCHAR", ["so so"]),
    ("price", "DECIMAL(6,2)", ["1.50"]),
    ("price[]", "DECIMAL(6,2)[]", [("{1.5,NULL}", "[1.50, NULL]")]),
    ("int[]", "INTEGER[]", [("{1,NULL}", "[1, NULL]"), ("{}", "[]")]),
    ("int[]", "INTEGER[][]", [("{{1,2},{3,NULL}}", "[[1, 2], [3, NULL]]"), ("{}", "[]")]),
    ("int[]", "VARCHAR", ["{1}", "{{1},{2}}"]),
    ("int[]", "VARCHAR", ["[0:1]={1,2}"]),
    ("box[]", "VARCHAR", ["{(1,1),(0,0);(2,2),(1,1)}"]),
    ("int4range", "VARCHAR", ["[1,5)"]),
]


@pytest.fixture
def shop(source, postgres):
    return source(postgres.connection())


def rows_for(cases):
    """Each cell is what goes in, and what should come out."""
    pairs = [
        [each if isinstance(each, tuple) else (each, each) for each in case[2]] for case in cases
    ]
    return [[(each[at:] or [(None, None)])[0] for each in pairs] for at in range(len(AWKWARD))]


def test_every_value_is_exact_whatever_the_servers_defaults(postgres, shop):
    rows = rows_for(CASES)
    columns = ", ".join(f"c{at} {case[0]}" for at, case in enumerate(CASES))
    postgres.execute(
        f"""CREATE TYPE mood AS ENUM ('so so'); CREATE DOMAIN price AS numeric(6,2);
            CREATE TABLE t ({columns}); INSERT INTO t VALUES {", ".join(["%s"] * len(rows))}""",
        [tuple(given for given, _ in row) for row in rows],
    )
    odd = ["DateStyle='SQL, DMY'", "TimeZone='Asia/Kolkata'", "extra_float_digits=-3"]
    odd += ["bytea_output=escape", "IntervalStyle=sql_standard", "client_encoding=LATIN1"]
    postgres.execute("; ".join(f"ALTER DATABASE {postgres.name} SET {each}" for each in odd))
    types, found = shop.read("t")
    assert types == [case[1] for case in CASES]
    assert found == [[expected for _, expected in row] for row in rows]


def test_text_survives_alone_in_arrays_and_at_any_length(postgres, shop):
    postgres.execute("CREATE TABLE t AS SELECT unnest(%s) AS v", [[*AWKWARD, "x" * 5_000_000]])
    assert shop.read("t")[1] == [[each] for each in [*AWKWARD, "x" * 5_000_000]]
    grid = [[*AWKWARD, "{,}"], ["}", *AWKWARD]]
    postgres.execute("CREATE TABLE a AS SELECT %s AS v, %s AS w", [grid[0], grid])
    with (
        shop.engine.workspace.store.draft() as folder,
        shop.engine.workspace.heavy.connection() as db,
    ):
        assert db.execute(shop.connector.read("a", folder).select).fetchall() == [(grid[0], grid)]


@pytest.mark.parametrize(
    ("kind", "value"), [("numeric(5,2)", "NaN"), ("timestamp", "294276-01-01 00:00:00")]
)
def test_a_value_that_does_not_fit_names_its_column_and_can_be_read_as_text(
    postgres, shop, kind, value
):
    postgres.execute(f"CREATE TABLE t (odd {kind}); INSERT INTO t VALUES (%s)", [value])
    with pytest.raises(Refusal, match=r"Column `odd` has a value.*`text_columns`"):
        shop.read("t")
    config = postgres.config | {"text_columns": ["t.odd"]}
    shop.engine.call("update_connection", **postgres.connection() | {"config": config})
    assert shop.read("t") == (["VARCHAR"], [[value]])


def test_tables_are_found_by_any_of_their_names(postgres, shop):
    postgres.execute("""
        CREATE SCHEMA sales; CREATE TABLE orders (b int, a int, u int UNIQUE, PRIMARY KEY (a, b));
        CREATE TABLE sales.orders AS SELECT 1 AS "Mixed ""%s"; CREATE TABLE "Orders" AS SELECT 2 AS n;
        CREATE TABLE "a.b""; DROP TABLE orders" AS SELECT 3 AS n; CREATE VIEW "Seen" AS SELECT 4 AS n;
        CREATE TABLE parts (n int PRIMARY KEY) PARTITION BY RANGE (n);
        CREATE TABLE part PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (5)""")
    tables, odd = shop.tables(), '"a.b""; DROP TABLE orders"'
    assert set(tables) == {"orders", "sales.orders", "Orders", odd, "Seen", "parts"}
    assert [tables[name]["key"] for name in ("orders", "parts", "Seen")] == [["a", "b"], ["n"], []]
    names = {
        "sales.orders": 1,
        '"sales"."orders"': 1,
        "Orders": 2,
        odd: 3,
        "public.seen": 4,
        "parts": 5,
    }
    for name, value in names.items():
        assert shop.read(name)[1] == [[str(value)]]
    assert shop.read("public.orders")[1] == []
    with refused("TABLE_NOT_FOUND", "Did you mean `orders`"):
        shop.tables("orders; --")


def test_a_cursor_value_is_only_ever_a_value(postgres, shop):
    postgres.execute(
        "CREATE TABLE t AS SELECT * FROM (VALUES ('a', timestamptz '2026-01-01Z'), ('z', '2026-01-02Z')) v (s, at)"
    )
    for since in (Since("at", "2026-01-02 00:00:00+00"), Since("S", "b\\' OR true --")):
        assert [row[0] for row in shop.read("t", since)[1]] == ["z"]


def test_only_the_connections_own_settings_are_used(
    postgres, source, engine, monkeypatch, tmp_path
):
    (tmp_path / ".pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    (tmp_path / ".pgpass").chmod(0o600)
    given = {"HOME": tmp_path, "PGPASSFILE": tmp_path / ".pgpass", "PGPASSWORD": PASSWORD}
    given |= {"PGSSLMODE": "require", "PGOPTIONS": "-c nonsense=1", "PGHOSTADDR": "127.0.0.2"}
    for name, value in given.items():
        monkeypatch.setenv(name, str(value))
    source(postgres.connection())
    assert engine.call("test_connection", name="shop")["answer"].startswith("PostgreSQL 1")
    source(postgres.connection("bare") | {"config": postgres.config | {"password": None}})
    with refused("SOURCE_REFUSED", "no password supplied"):
        engine.call("test_connection", name="bare")
    for host in ("/var/run/postgresql", "@socket", "127.0.0.1,127.0.0.2", ""):
        with refused("INVALID_ARGUMENTS", "config.host"):
            source(postgres.connection("local") | {"config": postgres.config | {"host": host}})


def test_a_long_read_can_be_cancelled(postgres, shop):
    postgres.execute("CREATE VIEW slow AS SELECT pg_sleep(600)::text AS n")
    sleeping = f"SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = '{postgres.name}'"
    cancellation = Cancellation()
    threading.Thread(
        target=lambda: (
            eventually(lambda: time.sleep(0.05) or postgres.execute(sleeping))
            and cancellation.cancel()
        )
    ).start()
    with cancellation.applied(), pytest.raises(Cancelled):
        shop.read("slow")


@pytest.mark.parametrize("connections", [1, 5])
def test_a_large_table_is_read_in_halves_at_one_moment(postgres, source, monkeypatch, connections):
    user, copy, halves = f"reader_{postgres.name}", reading._copy, []
    postgres.execute(f"""
        CREATE TABLE t AS SELECT generate_series(1, 2000) AS n;
        CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT {connections};
        GRANT SELECT ON t TO {user}""")

    def copy_after_a_write(*arguments):
        halves.append(postgres.execute("DELETE FROM t"))
        return copy(*arguments)

    monkeypatch.setattr(reading, "SPLIT_PAGES", 2)
    monkeypatch.setattr(reading, "_copy", copy_after_a_write)
    limited = source(postgres.connection() | {"config": postgres.config | {"user": user}})
    assert limited.read("t")[1] == [[str(n)] for n in range(1, 2001)]
    assert len(halves) == min(connections, 2)
