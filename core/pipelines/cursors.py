"""Sources that give only their new rows, by a cursor for each source and partition."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlmodel import Session, col, delete, select, update

from core.catalog.database import Transaction
from core.catalog.tables import Cursor, Dataset, DatasetFile
from core.datasets.ledger import net_change
from core.datasets.table import Table, Write, parse_values
from core.errors import Refusal
from core.pipelines.definition import Source
from core.pipelines.mapping import partition_values
from core.sql.placeholders import Value, Values, as_text

VOID = 0  # as a cursor's version: the destination no longer holds what was read up to it
_REBUILD = "A person can read it from the start, with `sluicegate run PIPELINE --rebuild`."


class DestinationRestored(Refusal):
    """The destination was restored, so it is not known which rows of the source it lacks."""

    status = 409


class SourceNotAppendOnly(Refusal):
    """Rows that the pipeline had already consumed were replaced or removed in its source."""

    status = 409


class Unread(NamedTuple):
    rows: Table
    cursors: list[Cursor]  # as they stand once the rows are consumed
    is_everything: bool


def unread_rows(
    session: Session,
    pipeline_id: int,
    source: Source,
    dataset: Dataset,
    whole: Table,
    values: Values,
    from_start: bool,
    coming: Write | None = None,
) -> Unread:
    """The unread files of the partitions that these values stand for. `coming` is a write that
    `whole` includes, and that the catalog does not know yet."""

    def in_scope(partition: str) -> bool:
        given = partition_values(source.run_mapping, parse_values(partition))
        return all(_same(given.get(name, value), value) for name, value in values.items())

    ours = (Cursor.pipeline_id == pipeline_id, Cursor.dataset_id == dataset.id)
    started = dict(session.exec(select(Cursor.partition, Cursor.version).where(*ours)).all())
    skipped = set() if from_start else set(started)
    files = [file for file in whole.files if file.partition not in skipped]
    if any(in_scope(partition) for partition in skipped if started[partition] == VOID):
        raise DestinationRestored(hint=_REBUILD)
    if skipped:
        at_cursor = (*ours, Cursor.partition == DatasetFile.partition, Cursor.version != VOID)
        since = net_change(session, dataset.id, Cursor.version, dataset.version, *at_cursor)
        if coming:
            since.added.extend(file for file in coming.added.files if file.partition in skipped)
            since.removed.extend(file for file in coming.removed if file.partition in skipped)
        if any(in_scope(file.partition) for file in since.removed):
            raise SourceNotAppendOnly(
                f"`{dataset.name}` gives only its new rows, but rows in it "
                f"{'would be' if coming else 'were'} replaced.",
                hint=_REBUILD,
            )
        files += since.added
    partitions = {file.partition for file in files} | (started.keys() - skipped)
    consumed = set(filter(in_scope, partitions))
    cursors = [
        Cursor(
            pipeline_id=pipeline_id, dataset_id=dataset.id, partition=each, version=dataset.version
        )
        for each in consumed
    ]
    rows = whole.holding(file for file in files if file.partition in consumed)
    return Unread(rows, cursors, is_everything=not any(map(in_scope, skipped)))


def _same(one: Value, other: Value) -> bool:
    """A template gives text where a person may have given a number."""
    return one is other if None in (one, other) else as_text(one) == as_text(other)


def forget_cursors(transaction: Transaction, pipeline_id: int, keeping: Iterable[str]) -> None:
    kept = select(Dataset.id).where(col(Dataset.name).in_(list(keeping)))
    transaction.exec(
        delete(Cursor).where(
            col(Cursor.pipeline_id) == pipeline_id, col(Cursor.dataset_id).not_in(kept)
        )
    )


def void_cursors(transaction: Transaction, pipeline_id: int) -> None:
    """Going on from them would lose rows, and starting afresh would double some."""
    ours = col(Cursor.pipeline_id) == pipeline_id
    transaction.exec(update(Cursor).where(ours).values(version=VOID))
