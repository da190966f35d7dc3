"""Deleting datasets, and restoring them until retention ends."""

from datetime import datetime, timedelta

from pydantic import BaseModel, Field
from sqlmodel import Session, col, select

from core.catalog.database import Transaction
from core.catalog.tables import Dataset, DatasetKind
from core.datasets.lookup import DatasetNotFound, find_dataset, require_dataset
from core.datasets.trash import RESTORABLE, bring_back, remove, require_free_name
from core.errors import counted, did_you_mean
from core.names import Name, Named, Nothing
from core.operations.basis import Reliance, Stale, on_data
from core.operations.definition import Context, change, read
from core.operations.plan import SAMPLE_ROWS, Done, Effect, Plan, Preview, Touched
from core.pipelines.graph import require_unused, require_writable
from core.restricted.access import require_readable
from core.sql.results import Rows, fetch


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
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
        require_unused(session, dataset.name)
    holds_rows, days = _holds_rows(dataset), context.workspace.settings.history_days
    preview = Preview(
        summary=f"Delete dataset `{dataset.name}`",
        consequences=[
            f"Its {counted(dataset.rows, 'row')} can no longer be queried."
            if holds_rows
            else "It can no longer be queried. The data that it reads is left alone.",
            f"It can be restored for {days:g} day{'' if days == 1 else 's'}.",
        ],
        destructive=True,
        rows_added=0,
        rows_removed=dataset.rows if holds_rows else 0,
        sample=_sample(context, dataset),
    )
    effect = DeleteDataset(name=dataset.name)
    return Plan[DeleteDataset](preview=preview, basis=[on_data(dataset)], effect=effect)


def _holds_rows(dataset: Dataset) -> bool:
    return dataset.kind == DatasetKind.MATERIALIZED


def _sample(context: Context, dataset: Dataset) -> Rows | None:
    if not (context.makes_card and _holds_rows(dataset)):
        return None
    rows = context.workspace.store.scan(context.workspace.snapshots.table(dataset))
    with context.workspace.interactive.connection() as connection:
        return fetch(connection, rows, SAMPLE_ROWS)


class DeletedDataset(BaseModel):
    id: int
    name: str
    kind: str
    version: int
    rows: int
    deleted_at: datetime
    kept_until: datetime


class DeletedDatasets(BaseModel):
    datasets: list[DeletedDataset]


def _deleted(session: Session) -> list[Dataset]:
    return list(
        session.exec(select(Dataset).where(*RESTORABLE).order_by(col(Dataset.deleted_at).desc()))
    )


@read(chat=True, agents=True)
def list_deleted_datasets(context: Context, arguments: Nothing) -> DeletedDatasets:
    """The deleted datasets that can still be restored, last deleted first."""
    kept = timedelta(days=context.workspace.settings.history_days)
    with context.workspace.catalog.read() as session:
        return DeletedDatasets(
            datasets=[
                DeletedDataset(**vars(each), kept_until=each.deleted_at + kept)
                for each in _deleted(session)
                if each.deleted_at
            ]
        )


class RestoreDataset(Effect, frozen=True):
    dataset_id: int
    version: int
    deleted_at: datetime
    name: str

    def apply(self, transaction: Transaction) -> Done:
        dataset = transaction.get_one(Dataset, self.dataset_id)
        if dataset.deleted_at != self.deleted_at:
            raise Stale(f"`{dataset.name}` was restored in the meantime. Nothing was changed.")
        require_writable(transaction, self.name)
        bring_back(transaction, dataset, self.name)
        return Done()

    def kept_versions(self) -> list[tuple[int, int]]:
        return [(self.dataset_id, self.version)]

    def touches(self) -> Touched:
        return Touched(datasets=[self.name])


class Deleted(Named):
    new_name: Name | None = None
    id: int | None = Field(None, description="Which one, if not the last deleted of that name.")


@change(chat=True, agents=False)
def restore_dataset(context: Context, arguments: Deleted) -> Plan[RestoreDataset]:
    """Bring back a deleted dataset with its history."""
    name = arguments.new_name or arguments.name
    with context.workspace.catalog.read() as session:
        dataset = _require_deleted(session, arguments)
        require_readable(dataset)
        require_free_name(find_dataset(session, name))
        require_writable(session, name)
    renamed = f" as `{name}`" if name != dataset.name else ""
    holding = f", with its {counted(dataset.rows, 'row')}" if _holds_rows(dataset) else ""
    preview = Preview(
        summary=f"Restore the deleted dataset `{dataset.name}`{renamed}",
        consequences=[
            f"It comes back as it was deleted on {dataset.deleted_at:%Y-%m-%d at %H:%M} UTC"
            f"{holding}."
        ],
        rows_added=dataset.rows if _holds_rows(dataset) else 0,
        rows_removed=0,
        sample=_sample(context, dataset),
    )
    assert dataset.deleted_at is not None
    effect = RestoreDataset(
        dataset_id=dataset.id, version=dataset.version, deleted_at=dataset.deleted_at, name=name
    )
    basis = [Reliance(on="schema", name=name)]
    return Plan[RestoreDataset](preview=preview, basis=basis, effect=effect)


def _require_deleted(session: Session, wanted: Deleted) -> Dataset:
    deleted = _deleted(session)
    for each in deleted:
        if each.name == wanted.name and wanted.id in (None, each.id):
            return each
    which = "" if wanted.id is None else f" with the id {wanted.id}"
    raise DatasetNotFound(
        f"No deleted dataset `{wanted.name}`{which} is kept.",
        hint=did_you_mean(wanted.name, {each.name for each in deleted} - {wanted.name}),
    )
