"""Storing a registered or an external dataset, whose rows stay where they are."""

from collections.abc import Sequence
from typing import Any

from core.catalog.database import Transaction
from core.catalog.tables import DatasetKind, now
from core.datasets.lookup import find_dataset, layout_of
from core.datasets.versions import new_dataset
from core.pipelines.graph import require_writable
from core.sql.columns import Column


def point_at(
    transaction: Transaction,
    name: str,
    kind: DatasetKind,
    location: dict[str, Any],
    columns: Sequence[Column],
    rows: int,
) -> None:
    dataset = find_dataset(transaction, name)
    if dataset is None:
        require_writable(transaction, name)
        dataset = new_dataset(transaction, name, "Bronze")
    if (tuple(columns), location) != (layout_of(dataset).columns, dataset.location):
        dataset.schema_version += 1  # a card that was drawn from another place is stale too
    dataset.kind, dataset.location = kind, location
    dataset.columns = [vars(column) for column in columns]
    dataset.rows = rows
    dataset.updated_at, dataset.updated_by = now(), transaction.actor
