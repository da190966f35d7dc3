"""To be built."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.workspace import Workspace


@contextmanager
def publishing_delta(workspace: Workspace) -> Iterator[None]:
    yield
