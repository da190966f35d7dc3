"""Compressed files, and the limit on what they unpack to."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from core.datasets.readers.copies import copy_beside
from core.datasets.readers.errors import UnreadableFile
from core.errors import LimitExceeded
from core.sql.sandbox import stop_if_cancelled

_BLOCK_BYTES = 1_000_000
_TELLING_BYTES = 200_000_000  # enough to judge the rest by


def check_unpacked_size(size: float, unpacked_mb: int) -> None:
    if size > unpacked_mb * 10**6:
        raise LimitExceeded(
            f"The file unpacks to more than the limit of {unpacked_mb:,} MB.",
            hint="Split it into smaller files.",
        )


@contextmanager
def gunzipped(path: Path, unpacked_mb: int) -> Iterator[Path]:
    with copy_beside(path) as copy:
        with path.open("rb") as packed, gzip.open(packed) as source, copy.open("wb") as target:
            try:
                while block := source.read(_BLOCK_BYTES):
                    stop_if_cancelled()
                    size = target.tell() + len(block)
                    share = packed.tell() / path.stat().st_size if size > _TELLING_BYTES else 1
                    check_unpacked_size(size / share, unpacked_mb)
                    target.write(block)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise UnreadableFile("The gzip file is damaged or cut short.") from error
        yield copy
