"""Storing a file processor's file."""

from sqlmodel import Session, select

from core.operations.definition import Operation
from core.resources.documents import Json
from core.resources.kind import Batch, Kind
from core.sources.folders.changes import (
    SaveProcessor,
    check_processor,
    create_file_processor,
)
from core.sources.folders.file_processor_format import NewProcessor, ProcessorFormat
from core.sources.folders.listing import list_files
from core.sources.folders.operations import list_file_processors
from core.sources.folders.tables import FileProcessor

_OWN = ("name", "folder", "pattern", "dataset", "settle_seconds")


class FileProcessors(ProcessorFormat, Kind[NewProcessor]):
    listed_by = list_file_processors

    def stored(self, session: Session) -> list[NewProcessor]:
        return [
            NewProcessor(**each.model_dump(include=set(_OWN)), **each.options)
            for each in session.exec(select(FileProcessor))
        ]

    def plain(self, definition: NewProcessor) -> Json:
        plain = super().plain(definition)
        return {name: plain[name] for name in _OWN if name in plain} | plain

    def needs(self, wanted: NewProcessor, current: NewProcessor | None) -> list[Operation]:
        return [create_file_processor]

    def plan(
        self, wanted: NewProcessor, current: NewProcessor | None, batch: Batch
    ) -> list[SaveProcessor]:
        workspace = batch.context.workspace
        list_files(workspace.settings, wanted.folder, wanted.pattern)
        with workspace.catalog.read() as session:
            check_processor(session, wanted)
        return [SaveProcessor(wanted=wanted, is_new=current is None)]


KIND = FileProcessors()
