"""Whether anything was built on a change's data, which going back would discard."""

from datetime import datetime

from sqlmodel import Session, col, select

from core.catalog.tables import Dataset, DatasetVersion, Run, Trigger
from core.datasets.history import write_back_to
from core.datasets.lookup import find_dataset, layout_of, rows_unchanged_since
from core.datasets.table import Write
from core.datasets.versions import Action
from core.operations.basis import Reliance, on_data
from core.pipelines.definition import Definition
from core.pipelines.lookup import deployed_definition, find_pipeline
from core.runs.queue import UNFINISHED
from core.undo.definitions import CannotUndo
from core.undo.standing import Reversal


class Aftermath:
    """What has happened since a change. Its own work is what its first runs wrote and set off."""

    def __init__(self, session: Session, reversal: Reversal, moment: datetime) -> None:
        self._session, self._reversal, self._moment = session, reversal, moment
        self._deployed: dict[int | None, int | None] = {
            each.id: each.deployed_version for each in reversal.after.pipelines.values() if each
        }

    def later_work(self) -> str | None:
        """Why the data cannot go back, if it cannot."""
        if not self._reversal.after.datasets:
            return None
        for name in self._reversal.after.datasets:
            if reason := self._written_since(name):
                return reason
        for source in self.sources():
            if source.updated_at > self._moment:
                return f"{source.updated_by} has written the source `{source.name}` since."
        if not all(map(self._is_own, self.unfinished_runs())):
            return "Later runs are under way."
        return None

    def require_destination_untouched(self, revived: Definition | None, keeps_data: bool) -> None:
        """A deleted pipeline's cursors say what its destination held then."""
        if not (revived and revived.incremental_datasets and revived.destination):
            return
        name = revived.destination.dataset
        if name in self._reversal.after.datasets and not keeps_data:
            return
        dataset = find_dataset(self._session, name)
        if dataset is None or dataset.updated_at > self._moment:
            raise CannotUndo(
                f"`{revived.name}` reads only new rows, and `{name}` has changed since.",
                hint="Deploy it afresh, to a new destination.",
            )

    def sources(self) -> list[Dataset]:
        """The datasets outside the change whose writes start its pipelines."""
        pipelines = (find_pipeline(self._session, name) for name in self._reversal.after.pipelines)
        names = {
            source.dataset
            for pipeline in pipelines
            if pipeline and (definition := deployed_definition(self._session, pipeline))
            for source in definition.sources
            if source.trigger_on_update and source.dataset not in self._reversal.after.datasets
        }
        return [each for name in sorted(names) if (each := find_dataset(self._session, name))]

    def reliance(self, name: str) -> Reliance:
        dataset = find_dataset(self._session, name)
        return on_data(dataset) if dataset else Reliance(on="data", name=name)

    def unfinished_runs(self) -> list[Run]:
        ours = col(Run.pipeline_id).in_(self._deployed)
        return list(self._session.exec(select(Run).where(ours, col(Run.state).in_(UNFINISHED))))

    def _written_since(self, name: str) -> str | None:
        after, dataset = self._reversal.after.datasets[name], find_dataset(self._session, name)
        if after and (dataset is None or dataset.id != after.id):
            return f"`{name}` has been deleted since."
        if dataset is None:
            return None
        ours, has_run = after.version if after else 0, after != self._reversal.before.datasets[name]
        for version, run in self._session.exec(
            select(DatasetVersion, Run)
            .join(Run, col(Run.id) == DatasetVersion.run_id, isouter=True)
            .where(DatasetVersion.dataset_id == dataset.id, DatasetVersion.number > ours)
            .order_by(col(DatasetVersion.number))
            .execution_options(yield_per=100)
        ):
            is_own = version.action == Action.COMPACT or (run and self._is_own(run))
            is_later_deploy = has_run and run and run.trigger == Trigger.SYSTEM
            if not is_own or is_later_deploy or version.number != ours + 1:
                break
            ours, has_run = version.number, has_run or run is not None
        if rows_unchanged_since(self._session, dataset, ours) or self._is_back_at(dataset, ours):
            return None
        return f"{dataset.updated_by} has written `{name}` since, up to version {dataset.version}."

    def _is_back_at(self, dataset: Dataset, number: int) -> bool:
        """So that changes can be undone one after another, newest first."""
        return number >= dataset.oldest_version and changes_nothing(
            write_back_to(self._session, dataset, number), dataset
        )

    def _is_own(self, run: Run) -> bool:
        return (
            run.pipeline_id in self._deployed
            and run.pipeline_version in (None, self._deployed[run.pipeline_id])
            and run.trigger in (Trigger.SYSTEM, Trigger.EVENT)
            and run.queued_at >= self._moment
        )


def changes_nothing(write: Write, dataset: Dataset) -> bool:
    return not write.partitions and write.added == layout_of(dataset)
