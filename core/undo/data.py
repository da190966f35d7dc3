"""What an undo does to the datasets that a change wrote."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlmodel import Session, select

from core.catalog.tables import Cursor, Dataset, DatasetKind
from core.datasets.difference import compare
from core.datasets.history import VersionNotKept, table_at, write_back_to
from core.datasets.lookup import find_dataset
from core.datasets.table import Table, Write
from core.datasets.trash import is_purged, require_free_name
from core.errors import counted, listed
from core.operations.definition import Context
from core.operations.plan import Preview
from core.pipelines.cursors import VOID
from core.pipelines.graph import users_of
from core.undo.definitions import Reverting
from core.undo.effect import DatasetUndo
from core.undo.later_work import changes_nothing
from core.undo.standing import PipelineStanding, Reversal


@dataclass(frozen=True)
class Restoring:
    dataset: Dataset
    undo: DatasetUndo
    now: Table | None = None  # both are given where a version is restored
    write: Write | None = None

    def card(self, context: Context) -> Preview:
        name, rows, difference = self.undo.name, self.dataset.rows, None
        if self.undo.delete:
            said, added, removed = f"`{name}` is deleted, with its {counted(rows, 'row')}.", 0, rows
        elif self.undo.revive:
            said, added, removed = f"`{name}` comes back, with its {counted(rows, 'row')}.", rows, 0
        else:
            said, added, removed = (
                f"`{name}` gets back the rows of version {self.undo.version}.",
                0,
                0,
            )
        if self.write and context.makes_card:
            then = self.write.applied_to(self.now)
            with context.workspace.heavy.connection() as connection:
                difference = compare(connection, context.workspace.store, self.now, then)
            added, removed = difference.rows_added, difference.rows_removed
        return Preview(
            summary=f"Dataset `{name}`",
            consequences=[said],
            rows_added=added,
            rows_removed=removed,
            difference=difference,
        )


def restoring(session: Session, reversal: Reversal) -> list[Restoring]:
    """Those that are no longer as they were before the change."""
    found = []
    for name, before in reversal.before.datasets.items():
        dataset = find_dataset(session, name)
        if before is None:
            if dataset:
                found.append(Restoring(dataset, DatasetUndo(name=name, id=dataset.id, delete=True)))
        elif reversal.after.datasets[name] is None:
            require_free_name(dataset)
            deleted = session.get_one(Dataset, before.id)
            if is_purged(deleted):
                raise VersionNotKept(f"`{name}` was deleted too long ago to be brought back.")
            undo = DatasetUndo(name=name, id=deleted.id, version=deleted.version, revive=True)
            found.append(Restoring(deleted, undo))
        elif dataset and dataset.kind == DatasetKind.MATERIALIZED:
            write = write_back_to(session, dataset, before.version)
            if not changes_nothing(write, dataset):
                undo = DatasetUndo(name=name, id=dataset.id, version=before.version)
                now = table_at(session, dataset, dataset.version)
                found.append(Restoring(dataset, undo, now, write))
    return found


def built_upon(session: Session, name: str, pipelines: Sequence[Reverting]) -> str | None:
    """Why a dataset that the change created cannot be deleted, if it cannot."""
    users = users_of(session, name) - {each.undo.name for each in pipelines}
    users |= {
        each.undo.name
        for each in pipelines
        for definition in (each.then.working, each.then.deployed)
        if definition and name in definition.datasets
    }
    return f"`{name}` is now used by {listed(sorted(users))}." if users else None


def require_unread_rows_kept(session: Session, before: PipelineStanding) -> None:
    """A cursor that goes back must find the files that it then has to read again."""
    current = select(Cursor.dataset_id, Cursor.partition, Cursor.version)
    unmoved = set(map(tuple, session.exec(current.where(Cursor.pipeline_id == before.id))))
    for dataset_id, _, version in set(before.cursors) - unmoved:
        source = session.get(Dataset, dataset_id)
        if version != VOID and (source is None or source.oldest_version > version):
            raise VersionNotKept("The rows that the pipeline would read again are no longer kept.")
