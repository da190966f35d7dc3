"""What a catalog holds, as far as a backup cares."""

from sqlalchemy import inspect
from sqlmodel import Session, col, select

from core.apps.publication import unpublished_files
from core.catalog.tables import DatasetFile, FilePart, User


def is_in_use(session: Session) -> bool:
    """A server makes the admin when it first starts. This works at any migration."""
    has_tables = inspect(session.connection()).has_table("user")
    return has_tables and session.exec(select(User.id)).first() is not None


def required_files(session: Session) -> set[str]:
    """Those that nothing could compute again. A masked file is stored only as its parts."""
    whole = select(DatasetFile.name).where(col(DatasetFile.id).not_in(select(FilePart.file_id)))
    return {*session.exec(whole), *session.exec(select(FilePart.name)), *unpublished_files(session)}
