"""Fitting events to a dataset's columns, one after another, so that batching changes nothing."""

import json
from collections.abc import Callable, Sequence
from datetime import datetime

from core.datasets.readers.errors import ValueDoesNotFit, shown
from core.datasets.readers.matching import MAX_COLUMNS
from core.datasets.store import FILE_COLUMN
from core.datasets.table import Table
from core.errors import LimitExceeded
from core.sources.webhooks.events import Fields, Value, as_json, spellings, storable
from core.sources.webhooks.values import TEXT, Cell, fit, type_for
from core.sql.columns import Column, fold

RECEIVED_AT = "_received_at"
RECEIVED_DATE = "_received_date"
MAX_NAME_CHARACTERS = 255
_MAX_NOTES = 20
_to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def first_layout(partition_by_day: bool) -> Table:
    received = Column(RECEIVED_AT, "TIMESTAMP")
    if partition_by_day:
        return Table((received, Column(RECEIVED_DATE, "DATE")), (RECEIVED_DATE,))
    return Table((received,))


class Layout:
    """A dataset's columns, as they grow to hold a batch."""

    def __init__(self, stored: Table, has_values: Callable[[str], bool]) -> None:
        self._partition_by = stored.partition_by
        self._has_values = has_values
        self._types = {column.name: column.type for column in stored.columns}
        self._names = {fold(name): name for name in self._types}
        self._settled: set[str] = set()  # text columns that are known to hold a value
        self._places: dict[tuple[str, ...], list[str]] = {}
        self._notes: dict[str, None] = {}

    @property
    def table(self) -> Table:
        return Table(tuple(Column(*each) for each in self._types.items()), self._partition_by)

    def take(self, events: Sequence[Fields], received: datetime) -> tuple[str, list[str]]:
        """JSON Lines of text by column name, and notes. A refusal changes no column."""
        before = self._types, self._names, self._settled  # replaced on a change, never altered
        self._notes = {}
        stamp: Fields = {RECEIVED_AT: f"{received.replace(tzinfo=None)}"}
        if RECEIVED_DATE in self._types:
            stamp[RECEIVED_DATE] = f"{received.date()}"
        try:
            lines = "".join([f"{_to_json(self._row(stamp, event))}\n" for event in events])
        except Exception:
            (self._types, self._names, self._settled), self._places = before, {}
            raise
        return lines, list(self._notes)[:_MAX_NOTES]

    def _row(self, stamp: Fields, event: Fields) -> dict[str, Cell]:
        keys = (*stamp, *event)
        names = self._places.get(keys) or self._places.setdefault(keys, self._place(keys))
        row: dict[str, Cell] = {}
        for name, value in zip(names, (*stamp.values(), *event.values()), strict=True):
            try:
                if value is not None and not self._put(row, name, value):
                    self._put_aside(row, name, value, names)
            except LimitExceeded as error:
                raise LimitExceeded(f"In `{name}`: {error.message}", hint=error.hint) from error
        return row

    def _put(self, row: dict[str, Cell], name: str, value: Value) -> bool:
        column_type = self._types[name]
        if column_type == TEXT and name not in self._settled:
            wanted = type_for(value)
            if wanted == TEXT or name in self._partition_by or self._has_values(name):
                self._settled = self._settled | {name}
            else:  # it was text only for want of a value
                column_type = wanted
        if (fitted := fit(column_type, value)) is None:
            return False
        if fitted[0] != self._types[name]:
            if name in self._partition_by:
                return False
            self._types = self._types | {name: fitted[0]}
        row[name] = fitted[1]
        return True

    def _put_aside(self, row: dict[str, Cell], name: str, value: Value, taken: list[str]) -> None:
        """The column keeps its type, since pipelines rely on it."""
        if name in self._partition_by:
            raise ValueDoesNotFit(
                f"The dataset is partitioned by `{name}`, which holds {self._types[name]}, and "
                f"{shown(as_json(value))} does not fit that."
            )
        for candidate in spellings(f"{name}__text"):
            aside = self._column(candidate)
            if aside not in taken and aside not in row and self._types[aside] == TEXT:
                break
        if aside not in self._settled:
            self._settled = self._settled | {aside}
        self._put(row, aside, value)
        self._notes[f"A value that does not fit `{name}` was kept in `{aside}`."] = None

    def _place(self, keys: Sequence[str]) -> list[str]:
        """A column for each key. Keys that differ by case share one, unless an event has both."""
        if len(keys) > MAX_COLUMNS:
            raise _too_many_columns(_column_name(keys[MAX_COLUMNS]))
        wanted = [_column_name(key) for key in keys]
        places: dict[int, str] = {}
        taken: set[str] = set()
        for at in sorted(range(len(keys)), key=lambda at: wanted[at] not in self._types):
            name = self._own_column(wanted[at], taken) or next(
                column
                for each in spellings(wanted[at])
                if (column := self._column(each)) not in taken
            )
            places[at] = name
            taken.add(name)
        return [places[at] for at in range(len(keys))]

    def _own_column(self, name: str, taken: set[str]) -> str | None:
        """The column that was made for this very spelling."""
        for each in spellings(name):
            if fold(each) not in self._names:
                break
            if each in self._types and each not in taken:
                return each
        return None

    def _column(self, name: str) -> str:
        """The dataset's spelling of the name. A column that is new is text until it has a value."""
        if fold(name) not in self._names:
            if len(self._types) >= MAX_COLUMNS:
                raise _too_many_columns(name)
            self._types, self._names = self._types | {name: TEXT}, self._names | {fold(name): name}
            self._places = {}
        return self._names[fold(name)]


def _column_name(key: str) -> str:
    name = storable(key).replace("\0", "\\u0000") or "_"
    if len(name) > MAX_NAME_CHARACTERS:
        raise LimitExceeded(
            f"The name of the field {shown(name)} has more than {MAX_NAME_CHARACTERS} characters."
        )
    return f"_{name}" if fold(name) == FILE_COLUMN else name


def _too_many_columns(name: str) -> LimitExceeded:
    return LimitExceeded(
        f"The field {shown(name)} would take the dataset past {MAX_COLUMNS:,} columns.",
        hint="Put fields whose names vary inside an object, which is one column.",
    )
