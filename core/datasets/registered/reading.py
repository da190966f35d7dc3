"""One registered file as Parquet that SQL can scan: the file itself, or else a typed copy."""

import os
import re
import shutil
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import duckdb

from core.datasets.readers.files import read_file
from core.datasets.readers.names import distinct_names
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.parquet_file import ParquetFile
from core.datasets.registered.paths import FoundFile, stamp_of, unavailable
from core.datasets.store import Store
from core.datasets.table import OutsideFile, Table, canonical
from core.errors import LimitExceeded
from core.settings import EngineSettings
from core.sql.columns import Column, UnsupportedType, stored_column
from core.sql.errors import StorageUnavailable
from core.sql.quoting import string
from core.sql.sandbox import Connection

# DuckDB would take these for a pattern, or could not be sent them.
_MISREAD_IN_PATHS = re.compile(r"[*?\[\\\ud800-\udfff]")


@dataclass(frozen=True)
class Contents:
    table: Table
    notes: Sequence[str] = ()


def lasting_while_held(store: Store, table: Table) -> Table:
    """A copy lasts as long as a cache, or some query that is under way, holds it."""
    copies = [OutsideFile(**vars(each), path=store.path(each.name)) for each in table.files]
    for each in copies:
        weakref.finalize(each, store.discard, [each.name])
    return table.holding(copies)


class FileReader:
    """`reachable` are the folders in which DuckDB itself may open files."""

    def __init__(self, settings: EngineSettings, scratch: Path, reachable: Sequence[Path]) -> None:
        self._settings, self._reachable = settings, reachable
        self._copies = Store.of_copies(scratch, "registered")

    def read(
        self,
        connection: Connection,
        file: FoundFile,
        options: ReadOptions,
        columns: Sequence[Column] | None = None,
    ) -> Contents:
        """The table that uploading the file would give, with these columns or else its own."""
        is_plain = columns is None and not options.model_dump(exclude_defaults=True)
        if is_plain and (table := self._as_it_is(connection, file)):
            return Contents(table)

        def write(select: str, found: list[Column]) -> Table:
            return self._copies.write(connection, select, Table(tuple(found)))

        with self._copies.draft() as draft:
            self._copy(file, draft)
            table, notes = read_file(
                connection, draft, options, columns, write, self._settings.unpacked_mb
            )
        return Contents(lasting_while_held(self._copies, table), notes)

    def _as_it_is(self, connection: Connection, file: FoundFile) -> Table | None:
        if (
            file.path.suffix.lower() != ".parquet"
            or _MISREAD_IN_PATHS.search(str(file.path))
            or not any(map(file.path.is_relative_to, self._reachable))
        ):
            return None
        rows = f"FROM read_parquet({string(str(file.path))}, hive_partitioning = false)"
        try:
            parquet, bound = ParquetFile(connection, file.path), connection.sql(rows)
            table = Table(tuple(map(stored_column, bound.columns, bound.types)))
        except (UnsupportedType, duckdb.Error, UnicodeDecodeError) as error:
            if isinstance(error, duckdb.InterruptException):
                raise
            return None  # the reader of uploads converts it, or says what is wrong
        uploaded = map(Column, distinct_names(parquet.names), map(str, parquet.types))
        if parquet.notes or table.columns != tuple(uploaded):
            return None
        [(count,)] = connection.execute(f"SELECT count(*) {rows}").fetchall()
        itself = OutsideFile(
            name=uuid4().hex,
            path=str(file.path),
            rows=count,
            size=file.size,
            partition=canonical({}),
            schema_digest=table.schema_digest,
            ranges={},
        )
        return table.holding([itself])

    def _copy(self, file: FoundFile, to: Path) -> None:
        if file.size > self._settings.upload_mb * 10**6:
            raise LimitExceeded(f"A file may have up to {self._settings.upload_mb:,} MB.")
        try:
            source = file.path.open("rb")
        except OSError as error:
            raise unavailable(error) from error
        with source, to.open("wb") as copy:
            shutil.copyfileobj(source, copy)
            # This also shows that no link took the file's place after its path was checked.
            if stamp_of(os.fstat(source.fileno())) != file.stamp:
                raise StorageUnavailable("It changed while it was read.", hint="Try again.")
