"""Restoring an earlier version, and what that does to the pipelines around the dataset."""

from collections import Counter

from pydantic import BaseModel
from sqlmodel import Session, select

from core.catalog.database import Transaction
from core.catalog.tables import Cursor, Dataset, DatasetFile
from core.datasets.difference import compare
from core.datasets.history import publish_version_again, table_at, write_back_to
from core.datasets.ledger import net_change
from core.datasets.lookup import require_dataset
from core.datasets.table import Write
from core.datasets.time_travel import VersionNumber
from core.errors import Problem, counted
from core.names import Named
from core.operations.basis import on_data, on_pipeline
from core.operations.definition import Context, change
from core.operations.plan import Effect, Plan, Preview, Touched
from core.pipelines.cursors import VOID, DestinationRestored, void_cursors
from core.pipelines.downstream import look_downstream
from core.pipelines.graph import edges, producer_of, require_no_sync
from core.pipelines.lookup import deployed_definition, require_pipeline
from core.pipelines.triggers import start_triggered_runs


class Restored(BaseModel):
    version: int
    rows: int
    warnings: list[Problem]


class RestoreVersion(Effect, frozen=True):
    name: str
    dataset_id: int
    number: int
    stops: str | None  # the producer, where its cursors are past the rows that come back
    warnings: list[Problem]

    def apply(self, transaction: Transaction) -> Restored:
        dataset = require_dataset(transaction, self.name)
        require_no_sync(transaction, self.name)
        write = publish_version_again(transaction, dataset, self.number)
        if write.partitions and (producer := producer_of(transaction, self.name)):
            void_cursors(transaction, require_pipeline(transaction, producer).id)
        start_triggered_runs(transaction, dataset, write.partitions)
        return Restored(version=dataset.version, rows=dataset.rows, warnings=self.warnings)

    def kept_versions(self) -> list[tuple[int, int]]:
        return [(self.dataset_id, self.number)]

    def touches(self) -> Touched:
        return Touched(datasets=[self.name], pipelines=[self.stops] if self.stops else [])


class EarlierVersion(Named):
    version: VersionNumber


@change(chat=True, agents=False)
def restore_version(context: Context, arguments: EarlierVersion) -> Plan[RestoreVersion]:
    """Give a dataset the rows of an earlier version, as a new version. It triggers pipelines
    like any write."""
    workspace, name, number = context.workspace, arguments.name, arguments.version
    with workspace.catalog.read() as session:
        dataset = require_dataset(session, name)
        require_no_sync(session, name)  # its next changes would land on the wrong rows
        write = write_back_to(session, dataset, number)
        current = table_at(session, dataset, dataset.version)
        basis = [on_data(dataset)]
        consequences = [
            f"`{name}` gets the {counted(write.applied_to(current).rows, 'row')} of version "
            f"{number}, as a new version. Version {dataset.version} stays in its history."
        ]
        warnings, stops = _appended_again(session, dataset, write), None
        if producer := producer_of(session, name):
            pipeline = require_pipeline(session, producer)
            definition = deployed_definition(session, pipeline)
            basis.append(on_pipeline(pipeline))
            if definition and definition.incremental_datasets and write.partitions:
                stops = producer
                warnings.append(_stopped(producer, name))
            else:
                consequences.append(
                    f"The pipeline `{producer}` is not run again now. Its next run writes "
                    f"`{name}` as usual."
                )
        as_readers_see_it = (
            write if _takes_read_rows(session, dataset, write) else Write(write.added)
        )
    downstream = look_downstream(workspace, {name: as_readers_see_it})
    preview = Preview(
        summary=f"Restore `{name}` to version {number}",
        consequences=consequences,
        warnings=[*warnings, *downstream.warnings],
        destructive=bool(write.removed),
        downstream=downstream.names,
        breaks=downstream.breaks,
    )
    if context.makes_card:
        with workspace.heavy.connection() as connection:
            found = compare(connection, workspace.store, current, write.applied_to(current))
        counts = {"rows_added": found.rows_added, "rows_removed": found.rows_removed}
        preview = preview.model_copy(update={"difference": found, **counts})
    effect = RestoreVersion(
        name=name, dataset_id=dataset.id, number=number, stops=stops, warnings=preview.warnings
    )
    return Plan[RestoreVersion](preview=preview, basis=basis, effect=effect)


def _takes_read_rows(session: Session, dataset: Dataset, write: Write) -> bool:
    """Going back over rows that no reader of only new rows has read yet stops none of them."""
    ours = (Cursor.dataset_id == dataset.id, Cursor.version != VOID)
    cursors = session.exec(select(Cursor).where(*ours)).all()
    for pipeline_id in {cursor.pipeline_id for cursor in cursors}:
        started = {cursor.partition for cursor in cursors if cursor.pipeline_id == pipeline_id}
        at_cursor = (Cursor.pipeline_id == pipeline_id, Cursor.partition == DatasetFile.partition)
        since = net_change(session, dataset.id, Cursor.version, dataset.version, *ours, *at_cursor)
        went = Counter(f.name for f in (*since.removed, *write.removed) if f.partition in started)
        if went - Counter(file.name for file in (*since.added, *write.added.files)):
            return True
    return False


def _stopped(producer: str, dataset: str) -> Problem:
    return DestinationRestored(
        f"`{producer}` adds only new rows to `{dataset}`, and could not tell which it lacks. "
        "Its runs will fail until it is rebuilt.",
        hint="A person can read its sources from the start, with "
        "`sluicegate run PIPELINE --rebuild`.",
    ).problem


def _appended_again(session: Session, dataset: Dataset, write: Write) -> list[Problem]:
    warnings = []
    for edge in edges(session) if write.partitions else ():
        pipeline = require_pipeline(session, edge.pipeline) if edge.source == dataset.name else None
        reader = deployed_definition(session, pipeline) if pipeline and pipeline.enabled else None
        if not (reader and reader.destination and reader.destination.mode == "append"):
            continue
        sources = (each for each in reader.sources if each.dataset == dataset.name)
        if any(each.trigger_on_update and not each.only_new_rows for each in sources):
            message = (
                f"`{reader.name}` will append the restored partitions to `{edge.destination}` "
                "again."
            )
            hint = "Disable it first, and afterwards enable and backfill it."
            warnings.append(Problem(code="APPENDS_DUPLICATES", message=message, hint=hint))
    return warnings
