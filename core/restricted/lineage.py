"""What was built from a restricted dataset."""

from sqlmodel import Session, col, select

from core.catalog.tables import App, Dataset, Pipeline, PipelineVersion
from core.pipelines.definition import load_definition
from core.pipelines.graph import Edge, reachable
from core.sources.syncs.tables import Sync, SyncUse, Use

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
    apps = (
        Edge(source, app.name, output, is_app=True)
        for app in session.exec(select(App))
        for source in app.ever_read
        for output in app.outputs
    )
    return reachable((*graph, *apps), *datasets)


def makers_over(session: Session, datasets: set[str]) -> dict[str, str]:
    """The pipelines, apps and syncs that may have read or written one of these, and which one."""
    if not datasets:
        return {}
    writers = session.exec(_EVER_DEPLOYED.where(col(PipelineVersion.destination).in_(datasets)))
    readers = (edge for edge in built_from(session, *datasets) if edge.source in datasets)
    apps = session.exec(select(App.name, App.outputs))
    uses = select(Sync.name, SyncUse.name).join(SyncUse).where(SyncUse.use != Use.CONNECTION)
    return {
        **dict(session.exec(uses.where(col(SyncUse.name).in_(datasets))).all()),
        **{name: output for name, outputs in apps for output in datasets.intersection(outputs)},
        **{name: str(destination) for name, _, destination in writers},
        **{edge.pipeline: edge.source for edge in readers},
    }


def restricted_names(session: Session) -> set[str]:
    """The restricted datasets, and what may have read or written one."""
    datasets = set(session.exec(_RESTRICTED))
    return datasets | makers_over(session, datasets).keys()
