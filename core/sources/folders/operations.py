"""Listing and describing file processors."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlmodel import Session, col, func, select

from core.errors import Problem, Refusal
from core.names import Named, Nothing
from core.operations.definition import Context, read
from core.sources.folders.listing import list_files
from core.sources.folders.lookup import require_processor
from core.sources.folders.tables import FileProcessor, FileState, ProcessedFile
from core.sources.folders.watcher import waiting_files


class ProcessorSummary(BaseModel):
    name: str
    folder: str
    pattern: str
    dataset: str
    options: dict[str, Any]
    settle_seconds: float
    enabled: bool
    problem: Problem | None = Field(description="Why the folder cannot be read.")
    loaded: int
    set_aside: int


class ProcessorList(BaseModel):
    file_processors: list[ProcessorSummary]


@read(chat=False, agents=False)
def list_file_processors(context: Context, arguments: Nothing) -> ProcessorList:
    """List the file processors, with how many files each has loaded and set aside."""
    with context.workspace.catalog.read() as session:
        found = session.exec(select(FileProcessor).order_by(FileProcessor.name)).all()
        return ProcessorList(file_processors=[_summary(session, each) for each in found])


class FileOutcome(BaseModel):
    name: str
    state: FileState
    at: datetime
    error: Problem | None
    version: int | None = Field(description="The version that last loaded a file of this name.")
    rows: int | None
    notes: list[str]


class ProcessorDetails(ProcessorSummary):
    waiting: list[str] = Field(description="The files that are still to load, in order.")
    files: list[FileOutcome] = Field(description="Those not loaded first, then the newest.")


class Inspection(Named):
    limit: int = Field(100, ge=1, le=10_000, description="How many files to list.")


@read(chat=False, agents=False)
def get_file_processor(context: Context, arguments: Inspection) -> ProcessorDetails:
    """A file processor, the files that wait for it, and what became of the others."""
    workspace, listed = context.workspace, []
    with workspace.catalog.read() as session:
        processor = require_processor(session, arguments.name)
        with suppress(Refusal):  # which `problem` gives
            listed = list_files(workspace.settings, processor.folder, processor.pattern)
        records = session.exec(
            select(ProcessedFile)
            .where(ProcessedFile.processor_id == processor.id)
            .order_by(col(ProcessedFile.state) == FileState.LOADED, col(ProcessedFile.at).desc())
            .limit(arguments.limit)
        )
        files = [FileOutcome(**vars(record)) for record in records]
        waiting = waiting_files(session, processor, listed)[: arguments.limit]
        return ProcessorDetails(
            **dict(_summary(session, processor)),
            waiting=[file.name for file in waiting],
            files=files,
        )


def _summary(session: Session, processor: FileProcessor) -> ProcessorSummary:
    states = select(ProcessedFile.state, func.count()).group_by(ProcessedFile.state)
    counts = dict(session.exec(states.where(ProcessedFile.processor_id == processor.id)).all())
    return ProcessorSummary(
        **vars(processor),
        loaded=counts.get(FileState.LOADED, 0),
        set_aside=counts.get(FileState.SET_ASIDE, 0),
    )
