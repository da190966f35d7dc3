"""Turns a value in the binary log into the text that a snapshot has for it."""

import re
import struct
from binascii import hexlify
from codecs import charmap_decode
from functools import lru_cache, partial
from uuid import UUID

from core.sources.connectors.connector import SourceColumn
from core.sources.connectors.mysql import printing
from core.sources.connectors.mysql.binary_json import json_text
from core.sources.connectors.mysql.driver import Driver, quoted, rows_of
from core.sources.connectors.mysql.row_events import INTEGERS, Kind, LoggedColumn, Printer
from core.sources.connectors.mysql.values import BINARY_TYPES, TEXT, base_of

_TIMES = {
    Kind.TIMESTAMP: printing.timestamp_text,
    Kind.DATETIME: printing.datetime_text,
    Kind.TIME: printing.time_text,
}
_PADDED = {*INTEGERS, Kind.DECIMAL}
_WIDE = {"ucs2": "utf-16-be", "utf16": "utf-16-be", "utf16le": "utf-16-le", "utf32": "utf-32-be"}
# MySQL's latin1 is Windows-1252, with its five gaps left as they are.
_LATIN1 = "".join(bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(256))


def printer(server: Driver, column: SourceColumn, logged: LoggedColumn, charset: str) -> Printer:
    printed = _number(column, logged) or _time(logged) or _string(server, column, logged, charset)
    if column.type != TEXT or "zerofill" not in column.source_type or logged.kind not in _PADDED:
        return printed
    width = int(re.findall(r"\d+", column.source_type)[0]) + bool(logged.scale)
    return lambda raw: printed(raw).zfill(width)


def _number(column: SourceColumn, logged: LoggedColumn) -> Printer | None:
    if logged.kind in INTEGERS:
        signed, number = "unsigned" not in column.source_type, int.from_bytes
        return lambda raw: b"%d" % number(raw, "little", signed=signed)
    if logged.kind in (Kind.FLOAT, Kind.DOUBLE):
        unpack = struct.Struct("<f" if logged.kind == Kind.FLOAT else "<d").unpack
        text = printing.double_text if column.type == TEXT else repr
        return lambda raw: text(unpack(raw)[0]).encode()
    if logged.kind == Kind.DECIMAL:
        groups = printing.decimal_groups(logged.precision, logged.scale)
        return partial(printing.decimal_text, groups=groups, scale=logged.scale)
    return (lambda raw: b"%d" % int.from_bytes(raw)) if logged.kind == Kind.BIT else None


def _time(logged: LoggedColumn) -> Printer | None:
    if logged.kind in _TIMES:
        return partial(_TIMES[logged.kind], digits=logged.scale)
    if logged.kind == Kind.YEAR:
        return lambda raw: b"%04d" % (raw[0] and 1900 + raw[0])
    return printing.date_text if logged.kind == Kind.DATE else None


def _string(server: Driver, column: SourceColumn, logged: LoggedColumn, charset: str) -> Printer:
    """The log leaves out the zeros at the end of a binary value of fixed size."""
    base, size = base_of(column.source_type), logged.precision
    if logged.kind == Kind.JSON:
        return json_text
    if base in BINARY_TYPES:
        return lambda raw: hexlify(raw.ljust(size, b"\0")).upper()
    if base == "uuid":
        return lambda raw: str(UUID(bytes=raw.ljust(size, b"\0"))).encode()
    if base in ("inet4", "inet6"):
        address = _asking(server, f"CAST(X'{{}}' AS {base})")
        return lambda raw: address(raw.ljust(size, b"\0"))
    text = _in_utf8(server, charset)
    labels = list(map(text, logged.labels))
    if logged.kind == Kind.ENUM:
        choices = [b"", *labels]
        return lambda raw: choices[int.from_bytes(raw, "little")]
    if logged.kind == Kind.SET:
        return lambda raw: b",".join(
            label for at, label in enumerate(labels) if raw[at >> 3] >> (at & 7) & 1
        )
    return text


def _in_utf8(server: Driver, charset: str) -> Printer:
    if charset.startswith("utf8"):
        return bytes
    if charset == "latin1":
        return lambda raw: charmap_decode(raw, "strict", _LATIN1)[0].encode()
    if charset in _WIDE:
        return lambda raw: raw.decode(_WIDE[charset]).encode()
    converted = _asking(server, f"CONVERT(CONVERT(X'{{}}' USING {quoted(charset)}) USING utf8mb4)")
    return lambda raw: raw if raw.isascii() and charset != "swe7" else converted(raw)


def _asking(server: Driver, expression: str) -> Printer:
    """Python's code pages and addresses differ from the server's in places."""

    @lru_cache(maxsize=64)
    def asked(raw: bytes) -> bytes:
        [(text,)] = rows_of(server, f"SELECT {expression.format(raw.hex())}")
        return str(text).encode()

    return asked
