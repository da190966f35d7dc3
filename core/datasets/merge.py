"""Write modes: which of a dataset's rows make way for a result. Only their files are rewritten."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from core.datasets.pruning import all_rows_match, files_that_may_match, has_ordering
from core.datasets.store import FILE_COLUMN, Store, same_keys
from core.datasets.table import DataFile, Table, Write
from core.errors import Refusal, counted, listed
from core.sql.columns import find_column, fold
from core.sql.filters import Constant, Filter
from core.sql.quoting import identifiers
from core.sql.results import fetch
from core.sql.sandbox import Connection
from core.sql.statement import Condition

_EXAMPLES = 5


class OutsidePredicate(Refusal):
    """A result holds rows that its overwrite predicate does not cover."""


class DuplicateKeys(Refusal):
    """An upsert's result holds the same key more than once."""


@dataclass(frozen=True)
class Merger:
    """`current` is the dataset's files, read with the columns that it has after the write."""

    connection: Connection
    store: Store
    current: Table
    result: Table

    def overwrite_where(self, predicate: Condition) -> Write:
        def unproven(table: Table) -> Table:
            return table.holding(
                file
                for file in table.files
                if not (predicate.exact and all_rows_match(table, file, predicate.filters))
            )

        matches = f"coalesce({predicate.sql}, false)"
        if (doubtful := unproven(self.result)).files:
            outside = f"SELECT * FROM ({self.store.scan(doubtful)}) WHERE NOT {matches}"
            if shown := examples(self.connection, outside):
                raise OutsidePredicate(
                    f"The result has rows outside the predicate {predicate.text}: {shown}",
                    hint="Reruns would pile these up. Filter them out, or widen the predicate.",
                )
        candidates = files_that_may_match(self.current, [predicate.filters])
        doubtful = unproven(candidates)
        return self._remove(
            certain=_without(candidates.files, doubtful.files),
            doubtful=doubtful,
            matching=lambda rows, wanted: f"FROM ({rows}) WHERE {matches} = {wanted}",
        )

    def upsert(self, keys: Sequence[str], *, of_file: bool = False) -> Write:
        keys = [find_column(self.result.columns, key, "to upsert by").name for key in keys]
        incoming = self.store.scan(self.result)
        if shown := examples(self.connection, repeated_keys(incoming, keys)):
            qualify = f"QUALIFY row_number() OVER (PARTITION BY {identifiers(keys)} ORDER BY ...)"
            what, how = ("result", f"for example with {qualify} = 1")
            if of_file:
                what, how = ("file", "or set `keys` to columns that tell the rows apart")
            raise DuplicateKeys(
                f"The {what} has the same {listed(keys)} more than once: {shown}",
                hint=f"Keep one row for each key, {how}.",
            )

        def matching(rows: str, wanted: bool) -> str:
            join = "SEMI" if wanted else "ANTI"
            return f"FROM ({rows}) a {join} JOIN ({incoming}) b ON {same_keys(keys)}"

        return self._remove([], files_sharing_keys(self.current, self.result, keys), matching)

    def _remove(
        self, certain: list[DataFile], doubtful: Table, matching: Callable[[str, bool], str]
    ) -> Write:
        counts: dict[str, int] = {}
        if doubtful.files:
            rows = matching(self.store.scan(doubtful, with_file_path=True), True)
            counting = f"SELECT {FILE_COLUMN}, count(*) {rows} GROUP BY ALL"
            counts = dict(self.connection.execute(counting).fetchall())
        hit = [file for file in doubtful.files if self.store.path(file.name) in counts]
        partly = [file for file in hit if counts[self.store.path(file.name)] < file.rows]
        remainders: list[DataFile] = []
        for origin in dict.fromkeys(file.origin for file in partly):
            files = self.current.holding(file for file in partly if file.origin == origin)
            staying = matching(self.store.scan(files), False)
            remainders += self.store.write(self.connection, staying, self.current, origin).files
        return Write(self.result.holding([*remainders, *self.result.files]), (*certain, *hit))


def repeated_keys(rows: str, keys: Iterable[str]) -> str:
    return f"SELECT {identifiers(keys)} FROM ({rows}) GROUP BY ALL HAVING count(*) > 1"


def files_sharing_keys(current: Table, result: Table, keys: Sequence[str]) -> Table:
    """The files whose key ranges overlap those of some file of the result."""
    types = {fold(column.name): column.type for column in current.columns}
    ordered = [key for key in map(fold, keys) if has_ordering(types[key])]

    def bounds(file: DataFile) -> Iterable[Filter]:
        for key in ordered:
            least, greatest, has_nulls = file.ranges.get(key, ("", "", True))
            kind = "number" if types[key].startswith("DECIMAL") else "string"
            if not has_nulls:
                yield Filter(None, key, ">=", (Constant(least, kind),))
                yield Filter(None, key, "<=", (Constant(greatest, kind),))

    return files_that_may_match(current, (list(bounds(file)) for file in result.files))


def examples(connection: Connection, offending: str) -> str:
    """How many rows a query gives and the first few of them, or nothing if there are none."""
    [(count,)] = connection.execute(f"SELECT count(*) FROM ({offending})").fetchall()
    if not count:
        return ""
    found = fetch(connection, offending, _EXAMPLES)
    names = [column.name for column in found.columns]
    rows = (
        json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) for row in found.rows
    )
    return f"{counted(count, 'row')}, such as {', '.join(row[:300] for row in rows)}."


def _without(files: Iterable[DataFile], others: Iterable[DataFile]) -> list[DataFile]:
    names = {file.name for file in others}
    return [file for file in files if file.name not in names]
