"""Every dataset's columns at once, for completion and for browsing."""

from pydantic import BaseModel

from core.catalog.tables import Dataset
from core.datasets.lookup import ALL_DATASETS
from core.names import Nothing
from core.operations.definition import Context, read
from core.sql.columns import Column


class Schema(BaseModel):
    name: str
    columns: list[Column]


class Schemas(BaseModel):
    datasets: list[Schema]


@read(chat=False, agents=False)
def list_columns(context: Context, arguments: Nothing) -> Schemas:
    """The columns of every dataset."""
    with context.workspace.catalog.read() as session:
        datasets = session.exec(ALL_DATASETS.order_by(Dataset.name))
        return Schemas(datasets=[Schema(**vars(each)) for each in datasets])
