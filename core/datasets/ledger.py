"""Reading the catalog's record of which version added and removed each file."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import JSON, FunctionElement, bindparam, union_all
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlmodel import Session, col, func, select

from core.catalog.tables import DatasetFile, DatasetVersion
from core.datasets.table import DataFile

COMPACT = "compact"


class _Json(FunctionElement[Any]):
    type, inherit_cache = JSON(), True


@compiles(_Json)
def _as_it_is(element: _Json, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(_Json, "postgresql")
def _parsed(element: _Json, compiler: SQLCompiler, **options: Any) -> str:
    """PostgreSQL reads no part of a document that has a NUL, as a range of text may."""
    return f"replace({_as_it_is(element, compiler, **options)}, 'u0000', 'u0001')::json"


DESCRIBED: Any = _Json(col(DatasetFile.description))
# Files are read in the order they came. One that stands in for another says so in its description.
_PLACE = func.coalesce(DESCRIBED["place"].as_integer(), DatasetFile.id).label("place")
_ADDED_BY_THEN = select(DatasetFile.name, DatasetFile.description, _PLACE).where(
    DatasetFile.dataset_id == bindparam("dataset"),
    # The sum keeps the planner off the index by `added_in`, which would walk all of history.
    col(DatasetFile.added_in) + 0 <= bindparam("version"),
)
_LISTED = union_all(
    _ADDED_BY_THEN.where(col(DatasetFile.removed_in).is_(None)),
    _ADDED_BY_THEN.where(col(DatasetFile.removed_in) > bindparam("version")),
).order_by("place")
_PLACE_OF = select(_PLACE).where(DatasetFile.name == bindparam("file")).limit(1)


def files_at(
    session: Session, dataset_id: int, version: int, known: Iterable[DataFile] = ()
) -> list[DataFile]:
    """A version's files in the order of their rows. The known ones need no parsing."""
    parsed = {file.name: file for file in known}
    found = session.connection().execute(_LISTED, {"dataset": dataset_id, "version": version})
    return [parsed.get(name) or DataFile.model_validate_json(text) for name, text, _ in found]


def description(session: Session, file: DataFile, in_place_of: str | None) -> str:
    """A file as the catalog stores it."""
    if in_place_of is None:
        return file.model_dump_json()
    place = session.connection().execute(_PLACE_OF, {"file": in_place_of}).scalar()
    return json.dumps(file.model_dump(mode="json") | {"place": place})


def written_between(step: Any, dataset_id: int, after: Any, last: int) -> list[Any]:
    """Conditions for the files whose `step`, `added_in` or `removed_in`, was a write in that span.

    Compaction only moves rows, so it is the files of writes that say which rows came and went.
    """
    return [
        DatasetFile.dataset_id == dataset_id,
        step > after,
        step <= last,
        DatasetVersion.dataset_id == dataset_id,
        DatasetVersion.number == step,
        DatasetVersion.action != COMPACT,
    ]


class NetChange(NamedTuple):
    added: list[DataFile]
    removed: list[DataFile]


def net_change(session: Session, dataset_id: int, after: Any, last: int, *only: Any) -> NetChange:
    """The rows that writes brought and took away. What a restore has reversed is in neither."""

    def files(step: Any) -> list[DataFile]:
        found = select(DatasetFile.description).where(
            *written_between(step, dataset_id, after, last), *only
        )
        ordered = session.exec(found.order_by(col(DatasetFile.id)))
        return [DataFile.model_validate_json(text) for text in ordered]

    added, removed = files(DatasetFile.added_in), files(DatasetFile.removed_in)
    by_name = {file.name: file for file in (*added, *removed)}
    came, went = (Counter(file.name for file in side) for side in (added, removed))
    return NetChange(
        [by_name[name] for name in (came - went).elements()],
        [by_name[name] for name in (went - came).elements()],
    )
