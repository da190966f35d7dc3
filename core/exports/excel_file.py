"""An Excel workbook of one sheet. DuckDB writes the rows' XML: the libraries for this take a Python
call for each cell, and round doubles to 16 digits."""

from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase
from uuid import uuid4
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from core.errors import LimitExceeded
from core.exports.cells import NESTED, as_text, family_of
from core.exports.excel_cells import HEADER_STYLE, cell, text_cell
from core.exports.excel_parts import SHEET, SHEET_END, fixed_parts, sheet_start
from core.sql.columns import Column
from core.sql.quoting import string
from core.sql.sandbox import Connection

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
_OTHER_FORMATS = "Export it as CSV or Parquet, which have no such limit."
_BATCH_BYTES = 2**22
_MOST_BYTES_A_CELL, _MOST_BYTES_A_CHARACTER = 140, 7


def write_excel(
    connection: Connection, select: str, columns: Sequence[Column], name: str, to: Path
) -> None:
    rows, lengths = _measure(connection, select, columns)
    letters = [_letters(at) for at in range(len(columns))]
    row_bytes = len(columns) * _MOST_BYTES_A_CELL + sum(lengths.values()) * _MOST_BYTES_A_CHARACTER
    widths = [min(max(len(each.name), lengths.get(each, _width(each))), 50) + 3 for each in columns]
    number = f"row_{uuid4().hex}"  # a name that no column has
    header = (
        text_cell(string(column.name), f"'{letter}1'", HEADER_STYLE)
        for column, letter in zip(columns, letters, strict=True)
    )
    cells = (
        cell(column, f"'{letter}' || {number}")
        for column, letter in zip(columns, letters, strict=True)
    )
    queries = (
        f"""SELECT concat('<row r="1">', {", ".join(header)}, '</row>')""",
        f"""SELECT concat('<row r="', {number}, '">', {", ".join(cells)}, '</row>')
            FROM (SELECT *, (row_number() OVER () + 1)::VARCHAR AS {number} FROM ({select}))""",
    )
    with ZipFile(to, "w", ZIP_DEFLATED, compresslevel=1) as workbook:
        for part, xml in fixed_parts(name).items():
            workbook.writestr(part, xml)
        with workbook.open(SHEET, "w", force_zip64=(rows + 1) * row_bytes > ZIP64_LIMIT) as sheet:
            sheet.write(sheet_start(f"{letters[-1]}{rows + 1}", widths).encode())
            for query in queries:
                connection.execute(query)
                while batch := connection.fetchmany(_BATCH_BYTES // row_bytes + 1):
                    sheet.write("".join(xml for (xml,) in batch).encode())
            sheet.write(SHEET_END.encode())


def _measure(
    connection: Connection, select: str, columns: Sequence[Column]
) -> tuple[int, dict[Column, int]]:
    """The number of rows, and the longest value of each column whose type sets no bound."""
    _require(len(columns), MAX_COLUMNS, "columns")
    name_length = max(len(each.name.encode("utf-16-le")) // 2 for each in columns)
    _require(name_length, MAX_CELL_CHARACTERS, "characters in a column's name")
    [(rows,)] = connection.execute(f"SELECT count(*) FROM ({select})").fetchall()
    _require(rows, MAX_ROWS, "rows below the header")
    texts = [each for each in columns if family_of(each) in ("VARCHAR", "BLOB", *NESTED)]
    longest = [f"coalesce(max({_utf16_length(as_text(each))}), 0)" for each in texts]
    [(_, *found)] = connection.execute(
        f"SELECT {', '.join(['count(*)', *longest])} FROM ({select})"
    ).fetchall()
    lengths = dict(zip(texts, found, strict=True))
    for column, length in lengths.items():
        _require(length, MAX_CELL_CHARACTERS, f"characters in a cell of `{column.name}`")
    return rows, lengths


def _require(found: int, limit: int, what: str) -> None:
    if found > limit:
        raise LimitExceeded(
            f"Excel holds up to {limit:,} {what}, and this dataset has {found:,}.",
            hint=_OTHER_FORMATS,
        )


def _utf16_length(text: str) -> str:
    """Excel counts an emoji as two characters."""
    doubled = rf"regexp_replace({text}, '[\x{{10000}}-\x{{10ffff}}]', '..', 'g')"
    return f"length(if(strlen({text}) > {MAX_CELL_CHARACTERS}, {doubled}, {text}))"


def _width(column: Column) -> int:
    """Excel shows #### for a number or a date that is wider than its column."""
    return 10 if column.type in ("BOOLEAN", "DATE", "TIME", "INTEGER") else 18


def _letters(at: int) -> str:
    return (_letters(at // 26 - 1) if at >= 26 else "") + ascii_uppercase[at % 26]
