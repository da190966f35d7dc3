"""Merging a dataset's small files: which ones, how, and the operation that asks for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pydantic import BaseModel

from core.catalog.database import Transaction
from core.datasets.history import require_history
from core.datasets.lookup import require_dataset
from core.datasets.table import DataFile, Origin, Table, Write
from core.datasets.versions import Action, publish
from core.names import Named
from core.operations.basis import on_schema
from core.operations.definition import Context, change
from core.operations.plan import Effect, Plan, Preview
from core.sql.columns import fold
from core.workspace import Workspace

GROWTH = 4
MERGE_BYTES = 256 * 2**20
MERGE_FILES = 2000
_SMALL_FILE_BYTES = 64 * 2**20

Group = Sequence[DataFile]


def tiered_groups(files: Iterable[DataFile]) -> Iterator[Group]:
    """Neighbours in a partition that together hold four times the rows of the largest of them.

    So a row is only rewritten into a file four times as large, and rows keep their order.
    """
    partitions: dict[str, list[DataFile]] = defaultdict(list)
    for file in files:
        partitions[file.partition].append(file)
    for partition in (each for each in partitions.values() if len(each) >= GROWTH):
        # A rebuild finds the rows to replace by their files' origin, so origins are never mixed.
        for (small, _), alike in groupby(partition, lambda file: (_is_small(file), file.origin)):
            for batch in _batches(alike) if small else ():
                yield from _balanced(batch)


def worn_files(files: Iterable[DataFile]) -> Iterator[Group]:
    """Each file of which masks hide a third or more, so that reads pass over many rows."""
    return ([file] for file in files if 2 * sum(mask.rows for mask in file.masks) >= file.rows)


def _is_small(file: DataFile) -> bool:
    return file.size < _SMALL_FILE_BYTES


def _batches(files: Iterable[DataFile]) -> Iterator[Group]:
    batch: list[DataFile] = []
    size = 0
    for file in files:
        if len(batch) == MERGE_FILES or size >= MERGE_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    yield batch


def _balanced(files: Group) -> Iterator[Group]:
    if len(files) < GROWTH:
        return
    rows = [file.rows for file in files]
    if sum(rows) >= GROWTH * max(rows):
        yield files
    else:
        largest = rows.index(max(rows))
        yield from _balanced(files[:largest])
        yield from _balanced(files[largest + 1 :])


class Compacted(BaseModel):
    files_merged: int
    files_written: int


class Compact(Effect, frozen=True):
    name: str
    write: Write
    in_place_of: dict[str, str]

    def apply(self, transaction: Transaction) -> Compacted:
        if self.write.removed:
            dataset = require_dataset(transaction, self.name)
            publish(transaction, dataset, self.write, Action.COMPACT, in_place_of=self.in_place_of)
        return Compacted(files_merged=len(self.write.removed), files_written=len(self.kept_files()))

    def kept_files(self) -> list[str]:
        return self.write.added.file_names


def merged(workspace: Workspace, name: str, layout: Table, groups: Sequence[Group]) -> Compact:
    """Writes one file for each group."""
    added: list[DataFile] = []
    try:
        for group in groups:
            added.append(_as_one_file(workspace, layout.holding(group)))
    except BaseException:
        workspace.store.discard(file.name for file in added)
        raise
    return Compact(
        name=name,
        write=Write(layout.holding(added), tuple(file for group in groups for file in group)),
        in_place_of={file.name: group[0].name for file, group in zip(added, groups, strict=True)},
    )


def _as_one_file(workspace: Workspace, group: Table) -> DataFile:
    """The partition is known, and sorting the rows into partitions again could reorder them."""
    store, first = workspace.store, group.files[0]
    with workspace.heavy.connection() as connection:
        [file] = store.write(
            connection, store.scan(group), Table(group.columns), first.origin
        ).files
    keys = first.ranges.keys() & set(map(fold, group.partition_by))
    ranges = {key: first.ranges[key] for key in keys} | file.ranges
    return file.model_copy(update={"partition": first.partition, "ranges": ranges})


@change(chat=False, agents=False)
def compact_dataset(context: Context, arguments: Named) -> Plan[Compact]:
    """Merge each partition's small files now, so that reads are quicker. The rows stay the same,
    and nothing is triggered."""
    workspace = context.workspace
    with workspace.catalog.read() as session:
        dataset = require_history(require_dataset(session, arguments.name))
    table = workspace.snapshots.table(dataset)
    alike: dict[tuple[str, Origin | None], list[DataFile]] = defaultdict(list)
    for file in filter(_is_small, table.files):
        alike[file.partition, file.origin].append(file)
    groups = [batch for files in alike.values() for batch in _batches(files) if len(batch) > 1]
    grouped = {file.name for group in groups for file in group}
    groups += [[file] for file in table.files if file.masked and file.name not in grouped]
    return Plan[Compact](
        preview=Preview(summary=f"Compact `{dataset.name}`"),
        basis=[on_schema(dataset)],
        effect=merged(workspace, dataset.name, table, groups),
    )
