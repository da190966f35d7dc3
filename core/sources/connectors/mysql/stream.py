"""Follows a binary log. A table's shape is its file's birth, and its columns' character sets."""

import struct
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import pymysql

from core.sources.connectors.capture import Changes, Position
from core.sources.connectors.connector import SourceTable
from core.sources.connectors.folding import Fold
from core.sources.connectors.following import (
    READ_BYTES,
    Folds,
    LogStream,
    Reshaped,
    lost,
    parsing,
    position_at,
)
from core.sources.connectors.mysql.binlog import FORMAT, Binlog, Event, birth_of
from core.sources.connectors.mysql.cascades import cascades_into
from core.sources.connectors.mysql.discovery import locate
from core.sources.connectors.mysql.driver import Driver, rows_of
from core.sources.connectors.mysql.logged_table import ROW_EVENTS, LoggedTable
from core.sources.connectors.mysql.row_events import mapped_table
from core.sources.connectors.mysql.statements import Name, Statement, lower
from core.sources.connectors.mysql.values import from_text

_QUERY, _XID, _LOAD_DATA, _TABLE_MAP, _XA_PREPARE, _MARIADB_GTID = 2, 16, 18, 19, 38, 162
_MYSQL_GTIDS = (33, 34, 42)
# An incident, which stands for lost events, and compressed statements or transactions.
_OPAQUE = (26, 40, 165)
_MAX_MAPS = 1000


class BinlogStream(LogStream):
    driver_error = pymysql.Error

    def __init__(
        self,
        connection: Driver,
        reader: Driver,
        tables: Sequence[tuple[SourceTable, Position]],
        *,
        inserts_only: bool,
    ) -> None:
        super().__init__(tables, inserts_only=inserts_only)
        located = zip(self.tables, locate(connection, list(self.tables)), strict=True)
        self._places = {name: (each.schema, each.table) for name, each in located}
        [(self._ignores_case,)] = rows_of(connection, "SELECT @@lower_case_table_names")
        self._names = {self._compared(place): name for name, place in self._places.items()}
        self._cascades = {name: cascades_into(connection, at) for name, at in self._places.items()}
        self._connection, self._log = connection, Binlog(reader, self.at)
        self._described: dict[bytes, LoggedTable | None] = {}  # by the whole of a table map
        self._mapped: dict[bytes, LoggedTable | None] = {}  # by its id in this transaction
        self._births: dict[int, list[int]] = {}
        self._has_begun = False  # so that the next statement does not end the transaction
        self._touched: set[str] = set()
        self._harmless_xa: set[bytes] = set()

    def acknowledge(self, position: Position) -> None:
        """The server keeps its log for a set time, whoever has read it."""

    def wait(self, seconds: float) -> None:
        self._log.wait(seconds)

    def watch(self) -> None:
        """Changes to a table's definition are in the log, so this only keeps the connection up."""
        self._connection.ping(reconnect=False)

    def position(self, at: int) -> Position:
        shapes = {
            name: shape | {"birth": self._births[at >> 32]} if at > self.starts[name] else shape
            for name, shape in self.shapes.items()
        }
        return position_at(at, shapes, self.starts)

    def finish(self, name: str, fold: Fold) -> Changes:
        return fold.finish(from_text)

    def read(self, folds: Folds, *, until_commit: bool) -> int:
        size = 0
        with parsing():
            while size < READ_BYTES and (event := self._log.next_event()):
                size += len(event.body) + 1
                if event.kind in ROW_EVENTS:
                    self._rows(folds, event)
                elif event.kind == _TABLE_MAP:
                    self._mapped[event.body[:6]] = self._describe(event.body)
                elif self._ends_transaction(folds, event) and event.end:
                    self._reach(event)
                    if until_commit:
                        break
        return size

    def _ends_transaction(self, folds: Folds, event: Event) -> bool:
        if event.kind == FORMAT:
            self._open_file(birth_of(event))
            self._read_again(self._touched)  # a crash cut the last file's transaction short
            return True
        if event.kind == _MARIADB_GTID or event.kind in _MYSQL_GTIDS:
            self.in_transaction = True
            self._has_begun = event.kind == _MARIADB_GTID and not event.body[12] & 1
            return False
        if event.kind in (_QUERY, _LOAD_DATA):
            self._statement(folds, event)
            return not self._has_begun
        if event.kind in _OPAQUE:
            self._read_again(self.tables)
            return not self._has_begun
        return event.kind in (_XID, _XA_PREPARE) or not self.in_transaction

    def _reach(self, event: Event) -> None:
        if self._touched:
            self.committed_at = datetime.fromtimestamp(event.seconds, UTC)
        self.at, self.in_transaction, self._has_begun = event.end, False, False
        self._touched.clear()
        self._mapped.clear()

    def _open_file(self, birth: list[int]) -> None:
        for name, start in self.starts.items():
            if start >> 32 == self._log.file and self.shapes[name]["birth"] != birth:
                raise lost("The binary log was reset, or is that of another server")
        self._births[self._log.file] = birth

    def _rows(self, folds: Folds, event: Event) -> None:
        if not (table := self._mapped[event.body[:6]]):
            return
        self._read_again(table.cascaded_to(event))
        if table.name and self._is_due(table.name):
            self._touched.add(table.name)
            table.fold(event, folds[table.name])

    def _describe(self, body: bytes) -> LoggedTable | None:
        if body not in self._described:
            if len(self._described) > _MAX_MAPS:
                self._described.clear()
            name = self._names.get(place := self._compared(mapped_table(body)))
            children = [
                (child, each)
                for child, cascades in self._cascades.items()
                for each in cascades
                if self._compared(each.parent) == place
            ]
            table = LoggedTable(body, children) if name or children else None
            if table and name:
                table.read_as(self.tables[name], self.shapes[name]["charsets"], self._connection)
            self._described[body] = table
        return self._described[body]

    def _statement(self, folds: Folds, event: Event) -> None:
        database_size, status_size = struct.unpack_from("<8xB2xH", event.body)
        at = status_size + (26 if event.kind == _LOAD_DATA else 13)
        database, text = event.body[at : at + database_size], event.body[at + database_size + 1 :]
        statement = Statement.of(database.decode(), text.decode(errors="replace"))
        if statement.starts("begin") or statement.starts("xa", "start"):
            self.in_transaction = self._has_begun = True
        elif statement.starts("commit"):
            self._has_begun = False
        elif statement.starts("rollback"):  # logged only beside changes that cannot be undone
            self._read_again(self._touched)
            self._has_begun = "to" in statement.words
        elif statement.starts("xa"):
            self._two_phase(*text.split(maxsplit=2)[1:])
        else:
            for name, place in self._places.items():
                self._apply(folds, statement, name, place)

    def _apply(self, folds: Folds, statement: Statement, name: str, place: Name) -> None:
        if statement.truncated == place and self._is_due(name):
            self._touched.add(name)
            folds[name].truncate()
        elif statement.may_change(place):
            self._read_again([name])

    def _two_phase(self, verb: bytes, xid: bytes) -> None:
        """Its rows are logged before it is known whether they will be committed."""
        if verb == b"END":
            self._read_again(self._touched)
            if all(map(self._is_due, self.tables)):
                self._harmless_xa.add(xid)
        elif xid in self._harmless_xa:
            self._harmless_xa.remove(xid)
        elif verb == b"COMMIT":
            self._read_again(self.tables)

    def _compared(self, place: Name) -> Name:
        return lower(place) if self._ignores_case else place

    def _is_due(self, name: str) -> bool:
        """Unless the table's snapshot already has this transaction."""
        return self.at >= self.starts[name]

    def _read_again(self, names: Iterable[str]) -> None:
        if due := list(filter(self._is_due, names)):
            raise Reshaped(*due)
