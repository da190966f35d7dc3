import socket

import pytest

from core.errors import Refusal
from core.sources.connectors import server
from core.sources.connectors.connector import Since
from core.sources.connectors.mysql import driver, reading
from tests.connections.test_postgresql import AWKWARD, HUGE, rows_for
from tests.harness import refused

# A column's type, the type that it gets, and its values: as they go in, and out where that differs.
CASES = [
    ("text", "VARCHAR", AWKWARD),
    ("varchar(9) CHARACTER SET latin1", "VARCHAR", ["é€", "a\0b"]),
    ("varchar(9) CHARACTER SET utf16 COLLATE utf16_bin", "VARCHAR", ["😀\t"]),
    ("bool", "TINYINT", ["1", "2"]),
    ("int(5) zerofill", "UINTEGER", ["4294967295", "7"]),
    ("bigint", "BIGINT", ["-9223372036854775808", "9007199254740993"]),
    ("bigint unsigned", "UBIGINT", ["18446744073709551615"]),
    ("float", "FLOAT", ["0.1", "1234567.0", "1.1754944e-38"]),
    ("double", "DOUBLE", ["0.30000000000000004", "-1.2345678901234568e-300"]),
    ("double(10,2)", "DOUBLE", ["1.25"]),
    ("decimal(12,2)", "DECIMAL(12,2)", ["-9999999999.99"]),
    ("decimal(65,30)", "DECIMAL(38,9)", [("19.99", "19.990000000"), ("-5", "-5.000000000")]),
    ("decimal(65,0)", "DECIMAL(38,0)", ["9" * 38, "10"]),
    ("decimal(65,1)", "VARCHAR", [HUGE]),
    ("bit(64)", "UBIGINT", [(2**64 - 1, "18446744073709551615"), (0, "0")]),
    ("blob", "BLOB", [(b"\0\xff\\", "\\x00\\xFF\\x5C"), (b"", "")]),
    ("binary(2)", "BLOB", [(b"a", "a\\x00")]),
    ("uuid", "UUID", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
    ("inet6", "VARCHAR", ["::1"]),
    ("year", "SMALLINT", ["2026"]),
    ("date", "DATE", ["0001-02-03", "9999-12-31"]),
    ("time(6)", "TIME", ["24:00:00", "01:02:03.000004"]),
    ("time", "VARCHAR", ["-838:59:59", "01:00:00"]),
    ("datetime(6)", "TIMESTAMP", ["2026-03-29 02:30:00.000001"]),
    (
        "timestamp(6) NULL",
        "TIMESTAMP WITH TIME ZONE",
        [("2026-03-29 02:30:00.000001", "2026-03-28 21:00:00.000001+00")],
    ),
    ("json", "VARCHAR", ['{"a": 1.10,  "b": 12345678901234567890123}']),
    ("enum('so so', 'a\\tb')", "VARCHAR", ["so so", "a\tb"]),
    ("set('a', 'b')", "VARCHAR", ["a,b", ""]),
]


@pytest.fixture
def shop(source, mariadb):
    return source(mariadb.connection())


@pytest.mark.parametrize("by_lines", [True, False])
def test_every_value_is_exact(mariadb, shop, monkeypatch, by_lines):
    if not by_lines:
        monkeypatch.setattr(reading, "_line", lambda table: "NULL")
    rows = rows_for(CASES)
    columns = ", ".join(f"c{at} {case[0]}" for at, case in enumerate(CASES))
    mariadb.execute(f"CREATE TABLE t ({columns})")
    mariadb.execute(
        f"SET STATEMENT time_zone = '+05:30' FOR INSERT INTO t VALUES {', '.join(['%s'] * len(rows))}",
        [tuple(given for given, _ in row) for row in rows],
    )
    types, found = shop.read("t")
    assert types == [case[1] for case in CASES]
    assert found == [[expected for _, expected in row] for row in rows]


def test_values_of_any_length_survive(mariadb, shop):
    lengths = [0, 249, 250, 70_000, 2**24 - 6]  # the last one's line just fills a packet
    mariadb.execute("CREATE TABLE t (v longtext); CREATE TABLE b (v longblob)")
    for length in lengths:
        mariadb.execute(f"INSERT INTO t VALUES (repeat('x', {length}))")
    assert [len(row[0]) for row in shop.read("t")[1]] == lengths
    mariadb.execute("INSERT INTO b VALUES (repeat('x', 9000000)), (NULL)")  # too long as hex
    assert shop.read("b")[1] == [["x" * 9_000_000], [None]]


@pytest.mark.parametrize("value", ["0000-00-00", "2026-02-00"])
def test_a_date_that_is_none_names_its_column_and_can_be_read_as_text(mariadb, shop, value):
    mariadb.execute(f"CREATE TABLE t (odd date NOT NULL) SELECT '{value}' AS odd")
    with pytest.raises(Refusal, match=r"Column `odd` has a value.*`text_columns`"):
        shop.read("t")
    config = mariadb.config | {"text_columns": ["t.odd"]}
    shop.engine.call("update_connection", **mariadb.connection() | {"config": config})
    assert shop.read("t") == (["VARCHAR"], [[value]])


def test_tables_keys_and_cursors(mariadb, shop):
    mariadb.execute("CREATE TABLE orders (b int, a int, PRIMARY KEY (a, b))")
    mariadb.execute("CREATE TABLE `o``dd %s` (`u``%s` int NOT NULL UNIQUE) SELECT 1 AS `u``%s`")
    mariadb.execute("CREATE TABLE t (s text, at timestamp, n bigint, f float)")
    mariadb.execute("CREATE VIEW Seen AS SELECT 4 AS n")
    mariadb.execute(
        f"SET STATEMENT time_zone = '+00:00' FOR INSERT INTO t VALUES ('Z', '2026-01-01', {2**53}, 0.1), ('z', '2026-01-02', {2**53 + 1}, 0.7)"
    )
    keys = {name: table["key"] for name, table in shop.tables().items()}
    assert keys == {"orders": ["a", "b"], "o`dd %s": [], "t": [], "Seen": []}
    assert shop.read("o`dd %s")[1] == [["1"]]
    assert shop.read(f"{mariadb.name}.seen")[1] == [["4"]]
    with refused("TABLE_NOT_FOUND"):
        shop.tables("mysql.user")
    cursors = {"at": "2026-01-02 00:00:00+00", "S": "b\\' OR true --", "n": 2**53 + 1, "f": 0.7}
    for column, value in cursors.items():
        assert [row[0] for row in shop.read("t", Since(column, str(value)))[1]] == ["z"]


def test_signing_in(mariadb, source, engine, monkeypatch):
    def tested(name, **changed):
        source(mariadb.connection(name) | {"config": mariadb.config | changed})
        return engine.call("test_connection", name=name)["answer"]

    user = f"{mariadb.name}_reader"
    mariadb.execute(f"GRANT SELECT ON {mariadb.name}.* TO {user} IDENTIFIED BY 'pä€😀'")
    assert tested("reader", user=user, password="pä€😀").startswith("MariaDB 1")
    with refused("SOURCE_REFUSED", "Access denied"):
        tested("wrong", password="not the one")
    with refused("SOURCE_REFUSED", "SSL is required"):
        tested("private", tls="require")
    monkeypatch.setattr(driver, "CONNECT_SECONDS", server.CONNECT_SECONDS / 50)
    with socket.create_server(("127.0.0.1", 0)) as silent, refused("SOURCE_UNAVAILABLE"):
        tested("silent", port=silent.getsockname()[1])
