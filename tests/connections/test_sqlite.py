import sqlite3
from contextlib import closing

import pytest

from core.errors import Refusal
from core.sources.connectors.connector import Since
from tests.connections.test_postgresql import AWKWARD, rows_for
from tests.harness import refused

# A column's type, the type that it gets, and its values: as they go in, and out where that differs.
CASES = [
    ("text", "VARCHAR", AWKWARD),
    ("text", "VARCHAR", ["007", "a\0b"]),
    ("integer", "BIGINT", ["-9223372036854775808", "9007199254740993"]),
    ("integer", "DOUBLE", [(1, "1.0"), "1.5"]),
    ("integer", "VARCHAR", ["9007199254740993", "1.5"]),
    ("integer", "VARCHAR", ["1", "n/a", (0.1 + 0.2, "0.30000000000000004")]),
    ("real", "DOUBLE", [(0.1 + 0.2, "0.30000000000000004"), (float("-inf"), "-inf")]),
    ("decimal(10, 2)", "DECIMAL(10,2)", ["19.99", (5, "5.00")]),
    ("decimal(10,2)", "DOUBLE", ["1.005"]),
    ("decimal(10,6)", "DECIMAL(10,6)", ["0.000012"]),
    ("boolean", "BOOLEAN", [(1, "true"), (0, "false")]),
    ("boolean", "BIGINT", ["2"]),
    ("blob", "BLOB", [(b"\0\xff", "\\x00\\xFF"), (b"", "")]),
    ("date", "DATE", ["2026-02-03"]),
    ("date", "VARCHAR", ["2026-02-30"]),
    ("datetime", "TIMESTAMP", [("2026-02-03T04:05:06.000007", "2026-02-03 04:05:06.000007")]),
    ("datetime", "VARCHAR", ["2026-02-03 04:05:06+05:30"]),
    ("datetime", "VARCHAR", ["2026-02-03 04:05:06.123456789"]),
    ("", "BIGINT", [(1, "1")]),
    ("", "VARCHAR", []),
]


def test_every_value_is_exact(lite):
    rows = rows_for(CASES)
    lite.execute(f"CREATE TABLE t ({', '.join(f'c{at} {c[0]}' for at, c in enumerate(CASES))})")
    for row in rows:
        lite.execute(f"INSERT INTO t VALUES ({', '.join('?' * len(row))})", [v for v, _ in row])
    types, found = lite.read("t")
    assert types == [case[1] for case in CASES]
    assert found == [[expected for _, expected in row] for row in rows]


@pytest.mark.parametrize("value", ["x'00'", "CAST(x'ff' AS text)"])
def test_a_value_that_no_type_holds_names_its_column(lite, value):
    lite.execute(f"CREATE TABLE t AS SELECT 'a' AS odd UNION ALL SELECT {value}")
    with pytest.raises(Refusal, match=r"olumn .odd"):
        lite.read("t")


def test_tables_keys_and_cursors(lite):
    lite.execute('CREATE TABLE "o""dd" (b int, a int, at datetime, s text, PRIMARY KEY (a, b))')
    lite.execute("CREATE VIEW broken AS SELECT * FROM gone")
    rows = "(1, 9, '2026-01-02T01:00:00', 'Z'), (2, 10, '2026-01-02 02:00:00', 'z'), (3, NULL, NULL, NULL)"
    lite.execute(f'INSERT INTO "o""dd" VALUES {rows}')
    assert {name: each["key"] for name, each in lite.tables().items()} == {'"o""dd"': ["a", "b"]}
    for column, value in {"a": "10", "at": "2026-01-02 02:00:00", "s": "b' --"}.items():
        assert sorted(row[0] for row in lite.read('o"dd', Since(column, value))[1]) == ["2", "3"]


def test_only_an_allowed_file_is_opened_and_never_the_catalog(engine, source, allowed, tmp_path):
    def connect(path):
        return source({"name": "other", "connector": "sqlite", "config": {"path": str(path)}})

    catalog, outside = engine.settings.data / "catalog.db", tmp_path / "outside.db"
    with closing(sqlite3.connect(outside)) as database:
        database.execute("CREATE TABLE t (a)")
    (allowed / "soft.db").symlink_to(catalog)
    (allowed / "hard.db").hardlink_to(catalog)
    for path in (catalog, outside, "../outside.db", "soft.db", "hard.db"):
        with refused("PATH_NOT_ALLOWED"):
            connect(path)
    later = connect("later.db?mode=rwc")
    with refused("SOURCE_UNAVAILABLE", "no file"):
        later.tables()
    (allowed / "later.db?mode=rwc").symlink_to(outside)
    with refused("PATH_NOT_ALLOWED"):
        later.tables()
    (allowed / "later.db?mode=rwc").unlink()
    (allowed / "later.db?mode=rwc").write_text("id,name\n" * 100)
    with refused("SOURCE_REFUSED", "not a database"):
        later.tables()
