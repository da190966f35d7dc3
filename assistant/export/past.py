"""How datasets and pipelines stood at an earlier moment, by the audit log and the kept versions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import String, cast
from sqlmodel import Session, col, func, or_, select

from core.catalog.tables import (
    AuditEntry,
    Dataset,
    DatasetKind,
    DatasetVersion,
    Pipeline,
    PipelineVersion,
)
from core.datasets.history import VersionNotKept
from core.errors import LimitExceeded
from core.operations.plan import Touched
from core.pipelines.definition import Definition, load_definition
from core.undo.standing import PipelineStanding, Reversal, Standing, standing

MAX_NAMES = 200


class Scope(NamedTuple):
    datasets: list[str]
    pipelines: list[str]


def scope_of(session: Session, words: set[str]) -> Scope:
    """What the words name, the pipelines that use those datasets, and all that these use."""
    uses: dict[str, set[str]] = {}
    saved = select(Pipeline.name, PipelineVersion.definition, PipelineVersion.destination)
    for name, stored, destination in session.exec(saved.join(PipelineVersion)):
        used = (*load_definition(stored).datasets, destination)
        uses.setdefault(name, set()).update(filter(None, used))
    pipelines = sorted(name for name, used in uses.items() if words & {name, *used})
    datasets = words.intersection(session.exec(select(Dataset.name)))
    datasets = datasets.union(*(uses[name] for name in pipelines))
    if len(datasets) + len(pipelines) > MAX_NAMES:
        raise LimitExceeded(f"A transcript may hold up to {MAX_NAMES} datasets and pipelines.")
    return Scope(sorted(datasets), pipelines)


class Kept(NamedTuple):
    dataset: Dataset
    version: int


@dataclass(frozen=True)
class Past:
    session: Session
    moment: datetime

    def dataset(self, name: str) -> Kept | None:
        then = next(each.datasets[name] for each in self._befores(name) if name in each.datasets)
        if then is None:
            return None
        dataset = self.session.get(Dataset, then.id)
        if dataset and dataset.kind != DatasetKind.MATERIALIZED:
            return Kept(dataset, dataset.version)
        version = self.session.exec(
            select(func.max(DatasetVersion.number)).where(
                DatasetVersion.dataset_id == then.id, DatasetVersion.written_at < self.moment
            )
        ).one()
        if dataset and not version and dataset.oldest_version == 1:
            return None  # a run or a webhook made it later
        if not dataset or (version or 0) < dataset.oldest_version:
            raise VersionNotKept(f"`{name}` is no longer kept as it was during the conversation.")
        return Kept(dataset, version)

    def pipeline(self, name: str) -> PipelineStanding | None:
        return next(each.pipelines[name] for each in self._befores(name) if name in each.pipelines)

    def later_changes(self, name: str) -> Iterable[AuditEntry]:
        """Those that touched or mention the name, oldest first."""
        mentions = or_(
            cast(AuditEntry.reversal, String).contains(f'"{name}"', autoescape=True),
            col(AuditEntry.summary).contains(f"`{name}`", autoescape=True),
        )
        later = select(AuditEntry).where(AuditEntry.at >= self.moment, mentions)
        return self.session.exec(later.order_by(col(AuditEntry.id)).execution_options(yield_per=50))

    def _befores(self, name: str) -> Iterator[Standing]:
        """What the next change found is how it stood. With no later change, it still does."""
        for entry in self.later_changes(name):
            if entry.reversal:
                yield Reversal.model_validate(entry.reversal).before
        yield standing(self.session, Touched(pipelines=[name], datasets=[name]))


def versions_of(session: Session, pipeline: PipelineStanding) -> list[Definition]:
    saved = select(PipelineVersion.definition).where(
        PipelineVersion.pipeline_id == pipeline.id,
        PipelineVersion.number <= pipeline.working_version,
    )
    return list(map(load_definition, session.exec(saved.order_by(col(PipelineVersion.number)))))
