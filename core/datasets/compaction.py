"""Merging a dataset's small files."""

from collections import defaultdict

from pydantic import BaseModel

from core.catalog.database import Transaction
from core.datasets.lookup import (
    layout_of,
    live_files,
    require_dataset,
)
from core.datasets.table import DataFile, Origin, Write
from core.datasets.versions import Action, publish
from core.names import Named
from core.operations.basis import Stale, on_schema
from core.operations.definition import Context, change
from core.operations.plan import Effect, Plan, Preview

_SMALL_FILE_BYTES = 64 * 2**20


class Compacted(BaseModel):
    files_merged: int
    files_written: int


class Compact(Effect, frozen=True):
    name: str
    write: Write

    def apply(self, transaction: Transaction) -> Compacted:
        dataset = require_dataset(transaction, self.name)
        live = {file.name for file in live_files(transaction, dataset)}
        if not live.issuperset(file.name for file in self.write.removed):
            raise Stale(f"`{self.name}` was rewritten while it was being compacted.")
        if self.write.removed:
            publish(transaction, dataset, self.write, Action.COMPACT)
        return Compacted(files_merged=len(self.write.removed), files_written=len(self.kept_files()))

    def kept_files(self) -> list[str]:
        return self.write.added.file_names


@change(chat=False, agents=False)
def compact_dataset(context: Context, arguments: Named) -> Plan[Compact]:
    """Merge each partition's small files, so that reads are quicker. The rows stay the same,
    and nothing is triggered."""
    workspace = context.workspace
    with workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    groups: dict[tuple[str, Origin | None], list[DataFile]] = defaultdict(list)
    for file in workspace.snapshots.table(dataset).files:
        if file.size < _SMALL_FILE_BYTES:
            groups[file.partition, file.origin].append(file)
    layout = layout_of(dataset)
    added: list[DataFile] = []
    removed: list[DataFile] = []
    with workspace.heavy.connection() as connection:
        for (_, origin), files in groups.items():
            if len(files) > 1:
                rows = workspace.store.scan(layout.holding(files))
                added += workspace.store.write(connection, rows, layout, origin).files
                removed += files
    return Plan[Compact](
        preview=Preview(summary=f"Compact `{dataset.name}`"),
        basis=[on_schema(dataset)],
        effect=Compact(name=dataset.name, write=Write(layout.holding(added), tuple(removed))),
    )
