"""Reads a file of any supported format into typed columns."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from core.datasets.readers.delimited import read_csv
from core.datasets.readers.options import ReadOptions
from core.sql.columns import Column
from core.sql.sandbox import Connection

T = TypeVar("T")


def read_file(
    connection: Connection,
    path: Path,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Callable[[str, list[Column]], T],
    unpacked_mb: int,
) -> tuple[T, list[str]]:
    """Passes the file's table to `write` as a SELECT. Gives its result, and notes for the user.

    `path` must lie in the store's scratch folder, since copies are made beside it.
    """
    return read_csv(connection, path, options, existing, write)
