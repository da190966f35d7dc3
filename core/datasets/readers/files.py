"""Reads a file of any supported format into typed columns. Its content tells the format."""

import re
from collections.abc import Sequence
from pathlib import Path

from core.datasets.readers.delimited import read_csv
from core.datasets.readers.errors import UnreadableFile
from core.datasets.readers.excel.table import read_workbook
from core.datasets.readers.json_records import is_json
from core.datasets.readers.json_table import read_json
from core.datasets.readers.options import ReadOptions
from core.datasets.readers.packing import gunzipped
from core.datasets.readers.parquet import read_parquet
from core.datasets.readers.reading import T, Writer
from core.datasets.readers.text_file import TextFile
from core.sql.columns import Column
from core.sql.sandbox import Connection

_GZIP = rb"\x1f\x8b"
_PARQUET = rb"PAR[1E][\x00-\x08\x15]"
_WORKBOOK = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_OTHER_FORMATS = {
    _GZIP: "compressed twice",
    rb"\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY|7z\xbc\xaf": "compressed, but not with gzip",
    rb"(?s).{257}ustar[\x00 ][0 ]": "a tar archive",
    rb"%PDF-": "a PDF document",
    rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table)": "HTML or XML",
}


def read_file(
    connection: Connection,
    path: Path,
    options: ReadOptions,
    existing: Sequence[Column] | None,
    write: Writer[T],
    unpacked_mb: int,
) -> tuple[T, list[str]]:
    """Passes the file's table to `write` as a SELECT. Gives its result, and notes for the user.

    `path` must lie in the store's scratch folder, since copies are made beside it. `write` may be
    called again after it raises a `duckdb.Error`. Options for other formats are ignored.
    """

    def read(path: Path) -> tuple[T, list[str]]:
        start = _start_of(path)
        if re.match(_PARQUET, start):
            return read_parquet(connection, path, options, existing, write)
        if re.match(_WORKBOOK, start):
            return read_workbook(connection, path, options, existing, write, unpacked_mb)
        for signature, what in _OTHER_FORMATS.items():
            if re.match(signature, start):
                raise UnreadableFile(
                    f"The file is {what}.", hint="Send CSV, Excel, JSON or Parquet."
                )
        text = TextFile(path, options.encoding)
        return (read_json if is_json(text) else read_csv)(
            connection, text, options, existing, write
        )

    if re.match(_GZIP, _start_of(path)):
        with gunzipped(path, unpacked_mb) as unpacked:
            return read(unpacked)
    return read(path)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1000)
