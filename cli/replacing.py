"""Writing a file whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What is written takes the file's place at the end, and keeps its permissions."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
