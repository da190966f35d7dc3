"""Which connections and datasets a sync uses, and whether it may."""

from sqlmodel import Session, col, delete

from core.catalog.database import Transaction
from core.datasets.lookup import find_dataset
from core.errors import NameTaken, counted, listed
from core.pipelines.graph import (
    DatasetHasProducer,
    feeders_of,
    require_no_publisher,
    require_writable,
)
from core.sources.syncs.assignment import author_of
from core.sources.syncs.definition import ReadMode, SyncDefinition
from core.sources.syncs.lookup import definition_of, running_definition
from core.sources.syncs.tables import Sync, SyncState, SyncUse, Use, writer_of


def record_uses(transaction: Transaction, sync: Sync) -> None:
    definitions = [] if sync.deleted_at else [definition_of(sync)]
    if sync.state in (SyncState.RUNNING, SyncState.PAUSED):
        definitions.append(running_definition(sync))
    transaction.exec(delete(SyncUse).where(col(SyncUse.sync_id) == sync.id))
    for use, name in set().union(*map(_uses, definitions)):
        transaction.add(SyncUse(sync_id=sync.id, use=use, name=name))
    transaction.flush()


def _uses(definition: SyncDefinition) -> set[tuple[Use, str]]:
    written = [] if definition.target else definition.tables
    by_key = [each for each in written if definition.captures_changes and definition.upserts(each)]
    return {
        *((Use.CONNECTION, name) for name in (definition.connection, definition.target) if name),
        *((Use.READS, name) for name in definition.datasets_read),
        *((Use.WRITES, table.dataset_name) for table in written),
        *((Use.CHANGES_BY_KEY, table.dataset_name) for table in by_key),
    }


def require_datasets_free(session: Session, definition: SyncDefinition) -> None:
    """A snapshot replaces rows, so it gets only a dataset that is new, empty or a sync's."""
    for name in definition.datasets_written:
        require_no_publisher(session, name, or_reserved=True)
        require_writable(session, name, by_sync=definition.name)
        if feeders := feeders_of(session, name):
            raise DatasetHasProducer(
                f"`{name}` is loaded by {listed(feeders)}.", hint="Write to another dataset."
            )
        dataset = find_dataset(session, name)
        if not (dataset and dataset.rows) or writer_of(session, name):
            continue
        was_synced = dataset.updated_by.startswith(author_of(""))
        if not was_synced and definition.read_mode != ReadMode.CDC_ONLY:
            raise NameTaken(
                f"There is already a dataset `{name}`, whose {counted(dataset.rows, 'row')} the "
                "sync would replace.",
                hint="Give the table another `dataset`, or delete that one first.",
            )
