"""The typed columns that a table of text becomes, and the SQL that makes them."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from core.datasets.readers.cells import MAX_ROW_CHARACTERS, Row
from core.datasets.readers.column_profile import ColumnProfile
from core.datasets.readers.copies import copy_beside
from core.datasets.readers.errors import ColumnMismatch
from core.datasets.readers.matching import MAX_COLUMNS, Matching, column_notes, fits
from core.datasets.readers.nested_profile import NestedProfile
from core.datasets.readers.numbers import Numbers
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SPACE, SURPRISE
from core.datasets.readers.shapes import is_nested
from core.datasets.readers.table import Table
from core.sql.columns import Column
from core.sql.quoting import identifier, string
from core.sql.sandbox import Connection

# One thread, because threads must guess where a row starts among quoted line breaks.
_AS_COPIED = (
    """header = true, delim = ',', quote = '"', escape = '"',"""
    f" parallel = false, max_line_size = {4 * MAX_ROW_CHARACTERS + 400 * MAX_COLUMNS}"
)


class TableProfile:
    """Its SQL reads a source whose columns are the text fields c0, c1 and so on."""

    def __init__(
        self,
        connection: Connection,
        table: Table,
        options: ReadOptions,
        existing: Sequence[Column] | None,
        marks: Mapping[int, str] | None = None,
    ) -> None:
        """`marks` has the decimal marks that are known, by position."""
        self._table = table
        self._header, self._header_notes = table.header, []
        if existing and not table.has_header and len(existing) == len(table.header):
            if fits(table.top_row, options, existing):
                raise ColumnMismatch(
                    "`header_line` is 0, but the file starts with the dataset's column names.",
                    hint="Leave `header_line` out.",
                )
            self._header = [column.name for column in existing]
            options = options.model_copy(update={"renames": {}})
        elif table.stacked_header and not (existing and fits(table.header, options, existing)):
            self._header = table.stacked_header
            self._header_notes = ["The line above the header completed the columns' names."]
        self.matching = Matching(self._header, options, existing)
        self._profiles = [
            NestedProfile(connection, name, kind, options)
            if (kind := self.matching.declared[at]) and is_nested(kind)
            else ColumnProfile(connection, name, kind, options, (marks or {}).get(at))
            for at, name in enumerate(self.matching.names)
        ]
        self.outputs()  # refuses a mismatch before any row is read

    def learn(self, batches: Iterable[list[Row]], delimiter: str | None) -> None:
        for batch in filter(None, batches):
            lines, rows = zip(*batch, strict=True)
            for profile, cells in zip(self._profiles, zip(*rows, strict=True), strict=True):
                profile.add(cells, lines)
        self.outputs()  # a column with no name may have turned out to hold values
        numbers = [each.reading for each in self._profiles if isinstance(each.reading, Numbers)]
        proven_marks = {mark for reading in numbers if (mark := reading.proven_mark)}
        for profile in self._profiles:
            profile.settle(proven_marks, delimiter)

    @property
    def plain(self) -> bool:
        return all(profile.plain for profile in self._profiles)

    @property
    def columns(self) -> list[Column]:
        return list(self.outputs().values())

    def notes(self, more: Mapping[int, list[str]] | None = None) -> list[str]:
        """`more` has further notes on columns, by position."""
        outputs = self.outputs()
        naming = self.matching.naming_notes(outputs) if self._table.has_header else []
        said = {
            column.name: (more or {}).get(at, []) + self._profiles[at].notes()
            for at, column in outputs.items()
        }
        return self._header_notes + naming + column_notes(said)

    def select(self, source: str) -> str:
        casts = ", ".join(
            f"{self._profiles[at].from_canonical(f'c{at}')} AS {identifier(column.name)}"
            for at, column in self.outputs().items()
        )
        return f"SELECT {casts} FROM {source}"

    def guarded_select(self, source: str) -> str | None:
        """For a profile of a sample: SQL that raises on any row that would have changed it.

        The source's empty fields are '' here, not NULL.
        """
        outputs = self.outputs()
        checked = {at: self._profiles[at].checked(f"c{at}", f"v{at}") for at in outputs}
        if None in checked.values():
            return None
        casts = ", ".join(f"{self._profiles[at].cast(f'c{at}')} AS v{at}" for at in outputs)
        cells = ", ".join(f"{checked[at]} AS {identifier(outputs[at].name)}" for at in outputs)
        fields = {at: f"c{at}" for at in range(len(self._profiles))}
        has_text = f"trim(concat({', '.join(fields.values())}), {string(SPACE)}) <> ''"
        checks = [f"CASE WHEN c0 BETWEEN '!' AND '~' THEN true ELSE {has_text} END"]
        checks += [f"{field} = ''" for at, field in fields.items() if at not in outputs]
        where = f"CASE WHEN {' AND '.join(checks)} THEN true ELSE {SURPRISE} END"
        return f"SELECT {cells} FROM (SELECT *, {casts} FROM {source} WHERE {where})"

    @contextmanager
    def plain_copy(self, beside: Path) -> Iterator[str]:
        """A SELECT of the table alone, from standard CSV whose values DuckDB's casts read."""
        with copy_beside(beside) as copy:
            with copy.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
                writer.writerow(f"c{position}" for position in range(len(self._profiles)))
                for batch in filter(None, self._table.batches()):
                    columns = zip(*(cells for _, cells in batch), strict=True)
                    spelled = (
                        profile.canonical(cells)
                        for profile, cells in zip(self._profiles, columns, strict=True)
                    )
                    writer.writerows(zip(*spelled, strict=True))
            yield self.select(scan(copy, len(self._profiles), _AS_COPIED))

    def outputs(self) -> dict[int, Column]:
        """Each column of the result, in order, by its position in the file."""
        kept = [
            position
            for position, profile in enumerate(self._profiles)
            if self._header[position].strip(SPACE)
            or not (self._table.has_header and profile.is_empty)
            or self.matching.is_expected(position)
        ]
        names = self.matching.outputs(kept)
        return {at: Column(name, self._profiles[at].type) for at, name in names.items()}


def scan(path: Path, width: int, settings: str) -> str:
    fields = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width))
    return (
        f"read_csv({string(str(path))}, columns = {{{fields}}}, {settings},"
        " auto_detect = false, strict_mode = true, compression = 'none', hive_partitioning = false)"
    )
