"""Fixing what a run reads, and turning that into a job."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from sqlmodel import Session

from core.catalog.tables import Cursor, Dataset
from core.datasets.lookup import find_dataset, require_datasets
from core.datasets.table import Table, Write
from core.pipelines.cursors import unread_rows
from core.pipelines.definition import Definition
from core.pipelines.triggers import spelled_as_partitions
from core.runs.job import Job
from core.sql.placeholders import Value, Values, require_values
from core.workspace import Workspace

Version = tuple[int, int] | None


def version_of(dataset: Dataset | None) -> Version:
    return (dataset.id, dataset.version) if dataset else None


def versions_under(definition: Definition, find: Callable[[str], Dataset | None]) -> list[Version]:
    """The destination's, then each source's."""
    target = definition.destination.dataset if definition.destination else ""
    return [version_of(find(name)) for name in (target, *definition.datasets)]


@dataclass(frozen=True)
class Foreseen:
    """A source as the dry run of another pipeline, deployed with this one, leaves it."""

    table: Table
    write: Write


@dataclass(frozen=True)
class Pinned:
    """A definition, with the datasets that it touches as they all stood at one moment."""

    cursors_of: int  # a pipeline's id, or 0 to read every source from its start
    definition: Definition
    sources: dict[str, Dataset]
    destination: Dataset | None
    may_reshape: bool = False
    foreseen: Mapping[str, "Foreseen"] = field(default_factory=dict)

    @classmethod
    def now(cls, session: Session, definition: Definition, cursors_of: int = 0) -> "Pinned":
        target = definition.destination
        destination = find_dataset(session, target.dataset) if target else None
        sources = require_datasets(session, definition.datasets)
        return cls(cursors_of, definition, sources, destination)

    @property
    def source_versions(self) -> dict[str, int]:
        return {name: dataset.version for name, dataset in self.sources.items()}

    def run_values(self, given: Values) -> dict[str, Value]:
        return spelled_as_partitions(self.definition, self.sources, given)

    def whole_sources(self, workspace: Workspace) -> dict[str, Table]:
        tables = {
            name: self.foreseen[name].table if name in self.foreseen else workspace.table(dataset)
            for name, dataset in self.sources.items()
        }
        return {source.table_name: tables[source.dataset] for source in self.definition.sources}

    def job(
        self, workspace: Workspace, given: Values, rebuild: bool = False
    ) -> tuple[Job, list[Cursor]]:
        """The job, and the cursors to store along with its write."""
        definition = self.definition
        values = require_values(definition.value_names, given)
        tables, unread = self.whole_sources(workspace), []
        for source in definition.sources:
            if source.only_new_rows:
                name, dataset = source.table_name, self.sources[source.dataset]
                whole, foreseen = tables[name], self.foreseen.get(dataset.name)
                coming = foreseen.write if foreseen else None
                with workspace.catalog.read() as session:
                    found = unread_rows(
                        session, self.cursors_of, source, dataset, whole, values, rebuild, coming
                    )
                unread.append(found)
                tables[name] = found.rows
        job = Job.of(
            definition,
            tables,
            values,
            workspace.snapshots.table(self.destination) if self.destination else None,
            rebuild=rebuild,
            starts_cursors=bool(unread) and all(each.is_everything for each in unread),
            may_reshape=self.may_reshape,
        )
        return job, [cursor for each in unread for cursor in each.cursors]
