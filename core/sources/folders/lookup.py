"""Finding file processors by name."""

from sqlmodel import Session, select

from core.errors import Refusal, did_you_mean
from core.sources.folders.tables import FileProcessor


class FileProcessorNotFound(Refusal):
    """No file processor has that name."""

    status = 404


def find_processor(session: Session, name: str) -> FileProcessor | None:
    return session.exec(select(FileProcessor).where(FileProcessor.name == name)).first()


def require_processor(session: Session, name: str) -> FileProcessor:
    if processor := find_processor(session, name):
        return processor
    raise FileProcessorNotFound(
        f"There is no file processor `{name}`.",
        hint=did_you_mean(name, session.exec(select(FileProcessor.name))),
    )
