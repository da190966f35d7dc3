"""Deleting datasets."""

from core.alerts.log import AlertKind, close_alert
from core.catalog.database import Transaction
from core.catalog.tables import now
from core.datasets.lookup import (
    require_dataset,
)
from core.errors import counted
from core.names import Named
from core.operations.basis import on_data
from core.operations.definition import Context, change
from core.operations.plan import SAMPLE_ROWS, Done, Effect, Plan, Preview
from core.pipelines.graph import require_unused
from core.sql.results import fetch


class DeleteDataset(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        require_unused(transaction, self.name)
        dataset = require_dataset(transaction, self.name)
        dataset.deleted_at, dataset.update_due_at = now(), None
        close_alert(transaction, AlertKind.OVERDUE, self.name)
        return Done()


@change(chat=True, agents=False)
def delete_dataset(context: Context, arguments: Named) -> Plan[DeleteDataset]:
    """Delete a dataset that no pipeline uses."""
    workspace = context.workspace
    with workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        require_unused(session, dataset.name)
    sample = None
    if context.makes_card:
        with workspace.interactive.connection() as connection:
            rows = workspace.store.scan(workspace.snapshots.table(dataset))
            sample = fetch(connection, rows, SAMPLE_ROWS)
    preview = Preview(
        summary=f"Delete dataset `{dataset.name}`",
        consequences=[
            f"Its {counted(dataset.rows, 'row')} can no longer be queried. There is no undo."
        ],
        destructive=True,
        rows_added=0,
        rows_removed=dataset.rows,
        sample=sample,
    )
    effect = DeleteDataset(name=dataset.name)
    return Plan[DeleteDataset](preview=preview, basis=[on_data(dataset)], effect=effect)
