"""A file's columns, matched by name to those of the dataset that it is read for."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from core.datasets.readers.names import (
    check_same_columns,
    distinct_names,
    name_key,
    renamed,
    renaming_notes,
)
from core.datasets.readers.options import ReadOptions
from core.errors import InvalidArguments, LimitExceeded, did_you_mean, listed
from core.sql.columns import Column

MAX_COLUMNS = 2000


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise LimitExceeded(f"The file has {columns:,} columns. The limit is {MAX_COLUMNS:,}.")


class Matching:
    """`names` and `declared`, the type that a column must take if any, are in the file's order."""

    def __init__(
        self, header: Sequence[str], options: ReadOptions, existing: Sequence[Column] | None
    ) -> None:
        check_width(len(header))
        self._header = header
        self._existing = existing
        self._given = distinct_names(header)
        self.names = renamed(self._given, options.renames)
        positions = {
            name_key(name): at
            for names in (self._given, self.names)
            for at, name in enumerate(names)
        }
        self.declared: list[str | None] = [None] * len(header)
        for name in options.text_columns:
            if name_key(name) not in positions:
                raise InvalidArguments(
                    f"text_columns: the file has no column `{name}`.",
                    hint=did_you_mean(name, self.names),
                )
            self.declared[positions[name_key(name)]] = "VARCHAR"
        self._expected = {name_key(column.name): column for column in existing or ()}
        for at, name in enumerate(self.names):
            if column := self._expected.get(name_key(name)):
                self.declared[at] = column.type

    def is_expected(self, position: int) -> bool:
        return name_key(self.names[position]) in self._expected

    def outputs(self, kept: Collection[int] | None = None) -> dict[int, str]:
        """The result's names in its order, by position in the file. Refuses a mismatch."""
        names = {at: self.names[at] for at in (range(len(self.names)) if kept is None else kept)}
        if self._existing is None:
            return names
        found = {self._given[at]: name for at, name in names.items()}
        check_same_columns(found, [column.name for column in self._existing])
        positions = {name_key(name): at for at, name in names.items()}
        return {positions[key]: column.name for key, column in self._expected.items()}

    def naming_notes(self, kept: Collection[int]) -> list[str]:
        return renaming_notes(self._header, {at: self._given[at] for at in kept})


def fits(header: Sequence[str], options: ReadOptions, existing: Sequence[Column]) -> bool:
    """Whether a header has all of the dataset's columns."""
    wanted = {name_key(given): name for given, name in options.renames.items()}
    found = {name_key(wanted.get(name_key(name), name)) for name in distinct_names(header)}
    return all(name_key(column.name) in found for column in existing)


def column_notes(notes: Mapping[str, list[str]]) -> list[str]:
    """Each column's notes, with those that several share said once."""
    names_by_note = defaultdict(list)
    for name, said in notes.items():
        for note in said:
            names_by_note[note].append(name)
    return [
        f"Column{'s' if len(names) > 1 else ''} {listed(names)}: {note}"
        for note, names in names_by_note.items()
    ]
