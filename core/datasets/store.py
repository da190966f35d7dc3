"""Tables as immutable Parquet files. A file means nothing until the catalog lists it."""

import shutil
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any
from uuid import uuid4

from core.datasets.pruning import has_ordering, is_comparable
from core.datasets.table import DataFile, Mask, Origin, OutsideFile, Table, canonical
from core.errors import LimitExceeded, listed
from core.sql.columns import INTEGERS, Column, UnsupportedType, find_column, fold
from core.sql.placeholders import Value
from core.sql.quoting import identifier, identifiers, string
from core.sql.sandbox import Connection, Pool
from core.storage.files import Files
from core.storage.folder import Folder

MAX_PARTITIONS_PER_WRITE = 10_000
FILE_COLUMN = "__sluicegate_file"
_ROWS_IN_A_GROUP = 122_880  # the least that DuckDB can pass over in a file that it wrote
_RANGED_COLUMNS = 32
_RANGE_CHARACTERS = 64
_UNORDERED_PARTITION_TYPES = ("BOOLEAN", "UUID", "TIMESTAMP WITH TIME ZONE")


class Store:
    def __init__(self, files: Files, scratch: Path) -> None:
        self.files, self.scratch = files, scratch
        self.has, self.discard = files.has, files.discard

    @classmethod
    def of_copies(cls, scratch: Path, name: str) -> "Store":
        """For files that no catalog lists, and that end with this process."""
        (scratch / name).mkdir(mode=0o700)
        return cls(Folder(scratch / name), scratch)

    def pool(
        self, size: int, memory_bytes: float, seconds: float, *others: Path, gives_way: bool = False
    ) -> Pool:
        """Instances that share this memory, and reach the store and these other folders."""
        return Pool(
            size=size,
            memory_bytes=int(memory_bytes / size),
            seconds=seconds,
            folders=[self.files.place, self.scratch, *others],
            spill=self.scratch,
            file_system=self.files.file_system,
            gives_way=gives_way,
        )

    def scan(self, table: Table, *, with_file_path: bool = False) -> str:
        """A query for the table's rows, typed as the catalog says, whatever each file holds."""
        if not table.files:
            nulls = (
                f"CAST(NULL AS {each.type}) AS {identifier(each.name)}" for each in table.columns
            )
            return f"SELECT {', '.join(nulls)} LIMIT 0"
        if any(file.masked for file in table.files):
            listing = ", ".join(string(self.path(file.name)) for file in table.files)
            path = f", [{listing}][file_at + 1] AS {FILE_COLUMN}" if with_file_path else ""
            return f"SELECT {_named_again(table)}{path} FROM ({self.numbered(table)})"
        options = ""
        if with_file_path:
            options += f", filename = '{FILE_COLUMN}'"
        if {file.schema_digest for file in table.files} != {table.schema_digest}:
            options += _schema(table, (each.name for each in table.columns))
        return f"SELECT * FROM {self._read(table, options)}"

    def scan_stretch(self, table: Table, skipped: int, size: int) -> str:
        """As `scan` with OFFSET and LIMIT, which would read every row before those wanted."""
        ends = list(accumulate(file.rows for file in table.files))
        first, last = bisect_right(ends, skipped), bisect_left(ends, skipped + size)
        files = table.files[first : last + 1]
        skipped -= ends[first - 1] if first else 0
        if not files or files[0].masked or skipped < _ROWS_IN_A_GROUP:
            return f"FROM ({self.scan(table.holding(files))}) LIMIT {size} OFFSET {skipped}"
        return f"""SELECT {_named_again(table)} FROM ({self.numbered(table.holding(files[:1]))})
                   WHERE row_at >= {skipped}
                   UNION ALL ({self.scan(table.holding(files[1:]))}) LIMIT {size}"""

    def numbered(self, table: Table) -> str:
        """The rows as columns c0, c1 and so on, with `file_at` in the table, and `row_at` in it."""
        # Renamed, since a column called `file_index` would hide DuckDB's own.
        renaming = _schema(table, (f"c{at}" for at in range(len(table.columns))))
        rows = f"""SELECT *, file_index::BIGINT AS file_at, file_row_number AS row_at
                   FROM {self._read(table, renaming)}"""
        masks = [(at, mask) for at, file in enumerate(table.files) for mask in file.masks]
        if not masks:
            return rows
        # Unlike an anti join, this keeps the rows in order.
        place = "(file_at << 40) + row_at"
        return f"FROM ({rows}) WHERE {place} NOT IN (SELECT {place} FROM ({self.gone(masks)}))"

    def gone(self, masks: Sequence[tuple[int, Mask]]) -> str:
        """The rows that the masks list, with each mask's number as `file_at`."""
        files = {name: at for at, name in enumerate({mask.file: None for _, mask in masks})}
        parts = ", ".join(f"({files[mask.file]}, {mask.part}, {at})" for at, mask in masks)
        paths = ", ".join(string(self.path(name)) for name in files)
        return f"""SELECT wanted.file_at::BIGINT AS file_at, row_at
                   FROM read_parquet([{paths}], hive_partitioning = false) listed
                   JOIN (VALUES {parts}) wanted(mask_at, part, file_at)
                   ON listed.file_index = wanted.mask_at AND listed.part = wanted.part"""

    def _read(self, table: Table, options: str) -> str:
        paths = ", ".join(
            string(file.path if isinstance(file, OutsideFile) else self.path(file.stored_in))
            for file in table.files
        )
        return f"read_parquet([{paths}], hive_partitioning = false{options})"

    def path(self, name: str) -> str:
        return self.files.place + name

    def write(
        self, connection: Connection, select: str, layout: Table, origin: Origin | None = None
    ) -> Table:
        """Writes the rows durably, in files that each hold one partition."""
        draft = self.draft_path()
        return self.write_by(connection, copy_statement(select, draft), draft, layout, origin)

    def write_by(
        self,
        connection: Connection,
        copying: str,
        draft: Path,
        layout: Table,
        origin: Origin | None = None,
    ) -> Table:
        """As `write` does, with SQL that executes a `copy_statement` to that draft."""
        keys = partition_columns(layout.columns, layout.partition_by)
        with _removed_after(draft):
            [whole] = _copy(connection, copying)
            if not whole["count"]:
                return layout.holding([])
            values = _only_partition(whole, keys)
            if values is not None:
                return layout.holding(self._keep([(whole, values)], layout, origin))
            with self.draft() as folder:
                parts = _split(connection, draft, keys, folder)
                return layout.holding(self._keep(parts, layout, origin))

    def draft(self) -> AbstractContextManager[Path]:
        """A path for a temporary file or folder that SQL may use."""
        return _removed_after(self.draft_path())

    def draft_path(self) -> Path:
        return self.scratch / uuid4().hex

    @contextmanager
    def draft_folder(self) -> Iterator[Path]:
        with self.draft() as folder:
            folder.mkdir()
            yield folder

    def _keep(
        self,
        parts: Sequence[tuple[dict[str, Any], dict[str, Value]]],
        layout: Table,
        origin: Origin | None,
    ) -> list[DataFile]:
        files = [_describe(written, values, layout, origin) for written, values in parts]
        drafts = (Path(written["filename"]) for written, _ in parts)
        self.files.keep(dict(zip((file.name for file in files), drafts, strict=True)))
        return files


@contextmanager
def _removed_after(path: Path) -> Iterator[Path]:
    try:
        yield path
    finally:
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


def new_file_name() -> str:
    return f"{uuid4().hex}.parquet"


def _schema(table: Table, names: Iterable[str]) -> str:
    fields = (
        f"{string(column.name)}: {{name: {string(name)}, type: {string(column.type)}, "
        "default_value: NULL}"
        for column, name in zip(table.columns, names, strict=True)
    )
    return f", schema = MAP {{{', '.join(fields)}}}"


def partitioned(columns: Sequence[Column], names: Iterable[str]) -> Table:
    """A layout with these partition columns, spelled as the columns are."""
    return Table(tuple(columns), tuple(key.name for key in partition_columns(columns, names)))


def partition_columns(columns: Sequence[Column], names: Iterable[str]) -> list[Column]:
    keys = [find_column(columns, name, "to partition by") for name in names]
    for key in keys:
        if not has_ordering(key.type) and key.type not in _UNORDERED_PARTITION_TYPES:
            raise UnsupportedType(
                f"`{key.name}` holds {key.type}, which cannot name a partition.",
                hint="Partition by a date, a whole number or text.",
            )
    return list(dict.fromkeys(keys))


def copy_statement(select: str, to: Path, options: str = "") -> str:
    return f"COPY ({select}) TO {string(str(to))} (FORMAT parquet, RETURN_STATS{options})"


def _copy(connection: Connection, copying: str) -> list[dict[str, Any]]:
    connection.execute(copying)
    fields = [field[0] for field in connection.description]
    return [dict(zip(fields, row, strict=True)) for row in connection.fetchall()]


def _named_again(table: Table) -> str:
    return ", ".join(f"c{at} AS {identifier(each.name)}" for at, each in enumerate(table.columns))


def _only_partition(written: dict[str, Any], keys: Sequence[Column]) -> dict[str, Value] | None:
    values: dict[str, Value] = {}
    for key in keys:
        bounds = _range(written, key)
        if bounds is None or bounds[0] != bounds[1] or bounds[2]:
            return None
        values[key.name] = int(bounds[0]) if key.type in INTEGERS else bounds[0]
    return values


def _split(
    connection: Connection, whole: Path, keys: Sequence[Column], folder: Path
) -> list[tuple[dict[str, Any], dict[str, Value]]]:
    """Folders are named by a number, since a path cannot tell NULL from 'NULL' or hold `a/b`."""
    names = [key.name for key in keys]
    rows = f"read_parquet({string(str(whole))}, hive_partitioning = false)"
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE "partition numbers" AS
            SELECT *, row_number() OVER () AS {FILE_COLUMN}
            FROM (SELECT DISTINCT {identifiers(names)} FROM {rows}
                  LIMIT {MAX_PARTITIONS_PER_WRITE + 1})"""
    )
    cells = ", ".join(
        identifier(key.name) + ("" if key.type in (*INTEGERS, "BOOLEAN") else "::VARCHAR")
        for key in keys
    )
    found = connection.execute(f'SELECT {FILE_COLUMN}, {cells} FROM "partition numbers"').fetchall()
    if len(found) > MAX_PARTITIONS_PER_WRITE:
        raise LimitExceeded(
            f"Partitioning by {listed(names)} gives more than {MAX_PARTITIONS_PER_WRITE:,} "
            "partitions in one write.",
            hint="Partition by something coarser, such as a day or a month.",
        )
    values = {str(number): dict(zip(names, row, strict=True)) for number, *row in found}
    numbered = f"""SELECT a.*, b.{FILE_COLUMN}
                   FROM {rows} a JOIN "partition numbers" b ON {same_keys(names)}"""
    parts = _copy(connection, copy_statement(numbered, folder, f", PARTITION_BY ({FILE_COLUMN})"))
    return [(part, values[part["partition_keys"][FILE_COLUMN]]) for part in parts]


def same_keys(names: Iterable[str]) -> str:
    """The join condition of tables `a` and `b`, in which NULL matches NULL."""
    return " AND ".join(f"a.{key} IS NOT DISTINCT FROM b.{key}" for key in map(identifier, names))


def _describe(
    written: dict[str, Any], values: dict[str, Value], layout: Table, origin: Origin | None
) -> DataFile:
    ranged = [
        column
        for at, column in enumerate(layout.columns)
        if at < _RANGED_COLUMNS or column.name in values
    ]
    return DataFile(
        name=new_file_name(),
        rows=written["count"],
        size=written["file_size_bytes"],
        partition=canonical(values),
        schema_digest=layout.schema_digest,
        ranges={fold(each.name): found for each in ranged if (found := _range(written, each))},
        null_columns=tuple(
            column.name
            for column in layout.columns
            if _statistics(written, column).get("null_count") == str(written["count"])
        ),
        origin=origin,
    )


def _statistics(written: dict[str, Any], column: Column) -> dict[str, str]:
    found: dict[str, str] = written["column_statistics"].get(identifier(column.name), {})
    return found


def _range(written: dict[str, Any], column: Column) -> tuple[str, str, bool] | None:
    found = _statistics(written, column)
    exact = found.get("min_is_exact") == found.get("max_is_exact") == "true"
    ends = (found["min"], found["max"]) if exact else ()
    if not ends or not all(
        len(end) <= _RANGE_CHARACTERS and is_comparable(column.type, end) for end in ends
    ):
        return None
    return found["min"], found["max"], found.get("null_count") != "0"
