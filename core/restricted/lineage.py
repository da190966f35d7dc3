"""What was built from a restricted dataset."""

from sqlmodel import Session, col, select

from core.catalog.tables import Dataset, Pipeline, PipelineVersion
from core.pipelines.definition import load_definition
from core.pipelines.graph import Edge, reachable

_RESTRICTED = select(Dataset.name).where(col(Dataset.restricted))
_EVER_DEPLOYED = (
    select(Pipeline.name, PipelineVersion.definition, PipelineVersion.destination)
    .join(PipelineVersion)
    .where(col(PipelineVersion.deployed_at).is_not(None))
)


def built_from(session: Session, *datasets: str) -> list[Edge]:
    """Versions that are no longer deployed count too, since what they wrote may still be there."""
    graph = dict.fromkeys(
        Edge(source, name, str(destination))
        for name, stored, destination in session.exec(_EVER_DEPLOYED)
        for source in load_definition(stored).datasets
    )
    return reachable(graph, *datasets)


def restricted_names(session: Session) -> set[str]:
    """The restricted datasets, and the pipelines whose runs may have read or written one."""
    datasets = set(session.exec(_RESTRICTED))
    if not datasets:
        return datasets
    writers = session.exec(_EVER_DEPLOYED.where(col(PipelineVersion.destination).in_(datasets)))
    readers = (edge.pipeline for edge in built_from(session, *datasets) if edge.source in datasets)
    return {*datasets, *(name for name, _, _ in writers), *readers}
