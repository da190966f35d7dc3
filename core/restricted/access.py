"""Who may read a restricted dataset. Every way to a dataset's files passes `require_readable`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlmodel import Session, col, select

from core.catalog.database import Catalog
from core.catalog.tables import Dataset, DatasetReader, Role, User
from core.errors import Refusal

ASK_AN_ADMIN = "An admin can name you as a reader, on the dataset's Sharing page."
_RESTRICTED = select(Dataset.id, Dataset.restricted_by).where(col(Dataset.restricted))

_reader: ContextVar[tuple[Catalog, int] | None] = ContextVar("reader", default=None)


class DatasetRestricted(Refusal):
    """The dataset is restricted, and you are not one of its readers."""

    status = 403


def hidden_ids(session: Session, user_id: int) -> set[int]:
    """The datasets that a user may not read. Whoever may read all the restricted sources of a
    dataset may read it too."""
    sources = dict(session.exec(_RESTRICTED).all())
    if (
        not sources
        or session.exec(select(User.role).where(User.id == user_id)).first() == Role.ADMIN
    ):
        return set()
    named = select(DatasetReader.dataset_id).where(DatasetReader.user_id == user_id)
    readable = set(session.exec(named))
    while more := {
        each for each in sources.keys() - readable if readable.issuperset(sources[each] or [each])
    }:
        readable |= more
    return sources.keys() - readable


@contextmanager
def _read_by(reader: tuple[Catalog, int] | None) -> Iterator[None]:
    token = _reader.set(reader)
    try:
        yield
    finally:
        _reader.reset(token)


@contextmanager
def reading_as(catalog: Catalog, user_id: int) -> Iterator[None]:
    """Outside such a block it is the engine that reads, as in a run."""
    with _read_by((catalog, user_id)):
        yield


@contextmanager
def only_counting() -> Iterator[None]:
    """For work that looks at a dataset's files, and tells none of their values."""
    with _read_by(None):
        yield


def hidden_from_reader(session: Session) -> set[int]:
    return hidden_ids(session, reader[1]) if (reader := _reader.get()) else set()


def is_readable(dataset: Dataset) -> bool:
    if not (dataset.restricted and (reader := _reader.get())):
        return True
    catalog, user_id = reader
    with catalog.read() as session:
        return dataset.id not in hidden_ids(session, user_id)


def require_readable(dataset: Dataset) -> None:
    if not is_readable(dataset):
        raise not_a_reader(dataset.name)


def not_a_reader(name: str) -> DatasetRestricted:
    said = f"`{name}` is restricted, and you are not one of its readers."
    return DatasetRestricted(said, hint=ASK_AN_ADMIN)


def inherit_restriction(dataset: Dataset, sources: Iterable[Dataset]) -> None:
    """One that was restricted by itself stays so: its sources' readers are not let in."""
    restricted = {each.id for each in sources if each.restricted and each.id != dataset.id}
    if restricted and (dataset.restricted_by or not dataset.restricted):
        dataset.restricted = True
        dataset.restricted_by = sorted(restricted.union(dataset.restricted_by or ()))
