"""How the things that a change touches stood before and after it. The audit log stores this."""

from pydantic import BaseModel
from sqlalchemy import bindparam
from sqlmodel import Session, select

from core.catalog.tables import Cursor
from core.datasets.lookup import find_dataset
from core.operations.plan import Touched
from core.pipelines.lookup import find_pipeline

_CURSORS = select(Cursor.dataset_id, Cursor.partition, Cursor.version).where(
    Cursor.pipeline_id == bindparam("pipeline")
)


class PipelineStanding(BaseModel, frozen=True):
    id: int
    working_version: int
    deployed_version: int | None
    enabled: bool
    cursors: list[tuple[int, str, int]] = []


class DatasetStanding(BaseModel, frozen=True):
    id: int
    version: int
    rows: int


class Standing(BaseModel, frozen=True):
    """By name, with None where there was no such thing."""

    pipelines: dict[str, PipelineStanding | None]
    datasets: dict[str, DatasetStanding | None]


class Reversal(BaseModel, frozen=True):
    before: Standing
    after: Standing


def standing(session: Session, touched: Touched, *, with_cursors: bool = False) -> Standing:
    def of_pipeline(name: str) -> PipelineStanding | None:
        if not (pipeline := find_pipeline(session, name)):
            return None
        cursors = []
        if with_cursors and pipeline.deployed_version:
            found = session.connection().execute(_CURSORS, {"pipeline": pipeline.id})
            cursors = list(map(tuple, found))
        return PipelineStanding(**vars(pipeline), cursors=cursors)

    def of_dataset(name: str) -> DatasetStanding | None:
        dataset = find_dataset(session, name)
        return DatasetStanding(**vars(dataset)) if dataset else None

    return Standing(
        pipelines={name: of_pipeline(name) for name in touched.pipelines},
        datasets={name: of_dataset(name) for name in touched.datasets},
    )
