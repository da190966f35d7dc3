"""What a sync says of its work."""

from typing import Literal

from sqlmodel import col, delete, select

from core.catalog.database import Transaction
from core.events import Topic
from core.sources.syncs.tables import Sync, SyncLogEntry

ENTRIES_KEPT = 1000
Level = Literal["info", "warning", "error"]


def note(transaction: Transaction, sync: Sync, message: str, level: Level = "info") -> None:
    transaction.add(SyncLogEntry(sync_id=sync.id, level=level, message=message))
    ours = col(SyncLogEntry.sync_id) == sync.id
    newest = select(SyncLogEntry.id).where(ours).order_by(col(SyncLogEntry.id).desc())
    last_to_go = newest.offset(ENTRIES_KEPT).limit(1).scalar_subquery()
    transaction.exec(delete(SyncLogEntry).where(ours, col(SyncLogEntry.id) <= last_to_go))
    announce(transaction, sync)


def announce(transaction: Transaction, sync: Sync) -> None:
    transaction.announce(Topic.SYNC_MOVED, sync.name)
    transaction.announce(Topic.WORKSPACE_CHANGED)
