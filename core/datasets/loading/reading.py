"""Reading a file into the store, as its dataset's earlier files were read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import product
from pathlib import Path

from core.datasets.loading.name_dates import AmbiguousDateInName, NoDateInName, date_in
from core.datasets.loading.options import FileOptions, LoadOptions
from core.datasets.loading.saved import Options, combined
from core.datasets.readers.dates import ORDERS
from core.datasets.readers.errors import (
    ColumnMismatch,
    MalformedCsv,
    UnreadableFile,
    ValueDoesNotFit,
)
from core.datasets.readers.files import read_file
from core.datasets.store import partitioned
from core.datasets.table import Table
from core.errors import InvalidArguments, Refusal, listed
from core.sql.columns import Column, ColumnNotFound, find_column, fold
from core.sql.quoting import identifier
from core.sql.sandbox import Connection
from core.workspace import Workspace

# Saved options that say how a file is spelled. They give way to a file that is spelled otherwise.
_SPELLING = (
    "encoding",
    "delimiter",
    "ignore_quotes",
    "header_line",
    "date_order",
    "decimal_separator",
)
_MISFITS = (
    *(UnreadableFile, MalformedCsv, ColumnMismatch, ValueDoesNotFit, InvalidArguments),
    *(ColumnNotFound, NoDateInName, AmbiguousDateInName),
)


@dataclass(frozen=True)
class Contents:
    table: Table
    notes: list[str]
    named_day: dict[str, str]  # the column that the file's name filled, and its date

    @property
    def shown_date_order(self) -> str | None:
        """The order that the file's own dates proved, if they agree. Only the notes tell."""
        proven = [
            order
            for order, words in ORDERS.items()
            if any(note.endswith(f"dates were read {words}.") for note in self.notes)
        ]
        return proven[0] if len(proven) == 1 else None


@dataclass(frozen=True)
class Reader:
    workspace: Workspace
    connection: Connection
    path: Path
    file_name: str
    existing: Sequence[Column] | None
    partition_by: Sequence[str]

    def read(self, options: LoadOptions, saved: Options) -> Contents:
        given = options.model_dump(include=set(FileOptions.model_fields), exclude_unset=True)
        dated = saved.get("date_from_name")
        if dated and given.get("date_from_name") == dated:  # as a file processor repeats it
            del given["date_from_name"]
        saved = {name: saved[name] for name in saved if name == "renames" or name not in given}
        misfits: list[Refusal] = []
        for tried in _ways_to_read(saved):
            try:
                contents = self._read(FileOptions.model_validate(combined(tried, given)))
            except _MISFITS as misfit:
                misfits.append(misfit)
            else:
                contents.notes.extend(_notes_on(saved, tried))
                return contents
        raise min(misfits, key=lambda misfit: _remoteness(misfit, dated))

    def _read(self, options: FileOptions) -> Contents:
        dated = self._date_column(options.date_from_name)
        day = date_in(self.file_name, options.date_order) if dated else None

        def write(select: str, columns: list[Column]) -> Table:
            if dated and day:
                select, columns = self._with_date(select, columns, dated, day)
            layout = partitioned(columns, self.partition_by)
            return self.workspace.store.write(self.connection, select, layout)

        table, notes = read_file(
            self.connection,
            self.path,
            options,
            self.existing and [column for column in self.existing if column != dated],
            write,
            self.workspace.settings.unpacked_mb,
        )
        return Contents(table, notes, {dated.name: str(day)} if dated else {})

    def _date_column(self, name: str | None) -> Column | None:
        if name is None or self.existing is None:
            return Column(name, "DATE") if name else None
        column = find_column(self.existing, name, "to take the date in the file's name")
        if column.type != "DATE":
            raise InvalidArguments(f"date_from_name: `{column.name}` is {column.type}, not DATE.")
        return column

    def _with_date(
        self, select: str, columns: list[Column], dated: Column, day: date
    ) -> tuple[str, list[Column]]:
        if fold(dated.name) in (fold(column.name) for column in columns):
            raise InvalidArguments(
                f"date_from_name: the file has a column `{dated.name}` of its own.",
                hint="Name a new column, or use `partition_by` for the file's own.",
            )
        at = self.existing.index(dated) if self.existing else len(columns)
        columns = [*columns[:at], dated, *columns[at:]]
        cells = (
            f"DATE '{day}' AS " * (column == dated) + identifier(column.name) for column in columns
        )
        return f"SELECT {', '.join(cells)} FROM ({select})", columns


def _remoteness(misfit: Refusal, dated: str | None) -> int:
    """Of all the ways that a file was tried, the one that got furthest names its real fault."""
    if isinstance(misfit, ValueDoesNotFit):
        return 0
    has_own_date = isinstance(misfit, ColumnMismatch) and fold(dated or "") in map(
        fold, misfit.extra
    )
    return 2 if has_own_date or isinstance(misfit, UnreadableFile) else 1


def _ways_to_read(saved: Options) -> Iterator[Options]:
    """With all that is saved, then without the spelling, then with the date as a column."""
    spellings = [saved]
    if "encoding" in saved:  # a code page would read UTF-8 too, as the wrong letters
        spellings.insert(0, saved | {"encoding": "utf-8"})
    if saved.keys() & _SPELLING:
        spellings.append({name: saved[name] for name in saved if name not in _SPELLING})
    datings: list[Options] = [{}, {"date_from_name": None}] if "date_from_name" in saved else [{}]
    return (spelling | dating for dating, spelling in product(datings, spellings))


def _notes_on(saved: Options, tried: Options) -> list[str]:
    notes = []
    if used := [
        f"`{name}` ({saved[name]})"
        for name in ("sheet", "records", *_SPELLING)
        if name in saved and tried.get(name) == saved[name]
    ]:
        notes.append(f"Read with the dataset's saved {', '.join(used)}.")
    if dropped := [name for name in _SPELLING if name in saved and name not in tried]:
        notes.append(f"Read without the dataset's saved {listed(dropped)}, which did not fit.")
    return notes
