"""What keeps the data folder small and quick, by itself."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.datasets.compactor import compacting
from core.sweep import Sweeper
from core.timer import timer
from core.workspace import Workspace


@contextmanager
def keeping_tidy(workspace: Workspace) -> Iterator[None]:
    with timer(workspace.events, Sweeper(workspace).sweep_due), compacting(workspace):
        yield
