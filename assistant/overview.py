"""The short picture of the workspace that the model starts from."""

from sqlmodel import col

from core.catalog.database import Catalog
from core.catalog.tables import Dataset, Pipeline
from core.datasets.lookup import ALL_DATASETS
from core.pipelines.lookup import ALL_PIPELINES
from prompts import render

_LISTED = 20
_COLUMNS_SHOWN = 25


def overview(catalog: Catalog) -> str:
    """The newest datasets and pipelines, so that its size does not grow with the workspace."""
    with catalog.read() as session:
        datasets = session.exec(
            ALL_DATASETS.order_by(col(Dataset.id).desc()).limit(_LISTED + 1)
        ).all()
        pipelines = session.exec(
            ALL_PIPELINES.order_by(col(Pipeline.id).desc()).limit(_LISTED + 1)
        ).all()
    return render(
        "workspace",
        datasets=datasets[:_LISTED],
        pipelines=pipelines[:_LISTED],
        columns_shown=_COLUMNS_SHOWN,
        more=max(len(datasets), len(pipelines)) > _LISTED,
    )
