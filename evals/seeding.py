"""Putting typed rows and saved pipelines into a workspace just as a transcript gives them."""

from duckdb.sqltypes import DuckDBPyType

from core.catalog.tables import Cursor
from core.datasets.lookup import find_dataset, live_files, live_partitions, require_datasets
from core.datasets.store import partitioned
from core.datasets.table import Table, Write
from core.datasets.versions import Action, new_dataset, publish
from core.operations.definition import Context
from core.pipelines.activation import activate
from core.pipelines.changes import Save, SetEnabled
from core.pipelines.lookup import require_pipeline
from core.pipelines.triggers import start_triggered_runs
from core.sql.columns import require_distinct, stored_column, typed
from core.sql.quoting import identifier
from core.workspace import Workspace
from evals.start import SavedPipeline, TypedUpload


def write_rows(context: Context, upload: TypedUpload) -> None:
    table = _stored(context.workspace, upload)
    with context.workspace.catalog.write(context.caller.name) as transaction:
        dataset = find_dataset(transaction, upload.dataset)
        dataset = dataset or new_dataset(transaction, upload.dataset, "Bronze")
        replaced = tuple(
            file
            for file in (live_files(transaction, dataset) if upload.mode == "overwrite" else ())
            if upload.partitions is None or file.partition in upload.partitions
        )
        is_first, write = not dataset.version, Write(table, replaced)
        dataset.version = max(dataset.version, (upload.version or 1) - 1)
        publish(transaction, dataset, write, Action(upload.mode))
        if is_first:
            dataset.oldest_version = dataset.version
        start_triggered_runs(transaction, dataset, write.partitions)


def _stored(workspace: Workspace, upload: TypedUpload) -> Table:
    require_distinct(upload.columns, f"`{upload.dataset}`")
    with workspace.heavy.connection() as connection:
        columns = typed(
            stored_column(name, DuckDBPyType(kind)) for name, kind in upload.columns.items()
        )
        connection.execute(
            "CREATE TEMP TABLE given AS SELECT unnest(?::VARCHAR[][]) AS cells", [upload.rows]
        )
        cells = ", ".join(
            f"CAST(cells[{at}] AS {column.type}) AS {identifier(column.name)}"
            for at, column in enumerate(columns, start=1)
        )
        return workspace.store.write(
            connection, f"SELECT {cells} FROM given", partitioned(columns, upload.partition_by)
        )


def save_pipeline(context: Context, saved: SavedPipeline) -> None:
    """It is not tried first, since the conversation may be about why it fails."""
    name = saved.versions[0].name
    with context.workspace.catalog.write(context.caller.name) as transaction:
        for at, definition in enumerate(saved.versions):
            Save(definition=definition, is_new=not at).apply(transaction)
        pipeline = require_pipeline(transaction, name)
        if saved.deployed:
            activate(transaction, [(pipeline, saved.deployed)])
            read = saved.versions[saved.deployed - 1].incremental_datasets
            transaction.add_all(
                Cursor(
                    pipeline_id=pipeline.id,
                    dataset_id=source.id,
                    partition=partition,
                    version=source.version,
                )
                for source in require_datasets(transaction, read).values()
                for partition in live_partitions(transaction, source)
            )
        SetEnabled(name=name, enabled=saved.enabled).apply(transaction)
