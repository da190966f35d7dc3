"""A registered dataset's table as its files stand now. Only files that changed are read again."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import duckdb
from cachetools import LRUCache

from core.catalog.tables import Dataset
from core.datasets.lookup import layout_of
from core.datasets.readers.errors import ColumnMismatch, EmptyFile, ValueDoesNotFit
from core.datasets.registered.columns import common_columns, lacking
from core.datasets.registered.paths import FilesUnavailable, FoundFile, Location, find_files
from core.datasets.registered.reading import Contents, FileReader
from core.datasets.table import Table
from core.errors import Refusal
from core.settings import EngineSettings
from core.sql.columns import Column
from core.sql.sandbox import Connection, Pool, refusal_for

_LOCATIONS_CACHED = 1024


class FileDoesNotFit(Refusal):
    """A registered file's columns or values are not those of its dataset."""

    status = 409


@dataclass
class _Cache:
    """Each file's rows as they were last fitted to `shape`: the columns, and the optional ones."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    last: tuple[object, dict[FoundFile, Contents]] = (None, {})

    def known(self, shape: object) -> dict[FoundFile, Contents]:
        fitted_to, contents = self.last
        return contents if fitted_to == shape else {}


@dataclass(frozen=True)
class Survey:
    location: Location
    table: Table
    notes: dict[str, Sequence[str]]  # by file


class RegisteredFiles:
    def __init__(self, settings: EngineSettings, pool: Pool, reader: FileReader) -> None:
        self._settings, self._pool, self._reader = settings, pool, reader
        self._caches: LRUCache[tuple[str, str], _Cache] = LRUCache(_LOCATIONS_CACHED)
        self._lock = threading.Lock()

    def table(self, dataset: Dataset) -> Table:
        location, columns = Location.model_validate(dataset.location), layout_of(dataset).columns
        files, cache = find_files(self._settings, location), self._cache(dataset.name, location)
        shape = (columns, location.optional_columns)
        known = cache.known(shape)
        if list(known) != files:
            # In this order, whoever holds the lock has all that it needs to finish.
            with self._pool.connection() as connection, cache.lock:
                before = cache.known(shape)
                known = {file: before[file] for file in files if file in before}
                try:
                    for file in (each for each in files if each not in known):
                        own = self._own(connection, file, location)
                        known[file] = self._fitted(connection, file, own, location, columns)
                finally:  # one bad file should not make the good ones be read again
                    known = {file: known[file] for file in files if file in known}
                    cache.last = shape, known
        return _table(columns, known)

    def survey(self, name: str, location: Location) -> Survey:
        """Finds the columns that fit all of the files."""
        files = find_files(self._settings, location)
        with self._pool.connection() as connection:
            found = {file: self._own(connection, file, location) for file in files}
            tables = [each.table for each in found.values() if each.table.columns]
            columns = tuple(common_columns(connection, tables))
            optional = tuple(sorted({each for table in tables for each in lacking(table, columns)}))
            location = location.model_copy(update={"optional_columns": optional})
            known = {
                file: self._fitted(connection, file, own, location, columns)
                for file, own in found.items()
            }
        self._cache(name, location).last = (columns, optional), known
        notes = {file.shown: contents.notes for file, contents in known.items()}
        return Survey(location, _table(columns, known), notes)

    def _cache(self, name: str, location: Location) -> _Cache:
        with self._lock:
            return self._caches.setdefault((name, location.options.model_dump_json()), _Cache())

    def _own(self, connection: Connection, file: FoundFile, location: Location) -> Contents:
        """A file such as `[]` has no columns of its own, and takes those of the others."""
        with _naming(file), suppress(EmptyFile):
            return self._reader.read(connection, file, location.options)
        return Contents(Table(()))

    def _fitted(
        self,
        connection: Connection,
        file: FoundFile,
        own: Contents,
        location: Location,
        columns: Sequence[Column],
    ) -> Contents:
        excused = set(lacking(own.table, columns)) & set(location.optional_columns)
        wanted = [column for column in columns if column.name not in excused]
        if not own.table.columns:
            wanted = list(columns)
        elif set(own.table.columns) == set(wanted):
            return own
        with _naming(file):
            fitted = self._reader.read(connection, file, location.options, wanted)
            # An upload would widen the dataset. A read cannot, and must not round.
            if wider := [each for each in fitted.table.columns if each not in wanted]:
                raise ValueDoesNotFit(
                    f"Column `{wider[0].name}` now needs the type {wider[0].type}."
                )
        return fitted


def _table(columns: tuple[Column, ...], known: dict[FoundFile, Contents]) -> Table:
    files = (file for contents in known.values() for file in contents.table.files)
    return Table(columns, files=tuple(files), in_place=True)


@contextmanager
def _naming(file: FoundFile) -> Iterator[None]:
    place = f"File `{file.shown}`: "
    try:
        yield
    except (duckdb.InterruptException, FilesUnavailable):
        raise
    except duckdb.Error as error:
        raise refusal_for(error, place) from error
    except (ColumnMismatch, ValueDoesNotFit) as misfit:
        raise FileDoesNotFit(
            place + misfit.message,
            hint="Correct the file, or a person can take the files' columns with Refresh columns "
            "on the dataset's page (`refresh_dataset`).",
        ) from misfit
    except Refusal as refusal:
        raise type(refusal)(place + refusal.message, hint=refusal.hint) from refusal
