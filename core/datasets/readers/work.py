"""What long work in Python needs: copies that are cleared away, and a way to be stopped."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from core.sql.errors import Cancelled
from core.sql.sandbox import _cancellation


@contextmanager
def copy_beside(path: Path) -> Iterator[Path]:
    copy = path.with_name(uuid4().hex)
    try:
        yield copy
    finally:
        copy.unlink(missing_ok=True)


def stop_if_cancelled() -> None:
    if (cancellation := _cancellation.get()) and cancellation.requested.is_set():
        raise Cancelled
