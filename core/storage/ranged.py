"""Lets DuckDB read parts of remote data files, and do nothing else there."""

import io
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cachetools import LRUCache
from fsspec import AbstractFileSystem

# Takes a file's name and an HTTP byte range. Gives those bytes, and the file's size.
Read = Callable[[str, str], tuple[bytes, int]]

_TAIL_BYTES = 128 << 10  # a footer, or all of a small file, comes with the first request
_CACHED_BYTES = 128 << 20
_NEVER = datetime(2000, 1, 1, tzinfo=UTC)


class _Tail(NamedTuple):
    content: bytes
    size: int  # of the whole file


class RangedFileSystem(AbstractFileSystem):  # type: ignore[misc]
    protocol, cachable = "s3", False

    def __init__(self, place: str, read: Read) -> None:
        super().__init__()
        self._place, self._read = place.removeprefix("s3://"), read
        self._tails: LRUCache[str, _Tail] = LRUCache(
            _CACHED_BYTES, lambda tail: len(tail.content) + 500
        )
        self._lock = threading.Lock()

    def glob(self, path: str, **_: Any) -> list[str]:
        """The catalog names each file, so no request is spent on asking whether it is there."""
        return [path]

    def info(self, path: str, **_: Any) -> dict[str, Any]:
        return {"name": path, "type": "file", "size": self._tail(self._name(path)).size}

    def modified(self, path: str) -> datetime:
        """Files never change, so DuckDB may keep what it has read."""
        return _NEVER

    def _open(self, path: str, mode: str = "rb", **_: Any) -> io.RawIOBase:
        if mode != "rb":
            raise PermissionError("SQL cannot write to the storage")
        name = self._name(path)
        return _Reader(self._tail(name), lambda span: self._read(name, span)[0])

    def _name(self, path: str) -> str:
        return path.removeprefix("s3://").removeprefix(self._place)

    def _tail(self, name: str) -> _Tail:
        with self._lock:
            tail = self._tails.get(name)
        if tail is None:
            tail = _Tail(*self._read(name, f"-{_TAIL_BYTES}"))
            with self._lock:
                self._tails[name] = tail
        return tail


class _Reader(io.RawIOBase):
    def __init__(self, tail: _Tail, read: Callable[[str], bytes]) -> None:
        self._tail, self._read, self._at = tail, read, 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._tail.size)[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        content, whole = self._tail
        start = self._at
        end = self._at = whole if size < 0 else min(start + size, whole)
        if start >= (tail_at := whole - len(content)) or start >= end:
            return content[start - tail_at : end - tail_at]
        return self._read(f"{start}-{end - 1}")
