"""What each mode asks of the dataset."""

from collections.abc import Sequence

from core.catalog.tables import Dataset
from core.datasets.loading.options import LoadOptions, Mode
from core.datasets.schema import SchemaMismatch
from core.errors import NameTaken, Refusal, listed
from core.pipelines.rules import UpsertNeedsKey
from core.sql.columns import fold


class NotPartitioned(Refusal):
    """Partitions cannot be overwritten in a dataset that has none."""


def check_mode(options: LoadOptions, dataset: Dataset | None) -> None:
    """All that can be refused before a file is read."""
    if dataset and options.mode == Mode.CREATE:
        raise NameTaken(
            f"There is already a dataset `{dataset.name}`.",
            hint="Use the mode `append`, `overwrite`, `overwrite_partitions` or `upsert`, "
            "or another name.",
        )
    if options.mode == Mode.UPSERT and not keys_for(options, dataset):
        raise UpsertNeedsKey
    if not partitioning(options, dataset) and options.mode == Mode.OVERWRITE_PARTITIONS:
        raise NotPartitioned(
            hint="Give `partition_by` with the first file, or with the mode `overwrite`."
        )


def keys_for(options: LoadOptions, dataset: Dataset | None) -> Sequence[str]:
    saved = dataset.loading if dataset else None
    return options.keys or (saved or {}).get("keys", ())


def partitioning(options: LoadOptions, dataset: Dataset | None) -> Sequence[str]:
    asked = options.partition_by
    if dataset is None or options.mode == Mode.REPLACE:
        return asked or ([options.date_from_name] if options.date_from_name else [])
    if asked and options.mode == Mode.OVERWRITE:
        return asked
    if asked and set(map(fold, asked)) != set(map(fold, dataset.partition_by)):
        current = listed(dataset.partition_by) if dataset.partition_by else "nothing"
        raise SchemaMismatch(
            f"`{dataset.name}` is partitioned by {current}, not by {listed(asked)}.",
            hint="Only an overwrite can change the partitioning.",
        )
    return dataset.partition_by
