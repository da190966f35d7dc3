"""The typed columns that a table of text becomes, and the SQL that makes them."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from core.datasets.readers.cells import Row
from core.datasets.readers.column_profile import ColumnProfile
from core.datasets.readers.names import (
    check_same_columns,
    distinct_names,
    name_key,
    renamed,
    renaming_notes,
)
from core.datasets.readers.numbers import Numbers
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.reading import SPACE
from core.datasets.readers.table import Table
from core.errors import InvalidArguments, did_you_mean, listed
from core.sql.columns import Column
from core.sql.quoting import identifier, string
from core.sql.sandbox import Connection


class TableProfile:
    """Its SQL reads a source whose columns are the text fields c0, c1 and so on."""

    def __init__(
        self,
        connection: Connection,
        table: Table,
        options: ReadOptions,
        existing: Sequence[Column] | None,
    ) -> None:
        self._table = table
        self._existing = existing
        self._given = distinct_names(table.header)
        names = renamed(self._given, options.renames)
        if existing and not table.has_header and len(existing) == len(names):
            names = self._given = [column.name for column in existing]
        keys = {
            name_key(given): name_key(name)
            for given, name in zip(self._given + names, names * 2, strict=True)
        }
        types = {}
        for name in options.text_columns:
            if name_key(name) not in keys:
                raise InvalidArguments(
                    f"text_columns: the file has no column `{name}`.",
                    hint=did_you_mean(name, names),
                )
            types[keys[name_key(name)]] = "VARCHAR"
        self._expected = {name_key(column.name): column for column in existing or ()}
        types |= {key: column.type for key, column in self._expected.items()}
        self._profiles = [
            ColumnProfile(connection, name, types.get(name_key(name)), options) for name in names
        ]
        self._check_names()

    def learn(self, batches: Iterable[list[Row]], delimiter: str | None) -> None:
        for batch in filter(None, batches):
            lines, rows = zip(*batch, strict=True)
            for profile, cells in zip(self._profiles, zip(*rows, strict=True), strict=True):
                profile.add(cells, lines)
        self._check_names()  # a column with no name may have turned out to hold values
        numbers = [each.reading for each in self._profiles if isinstance(each.reading, Numbers)]
        proven_marks = {mark for reading in numbers if (mark := reading.proven_mark)}
        for profile in self._profiles:
            profile.settle(proven_marks, delimiter)

    @property
    def plain(self) -> bool:
        return all(profile.plain for profile in self._profiles)

    @property
    def columns(self) -> list[Column]:
        return [column for _, column in self._outputs()]

    @property
    def notes(self) -> list[str]:
        kept = {position: self._given[position] for position, _ in self._outputs()}
        notes = renaming_notes(self._table.header, kept) if self._table.has_header else []
        names_by_note = defaultdict(list)
        for position, column in self._outputs():
            for note in self._profiles[position].notes():
                names_by_note[note].append(column.name)
        return notes + [
            f"Column{'s' if len(names) > 1 else ''} {listed(names)}: {note}"
            for note, names in names_by_note.items()
        ]

    def select(self, source: str) -> str:
        casts = ", ".join(
            f"c{position}::{column.type} AS {identifier(column.name)}"
            for position, column in self._outputs()
        )
        return f"SELECT {casts} FROM {source}"

    def guarded_select(self, source: str) -> str | None:
        """For a profile of a sample: SQL that raises on any row that would have changed it.

        The source's empty fields are '' here, not NULL.
        """
        guards = [each.guard(f"c{at}", f"v{at}") for at, each in enumerate(self._profiles)]
        if None in guards:
            return None
        surprise = "error('a row is unlike the sample')"
        outputs = dict(self._outputs())
        casts = ", ".join(
            f"nullif(c{at}, '')::{each.type} AS v{at}" for at, each in outputs.items()
        )
        checked = ", ".join(
            f"CASE WHEN v{at} IS NULL OR {guards[at]} THEN v{at} ELSE {surprise} END"
            f" AS {identifier(column.name)}"
            for at, column in outputs.items()
        )
        fields = {at: f"c{at}" for at in range(len(guards))}
        has_text = f"trim(concat({', '.join(fields.values())}), {string(SPACE)}) <> ''"
        checks = [f"CASE WHEN ascii(c0) BETWEEN 33 AND 126 THEN true ELSE {has_text} END"]
        checks += [f"{field} = ''" for at, field in fields.items() if at not in outputs]
        where = f"CASE WHEN {' AND '.join(checks)} THEN true ELSE {surprise} END"
        return f"SELECT {checked} FROM (SELECT *, {casts} FROM {source} WHERE {where})"

    def write_plain_copy(self, path: Path) -> None:
        """The table alone, as standard CSV whose values DuckDB's casts read."""
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerow(f"c{position}" for position in range(len(self._profiles)))
            for batch in filter(None, self._table.batches()):
                columns = zip(*(cells for _, cells in batch), strict=True)
                spelled = map(ColumnProfile.canonical, self._profiles, columns)
                writer.writerows(zip(*spelled, strict=True))

    def _kept(self) -> dict[int, ColumnProfile]:
        return {
            position: profile
            for position, profile in enumerate(self._profiles)
            if self._table.header[position].strip(SPACE)
            or not (self._table.has_header and profile.is_empty)
            or name_key(profile.name) in self._expected
        }

    def _check_names(self) -> None:
        if self._existing is not None:
            names = {self._given[at]: profile.name for at, profile in self._kept().items()}
            check_same_columns(names, [column.name for column in self._existing])

    def _outputs(self) -> list[tuple[int, Column]]:
        """Each column of the result, in order, with its position in the file."""
        kept = self._kept()
        if self._existing is None:
            names = {position: profile.name for position, profile in kept.items()}
        else:
            positions = {name_key(profile.name): position for position, profile in kept.items()}
            names = {positions[key]: column.name for key, column in self._expected.items()}
        return [(at, Column(name=name, type=kept[at].type)) for at, name in names.items()]
