"""Applying an undo: definitions first, then the data, then what that triggers."""

from pydantic import BaseModel

from core.catalog.database import Transaction
from core.catalog.tables import Cursor, Dataset, Pipeline, Run
from core.datasets.history import publish_version_again
from core.datasets.lookup import find_dataset, require_dataset, require_datasets
from core.datasets.trash import bring_back, remove
from core.operations.plan import Effect, Touched
from core.pipelines.activation import activate
from core.pipelines.changes import Delete, Save, SetEnabled, require_free_name
from core.pipelines.cursors import forget_cursors
from core.pipelines.definition import Definition
from core.pipelines.deploy_effects import Deploy, start_first_runs
from core.pipelines.graph import require_no_sync
from core.pipelines.lookup import find_pipeline, require_pipeline
from core.pipelines.rules import require_destination
from core.pipelines.triggers import start_triggered_runs
from core.restricted.access import inherit_restriction
from core.runs.queue import ACTIVE, cancel, requeue


class PipelineUndo(BaseModel, frozen=True):
    """What goes back. A field left at its default stays as it is."""

    name: str
    id: int
    delete: bool = False
    revive: bool = False
    working: Definition | None = None
    redeploy: bool = False
    deployed_version: int | None = None
    enabled: bool | None = None
    cursors: list[tuple[int, str, int]] | None = None


class DatasetUndo(BaseModel, frozen=True):
    name: str
    id: int
    version: int | None = None  # the one to restore
    delete: bool = False
    revive: bool = False


class Undone(BaseModel):
    data_restored: bool
    run_ids: list[int]


class Undo(Effect, frozen=True):
    pipelines: list[PipelineUndo]
    datasets: list[DatasetUndo] = []
    cancelled_runs: list[int] = []
    keeps_data: bool = False  # so the earlier definitions' next runs may have other columns
    rebuilds: list[Deploy] = []

    def apply(self, transaction: Transaction) -> Undone:
        runs = (transaction.get_one(Run, run_id) for run_id in self.cancelled_runs)
        cancel(transaction, runs, "Its deploy was undone.")
        for dataset in self.datasets:
            if dataset.revive:
                require_no_sync(transaction, dataset.name)  # its snapshot would replace the rows
                bring_back(transaction, transaction.get_one(Dataset, dataset.id), dataset.name)
        wanted = [found for each in self.pipelines if (found := self._restore(transaction, each))]
        activated = activate(transaction, wanted)
        for _, unfinished, _ in activated.values():
            for run in (run for run in unfinished if run.state in ACTIVE):
                requeue(transaction, run)  # it holds the SQL that was undone
        self._restore_data(transaction)
        for definition in filter(None, (each.definition for each in activated.values())):
            _inherit_restriction(transaction, definition)
        started = start_first_runs(transaction, self.rebuilds, activated)
        return Undone(
            data_restored=bool(self.datasets), run_ids=[run.id for run in started.values()]
        )

    def kept_files(self) -> list[str]:
        return [name for step in self.rebuilds for name in step.kept_files()]

    def kept_versions(self) -> list[tuple[int, int]]:
        return [(each.id, each.version) for each in self.datasets if each.version]

    def touches(self) -> Touched:
        rebuilt = (step.destination for step in self.rebuilds if step.destination)
        return Touched(
            pipelines=[each.name for each in self.pipelines],
            datasets=[*(each.name for each in self.datasets), *rebuilt],
        )

    def _restore(
        self, transaction: Transaction, undo: PipelineUndo
    ) -> tuple[Pipeline, int | None] | None:
        """All but the Deployed version, which it gives if that is to change."""
        if undo.delete:
            Delete(name=undo.name).apply(transaction)
            return None
        if undo.revive:
            require_free_name(find_pipeline(transaction, undo.name))
            deleted = transaction.get_one(Pipeline, undo.id)
            deleted.deleted_at = deleted.deployed_version = None
        if undo.working:
            Save(definition=undo.working, is_new=False).apply(transaction)
        if undo.enabled is not None:
            SetEnabled(name=undo.name, enabled=undo.enabled).apply(transaction)
        pipeline = require_pipeline(transaction, undo.name)
        pipeline.may_reshape |= self.keeps_data and undo.redeploy
        return (pipeline, undo.deployed_version) if undo.redeploy else None

    def _restore_data(self, transaction: Transaction) -> None:
        ours = {each.name for each in self.pipelines}
        renumbered = {}
        for undo in self.datasets:
            dataset = require_dataset(transaction, undo.name)
            if undo.delete:
                remove(transaction, dataset)
            elif undo.version and not undo.revive:
                write = publish_version_again(transaction, dataset, undo.version)
                start_triggered_runs(transaction, dataset, write.partitions, besides=ours)
                renumbered[dataset.id, undo.version] = dataset.version
        for pipeline in (each for each in self.pipelines if each.cursors is not None):
            forget_cursors(transaction, pipeline.id, keeping=())
            transaction.add_all(
                Cursor(
                    pipeline_id=pipeline.id,
                    dataset_id=dataset_id,
                    partition=partition,
                    version=renumbered.get((dataset_id, version), version),
                )
                for dataset_id, partition, version in pipeline.cursors or ()
            )


def _inherit_restriction(transaction: Transaction, definition: Definition) -> None:
    """It may have been lifted while another definition was deployed."""
    sources = require_datasets(transaction, definition.datasets).values()
    if dataset := find_dataset(transaction, require_destination(definition).dataset):
        inherit_restriction(dataset, sources)
