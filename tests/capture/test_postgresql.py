import random
import struct
from contextlib import closing, suppress

import pytest

from core.sources.connectors import following
from core.sources.connectors.capture import CaptureUnavailable, PositionLost
from core.sources.connectors.folding import NULL, UNCHANGED
from core.sources.connectors.following import UnreadableLog, parsing
from core.sources.connectors.postgresql import pgoutput
from tests.capture.replica import connector_for
from tests.connections.test_postgresql import CASES, rows_for
from tests.databases import PASSWORD
from tests.harness import eventually

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int, a text)"
LARGE = "(SELECT string_agg(md5(n::text), ' ') FROM generate_series(1, 300) n)"
KEPT_THERE = """SELECT slot_name FROM pg_replication_slots WHERE database = current_database()
    UNION ALL SELECT pubname FROM pg_publication"""


@pytest.fixture(autouse=True)
def watchful(monkeypatch):
    monkeypatch.setattr(following, "WATCH_SECONDS", 0.05)


def test_changes_have_the_values_of_a_snapshot_whatever_the_servers_defaults(postgres, replicate):
    rows = rows_for(CASES)
    columns = ", ".join(f"c{at} {case[0]}" for at, case in enumerate(CASES))
    odd = ["DateStyle='SQL, DMY'", "TimeZone='Asia/Kolkata'", "extra_float_digits=-3"]
    odd += ["bytea_output=escape", "IntervalStyle=sql_standard", "client_encoding=LATIN1"]
    postgres.execute(
        f"""CREATE TYPE mood AS ENUM ('so so'); CREATE DOMAIN price AS numeric(6,2);
            CREATE TABLE t ({columns}, id serial PRIMARY KEY);
            INSERT INTO t VALUES {", ".join(["%s"] * len(rows))};
            {"; ".join(f"ALTER DATABASE {postgres.name} SET {each}" for each in odd)}""",
        [tuple(given for given, _ in row) for row in rows],
    )
    replica = replicate(postgres, "t")
    postgres.execute("UPDATE t SET id = -id")
    replica.settle()


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL", "USING INDEX wider"])
def test_large_values_are_kept_through_updates_of_other_columns_and_of_the_key(
    postgres, replicate, identity
):
    postgres.execute(f"""
        CREATE TABLE t (k text, id int, n int NOT NULL, a text, PRIMARY KEY (id, k));
        ALTER TABLE t ALTER k SET STORAGE EXTERNAL; CREATE UNIQUE INDEX wider ON t (n, id, k);
        ALTER TABLE t REPLICA IDENTITY {identity};
        INSERT INTO t VALUES ('k', 1, 0, {LARGE} || 1), (left({LARGE}, 2400), 2, 0, {LARGE} || 2)""")
    replica = replicate(postgres, "t")
    for change in (
        "UPDATE t SET n = 1",
        "UPDATE t SET id = id + 10; UPDATE t SET id = 13 - id; UPDATE t SET n = 2",
        "UPDATE t SET a = NULL WHERE id = 1; UPDATE t SET n = 3; DELETE FROM t WHERE id = 2",
        "UPDATE t SET n = 4; TRUNCATE t",
    ):
        postgres.execute(change)
        replica.settle()
    assert replica.batches[0].changes["t"].keeps_values == (identity != "FULL")


def test_generated_columns_are_worked_out_though_the_log_leaves_them_out(postgres, replicate):
    postgres.execute(f"""
        CREATE TABLE t (half numeric(5,1) GENERATED ALWAYS AS ("n %" / 3.0) STORED,
            id int PRIMARY KEY, "n %" int, odd bool GENERATED ALWAYS AS ("n %" % 2 = 1) STORED,
            a text, words tsvector GENERATED ALWAYS AS (to_tsvector('simple', a || "n %"::text)) STORED);
        INSERT INTO t (id, "n %", a) VALUES (1, 1, {LARGE})""")
    replica = replicate(postgres, "t")
    for change in (
        """INSERT INTO t (id, "n %", a) VALUES (2, NULL, NULL), (3, 5, 'it''s \\ é')""",
        'UPDATE t SET "n %" = 8, id = id + 10',
        "DELETE FROM t WHERE id = 11",
    ):
        postgres.execute(change)
        replica.settle()


def test_partitions_are_followed_as_one_table(postgres, replicate):
    postgres.execute(f"""{TABLE} PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (a text, n int, id int PRIMARY KEY);
        ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
        CREATE TABLE top AS SELECT 20 AS id, 0 AS n, '' AS a; ALTER TABLE top ADD PRIMARY KEY (id)""")
    replica = replicate(postgres, "t")
    postgres.execute(f"INSERT INTO t VALUES (1, 1, {LARGE}), (2, 2, 'b'), (12, 3, 'c')")
    replica.settle()
    postgres.execute("UPDATE t SET id = 11 WHERE id = 1; UPDATE high SET n = 0")
    replica.settle()
    silent = ["ALTER TABLE t ATTACH PARTITION top DEFAULT", "TRUNCATE low", "DROP TABLE high"]
    for reads, change in enumerate(silent, 2):
        postgres.execute(change)
        replica.settle(reads)
    with pytest.raises(CaptureUnavailable, match="one of its partitions"):
        replicate(postgres, "t", "low")


def test_what_the_log_cannot_tell_has_the_table_read_again(postgres, replicate):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, n numeric, a int[])")
    postgres.execute("INSERT INTO t VALUES (1, 1.5, '{1}')")
    replica = replicate(postgres, "t")
    postgres.execute("VACUUM FULL t")
    postgres.execute("CREATE INDEX ON t (n); UPDATE t SET n = -0.1234567890000, a = '{}'")
    replica.settle()
    unseen = f"ALTER PUBLICATION {replica.label} DROP TABLE t; INSERT INTO t VALUES (2)"
    for reads, change in enumerate(
        (
            "ALTER TABLE t ALTER id TYPE int USING id + 100",
            "UPDATE t SET n = 1 / 3.0",
            "UPDATE t SET a = '{{1},{2}}'",
            unseen,
            "ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old INCLUDING ALL)",
        ),
        2,
    ):
        postgres.execute(change)
        replica.settle(reads)


@pytest.mark.parametrize(
    ("table", "saying"),
    [
        ("CREATE TABLE t (id int UNIQUE)", "does not log the primary key"),
        (f"{TABLE}; ALTER TABLE t REPLICA IDENTITY NOTHING", "does not log the primary key"),
        ("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE)", "is deferrable"),
        ("CREATE UNLOGGED TABLE t (id int PRIMARY KEY)", "unlogged"),
        ("CREATE VIEW t AS SELECT 1 AS id", "is a view"),
        (f"{TABLE}; CREATE TABLE child () INHERITS (t)", "inherit"),
        ("CREATE TABLE t (id int GENERATED ALWAYS AS (1) STORED PRIMARY KEY)", "generated"),
    ],
)
def test_a_table_that_cannot_be_followed_is_refused_before_anything_is_made(
    postgres, table, saying
):
    postgres.execute(table)
    connector = connector_for(postgres)
    with pytest.raises(CaptureUnavailable, match=saying):
        connector.capture("label").check(connector.discover(["t"]), inserts_only=False)
    assert postgres.execute(KEPT_THERE) == []


def test_each_hint_for_a_user_with_no_rights_leads_to_the_next(postgres, replicate):
    user = f"reader_{postgres.name}"
    postgres.execute(
        f"{TABLE}; CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON t TO {user}"
    )
    connector = connector_for(postgres, user=user)
    for saying in ("may not replicate", "may not create publications", "only the owner"):
        with pytest.raises(CaptureUnavailable, match=saying) as refusal:
            connector.capture("label").check(connector.discover(["t"]), inserts_only=False)
        is_command = refusal.value.hint.startswith("Run")
        postgres.execute(
            refusal.value.hint.split("`")[1] if is_command else f"ALTER TABLE t OWNER TO {user}"
        )
    replica = replicate(postgres, "t", user=user)
    postgres.execute("INSERT INTO t VALUES (1)")
    replica.settle()


def test_the_sources_own_updates_never_fail_for_want_of_a_key(postgres, replicate):
    postgres.execute(f"{TABLE}; CREATE TABLE log (n int); INSERT INTO t VALUES (1)")
    replicate(postgres, "log", inserts_only=True)
    postgres.execute("INSERT INTO log VALUES (1); UPDATE log SET n = 2")
    replica = replicate(postgres, "t")
    postgres.execute("ALTER TABLE t DROP CONSTRAINT t_pkey")
    with pytest.raises(CaptureUnavailable, match="primary key"):
        eventually(lambda: replica.pull() and False)
    assert postgres.execute("UPDATE t SET n = 2 RETURNING n") == [[2]]


def test_an_idle_slot_lets_go_of_the_log_and_release_removes_everything(postgres, replicate):
    postgres.execute(TABLE)
    replica = replicate(postgres, "t")
    postgres.execute("CREATE TABLE other AS SELECT generate_series(1, 30000)")
    assert replica.capture.retained_bytes() > 1_000_000

    def is_let_go():
        postgres.execute("SELECT pg_create_logical_replication_slot('mark', 'pgoutput', true)")
        replica.pull()  # the log is dropped up to such a mark, which also comes every 15 seconds
        return replica.capture.retained_bytes() < 100_000

    eventually(is_let_go)
    replica.capture.release()
    replica.capture.release()
    assert eventually(lambda: postgres.execute(KEPT_THERE) == [])
    assert replica.capture.retained_bytes() is None


def test_the_slot_never_passes_what_is_stored(postgres, replicate):
    postgres.execute(TABLE)
    replica = replicate(postgres, "t")
    with closing(postgres.connect()) as slow, slow.cursor() as cursor:
        cursor.execute("BEGIN; INSERT INTO t VALUES (1)")
        postgres.execute("INSERT INTO t VALUES (2)")
        eventually(lambda: replica.pull() and replica.rows["t"])
        postgres.execute("INSERT INTO t VALUES (3)")
        cursor.execute("COMMIT")
    eventually(lambda: (batch := replica.pull(store=False)) and batch.changes)
    replica.start()
    replica.settle()


def test_a_position_from_a_backup_has_the_table_read_again(postgres, replicate):
    postgres.execute(TABLE)
    replica = replicate(postgres, "t")
    backup = dict(replica.positions)
    postgres.execute("INSERT INTO t VALUES (1)")
    replica.settle()
    confirmed = "SELECT confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE slot_name = %s"
    eventually(lambda: postgres.execute(confirmed, [replica.label])[0][0] > backup["t"]["at"])
    replica.positions, replica.rows = backup, {"t": []}
    replica.start()
    replica.settle(reads=2)


def test_a_slot_that_is_lost_or_dropped_says_so(postgres, replicate):
    postgres.execute(TABLE)
    replica = replicate(postgres, "t")
    replica.stop()
    postgres.execute("ALTER SYSTEM SET max_slot_wal_keep_size = 0")

    def is_lost():
        postgres.execute("SELECT pg_reload_conf(), txid_current(), pg_switch_wal(); CHECKPOINT")
        return replica.capture.retained_bytes() is None

    try:
        eventually(is_lost)
    finally:
        postgres.execute("ALTER SYSTEM RESET max_slot_wal_keep_size")
        postgres.execute("SELECT pg_reload_conf()")
    with pytest.raises(PositionLost, match="too much of its log"):
        replica.start()
    replica.capture.release()
    with pytest.raises(PositionLost, match="is gone"):
        replica.start()


def encoded(row):
    cells = (
        {NULL: b"n", UNCHANGED: b"u"}.get(each) or b"t" + len(each).to_bytes(4) + each
        for each in row
    )
    return len(row).to_bytes(2) + b"".join(cells)


def test_the_parser_gives_back_any_row_and_refuses_damage_with_one_error():
    dice = random.Random(8)

    def random_row(width):
        texts = [NULL, UNCHANGED, b"", b"N", b"t\0\0\0\1u", dice.randbytes(dice.randrange(2, 300))]
        return [dice.choice(texts) for _ in range(width)]

    for _ in range(1500):
        columns = range(dice.randrange(1, 6))
        old, new = dice.choice([None, random_row(len(columns))]), random_row(len(columns))
        update = b"U\0\0\0\1" + (b"K" + encoded(old) if old else b"") + b"N" + encoded(new)
        assert pgoutput.rows(update, columns) == (old, new)
        if not old:
            with pytest.raises(UnreadableLog), parsing():
                pgoutput.rows(update[: dice.randrange(len(update))], columns)
        for parse, message in (
            (lambda message, columns=columns: pgoutput.rows(message, columns), update),
            (pgoutput.relation, b"R\0\0\0\1s\0t\0d\0\1\1id\0" + struct.pack("!Ii", 23, -1)),
            (pgoutput.truncated, b"T\0\0\0\1\0\0\0\0\1"),
            (pgoutput.commit_time, b"C" + dice.randbytes(25)),
            (pgoutput.begin, b"B" + dice.randbytes(20)),
        ):
            at = dice.randrange(len(message))
            damaged = message[:at] + dice.randbytes(2) + message[at + dice.randrange(20) :]
            with suppress(UnreadableLog), parsing():
                parse(damaged)
