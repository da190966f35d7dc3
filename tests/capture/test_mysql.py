import random
from contextlib import closing, suppress

import pytest

from core.sources.connectors.capture import CaptureUnavailable, PositionLost
from core.sources.connectors.following import UnreadableLog, parsing
from core.sources.connectors.mysql import capture, row_events
from core.sources.connectors.mysql.binary_json import json_text
from core.sources.connectors.mysql.statements import Statement
from tests.capture.replica import connector_for
from tests.connections.test_mysql import CASES
from tests.connections.test_postgresql import rows_for
from tests.databases import PASSWORD
from tests.harness import eventually

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int)"
MORE_CASES = [
    ("mediumint", "", ["-8388608", "8388607"]),
    ("decimal(20,10) zerofill", "", ["0", "1234567890.0000000001"]),
    ("decimal(3,3)", "", ["-0.001"]),
    ("double", "", ["1e15", "123456789012345.6", "1e-15", "1e-16", "0"]),
    ("bit(9)", "", [257]),
    ("year", "", [0]),
    ("time(1)", "", ["-00:00:00.1", "-100:00:01.9"]),
    ("time(4)", "", ["-00:00:01.0001"]),
    ("datetime(3)", "", ["9999-12-31 23:59:59.012"]),
    ("timestamp(1) NULL", "", ["1970-01-01 00:00:01.5"]),
    ("char(100)", "", ["é ", " "]),
    ("char(9) CHARACTER SET utf32", "", ["😀 "]),
    ("varchar(300) CHARACTER SET sjis", "", ["日本\\", "plain"]),
    ("enum('😀', 'é')", "", ["😀"]),
    ("set('é','b','c','d','j','f','g','h','i') CHARACTER SET latin1", "", ["i,é"]),
    ("uuid", "", ["123e4567-e89b-12d3-a456-426655440000", "00000000-0000-0000-0000-000000000000"]),
    ("inet6", "", ["::ffff:1.2.3.4", "2001:db8::"]),
    ("inet4", "", ["10.0.0.0"]),
]


@pytest.mark.parametrize("as_text", [False, True])
def test_changes_have_the_values_of_a_snapshot(mariadb, replicate, as_text):
    no_dates = [(kind, "", ["0000-00-00"]) for kind in ("date", "datetime(2)", "timestamp NULL")]
    cases = CASES + MORE_CASES + (no_dates if as_text else [])
    rows, names = rows_for(cases), [f"c{at}" for at in range(len(cases))]
    mariadb.execute(
        f"""CREATE TABLE t ({", ".join(f"{n} {c[0]}" for n, c in zip(names, cases, strict=True))},
            id int AUTO_INCREMENT PRIMARY KEY, place point DEFAULT (point(1, 2)),
            twice int AS (c3 * 2) VIRTUAL, unseen int INVISIBLE DEFAULT 5, note text, UNIQUE (note));
            INSERT INTO t ({", ".join(names)}) VALUES {", ".join(["%s"] * len(rows))}""",
        [tuple(given for given, _ in row) for row in rows],
    )
    replica = replicate(mariadb, "t", text_columns=[f"t.{name}" for name in names if as_text])
    mariadb.execute("UPDATE t SET id = -id")
    replica.settle()


def test_a_row_may_span_packets_and_the_log_may_change_files(mariadb, replicate):
    mariadb.execute("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
    replica = replicate(mariadb, "t")
    mariadb.execute("INSERT INTO t VALUES (1, repeat('x', 9000000)); UPDATE t SET id = 2")
    for key in (3, 4):
        mariadb.execute(f"FLUSH BINARY LOGS; UPDATE t SET v = '', id = {key}")
        replica.settle()
        replica.start()


def test_a_snapshot_under_a_lock_joins_its_changes_too(mariadb, replicate, monkeypatch):
    monkeypatch.setattr(capture, "_snapshot_place", lambda connection: None)  # as MySQL does
    mariadb.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    replica = replicate(mariadb, "t", inserts_only=True)
    mariadb.execute("INSERT INTO t VALUES (2)")
    replica.settle()


def test_what_the_log_cannot_tell_has_the_table_read_again(mariadb, replicate):
    mariadb.execute("""
        CREATE TABLE top (id int PRIMARY KEY, n int); INSERT INTO top VALUES (1, 0), (2, 0), (3, 0);
        CREATE TABLE mid (id int PRIMARY KEY REFERENCES top (id) ON DELETE CASCADE ON UPDATE CASCADE);
        CREATE TABLE t (id int PRIMARY KEY, n int REFERENCES mid (id) ON DELETE SET NULL ON UPDATE CASCADE, v time);
        CREATE TABLE plain (n int) ENGINE = MyISAM; INSERT INTO mid SELECT id FROM top""")
    replica = replicate(mariadb, "t")
    mariadb.execute("""UPDATE top SET n = 1; ALTER TABLE t ADD INDEX (id, v); ANALYZE TABLE t;
        XA START 'a'; INSERT INTO top VALUES (4, 0); XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';
        INSERT INTO plain VALUES (1); INSERT INTO t (id, n) VALUES (1, 1), (2, 2)""")
    replica.settle()
    for reads, change in enumerate(
        (
            "DELETE FROM top WHERE id = 1",
            "UPDATE top SET id = 9 WHERE id = 2",
            "UPDATE t SET v = '25:00:00'",
            "SET binlog_format = STATEMENT; UPDATE t SET v = NULL",
            "SET binlog_row_image = MINIMAL; UPDATE t SET n = 3",
            """BEGIN; INSERT INTO t (id) VALUES (5); SAVEPOINT s; INSERT INTO t (id) VALUES (6);
               INSERT INTO plain VALUES (2); ROLLBACK TO s; COMMIT""",
        ),
        2,
    ):
        mariadb.execute(change)
        replica.settle(reads)
    with closing(mariadb.connect()) as connection, connection.cursor() as cursor:
        for step in ("XA START 'b'", "DELETE FROM t", "XA END 'b'", "XA PREPARE 'b'"):
            cursor.execute(step)
        eventually(lambda: (batch := replica.pull()) and batch.reshaped)
        replica.settle(reads + 1)
        cursor.execute("XA COMMIT 'b'")
    replica.settle(reads + 2)


@pytest.mark.parametrize(
    ("text", "may_change"),
    [
        ("/* x */ ALTER ONLINE TABLE IF EXISTS `Shop`.`Orders` ADD c int", True),
        ("ALTER TABLE orders ADD INDEX (a, b), DROP c", True),
        ("ALTER TABLE other EXCHANGE PARTITION p WITH TABLE orders", True),
        ("/*!40000 DROP TABLE a, orders */", True),
        ("RENAME TABLE orders TO old, new TO orders", True),
        ("CREATE OR REPLACE TABLE orders (n int)", True),
        ("DROP DATABASE shop", True),
        ("TRUNCATE ORDERS", True),
        ("ALTER TABLE shop.orders ADD INDEX i (a, b), DROP KEY j, ALGORITHM = INPLACE", False),
        ("ALTER TABLE other ADD orders int COMMENT 'table orders'", False),
        ("CREATE TABLE lines (o int REFERENCES orders (id))", False),
        ("CREATE DEFINER = `a`@`%` VIEW v AS SELECT * FROM orders", False),
        ("CREATE DATABASE IF NOT EXISTS shop", False),
        ("DROP TABLE elsewhere.orders -- orders", False),
        ("", False),
    ],
)
def test_which_statements_may_change_a_table(text, may_change):
    assert Statement.of("shop", text).may_change(("shop", "orders")) == may_change


@pytest.mark.parametrize(
    ("stored", "printed"),
    [
        (
            "00 0100 1900 0b000100 020c00 6b  0300 0d00 040000 05feff 040100",
            '{"k": [null, -2, true]}',
        ),
        ("03 01000000 0d000000 07 00000100", "[65536]"),
        ("0c 8001" + "22" * 128, '"' + '\\"' * 128 + '"'),
        ("0b 0000000000005940", "100.0"),
        ("0b 50efe2d6e41a4b44", "1e21"),
        ("0f f6 04 0302 7ecd", "-1.50"),
        ("0f 0b 08 ffffffffefffffff", '"-01:00:00.000001"'),
        ("0f fc 02 6869", '"base64:type252:aGk="'),
    ],
)
def test_binary_json_is_printed_as_mysql_prints_it(stored, printed):
    assert json_text(bytes.fromhex(stored)).decode() == printed


def check(database, **config):
    connector = connector_for(database, **config)
    connector.capture("label").check(connector.discover(["t"]), inserts_only=False)


@pytest.mark.parametrize(
    "setting",
    [
        *("binlog_format = MIXED", "binlog_row_image = MINIMAL"),
        *("binlog_row_metadata = NO_LOG", "log_bin_compress = ON"),
    ],
)
def test_a_wrong_setting_is_refused_with_the_command_that_corrects_it(mariadb, setting):
    mariadb.execute(f"{TABLE}; SET GLOBAL {setting}")
    with pytest.raises(CaptureUnavailable, match=setting.split()[0]) as refusal:
        check(mariadb)
    mariadb.execute(refusal.value.hint.split("`")[1])
    check(mariadb)


def test_tables_and_users_that_cannot_be_followed_are_refused(mariadb):
    for table, saying in {
        f"{TABLE} ENGINE = MyISAM": "MyISAM",
        f"{TABLE} WITH SYSTEM VERSIONING": "system-versioned",
        "CREATE TABLE t (id int PRIMARY KEY, v text COMPRESSED)": "compressed",
    }.items():
        mariadb.execute(f"DROP TABLE IF EXISTS t; {table}")
        with pytest.raises(CaptureUnavailable, match=saying):
            check(mariadb)
    user = f"reader_{mariadb.name}"
    mariadb.execute(
        f"DROP TABLE t; {TABLE}; GRANT SELECT ON t TO {user} IDENTIFIED BY '{PASSWORD}'"
    )
    for privilege in ("REPLICATION CLIENT", "REPLICATION SLAVE"):
        with pytest.raises(CaptureUnavailable) as refusal:
            check(mariadb, user=user)
        assert privilege in refusal.value.hint
        mariadb.execute(f"GRANT {privilege} ON *.* TO {user}")
    check(mariadb, user=user)


def test_a_log_that_was_purged_or_is_another_servers_says_so(mariadb, replicate):
    mariadb.execute(TABLE)
    replica = replicate(mariadb, "t")
    replica.positions["t"]["tables"]["t"][1]["birth"][0] += 1
    replica.start()
    with pytest.raises(PositionLost, match="another server"):
        eventually(lambda: replica.pull() and False)
    replica.positions["t"]["tables"]["t"][0] += 1000 << 32
    with pytest.raises(PositionLost, match="no longer has"):
        replica.start()


def test_damaged_events_are_refused_with_one_error():
    dice = random.Random(8)
    head = bytes(8) + b"\1d\0\1t\0"
    table_map = head + b"\3\3\x0f\xfe\4\x09\0\xf7\1\7" + b"\4\6\1a\1b\1c" + b"\6\3\1\1x"
    event = bytes(8) + b"\3\7" + b"\0\1\0\0\0\2hi\1"

    def parse(table_map, event):
        cuts = [(each.size, each.prefix, bytes) for each in row_events.mapped_columns(table_map)]
        at = row_events.first_row(event, len(cuts), has_extra=False, is_update=False)
        return at and list(row_events.rows(event, at, cuts))

    def damaged(data):
        at = dice.randrange(len(data))
        return data[:at] + dice.randbytes(1) + data[at + dice.randrange(4) :]

    assert parse(table_map, event) == [[b"\1\0\0\0", b"hi", b"\1"]]
    for _ in range(2000):
        with suppress(UnreadableLog), parsing():
            parse(damaged(table_map), damaged(event))
