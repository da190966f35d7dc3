"""Folds a table's changes by key, and spools what is left of them for DuckDB to read.

A value is UTF-8 text or one of two markers. Markers and separators are bytes that UTF-8 never
holds, so a row is one `join`, and escaping is a few passes over many rows at once.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from uuid import uuid4

from core.sources.connectors.capture import DELETED, KEPT, WAS, Changes, NotInsertOnly
from core.sources.connectors.connector import SourceColumn, SourceTable
from core.sources.connectors.spool import Conversion, extract_of, new_spool
from core.sql.quoting import identifier, identifiers, string

NULL = b"\xff"
UNCHANGED = b"\xfe"  # a large value that an update left alone, and that the database did not send
_FIELD, _LINE = b"\xfd", b"\xfc"
_SPOOLED = (
    *((b"\\", rb"\\"), (b"\t", rb"\t"), (b"\n", rb"\n"), (b"\r", rb"\r"), (b"\0", rb"\0")),
    *((NULL, rb"\N"), (UNCHANGED, rb"\N"), (_FIELD, b"\t"), (_LINE, b"\n")),
)
_CHUNK_BYTES = 1 << 18

Row = list[bytes]
Derivation = Callable[[list[Row]], None]  # fills in the values that a log leaves out


class Fold:
    """A line holds a row, whether it is deleted, its KEPT, and the key columns of its WAS."""

    def __init__(self, table: SourceTable, folder: Path, *, inserts_only: bool) -> None:
        self.count = 0
        self._table, self._folder, self._inserts_only = table, folder, inserts_only
        self._names = [column.name for column in table.columns]
        self._key_at = [] if inserts_only else [self._names.index(name) for name in table.key]
        self._key: Callable[[Row], object] = (
            itemgetter(*self._key_at) if self._key_at else lambda _: self.count
        )
        self._whole, self._deleted = (
            _FIELD.join([b"", flag, NULL, *[NULL] * len(self._key_at)]) for flag in (b"f", b"t")
        )
        self._lines: dict[object, bytes] = {}
        self._spilled: sqlite3.Connection | None = None
        self._truncated = self._keeps_values = False

    def insert(self, row: Row) -> None:
        self.count += 1
        self._lines[self._key(row)] = _FIELD.join(row) + self._whole

    def update(self, old: Row | None, new: Row) -> None:
        """`old` has at least the key. It may be left out if the key is the same."""
        if self._inserts_only:
            raise self._not_an_insert("updated")
        line = _FIELD.join(new) + self._whole
        if UNCHANGED in line:
            line = self._completed(old or new, new)
        key = self._key(new)
        if old and self._key(old) != key:
            self._remove(old)
        self.count += 1
        self._lines[key] = line

    def delete(self, old: Row) -> None:
        if self._inserts_only:
            raise self._not_an_insert("deleted")
        self.count += 1
        self._remove(old)

    def truncate(self) -> None:
        if self._inserts_only:
            raise self._not_an_insert("deleted by TRUNCATE")
        self.count += 1
        self._truncated, self._keeps_values = True, False
        self._lines.clear()
        if self._spilled:
            self._spilled.execute("DELETE FROM lines")

    def spill(self) -> None:
        """Moves the lines from memory to disk, where later changes still find them."""
        if not self._spilled:
            self._spilled = sqlite3.connect(self._folder / f"{uuid4().hex}.db")
            self._spilled.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                "CREATE TABLE lines (key TEXT UNIQUE, line BLOB)"
            )
        self._spilled.executemany(
            "REPLACE INTO lines VALUES (?, ?)",
            ((repr(key), line) for key, line in self._lines.items()),
        )
        self._lines.clear()

    def finish(self, convert: Conversion, derive: Derivation | None = None) -> Changes:
        columns = self._table.columns
        notes = [
            SourceColumn(name=name, type="VARCHAR", source_type="") for name in (DELETED, KEPT)
        ]
        was = [columns[at].model_copy(update={"name": f"{WAS}{at}"}) for at in self._key_at]
        wide = self._table.model_copy(update={"columns": [*columns, *notes, *was]})
        path, file = new_spool(self._folder, wide)
        with file:
            for lines in self._chunks():
                file.write(_spooled(self._derived(lines, derive) if derive else lines))
        lines_read = extract_of(
            wide, path, lambda c, text: text if c in notes else convert(c, text)
        )
        values = f"{identifiers(self._names)}, {DELETED} = 't' AS {DELETED}"
        if self._keeps_values:
            pairs = zip(self._table.key, was, strict=True)
            fields = ", ".join(f"{string(name)}: {identifier(each.name)}" for name, each in pairs)
            values += f""", from_json({KEPT}, '["VARCHAR"]') AS {KEPT}, {{{fields}}} AS {WAS}"""
        select = f"SELECT {values} FROM ({lines_read.select})"
        return Changes(select, self.count, self._truncated, self._keeps_values)

    def close(self) -> None:
        if self._spilled:
            self._spilled.close()

    def _not_an_insert(self, done: str) -> NotInsertOnly:
        return NotInsertOnly(
            f"A row of `{self._table.name}` was {done}, but the sync only appends.",
            hint="Use `write_mode: upsert`.",
        )

    def _remove(self, old: Row) -> None:
        row = [NULL] * len(old)
        for at in self._key_at:
            row[at] = old[at]
        self._lines[self._key(old)] = _FIELD.join(row) + self._deleted

    def _completed(self, old: Row, new: Row) -> bytes:
        """Fills `new` from the old row, or else from an earlier change."""
        for at, value in enumerate(new):
            if value == UNCHANGED and old[at] != NULL:
                new[at] = old[at]
        was = [old[at] for at in self._key_at]
        if earlier := self._earlier(self._key(old)):
            fields = earlier.split(_FIELD)
            was = fields[len(new) + 2 :]
            new[:] = (fields[at] if value == UNCHANGED else value for at, value in enumerate(new))
        gaps = [name for name, value in zip(self._names, new, strict=True) if value == UNCHANGED]
        if not gaps:
            return _FIELD.join(new) + self._whole
        self._keeps_values = True
        return _FIELD.join([*new, b"f", json.dumps(gaps).encode(), *was])

    def _earlier(self, key: object) -> bytes | None:
        if key in self._lines or not self._spilled:
            return self._lines.get(key)
        found = self._spilled.execute("SELECT line FROM lines WHERE key = ?", [repr(key)])
        return next((bytes(line) for (line,) in found), None)

    def _chunks(self) -> Iterator[Sequence[bytes]]:
        lines: Iterable[bytes] = self._lines.values()
        if self._spilled:
            self.spill()
            found = self._spilled.execute("SELECT line FROM lines ORDER BY rowid")
            lines = (line for (line,) in found)
        chunk, size = [], 0
        for line in lines:
            chunk.append(line)
            if (size := size + len(line)) > _CHUNK_BYTES:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _derived(self, lines: Sequence[bytes], derive: Derivation) -> list[bytes]:
        rows = [line.split(_FIELD) for line in lines]
        derive([row for row in rows if row[len(self._names)] == b"f"])
        return [_FIELD.join(row) for row in rows]


def _spooled(lines: Sequence[bytes]) -> bytes:
    text = _LINE.join(lines) + _LINE
    for byte, spelled in _SPOOLED:
        text = text.replace(byte, spelled)
    return text
