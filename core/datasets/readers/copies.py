"""A copy beside a file, which is cleared away."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def copy_beside(path: Path) -> Iterator[Path]:
    copy = path.with_name(uuid4().hex)
    try:
        yield copy
    finally:
        copy.unlink(missing_ok=True)
