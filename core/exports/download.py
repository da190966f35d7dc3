"""One version of a dataset as a file. It is written whole before any of it is sent, so a failure
is a refusal and never half a file, and a slow reader holds no DuckDB slot."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from pydantic import Field

from core.catalog.tables import Dataset
from core.datasets.history import table_at
from core.datasets.lookup import require_dataset
from core.datasets.table import Table
from core.errors import Forbidden
from core.exports.copying import copy_in_order
from core.exports.csv_file import csv_header, write_csv_rows
from core.exports.excel_file import write_excel
from core.names import Named
from core.operations.definition import Context, Door
from core.restricted.access import reading_as
from core.sql.columns import Column
from core.sql.sandbox import Connection
from core.workspace import Workspace

Format = Literal["csv", "parquet", "xlsx"]


class Options(Named):
    format: Format
    version: int | None = Field(None, description="An earlier version, in place of the newest.")
    exact: bool = Field(
        False,
        description="CSV with no byte-order mark, and no `'` before what looks like a formula.",
    )


@dataclass(frozen=True)
class Export:
    options: Options
    dataset: Dataset
    table: Table

    @property
    def fingerprint(self) -> str | None:
        """Equal for equal content. None where the files are not ours, and can change unseen."""
        if self.table.in_place:
            return None
        parts = (self.options.format, self.options.exact, self.table.columns, self.table.file_names)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def write(self, workspace: Workspace) -> tuple[bytes, BinaryIO]:
        """The first bytes, and a nameless file of the rest, whose disk is freed when it closes."""
        select = workspace.store.scan(self.table)
        with workspace.store.draft() as path, workspace.heavy.connection() as connection:
            return write_file(connection, select, self.table.columns, self.options, path)


def write_file(
    connection: Connection, select: str, columns: Sequence[Column], options: Options, path: Path
) -> tuple[bytes, BinaryIO]:
    start = b""
    match options.format:
        case "csv":
            start = csv_header(columns, options.exact)
            write_csv_rows(connection, select, columns, options.exact, path)
        case "xlsx":
            write_excel(connection, select, columns, options.name, path)
        case "parquet":
            copy_in_order(connection, select, path, "FORMAT parquet")
    return start, path.open("rb")


def find_export(context: Context, options: Options) -> Export:
    with reading_as(context.workspace.catalog, context.caller.user_id):
        return _find_export(context, options)


def _find_export(context: Context, options: Options) -> Export:
    workspace = context.workspace
    with workspace.catalog.read() as session:
        dataset = require_dataset(session, options.name)
        if dataset.restricted and context.caller.door != Door.PERSON:
            raise Forbidden(
                f"`{dataset.name}` is restricted, so a key cannot export it.",
                hint="A signed-in person can.",
            )
        if options.version is not None:
            return Export(options, dataset, table_at(session, dataset, options.version))
    return Export(options, dataset, workspace.table(dataset))
