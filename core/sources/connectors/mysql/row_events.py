"""The binary log's descriptions of tables, and the rows that follow them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from core.sources.connectors.folding import NULL, Row
from core.sources.connectors.following import UnreadableLog
from core.sources.connectors.mysql.printing import decimal_groups

Printer = Callable[[bytes], bytes]
# A value has this size, or else its size comes first in so many bytes.
Cut = tuple[int, int, Printer]


class Kind(IntEnum):
    TINY, SHORT, LONG, FLOAT, DOUBLE, LONGLONG, INT24, DATE = 1, 2, 3, 4, 5, 8, 9, 10
    OLD_TIMESTAMP, OLD_TIME, OLD_DATETIME = 7, 11, 12
    YEAR, VARCHAR, BIT, TIMESTAMP, DATETIME, TIME = 13, 15, 16, 17, 18, 19
    COMPRESSED_BLOB, COMPRESSED_VARCHAR, VECTOR, JSON, DECIMAL = 140, 141, 242, 245, 246
    ENUM, SET, BLOB, STRING, GEOMETRY = 247, 248, 252, 254, 255


INTEGERS = {Kind.TINY: 1, Kind.SHORT: 2, Kind.INT24: 3, Kind.LONG: 4, Kind.LONGLONG: 8}
_FIXED = INTEGERS | {Kind.YEAR: 1, Kind.DATE: 3}
_FIXED |= {Kind.OLD_TIMESTAMP: 4, Kind.OLD_TIME: 3, Kind.OLD_DATETIME: 8}
_TIMES = {Kind.TIMESTAMP: 4, Kind.DATETIME: 5, Kind.TIME: 3}
_VARCHARS = (Kind.VARCHAR, Kind.COMPRESSED_VARCHAR)
_NAMES, _LABELS = 4, {Kind.SET: 5, Kind.ENUM: 6}  # fields of the optional metadata


@dataclass
class LoggedColumn:
    kind: Kind
    size: int = 0
    prefix: int = 0
    precision: int = 0  # a decimal's digits, or the bytes of a CHAR
    scale: int = 0
    name: str = ""
    labels: list[bytes] = field(default_factory=list)


class _Reader:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self.data, self.at = data, at

    def take(self, size: int) -> bytes:
        self.at += size
        if self.at > len(self.data):
            raise UnreadableLog
        return self.data[self.at - size : self.at]

    def number(self) -> int:
        [first] = self.take(1)
        size = {252: 2, 253: 3, 254: 8}.get(first)
        return int.from_bytes(self.take(size), "little") if size else first

    def sized(self) -> bytes:
        return self.take(self.number())


def mapped_table(body: bytes) -> tuple[str, str]:
    """The database and the table that a table map describes."""
    database, table, _ = body[9:].split(b"\0", 2)
    return database.decode(), table[1:].decode()


def mapped_columns(body: bytes) -> list[LoggedColumn]:
    """They have no names unless the server logged its full metadata."""
    reader = _Reader(body, 8)
    for _ in ("database", "table"):
        reader.take(reader.take(1)[0] + 1)
    kinds, details = reader.sized(), _Reader(reader.sized())
    columns = [_column(Kind(kind), details) for kind in kinds]
    reader.take((len(columns) + 7) // 8)
    optional = {}
    while reader.at < len(body):
        [number] = reader.take(1)
        optional[number] = _Reader(reader.sized())
    for column in columns if _NAMES in optional else ():
        column.name = optional[_NAMES].sized().decode()
        if column.kind in _LABELS:
            labels = optional[_LABELS[column.kind]]
            column.labels = [labels.sized() for _ in range(labels.number())]
    return columns


def _column(kind: Kind, details: _Reader) -> LoggedColumn:
    if kind in _FIXED:
        return LoggedColumn(kind, _FIXED[kind])
    [first] = details.take(1)
    if kind in (Kind.FLOAT, Kind.DOUBLE):
        return LoggedColumn(kind, first)
    if kind in _TIMES:
        return LoggedColumn(kind, _TIMES[kind] + (first + 1) // 2, scale=first)
    if kind not in (Kind.BIT, Kind.DECIMAL, Kind.STRING, *_VARCHARS):
        return LoggedColumn(kind, prefix=first)
    [second] = details.take(1)
    if kind == Kind.BIT:
        return LoggedColumn(kind, second + bool(first))
    if kind == Kind.DECIMAL:
        size = sum(size for _, size in decimal_groups(first, second))
        return LoggedColumn(kind, size, precision=first, scale=second)
    if kind in _VARCHARS:
        return LoggedColumn(kind, prefix=2 if second else 1)
    if first in _LABELS:
        return LoggedColumn(Kind(first), second)
    longest = second | (~first & 0x30) << 4
    return LoggedColumn(kind, prefix=2 if longest > 255 else 1, precision=longest)


def first_row(body: bytes, width: int, *, has_extra: bool, is_update: bool) -> int | None:
    """Where a rows event's rows begin. None if they lack some of their columns."""
    reader = _Reader(body, 8 + (int.from_bytes(body[8:10], "little") if has_extra else 0))
    if not width or reader.number() != width:
        raise UnreadableLog
    sent = (reader.take((width + 7) // 8) for _ in range(1 + is_update))
    everything = (1 << width) - 1
    is_whole = all(int.from_bytes(each, "little") & everything == everything for each in sent)
    return reader.at if is_whole else None


def rows(body: bytes, at: int, cuts: Sequence[Cut]) -> Iterator[Row]:
    """An update's rows come in pairs."""
    number, null_bytes = int.from_bytes, (len(cuts) + 7) // 8
    while at < len(body):
        nulls, row = number(body[at : (at := at + null_bytes)], "little"), []
        for size, prefix, printed in cuts:
            if nulls & 1:
                row.append(NULL)
            else:
                length = size or number(body[at : (at := at + prefix)], "little")
                row.append(printed(body[at : (at := at + length)]))
            nulls >>= 1
        if at > len(body):
            raise UnreadableLog
        yield row
