"""Reading the whole graph, in a number of catalog queries that does not grow with it."""

from pydantic import BaseModel

from core.landscape.datasets import add_datasets
from core.landscape.ghosts import add_ghosts
from core.landscape.graph import Edge, Graph, Node
from core.landscape.runnables import add_apps, add_pipelines
from core.landscape.sources import add_connections, add_file_processors, add_syncs, add_webhooks
from core.names import Nothing
from core.operations.definition import Context, read
from core.sources.connections.operations import list_connections

_PARTS = (add_datasets, add_webhooks, add_file_processors, add_syncs, add_pipelines, add_apps)


class Landscape(BaseModel):
    nodes: list[Node]
    edges: list[Edge]


@read(chat=False, agents=False)
def get_landscape(context: Context, arguments: Nothing) -> Landscape:
    """Every source, dataset, pipeline and app with its state, what reads and produces what, and
    what your own waiting cards would add."""
    graph = Graph()
    with context.workspace.catalog.read() as session:
        for add in _PARTS:
            add(session, graph)
        add_connections(session, graph, with_unused=list_connections.admits(context.caller))
        add_ghosts(session, graph, context.caller.user_id)
    return Landscape(
        nodes=[graph.nodes[key] for key in sorted(graph.nodes)],
        edges=[graph.edges[key] for key in sorted(graph.edges)],
    )
