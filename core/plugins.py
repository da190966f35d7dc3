"""What packages add through entry points: app types and connectors."""

import logging
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger(__name__)


def load_plugins(group: str, load: Callable[[EntryPoint], T]) -> dict[str, T]:
    """By name. One broken package must not take the others, or the server, down with it."""
    found = {}
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        try:
            found[entry.name] = load(entry)
        except Exception:
            log.exception("%s of %s could not be loaded", entry.name, group)
    return found
