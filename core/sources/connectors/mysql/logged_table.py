"""Reads the row events of one table, as one table map describes it."""

from collections.abc import Iterator, Mapping, Sequence

from core.sources.connectors.connector import SourceColumn, SourceTable
from core.sources.connectors.folding import Fold, Row
from core.sources.connectors.following import Limit, Reshaped, decimal_pattern, limits_of
from core.sources.connectors.mysql.binlog import Event
from core.sources.connectors.mysql.cascades import Cascade
from core.sources.connectors.mysql.driver import Driver
from core.sources.connectors.mysql.logged_values import printer
from core.sources.connectors.mysql.row_events import Cut, first_row, mapped_columns, rows

_INSERTS, _UPDATES, _DELETES = (23, 30), (24, 31), (25, 32)  # in versions 1 and 2
_UNREADABLE = (39, *range(166, 172))  # partial updates of JSON, and compressed rows
ROW_EVENTS = frozenset((*_INSERTS, *_UPDATES, *_DELETES, *_UNREADABLE))


class LoggedTable:
    """It is captured, or its changes cascade to tables that are, or both."""

    def __init__(self, table_map: bytes, children: Sequence[tuple[str, Cascade]]) -> None:
        self.name: str | None = None
        self._columns, self._children = mapped_columns(table_map), children
        self._raw: list[Cut] = [(each.size, each.prefix, bytes) for each in self._columns]
        self._printed: list[Cut] = []
        self._kept: list[int] = []
        self._limits: list[Limit] = []

    def read_as(self, table: SourceTable, charsets: Mapping[str, str], server: Driver) -> None:
        """The log also has hidden columns, such as those behind some indexes."""
        self.name, columns = table.name, {each.name: each for each in table.columns}
        self._kept = [at for at, each in enumerate(self._columns) if each.name in columns]
        if [self._columns[at].name for at in self._kept] != list(columns):
            return
        self._printed, self._limits = list(self._raw), limits_of(table, _fitting)
        for at in self._kept:
            logged = self._columns[at]
            printed = printer(server, columns[logged.name], logged, charsets.get(logged.name, ""))
            self._printed[at] = (logged.size, logged.prefix, printed)

    def fold(self, event: Event, fold: Fold) -> None:
        if not self._printed or (found := self._rows(event, self._printed)) is None:
            raise Reshaped(self.name)
        if len(self._kept) < len(self._columns):
            found = ([row[at] for at in self._kept] for row in found)
        for row in found:
            new = next(found) if event.kind in _UPDATES else row
            for at, fits in self._limits:
                if not fits(new[at]):
                    raise Reshaped(self.name)
            if event.kind in _UPDATES:
                fold.update(row, new)
            elif event.kind in _INSERTS:
                fold.insert(row)
            else:
                fold.delete(row)

    def cascaded_to(self, event: Event) -> list[str]:
        return [child for child, cascade in self._children if self._sets_off(event, cascade)]

    def _sets_off(self, event: Event, cascade: Cascade) -> bool:
        if event.kind in _INSERTS or (event.kind in _UPDATES and not cascade.on_update_of):
            return False
        if event.kind in _DELETES:
            return cascade.on_delete
        key = [at for at, c in enumerate(self._columns) if c.name.lower() in cascade.on_update_of]
        if not key or (found := self._rows(event, self._raw)) is None:
            return True
        return any(old[at] != new[at] for old, new in zip(found, found, strict=True) for at in key)

    def _rows(self, event: Event, cuts: Sequence[Cut]) -> Iterator[Row] | None:
        if event.kind in _UNREADABLE:
            return None
        is_update = event.kind in _UPDATES
        at = first_row(event.body, len(cuts), has_extra=event.kind >= 30, is_update=is_update)
        return None if at is None else rows(event.body, at, cuts)


def _fitting(column: SourceColumn) -> bytes | None:
    if column.type == "TIME":
        return rb"(?:[01]\d|2[0-3]):.*|24:00:00[.0]*"
    return decimal_pattern(column.type) if column.type.startswith("DECIMAL(38,") else None
