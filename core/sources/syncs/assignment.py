"""One worker's hold on a sync. It ends with the next command, and nothing is committed after."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import now
from core.sources.connections.lookup import find_connection, open_connector, require_connection
from core.sources.connectors.connector import AnyConnector
from core.sources.syncs.log import note
from core.sources.syncs.lookup import progress_of, running_definition
from core.sources.syncs.progress import Progress
from core.sources.syncs.tables import Sync, SyncState
from core.sql.errors import Cancelled
from core.sql.sandbox import Cancellation
from core.workspace import Workspace

OUTAGE = "outage"  # the part of an alert, which recovery closes


def author_of(sync_name: str) -> str:
    return f"sync {sync_name}"


class Assignment:
    def __init__(self, workspace: Workspace, sync: Sync) -> None:
        self.workspace, self.sync = workspace, sync
        self.definition = running_definition(sync)
        self.progress = progress_of(sync)
        self.author = author_of(sync.name)
        self.cancellation = Cancellation()
        self._revisions: dict[str, int] = {}  # of each connection, when it was last opened

    @contextmanager
    def write(self) -> Iterator[tuple[Transaction, Sync]]:
        with self.workspace.catalog.write(self.author) as transaction:
            sync = transaction.get_one(Sync, self.sync.id)
            if sync.epoch != self.sync.epoch:
                raise Cancelled
            yield transaction, sync
        self.sync = sync

    @contextmanager
    def advancing(self, progress: Progress, said: str | None = None) -> Iterator[Transaction]:
        """The transaction that stores progress, and so must store the rows too."""
        with self.write() as (transaction, sync):
            yield transaction
            sync.progress, sync.last_synced_at = progress.model_dump_json(), now()
            if said:
                note(transaction, sync, said)
            _recover(transaction, sync)
        self.progress = progress

    def report_running(self) -> None:
        if self.sync.observed_state != SyncState.RUNNING:
            with self.write() as (transaction, sync):
                sync.observed_state = SyncState.RUNNING
                note(transaction, sync, "Running.")

    def report_recovered(self) -> None:
        if self.sync.error:
            with self.write() as (transaction, sync):
                _recover(transaction, sync)

    def rest(self, seconds: float) -> None:
        if self.cancellation.requested.wait(max(seconds, 0)):
            raise Cancelled

    def connector(self, connection: str) -> AnyConnector:
        """Looked up for each attempt, so that a corrected password is used at once."""
        with self.workspace.catalog.read() as session:
            stored = require_connection(session, connection)
        self._revisions[connection] = stored.revision
        return open_connector(self.workspace, stored)

    def notice_edits(self) -> bool:
        """Whether a connection has been edited since it was opened. It says so only once."""
        with self.workspace.catalog.read() as session:
            found = (find_connection(session, name) for name in self._revisions)
            latest = {each.name: each.revision for each in found if each}
        opened, self._revisions = self._revisions, latest
        return any(opened[name] != latest[name] for name in latest)


def _recover(transaction: Transaction, sync: Sync) -> None:
    if sync.error:
        sync.error = None
        close_alert(transaction, AlertKind.SYNC, sync.name, OUTAGE)
        note(transaction, sync, "Working again.")
