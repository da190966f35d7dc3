"""Gathers a database's log into batches of whole transactions."""

import re
import struct
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

from core.errors import Refusal
from core.sources.connectors.capture import (
    Batch,
    CaptureUnavailable,
    Changes,
    Position,
    PositionLost,
    Snapshot,
    Stream,
)
from core.sources.connectors.connector import Extract, SourceColumn, SourceTable
from core.sources.connectors.folding import NULL, UNCHANGED, Fold
from core.sql.sandbox import stop_if_cancelled

BATCH_SECONDS = 1.0
MEMORY_BYTES = 32 << 20  # of log. A batch ends here, or spills if its transaction goes on.
READ_BYTES = 1 << 19
WATCH_SECONDS = 1.0
_STEP_SECONDS = 0.5  # how soon a wait notices that it is cancelled
# A batch this large is part of a burst, so a short silence is only the database catching up.
_BURST_CHANGES, _BURST_PAUSE_SECONDS = 500, 0.005

Need = tuple[bool, str, str]  # whether it is met, what is wrong if not, and what to do about it
Limit = tuple[
    int, Callable[[bytes], object]
]  # a column's place, and whether its type holds a value


class UnreadableLog(Refusal):
    """The database sent a change that is not in the form of its protocol."""

    status = 424


class Reshaped(Exception):
    """Its arguments name tables whose rows can no longer be told from the log alone."""


@dataclass
class OpenSnapshot(Snapshot):
    position: Position
    read_table: Callable[[str, Path], Extract]

    def read(self, name: str, folder: Path) -> Extract:
        return self.read_table(name, folder)


@contextmanager
def parsing() -> Iterator[None]:
    """Goes around many messages, since their parsers are too hot to guard themselves."""
    try:
        yield
    except (LookupError, ValueError, OverflowError, struct.error) as error:
        raise UnreadableLog from error


def lost(cause: str) -> PositionLost:
    return PositionLost(
        f"{cause}, so changes were missed.",
        hint="Stop the sync without keeping its state, and start it, to read its tables afresh.",
    )


def require(*needs: Need) -> None:
    for is_met, fault, remedy in needs:
        if not is_met:
            raise CaptureUnavailable(
                f"Changes cannot be captured: {fault}.",
                hint=f"{remedy} `read_mode: snapshot_only` works as it is.".lstrip(),
            )


def position_at(at: int, shapes: Mapping[str, Any], starts: Mapping[str, int]) -> Position:
    """`at` is a place in the log. A table whose snapshot is from a later one keeps that."""
    tables = {name: [max(at, starts.get(name, at)), shape] for name, shape in shapes.items()}
    return {"at": at, "tables": tables}


def limits_of(table: SourceTable, fitting: Callable[[SourceColumn], bytes | None]) -> list[Limit]:
    """Of the columns that were typed by their values. A new snapshot gives a type that fits."""
    return [
        (at, re.compile(b"|".join([pattern, NULL, UNCHANGED]), re.DOTALL).fullmatch)
        for at, column in enumerate(table.columns)
        if (pattern := fitting(column))
    ]


def decimal_pattern(kind: str) -> bytes:
    """The numbers that a DECIMAL type holds exactly."""
    precision, scale = map(int, re.findall(r"\d+", kind))
    return rb"-?0*\d{0,%d}(?:\.\d{0,%d}0*)?" % (precision - scale, scale)


class Folds(dict[str, Fold]):
    """A fold for each table that the batch changes, made when it is first asked for."""

    def __init__(self, tables: Mapping[str, SourceTable], folder: Path, inserts_only: bool) -> None:
        self._tables, self._folder, self._inserts_only = tables, folder, inserts_only

    def __missing__(self, name: str) -> Fold:
        self[name] = Fold(self._tables[name], self._folder, inserts_only=self._inserts_only)
        return self[name]

    def close(self) -> None:
        for fold in self.values():
            fold.close()


class LogStream(Stream):
    """Subclasses keep `at`, `in_transaction` and `committed_at` as they read.

    A table's shape is what its connector needs to tell later whether the table was altered.
    """

    driver_error: ClassVar[type[Exception]]

    def __init__(
        self, tables: Sequence[tuple[SourceTable, Position]], *, inserts_only: bool
    ) -> None:
        self.tables = {table.name: table for table, _ in tables}
        self.starts: dict[str, int] = {}
        self.shapes: dict[str, Any] = {}
        for table, position in tables:
            self.starts[table.name], self.shapes[table.name] = position["tables"][table.name]
        self.at = min(self.starts.values())
        self.inserts_only, self.in_transaction, self.has_ended = inserts_only, False, False
        self.committed_at: datetime | None = None
        self._watch_due: float | None = 0.0
        self._watch_covers = -1
        self._outage: Exception | None = None

    @abstractmethod
    def read(self, folds: Folds, *, until_commit: bool) -> int:
        """Folds what has arrived, up to about READ_BYTES, and gives its size."""

    @abstractmethod
    def wait(self, seconds: float) -> None:
        """Until more arrives."""

    @abstractmethod
    def watch(self) -> None:
        """Raises Reshaped if the database's catalog shows a change that its log does not."""

    @abstractmethod
    def finish(self, name: str, fold: Fold) -> Changes: ...

    def position(self, at: int) -> Position:
        return position_at(at, self.shapes, self.starts)

    def next_batch(self, folder: Path, seconds: float) -> Batch | None:
        if self._outage:
            raise self._outage
        before = self.at
        with closing(Folds(self.tables, folder, self.inserts_only)) as folds:
            try:
                self._gather(folds, seconds)
                changes = {name: self.finish(name, fold) for name, fold in folds.items()}
            except Reshaped as reshaped:
                # Part of a transaction is folded, so all is left for the next stream to read.
                self.has_ended = True
                return Batch(self.position(before), {}, reshaped=reshaped.args)
            except self.driver_error as outage:
                if folds or self.in_transaction or self.at == before:
                    raise
                # A server that shuts down moves the position last of all, so that goes first.
                self._outage, changes = outage, {}
        if self.at == before:
            return None
        return Batch(self.position(self.at), changes, self.committed_at if changes else None)

    def _gather(self, folds: Folds, seconds: float) -> None:
        began, before = time.monotonic(), self.at
        held, full, paused = 0, False, False
        while True:
            stop_if_cancelled()
            if not folds:
                self._watch_if_due()
            size = self.read(folds, until_commit=full)
            held, waited = held + size, time.monotonic() - began
            full = full or (bool(folds) and held > MEMORY_BYTES)
            full = full or (self.at != before and waited > BATCH_SECONDS)
            if self.in_transaction:
                if held > MEMORY_BYTES:
                    held = 0
                    for fold in folds.values():
                        fold.spill()
            elif full or (waited >= seconds and not size and not folds):
                return
            elif folds and not size:
                if paused or sum(fold.count for fold in folds.values()) < _BURST_CHANGES:
                    return
                time.sleep(_BURST_PAUSE_SECONDS)
                paused = True
                continue
            if size:
                paused = False
            else:
                left = _STEP_SECONDS if self.in_transaction else seconds - waited
                self.wait(min(_STEP_SECONDS, left))

    def _watch_if_due(self) -> None:
        """A while after the log has moved, because a commit is logged before it can be seen."""
        if self._watch_due is not None and time.monotonic() >= self._watch_due:
            self._watch_due = None
            self.watch()
        if self._watch_due is None and self._watch_covers != self.at:
            self._watch_covers = self.at
            self._watch_due = time.monotonic() + WATCH_SECONDS * (1 + len(self.tables) / 50)
