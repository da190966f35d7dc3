"""Removing the files that retention has let go, and those that a crash, a cancelled run or an
unanswered card left behind. A file goes only after the catalog has stopped listing it."""

from collections import deque
from datetime import datetime, timedelta
from itertools import islice

from sqlmodel import Session, col, select, update

from core.apps.publication import unpublished_files
from core.catalog.tables import Proposal, Run
from core.datasets.retention import Retention, pending_cards, unlisted
from core.runs.job import FirstRun
from core.runs.queue import UNFINISHED
from core.workspace import Workspace

SWEEP_INTERVAL = timedelta(hours=6)
_RETENTION_INTERVAL = timedelta(minutes=10)
_TURN_FOR_WRITERS = timedelta(milliseconds=50)


def dry_run_files(session: Session, moment: datetime) -> set[str]:
    """What pending cards and first runs keep, though no dataset lists it."""
    names: set[str] = set()
    for kept in session.exec(select(Proposal.kept_files).where(*pending_cards(moment))):
        names.update(kept)
    for first in session.exec(select(Run.first_run).where(col(Run.state).in_(UNFINISHED))):
        names.update(FirstRun.model_validate(first or {}).kept_files())
    return names


class Sweeper:
    """A file that nothing lists may belong to work in progress, unless it is older than that."""

    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.settings
        self._workspace = workspace
        self._history = timedelta(days=settings.history_days)
        # A query or an export that began just before its version went has this long to end.
        self._grace = timedelta(seconds=settings.run_seconds + settings.query_seconds)
        self._released: deque[tuple[datetime, set[str]]] = deque()
        self._next_sweep: datetime | None = None
        self._next_retention: datetime | None = None

    def sweep_due(self, moment: datetime) -> datetime:
        if self._next_sweep is None or moment >= self._next_sweep:
            yesterday = (moment - timedelta(days=1)).timestamp()
            self._sweep(moment, max(self._workspace.opened_at, yesterday))
            self._drop_plans(moment)
            self._next_sweep = moment + SWEEP_INTERVAL
        if self._next_retention is None or moment >= self._next_retention:
            pause = _TURN_FOR_WRITERS if self._retain(moment) else _RETENTION_INTERVAL
            self._next_retention = moment + pause
        while self._released and self._released[0][0] <= moment:
            self._workspace.store.discard(self._released.popleft()[1])
        next_discard = self._released[0][0] if self._released else self._next_sweep
        return min(self._next_sweep, self._next_retention, next_discard)

    def _retain(self, moment: datetime) -> bool:
        with self._workspace.catalog.write() as transaction:
            released = Retention(transaction, moment, self._history).step()
        if released:
            self._released.append((moment + self._grace, released))
        return released is not None

    def _sweep(self, moment: datetime, written_before: float) -> None:
        files = self._workspace.store.files
        needed = {name for _, names in self._released for name in names}
        with self._workspace.catalog.read() as session:
            needed |= dry_run_files(session, moment) | unpublished_files(session)
            names = files.written_before(written_before)
            while some := list(islice(names, 10_000)):
                files.discard(unlisted(session, some) - needed)

    def _drop_plans(self, moment: datetime) -> None:
        """A plan can list thousands of files, and is of no use once its card has expired."""
        spent = (col(Proposal.expires_at) < moment - self._history, col(Proposal.plan) != "")
        with self._workspace.catalog.write() as transaction:
            transaction.exec(update(Proposal).where(*spent).values(plan=""))
