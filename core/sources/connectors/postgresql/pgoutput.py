"""The messages of PostgreSQL's logical replication, in version 1 of the pgoutput protocol."""

import struct
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from core.sources.connectors.folding import NULL, UNCHANGED, Row
from core.sources.connectors.following import UnreadableLog

BEGIN, COMMIT, RELATION, INSERT, UPDATE, DELETE, TRUNCATE = b"BCRIUDT"
_MARKERS = {ord("n"): NULL, ord("u"): UNCHANGED}
_NEW = ord("N")
_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)

_size = struct.Struct("!I").unpack_from
_place = struct.Struct("!Q").unpack_from


@dataclass(frozen=True)
class Relation:
    columns: list[tuple[str, int, int]]  # the name, the type's id and its modifier
    identity: set[str]  # the columns that an update or a delete names its row by


def begin(message: bytes) -> int:
    """Where the transaction's commit is in the log."""
    at: int = _place(message, 1)[0]
    return at


def commit_end(message: bytes) -> int:
    at: int = _place(message, 10)[0]
    return at


def commit_time(message: bytes) -> datetime:
    return _EPOCH + timedelta(microseconds=struct.unpack_from("!q", message, 18)[0])


def relation(message: bytes) -> Relation:
    _schema, _name, rest = message[5:].split(b"\0", 2)
    columns, identity, at = [], set(), 3
    for _ in range(struct.unpack_from("!H", rest, 1)[0]):
        end = rest.index(b"\0", at + 1)
        name = rest[at + 1 : end].decode()
        type_id, modifier = struct.unpack_from("!Ii", rest, end + 1)
        columns.append((name, type_id, modifier))
        if rest[at] & 1:
            identity.add(name)
        at = end + 9
    return Relation(columns, identity)


def truncated(message: bytes) -> list[bytes]:
    """The relations' ids."""
    if len(message) != 6 + 4 * _size(message, 1)[0]:
        raise UnreadableLog
    return [message[at : at + 4] for at in range(6, len(message), 4)]


def rows(message: bytes, columns: range) -> tuple[Row | None, Row]:
    """An update's old row, if it was sent, and the row that any change ends with."""
    old, at = None, 8
    while True:
        row = []
        for _ in columns:
            if message[at] == 116:  # `t`: text, after its size
                start = at + 5
                at = start + _size(message, at + 1)[0]
                row.append(message[start:at])
            else:
                row.append(_MARKERS[message[at]])
                at += 1
        if at == len(message) and (old is not None or message[0] != UPDATE or message[5] == _NEW):
            return old, row
        if old is not None or message[0] != UPDATE or message[at] != _NEW:
            raise UnreadableLog
        old, at = row, at + 3
