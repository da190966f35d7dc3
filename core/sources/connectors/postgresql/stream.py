"""Reads a replication slot."""

import select
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import psycopg2
from psycopg2.extras import ReplicationCursor

from core.sources.connectors.capture import Changes, Position
from core.sources.connectors.connector import SourceColumn, SourceTable
from core.sources.connectors.folding import NULL, Fold
from core.sources.connectors.following import (
    READ_BYTES,
    Folds,
    Limit,
    LogStream,
    Reshaped,
    decimal_pattern,
    limits_of,
    parsing,
)
from core.sources.connectors.postgresql import pgoutput
from core.sources.connectors.postgresql.discovery import locate
from core.sources.connectors.postgresql.driver import Driver
from core.sources.connectors.postgresql.generated import generate
from core.sources.connectors.postgresql.pgoutput import BEGIN, COMMIT, DELETE, INSERT, UPDATE
from core.sources.connectors.postgresql.publishing import Publications
from core.sources.connectors.postgresql.values import from_text

_CHANGES = frozenset((INSERT, UPDATE, DELETE))


class _Reading(NamedTuple):
    """How to read the changes of a relation that is as its table was."""

    name: str
    start: int
    sent: range
    unsent: list[int]
    limits: list[Limit]


class SlotStream(LogStream):
    driver_error = psycopg2.Error

    def __init__(
        self,
        cursor: ReplicationCursor,
        connection: Driver,
        publications: Publications,
        tables: Sequence[tuple[SourceTable, Position]],
        kept: range,
        *,
        inserts_only: bool,
    ) -> None:
        """`kept` is the part of the log that the slot can send."""
        super().__init__(tables, inserts_only=inserts_only)
        self._cursor, self._connection, self._publications = cursor, connection, publications
        self._kept, self._commit_at = kept, 0
        ids = [each.oid for each in locate(connection, list(self.tables))]
        facts = publications.facts(ids)
        self._facts = {name: facts[oid] for name, oid in zip(self.tables, ids, strict=True)}
        self._names = {each.oid.to_bytes(4): name for name, each in self._facts.items()}
        self._readings: dict[bytes, _Reading] = {}

    def acknowledge(self, position: Position) -> None:
        if not self.has_ended:
            self._cursor.send_feedback(flush_lsn=position["at"], force=True)  # type: ignore[no-untyped-call]

    def wait(self, seconds: float) -> None:
        poll = select.poll()
        poll.register(self._cursor, select.POLLIN)
        poll.poll(seconds * 1000)

    def watch(self) -> None:
        """A position outside the slot means that one side was restored from a backup."""
        now = self._publications.withdraw_keyless()
        if names := [
            name
            for name, each in self._facts.items()
            if self.starts[name] not in self._kept
            or each.oid not in now
            or not now[each.oid].has_shape(self.shapes[name])
            or not all(need[0] for need in now[each.oid].needs(inserts_only=self.inserts_only))
        ]:
            raise Reshaped(*names)
        self.shapes = {name: now[each.oid].shape for name, each in self._facts.items()}

    def finish(self, name: str, fold: Fold) -> Changes:
        facts = self._facts[name]
        if any(each.generated_as for each in facts.columns):
            return fold.finish(from_text, partial(self._generate, name))
        return fold.finish(from_text)

    def read(self, folds: Folds, *, until_commit: bool) -> int:
        try:
            return self._read(folds, until_commit=until_commit)
        finally:
            if not self.in_transaction:  # the server also says how far it has found nothing to send
                self.at = max(self.at, self._cursor.wal_end)

    def _read(self, folds: Folds, *, until_commit: bool) -> int:
        size, last_commit, receive = 0, None, self._cursor.read_message
        with parsing():
            while size < READ_BYTES:
                if (received := receive()) is None:
                    break
                size += len(message := received.payload)
                if (kind := message[0]) in _CHANGES:
                    self._change(folds, kind, message)
                elif kind == BEGIN:
                    self.in_transaction, self._commit_at = True, pgoutput.begin(message)
                elif kind == COMMIT:
                    self.in_transaction, last_commit = False, message
                    self.at = pgoutput.commit_end(message)
                    if until_commit:
                        break
                elif kind == pgoutput.RELATION:
                    self._learn(message[1:5], pgoutput.relation(message))
                elif kind == pgoutput.TRUNCATE:
                    for name in filter(None, map(self._due, pgoutput.truncated(message))):
                        folds[name].truncate()
            if last_commit:
                self.committed_at = pgoutput.commit_time(last_commit)
        return size

    def _change(self, folds: Folds, kind: int, message: bytes) -> None:
        if not (reading := self._readings.get(message[1:5])):
            if altered := self._due(message[1:5]):
                self.watch()
                raise Reshaped(altered)
            return
        name, start, sent, unsent, limits = reading
        if self._commit_at < start:
            return
        old, new = pgoutput.rows(message, sent)
        for at in unsent:
            new.insert(at, NULL)
            if old:
                old.insert(at, NULL)
        for at, fits in limits:
            if not fits(new[at]):
                raise Reshaped(name)
        if kind == UPDATE:
            folds[name].update(old, new)
        elif kind == INSERT:
            folds[name].insert(new)
        else:
            folds[name].delete(new)

    def _due(self, relation_id: bytes) -> str | None:
        """Its table's name, unless the table's snapshot already has this transaction."""
        name = self._names.get(relation_id)
        return name if name and self._commit_at >= self.starts[name] else None

    def _learn(self, relation_id: bytes, relation: pgoutput.Relation) -> None:
        self._readings.pop(relation_id, None)
        if not (name := self._names.get(relation_id)):
            return
        table, columns = self.tables[name], self._facts[name].columns
        sent = [(c.name, c.type_id, c.modifier) for c in columns if not c.generated_as]
        if (
            relation.columns == sent
            and [each.name for each in columns] == [each.name for each in table.columns]
            and (self.inserts_only or relation.identity >= set(table.key))
        ):
            unsent = [at for at, each in enumerate(columns) if each.generated_as]
            self._readings[relation_id] = _Reading(
                name, self.starts[name], range(len(sent)), unsent, limits_of(table, _fitting)
            )

    def _generate(self, name: str, rows: list[list[bytes]]) -> None:
        generate(self._connection, self._facts[name], rows)
        if not all(
            fits(row[at]) for at, fits in limits_of(self.tables[name], _fitting) for row in rows
        ):
            raise Reshaped(name)


def _fitting(column: SourceColumn) -> bytes | None:
    if dimensions := column.type.count("[]"):
        return rb"\{\}|\{{%d}[^{].*" % dimensions
    is_measured = column.type.startswith("DECIMAL(38,") and column.source_type != "money"
    return decimal_pattern(column.type) if is_measured else None
