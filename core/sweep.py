"""Removing the files that a crash, a cancelled run or an unanswered card left behind."""

import time
from contextlib import suppress
from datetime import datetime, timedelta

from sqlmodel import col, select

from core.catalog.tables import DatasetFile, Proposal, ProposalState, Run
from core.runs.job import FirstRun
from core.runs.queue import UNFINISHED
from core.workspace import Workspace

SWEEP_INTERVAL = timedelta(hours=6)


class Sweeper:
    """A file that nothing lists may belong to work in progress, unless it is older than that."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._opened_at = time.time()
        self._next: datetime | None = None

    def sweep_due(self, moment: datetime) -> datetime:
        if self._next is None or moment >= self._next:
            self._sweep(moment, max(self._opened_at, (moment - timedelta(days=1)).timestamp()))
            self._next = moment + SWEEP_INTERVAL
        return self._next

    def _sweep(self, moment: datetime, written_before: float) -> None:
        store = self._workspace.store
        waiting = (Proposal.state == ProposalState.PENDING, Proposal.expires_at > moment)
        with self._workspace.catalog.read() as session:
            needed = set(session.exec(select(DatasetFile.name)))
            for kept in session.exec(select(Proposal.kept_files).where(*waiting)):
                needed.update(kept)
            for first in session.exec(select(Run.first_run).where(col(Run.state).in_(UNFINISHED))):
                needed.update(FirstRun.model_validate(first or {}).kept_files())
        for path in store.folder.glob("*.parquet"):
            with suppress(FileNotFoundError):
                if path.name not in needed and path.stat().st_mtime < written_before:
                    path.unlink()
