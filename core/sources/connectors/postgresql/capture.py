"""Change capture from PostgreSQL, through a logical replication slot named by the sync's label."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from uuid import uuid4

from psycopg2.extras import ReplicationCursor

from core.sources.connectors.capture import (
    Capture,
    CaptureUnavailable,
    Position,
    Snapshot,
    Stream,
)
from core.sources.connectors.connector import SourceTable
from core.sources.connectors.following import OpenSnapshot, lost, position_at, require
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.postgresql.discovery import locate
from core.sources.connectors.postgresql.driver import Driver, connected, rows_of
from core.sources.connectors.postgresql.publishing import Publications
from core.sources.connectors.postgresql.reading import read_table
from core.sources.connectors.postgresql.stream import SlotStream
from core.sql.quoting import identifier, identifiers, string
from core.sql.sandbox import stop_if_cancelled

_SERVER = """
    SELECT current_setting('server_version_num')::int, current_setting('wal_level'),
        pg_is_in_recovery(), has_database_privilege(current_database(), 'CREATE'),
        EXISTS (SELECT FROM pg_roles WHERE CASE rolname
            WHEN current_user THEN rolsuper OR rolreplication
            WHEN 'rds_replication' THEN pg_has_role(oid, 'USAGE') END),
        (SELECT bool_or(slot_name = %s) IS TRUE
             OR count(*) + 2 <= current_setting('max_replication_slots')::int
         FROM pg_replication_slots)
"""
_SLOT = """
    SELECT wal_status = 'lost' OR restart_lsn IS NULL, (restart_lsn - '0/0')::bigint,
        (confirmed_flush_lsn - '0/0')::bigint, (pg_current_wal_insert_lsn() - '0/0')::bigint
    FROM pg_replication_slots WHERE slot_name = %s AND database = current_database()
"""
_END_READER = """
    SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
    WHERE slot_name = %s AND database = current_database() AND active
"""
# psycopg2 answers a keepalive by confirming the place that it names. The timeout's keepalives can
# come inside a transaction, and would confirm earlier ones that are not stored yet.
_PATIENT = "SET wal_sender_timeout = 0; SET tcp_keepalives_idle = 60"
_NEVER_SECONDS = 1 << 30


class PostgreSqlCapture(Capture):
    def __init__(self, config: PostgreSqlConfig, label: str) -> None:
        self._config, self._label = config, label
        self._prepared: dict[str, int] = {}

    def check(self, tables: Sequence[SourceTable], *, inserts_only: bool) -> None:
        with connected(self._config) as connection:
            self._check_server(connection)
            ids = _ids(connection, tables)
            found = Publications(connection, self._label).facts(list(ids.values()))
        for facts in found.values():
            require(*facts.needs(inserts_only=inserts_only))
            if len(ids) > len(found) or not found.keys().isdisjoint(facts.parts):
                raise CaptureUnavailable(
                    "The tables name one table twice, or a table and one of its partitions.",
                    hint="Give each its own sync.",
                )

    def prepare(self, tables: Sequence[SourceTable], *, inserts_only: bool, fresh: bool) -> None:
        """The publications come first: a slot cannot read past a time when they were missing."""
        with connected(self._config) as connection:
            publications = Publications(connection, self._label)
            if fresh:
                self._release(connection)
                publications.create()
            else:
                self._kept(connection)
            self._prepared = _ids(connection, tables)
            publications.publish_only(publications.facts(list(self._prepared.values())).values())
            if fresh:
                create = "SELECT pg_create_logical_replication_slot(%s, 'pgoutput')"
                rows_of(connection, create, [self._label])

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """Only a new slot ties a snapshot to a place in the log, so one is made and let go."""
        with connected(self._config) as connection:
            with self._replicating() as exporter:
                create = f"CREATE_REPLICATION_SLOT sluicegate_{uuid4().hex} TEMPORARY LOGICAL"
                [(_, at, exported, _)] = rows_of(exporter, f"{create} pgoutput EXPORT_SNAPSHOT")
                rows_of(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                rows_of(connection, f"SET TRANSACTION SNAPSHOT {string(exported)}")
            [(place,)] = rows_of(connection, "SELECT (%s::pg_lsn - '0/0')::bigint", [at])
            facts = Publications(connection, self._label).members()
            shapes = {
                name: facts[oid].shape for name, oid in self._prepared.items() if oid in facts
            }
            read = partial(read_table, connection, self._config)
            yield OpenSnapshot(position_at(place, shapes, {}), read)

    @contextmanager
    def follow(
        self, tables: Sequence[tuple[SourceTable, Position]], *, inserts_only: bool
    ) -> Iterator[Stream]:
        with connected(self._config) as connection, self._replicating() as reader:
            self._end_reader(connection)
            publications, cursor = Publications(connection, self._label), ReplicationCursor(reader)
            kept = self._kept(connection)
            stream = SlotStream(
                cursor, connection, publications, tables, kept, inserts_only=inserts_only
            )
            rows_of(reader, _PATIENT)
            cursor.start_replication_expert(  # type: ignore[no-untyped-call]
                f"START_REPLICATION SLOT {identifier(self._label)} "
                f"LOGICAL {stream.at >> 32:X}/{stream.at & 0xFFFFFFFF:X} (proto_version '1', "
                f"publication_names {string(identifiers(publications.names))})",
                status_interval=_NEVER_SECONDS,
            )
            yield stream

    def retained_bytes(self) -> int | None:
        """This is a resting sync's only visit, so it also frees tables that have lost their key."""
        with connected(self._config) as connection:
            Publications(connection, self._label).withdraw_keyless()
            slots = rows_of(connection, _SLOT, [self._label])
        return next((end - start for is_lost, start, _, end in slots if not is_lost), None)

    def release(self) -> None:
        with connected(self._config) as connection:
            self._release(connection)

    def _replicating(self) -> AbstractContextManager[Driver]:
        return connected(self._config, replication="database")

    def _release(self, connection: Driver) -> None:
        self._end_reader(connection)
        if rows_of(connection, _SLOT, [self._label]):
            rows_of(connection, "SELECT pg_drop_replication_slot(%s)", [self._label])
        Publications(connection, self._label).drop()

    def _end_reader(self, connection: Driver) -> None:
        """The server may not have noticed yet that this sync's last connection is gone."""
        while rows_of(connection, _END_READER, [self._label]):
            stop_if_cancelled()
            time.sleep(0.02)

    def _kept(self, connection: Driver) -> range:
        """The places in the log that the slot can go on from."""
        slots = rows_of(connection, _SLOT, [self._label])
        if not slots:
            cause = f"The replication slot `{self._label}` is gone"
        elif slots[0][0]:
            cause = f"PostgreSQL gave up the slot `{self._label}`, which held too much of its log"
        elif not Publications(connection, self._label).exist():
            cause = f"The publication `{self._label}` or `{self._label}_inserts` is gone"
        else:
            return range(slots[0][2], slots[0][3] + 1)
        raise lost(cause)

    def _check_server(self, connection: Driver) -> None:
        [(version, level, is_standby, may_publish, may_replicate, has_slots)] = rows_of(
            connection, _SERVER, [self._label]
        )
        user, database = identifier(self._config.user), identifier(self._config.database)
        require(
            (version >= 130000, "this PostgreSQL is older than version 13", "Upgrade it."),
            (not is_standby, "this server is a standby", "Connect to the primary."),
            (
                level == "logical",
                f"`wal_level` is `{level}`",
                "Run `ALTER SYSTEM SET wal_level = logical`, and restart PostgreSQL.",
            ),
            (may_replicate, "the user may not replicate", f"Run `ALTER ROLE {user} REPLICATION`."),
            (
                may_publish,
                "the user may not create publications",
                f"Run `GRANT CREATE ON DATABASE {database} TO {user}`.",
            ),
            (
                has_slots,
                "the server has fewer than two free replication slots",
                "Drop unused slots, or raise `max_replication_slots`.",
            ),
        )


def _ids(connection: Driver, tables: Sequence[SourceTable]) -> dict[str, int]:
    names = [table.name for table in tables]
    return {name: each.oid for name, each in zip(names, locate(connection, names), strict=True)}
