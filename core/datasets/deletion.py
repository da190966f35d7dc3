"""Deleting datasets."""

from core.catalog.database import Transaction
from core.datasets.lookup import (
    require_dataset,
)
from core.datasets.trash import remove
from core.errors import counted
from core.names import Named
from core.operations.basis import on_data
from core.operations.definition import Context, change
from core.operations.plan import SAMPLE_ROWS, Done, Effect, Plan, Preview, Touched
from core.pipelines.graph import require_unused
from core.sql.results import fetch


class DeleteDataset(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        remove(transaction, require_dataset(transaction, self.name))
        return Done()

    def touches(self) -> Touched:
        return Touched(datasets=[self.name])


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
