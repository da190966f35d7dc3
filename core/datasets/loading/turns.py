"""Loads of one dataset take turns, and start again if another writer overtakes them."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from core.operations.basis import Stale
from core.workspace import Workspace

T = TypeVar("T")

_RETRIES = 4
# Only to save work: it is a plan's basis that keeps a write from a version that it has not seen.
_turns: WeakValueDictionary[tuple[Path, str], threading.Lock] = WeakValueDictionary()


def turn_at(workspace: Workspace, dataset: str) -> threading.Lock:
    return _turns.setdefault((workspace.store.scratch, dataset), threading.Lock())


def in_turn(workspace: Workspace, dataset: str, plan_and_apply: Callable[[], T]) -> T:
    with turn_at(workspace, dataset):
        for _ in range(_RETRIES):
            with suppress(Stale):
                return plan_and_apply()
        return plan_and_apply()
