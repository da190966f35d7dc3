"""Finding one kind of thing by its name."""

from typing import Any, Generic, TypeVar

from sqlalchemy import bindparam
from sqlmodel import Session, SQLModel
from sqlmodel.sql.expression import SelectOfScalar

from core.errors import Refusal, did_you_mean

T = TypeVar("T", bound=SQLModel)


class ByName(Generic[T]):
    def __init__(self, noun: str, among: SelectOfScalar[T], missing: type[Refusal]) -> None:
        self._noun, self._missing = noun, missing
        name: Any = among.column_descriptions[0]["entity"].name
        self._one = among.where(name == bindparam("name"))
        self._names = among.with_only_columns(name)

    def find(self, session: Session, name: str) -> T | None:
        """A session sees one state of the catalog. So it asks only once for a thing that would
        show it if it were deleted."""
        found: T | None = session.info.get((self, name))
        if getattr(found, "deleted_at", True):
            found = session.exec(self._one, params={"name": name}).first()
            session.info[self, name] = found
        return found

    def require(self, session: Session, name: str) -> T:
        if found := self.find(session, name):
            return found
        raise self._missing(f"There is no {self._noun} `{name}`.", hint=self._hint(session, name))

    def _hint(self, session: Session, name: str) -> str | None:
        return did_you_mean(name, session.scalars(self._names))
