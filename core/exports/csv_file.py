"""CSV: by default for a spreadsheet to open, or else with every value exactly as it is stored."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from core.exports.cells import FLOATS, as_text, family_of
from core.exports.copying import copy_in_order
from core.sql.columns import Column, is_exact_number
from core.sql.quoting import identifier, string
from core.sql.sandbox import Connection

# The last four are the full-width signs, which East Asian Excel also takes for a formula's start.
_FORMULA_START = "^([-=+@\t\r\n\uff0d\uff1d\uff0b\uff20])"
_AS_TEXT = r"'\1"


def csv_header(columns: Sequence[Column], exact: bool) -> bytes:
    """Without the byte-order mark, Excel reads UTF-8 as a Windows code page."""
    line = io.StringIO()
    csv.writer(line).writerow(
        each.name if exact else re.sub(_FORMULA_START, _AS_TEXT, each.name) for each in columns
    )
    return line.getvalue().encode("utf-8" if exact else "utf-8-sig")


def write_csv_rows(
    connection: Connection, select: str, columns: Sequence[Column], exact: bool, to: Path
) -> None:
    cells = ", ".join(map(as_text if exact else _harmless, columns))
    options = r"FORMAT csv, HEADER false, NEW_LINE '\r\n'"
    copy_in_order(connection, f"SELECT {cells} FROM ({select})", to, options)


def _harmless(column: Column) -> str:
    text = as_text(column)
    if is_exact_number(column.type):
        return text
    marked = f"regexp_replace({text}, {string(_FORMULA_START)}, {string(_AS_TEXT)})"
    if family_of(column) in FLOATS:
        return f"if(isfinite({identifier(column.name)}), {text}, {marked})"
    return marked
