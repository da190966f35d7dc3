"""Storing a pipeline's file as its next Working version."""

from sqlmodel import Session

from core.datasets.lookup import find_dataset
from core.operations.definition import Operation
from core.pipelines.changes import Save
from core.pipelines.definition import Definition
from core.pipelines.details import list_pipelines
from core.pipelines.graph import working_definitions
from core.pipelines.operations import create_pipeline, update_pipeline
from core.pipelines.pipeline_format import PipelineFormat
from core.resources.documents import Json
from core.resources.formats import trimmed
from core.resources.kind import Batch, Kind


class Pipelines(PipelineFormat, Kind[Definition]):
    listed_by = list_pipelines

    def stored(self, session: Session) -> list[Definition]:
        return working_definitions(session)

    def settled(self, wanted: Definition, current: Definition | None, batch: Batch) -> Definition:
        """SQL that means the same keeps its text, or the partitions it wrote would be outdated."""
        kept = {(each.name, trimmed(each.sql)): each for each in current.stages} if current else {}
        stages = [kept.get((each.name, trimmed(each.sql)), each) for each in wanted.stages]
        return wanted.model_copy(update={"stages": stages})

    def plain(self, definition: Definition) -> Json:
        plain = super().plain(definition)
        for source in plain.get("sources", ()):
            if source.get("alias") == source["dataset"]:
                del source["alias"]
        return plain

    def needs(self, wanted: Definition, current: Definition | None) -> list[Operation]:
        return [update_pipeline if current else create_pipeline]

    def plan(self, wanted: Definition, current: Definition | None, batch: Batch) -> list[Save]:
        with batch.context.workspace.catalog.read() as session:
            for name in wanted.datasets:
                find_dataset(session, name)  # which is how a restricted source is noticed
        return [Save(definition=wanted, is_new=current is None)]


KIND = Pipelines()
