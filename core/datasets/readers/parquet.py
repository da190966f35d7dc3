"""Reads a Parquet file, with its own types where they can be stored, or else the dataset's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import duckdb
from duckdb.sqltypes import DuckDBPyType

from core.datasets.readers.errors import UnreadableFile
from core.datasets.readers.json_values import Number
from core.datasets.readers.matching import Matching, column_notes
from core.datasets.readers.numbers import is_number_type
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.parquet_file import ParquetFile
from core.datasets.readers.reading import T, Writer
from core.datasets.readers.shaped_copy import shaped_copy
from core.datasets.readers.shapes import Setting, Shape, is_nested, text_leaves
from core.sql.columns import (
    Column,
    UnsupportedType,
    family,
    is_exact_number,
    stored_column,
    with_leaves,
)
from core.sql.quoting import identifier
from core.sql.sandbox import Connection, stop_if_cancelled

_ZONED = "TIMESTAMP WITH TIME ZONE"
_LOCAL_TIMES = ("DATE", "TIMESTAMP", "TIMESTAMP_NS", "TIMESTAMP_MS", "TIMESTAMP_S")
_BATCH_ROWS = 2048
_DAMAGE = (duckdb.Error, duckdb.InvalidInputException, duckdb.InternalException, UnicodeDecodeError)


def read_parquet(
    connection: Connection,
    path: Path,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Writer[T],
) -> tuple[T, list[str]]:
    file = None
    try:
        file = ParquetFile(connection, path)
        return _read(
            Setting(connection, options, "row", text_holds_json=True), file, existing, write
        )
    except (duckdb.Error, UnicodeDecodeError) as error:
        # Once writing has begun, an IOException may be the store's.
        if type(error) not in _DAMAGE and (file or type(error) is not duckdb.IOException):
            raise
        raise UnreadableFile("The Parquet file is damaged, cut short or encrypted.") from error


def _read(
    setting: Setting, file: ParquetFile, existing: Sequence[Column] | None, write: Writer[T]
) -> tuple[T, list[str]]:
    matching = Matching(file.names, setting.options, existing)
    names = matching.outputs()
    types, shapes, said = {}, {}, {}
    for at, name in names.items():
        if declared := matching.declared[at]:
            types[at] = declared
            if not _casts_exactly(file, at, declared):
                shapes[at] = Shape(setting, name, declared)
        else:
            types[at], said[name] = _own_type(file, at)

    with ExitStack() as stack:
        source = f"{file.scan} AS given"
        if shapes:  # their values are judged as text, as those of any other format are
            first = 1
            for columns in _batches(file, shapes):
                for shape, values in zip(shapes.values(), columns, strict=True):
                    shape.add(values, range(first, first + len(values)))
                first += _BATCH_ROWS
            for at, shape in shapes.items():
                shape.settle()
                types[at] = shape.type
                said |= shape.notes()
            copy = shaped_copy(file.connection, file.path, shapes, _batches(file, shapes))
            source += f" POSITIONAL JOIN ({stack.enter_context(copy)}) AS shaped"
        cells = ", ".join(
            f"{f'shaped.c{at}' if at in shapes else _given(file, at, types[at])}::{types[at]}"
            f" AS {identifier(name)}"
            for at, name in names.items()
        )
        result = write(
            f"SELECT {cells} FROM {source}", [Column(names[at], types[at]) for at in names]
        )
    return result, matching.naming_notes(names) + file.notes + column_notes(said)


def _given(file: ParquetFile, at: int, wanted: str) -> str:
    """Lists and structs that are kept as text are JSON, as they are from a JSON file."""
    as_json = wanted == "VARCHAR" and is_nested(str(file.types[at]))
    return f"to_json(given.c{at})" if as_json else f"given.c{at}"


def _own_type(file: ParquetFile, at: int) -> tuple[str, list[str]]:
    def stored(leaf: DuckDBPyType) -> str:
        try:
            return stored_column("", leaf).type.replace("NULL", "VARCHAR")
        except UnsupportedType:
            unstorable.append(str(leaf))
            return "VARCHAR"

    unstorable: list[str] = []
    kind = file.types[at]
    # pandas writes every time in nanoseconds, but seldom has any.
    if family(kind) == "TIMESTAMPTZ_NS" and _casts_exactly(file, at, _ZONED):
        return _ZONED, []
    found = with_leaves(kind, stored)
    return found, [
        f"{each} cannot be stored without loss, so it was kept as text." for each in unstorable
    ]


def _casts_exactly(file: ParquetFile, at: int, wanted: str) -> bool:
    own = str(file.types[at])
    if wanted in (own, "VARCHAR") or family(file.types[at]) == "NULL":
        return True
    if wanted == "JSON":
        return own != "VARCHAR"
    are_alike = (
        (is_number_type(own) and is_number_type(wanted))
        or (own in _LOCAL_TIMES and wanted in _LOCAL_TIMES)
        or (own, wanted) == ("TIMESTAMPTZ_NS", _ZONED)
    )
    changes = f"try_cast(try_cast(c{at} AS {wanted}) AS {own}) IS DISTINCT FROM c{at}"
    if own in ("FLOAT", "DOUBLE") and is_exact_number(wanted):
        # With many decimals, 19.99 would become 19.98999999999999844, and still cast back.
        changes += f" OR try_cast(c{at} AS {wanted}) <> try_cast(c{at}::VARCHAR AS {wanted})"
    return are_alike and not file.has_row(changes)


def _batches(file: ParquetFile, shapes: dict[int, Shape]) -> Iterator[list[Sequence[Any]]]:
    texts = (f"c{at}::{text_leaves(file.types[at])}" for at in shapes)
    markers = [_number_marker(file.types[at]) for at in shapes]
    # On a cursor of its own, since a shape may run a query between two batches.
    with file.connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(texts)} FROM {file.scan}")
        while rows := cursor.fetchmany(_BATCH_ROWS):
            stop_if_cancelled()
            columns = zip(markers, zip(*rows, strict=True), strict=True)
            yield [list(map(mark, values)) for mark, values in columns]


def _number_marker(kind: DuckDBPyType) -> Callable[[Any], Any]:
    """Tells numbers from text in a value of this type: no `decimal_separator` applies to them."""
    if not is_nested(str(kind)):
        leaf = Number if is_number_type(str(kind)) else str
        return lambda text: text and leaf(text)
    children = cast(list[tuple[str, DuckDBPyType]], kind.children)
    parts = {name: _number_marker(child) for name, child in children}
    if family(kind) == "LIST":
        return lambda items: items and list(map(parts["child"], items))
    if family(kind) == "MAP" and not is_nested(str(children[0][1])):
        return lambda entries: (
            entries and {parts["key"](key): parts["value"](value) for key, value in entries.items()}
        )
    if family(kind) == "STRUCT":
        return lambda fields: fields and {key: parts[key](each) for key, each in fields.items()}
    return lambda value: value
