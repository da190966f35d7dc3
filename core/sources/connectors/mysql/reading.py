"""Copying a table's rows to a spool file. The server spells out each line, since PyMySQL would
spend several microseconds on every value."""

from pathlib import Path
from typing import BinaryIO

from core.sources.connectors.connector import Extract, Since, SourceColumn, SourceTable
from core.sources.connectors.mysql.config import MySqlConfig
from core.sources.connectors.mysql.discovery import discover, locate
from core.sources.connectors.mysql.driver import Driver, literal, quoted, rows_of
from core.sources.connectors.mysql.values import BINARY_TYPES, TEXT, base_of, from_text
from core.sources.connectors.spool import (
    cursor_column,
    cursor_number,
    extract_of,
    line_of,
    new_spool,
    padding,
)

_ESCAPES = ((r"\\", r"\\\\"), (r"\t", r"\\t"), (r"\n", r"\\n"), (r"\r", r"\\r"), (r"\0", r"\\0"))
_QUERY, _FULL_PACKET = 3, 0xFFFFFF
_NULL, _END, _ERROR = 251, 254, 255
_PREFIX_BYTES = [1] * 252 + [3, 4, 9]  # of a value, by the first of them


def begin_reading(connection: Driver) -> None:
    rows_of(connection, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    rows_of(connection, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")


def read_table(
    connection: Driver, config: MySqlConfig, name: str, folder: Path, since: Since | None = None
) -> Extract:
    """Call it inside a repeatable-read transaction, so that the types fit the rows."""
    [relation], [table] = locate(connection, [name]), discover(connection, config, [name])
    rows = f"FROM {relation.sql}"
    if since:
        column = cursor_column(table, since)
        rows += f" WHERE {quoted(column.name)} <=> NULL OR {_at_or_past(column, since)}"
    path, file = new_spool(folder, table)
    with file:
        start = file.tell()
        if not _copy_lines(connection, f"SELECT {_line(table)} {rows}", file):
            file.seek(start)
            file.truncate()
            _copy_values(connection, table, rows, file)
    return extract_of(table, path, from_text)


def _printed(column: SourceColumn) -> str:
    name, base = quoted(column.name), base_of(column.source_type)
    if base in BINARY_TYPES:
        return f"hex({name})"
    # A FLOAT would be printed with six digits, and bits as bytes.
    value = {"float": f"{name} * 1e0", "double": f"{name} * 1e0", "bit": f"{name} + 0"}
    return f"CONVERT({value.get(base, name)} USING utf8mb4)"


def _line(table: SourceTable) -> str:
    """NULL where it would be longer than the server's `max_allowed_packet`."""
    cells = []
    for column in table.columns:
        cell = _printed(column)
        for character, escape in _ESCAPES if column.type == TEXT else ():
            cell = f"replace({cell}, '{character}', '{escape}')"
        # Not IS NULL, which is also true of a zero date.
        cells.append(rf"if({quoted(column.name)} <=> NULL, '\\N', {cell})")
    separated = r", '\t', ".join(cells + ["''"] * bool(padding(table)))
    return rf"concat({separated}, '\n')"


def _copy_lines(connection: Driver, statement: str, file: BinaryIO) -> bool:
    """Reads the packets of a result with one column. False if a line was NULL."""
    import pymysql.err

    connection._execute_command(_QUERY, statement)
    while not connection._read_packet().is_eof_packet():  # the column's description
        pass
    read, write, number, is_whole = connection._rfile.read, file.write, int.from_bytes, True
    while True:
        size = number(read(4)[:3], "little")
        packet = read(size)
        if not size or len(packet) < size:
            raise pymysql.err.OperationalError(2013, "The connection was lost during a read")
        first = packet[0]
        if first < _NULL:
            write(packet[1:])
        elif first == _NULL:
            is_whole = False
        elif first == _ERROR:
            pymysql.err.raise_mysql_exception(packet)
        elif first == _END and size < 9:
            return is_whole
        else:
            write(packet[_PREFIX_BYTES[first] :])
            while size == _FULL_PACKET:
                size = number(read(4)[:3], "little")
                write(read(size))


def _copy_values(connection: Driver, table: SourceTable, rows: str, file: BinaryIO) -> None:
    """The slow way, for a table with a row that the server cannot send as one line."""
    import pymysql.cursors

    values = ", ".join(
        quoted(each.name) if base_of(each.source_type) in BINARY_TYPES else _printed(each)
        for each in table.columns
    )
    cursor = connection.cursor(pymysql.cursors.SSCursor)
    cursor.execute(f"SELECT {values}{padding(table)} {rows}")
    for row in cursor:
        texts = (each.hex().upper() if isinstance(each, bytes) else each for each in row)
        file.write(line_of(texts).encode())


def _at_or_past(column: SourceColumn, since: Since) -> str:
    if column.type.startswith(("DATE", "TIME")):
        return f"{quoted(column.name)} >= {literal(since.value.removesuffix('+00'))}"
    if (number := cursor_number(column, since)) is not None:
        return f"{quoted(column.name)} >= {number}"
    # In DuckDB's order, which chose the value.
    return f"CAST({_printed(column)} AS BINARY) >= CAST({literal(since.value)} AS BINARY)"
