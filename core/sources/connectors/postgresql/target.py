"""A PostgreSQL database as a sync's target."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

from core.operations.basis import Stale
from core.sources.connectors.connector import SourceRefused
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.postgresql.driver import Driver, connected, rows_of, translated
from core.sources.connectors.postgresql.merging import Merge
from core.sources.connectors.postgresql.target_table import fitted_table
from core.sources.connectors.target import Delivery, Target, TargetDoesNotFit
from core.sql.sandbox import Connection

# `own_tables` are those that hold no rows but this sync's, as far as any sync has seen.
_SYNCS = "sluicegate_syncs"
_CLAIM = "claim"  # set by whoever reads the progress, which shuts out those who read it before
_CREATE = f"""
    SELECT pg_advisory_xact_lock(hashtext('{_SYNCS}'));
    CREATE TABLE IF NOT EXISTS {_SYNCS} (
        label text PRIMARY KEY, progress json NOT NULL,
        own_tables regclass[] NOT NULL DEFAULT '{{}}'
    )
"""
# The lock waits out the commit of a process that was killed. The source is told to drop its log
# as soon as a commit returns, so a commit must have reached the disk by then.
_BEGIN = """
    BEGIN; SELECT pg_advisory_xact_lock(hashtext(%s)); SET CONSTRAINTS ALL DEFERRED;
    SELECT set_config('synchronous_commit', 'local', true)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_STORE = f"""
    INSERT INTO {_SYNCS} VALUES (%s, %s)
    ON CONFLICT (label) DO UPDATE SET progress = excluded.progress RETURNING own_tables::oid[]
"""
_DISOWN = f"""
    UPDATE {_SYNCS} SET own_tables = array_remove(own_tables, %(oid)s::regclass)
    WHERE %(oid)s::regclass = ANY (own_tables)
"""
_OWN = f"UPDATE {_SYNCS} SET own_tables = own_tables || %s::regclass WHERE label = %s"
_IS_SOURCE = """
    SELECT 1 FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
    WHERE prrelid = %s AND starts_with(pubname, %s)
"""


class PostgreSqlTarget(Target):
    def __init__(self, config: PostgreSqlConfig, label: str) -> None:
        self._config, self._label = config, label
        self._last_seen: dict[str, Any] | None = None

    def progress(self) -> dict[str, Any]:
        with self._transaction() as database:
            if stored := self._stored(database):
                stored[_CLAIM] = uuid4().hex
                rows_of(database, _STORE, [self._label, json.dumps(stored)])
        self._last_seen = stored
        return {name: value for name, value in stored.items() if name != _CLAIM}

    def _stored(self, database: Driver) -> dict[str, Any]:
        query = f"SELECT progress FROM {_SYNCS} WHERE label = %s"
        found = rows_of(database, query, [self._label]) if _has_syncs(database) else []
        return next((dict(progress) for (progress,) in found), {})

    def write(
        self,
        connection: Connection,
        folder: Path,
        deliveries: Sequence[Delivery],
        progress: Mapping[str, Any],
    ) -> None:
        with self._transaction() as database:
            # A server that stalled past its lease may still deliver what it had in hand.
            if self._last_seen is not None and self._last_seen != self._stored(database):
                raise Stale("Another server has written to the target meanwhile.")
            if not _has_syncs(database):
                with connected(self._config) as other:  # so that other syncs need not wait
                    rows_of(other, _CREATE)
            [(own,)] = rows_of(database, _STORE, [self._label, json.dumps(progress)])
            for delivery in deliveries:
                with self._naming(delivery.table.name):
                    self._deliver(database, connection, folder, delivery, own)
        self._last_seen = json.loads(json.dumps(progress))

    def release(self) -> None:
        with self._transaction() as database:
            if _has_syncs(database):
                forget = f"UPDATE {_SYNCS} SET progress = '{{}}' WHERE label = %s"
                rows_of(database, forget, [self._label])
        self._last_seen = None

    def _deliver(
        self, database: Driver, duckdb: Connection, folder: Path, delivery: Delivery, own: list[int]
    ) -> None:
        name, truncated = delivery.table.name, delivery.changes.truncated
        must_exist = delivery.continues and not truncated
        target = fitted_table(database, delivery.table, must_exist=must_exist)
        oid = target.relation.oid
        if rows_of(database, _IS_SOURCE, [oid, self._label]):
            raise TargetDoesNotFit(
                f"`{name}` in the target is a table that this sync reads.",
                hint="Give another `target_table`.",
            )
        merge = Merge(database, delivery, target)
        merge.stage(duckdb, folder)
        is_own = oid in own or delivery.overwrites or not merge.finds_other_rows()
        if truncated and not is_own:
            raise TargetDoesNotFit(
                f"The rows of `{name}` in the target must be replaced, but some of them may not "
                "be this sync's.",
                hint="Empty the table, or give another `target_table`. Then stop the sync without "
                "keeping its state, and start it.",
            )
        if oid not in own:
            rows_of(database, _DISOWN, {"oid": oid})
            if is_own:
                rows_of(database, _OWN, [oid, self._label])
        if truncated or (delivery.supersedes and is_own):
            merge.remove_other_rows()
        merge.apply()

    @contextmanager
    def _transaction(self) -> Iterator[Driver]:
        with connected(self._config) as database:
            rows_of(database, _BEGIN, [self._label])
            yield database
            rows_of(database, "COMMIT")

    @contextmanager
    def _naming(self, table: str) -> Iterator[None]:
        try:
            with translated(self._config):
                yield
        except SourceRefused as refused:
            refusal = SourceRefused(f"`{table}` could not be written. {refused.message}")
            refusal.while_reading = True
            raise refusal from None


def _has_syncs(database: Driver) -> bool:
    return bool(rows_of(database, f"SELECT 1 WHERE to_regclass('{_SYNCS}') IS NOT NULL"))
