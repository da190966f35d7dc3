"""A process's own folder for temporary files, beside those of others that may still be running."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

_LOCK = ".lock"


@contextmanager
def own_scratch(root: Path) -> Iterator[Path]:
    """Also removes what dead processes left."""
    shared = root / ".sluicegate-scratch"
    shared.mkdir(mode=0o700, exist_ok=True)
    for left in (each for each in shared.iterdir() if each.suffix != _LOCK):
        with suppress(Timeout), _held(left):
            pass
    with _held(shared / uuid4().hex) as folder:
        folder.mkdir(mode=0o700)
        yield folder


@contextmanager
def _held(path: Path) -> Iterator[Path]:
    lock = path.with_name(path.name + _LOCK)
    with FileLock(lock, timeout=0, thread_local=False):
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)
            for file in (path, lock):
                with suppress(OSError):
                    file.unlink()
