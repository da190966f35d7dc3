"""Making a restored catalog a workspace of its own, which cannot harm the one it was taken from."""

from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import col, select, update

from core.backups.rows import tables_in
from core.catalog.database import Transaction
from core.catalog.tables import Alert, AuditEntry
from core.resources.tables import CatalogIdentity
from core.sources.syncs.changes import new_label
from core.sources.syncs.lifecycle import Command
from core.sources.syncs.tables import Sync, SyncState


@dataclass(frozen=True)
class Detached:
    paused: list[str] = field(default_factory=list)  # syncs
    left: dict[str, str] = field(default_factory=dict)  # the original's labels, and their sources


def detach(
    transaction: Transaction, identity: str, taken_at: datetime, *, take_over: bool
) -> Detached:
    """Under a new identity it never opens the original's files, and so never sweeps them."""
    transaction.exec(update(CatalogIdentity).values(id=identity))
    for table in tables_in(connection := transaction.connection()):
        if (lease := table.c.get("lease_id")) is not None and lease.nullable:
            connection.execute(table.update().where(lease.is_not(None)).values(lease_id=None))
    summary = f"Restore the backup of {taken_at:%Y-%m-%d %H:%M:%S} UTC"
    transaction.add(
        AuditEntry(actor="the server's shell", door="shell", operation="restore", summary=summary)
    )
    if take_over:
        return Detached()
    transaction.exec(update(Alert).where(col(Alert.send_at).is_not(None)).values(send_at=None))
    return _detach_syncs(transaction)


def _detach_syncs(transaction: Transaction) -> Detached:
    """With the original's label, to resume, stop or delete one here would take its slot."""
    detached = Detached()
    for sync in transaction.exec(select(Sync).order_by(Sync.name)).all():
        if sync.state == SyncState.RUNNING:
            Command(name=sync.name, verb="pause").apply(transaction)
            sync.observed_state = SyncState.PAUSED
            detached.paused.append(sync.name)
        if sync.kept_in_source:
            detached.left[sync.label] = sync.kept_in_source
        sync.label, sync.releasing = new_label(sync.name), False
        sync.kept_in_source = sync.kept_in_target = sync.retained_bytes = None
    return detached
