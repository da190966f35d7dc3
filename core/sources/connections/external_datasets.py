"""Making a connection's table a dataset that holds no rows of its own."""

from pydantic import BaseModel, Field

from core.catalog.database import Transaction
from core.catalog.tables import Dataset, DatasetKind
from core.datasets.in_place import point_at
from core.datasets.lookup import find_dataset
from core.errors import NameTaken, counted
from core.names import Name, Strict
from core.operations.basis import Reliance, on_connection, on_schema
from core.operations.definition import Context, change
from core.operations.plan import SAMPLE_ROWS, Effect, Plan, Preview, Touched
from core.pipelines.graph import require_writable
from core.restricted.access import require_readable
from core.restricted.connections import require_open_connection
from core.sources.connections.external import ExternalSource
from core.sources.connections.lookup import require_connection
from core.sources.connections.tables import Connection
from core.sources.syncs.definition import SourceName
from core.sql.columns import Column
from core.sql.results import fetch


class ExternalDataset(Strict):
    name: Name
    connection: Name
    table: SourceName
    cache_seconds: int = Field(0, ge=0, le=86_400, description="How long a read is reused.")
    replace: bool = Field(False, description="Change an external dataset of this name.")


class Linked(BaseModel):
    name: str
    rows: int
    columns: list[Column]


class Link(Effect, frozen=True):
    source: ExternalSource
    found: Linked
    is_new: bool

    def apply(self, transaction: Transaction) -> Linked:
        found, location = self.found, self.source.model_dump()
        point_at(transaction, found.name, DatasetKind.EXTERNAL, location, found.columns, found.rows)
        return found

    def touches(self) -> Touched | None:
        return Touched(datasets=[self.found.name]) if self.is_new else None


@change(chat=True, agents=False)
def create_external_dataset(context: Context, arguments: ExternalDataset) -> Plan[Link]:
    """Query a connection's table live. Each query or run reads all of it, so sync a large one."""
    return plan_external(context, arguments)


def plan_external(
    context: Context, arguments: ExternalDataset, connection: Connection | None = None
) -> Plan[Link]:
    """`connection` stands for one that the same change stores."""
    with context.workspace.catalog.read() as session:
        dataset = find_dataset(session, arguments.name)
        if not dataset:
            require_writable(session, arguments.name)
    if dataset and not (arguments.replace and dataset.kind == DatasetKind.EXTERNAL):
        raise NameTaken(
            f"There is already a dataset `{dataset.name}`.",
            hint="Choose another name, or set `replace` if that one is external.",
        )
    return plan_link(
        context, arguments.name, dataset, ExternalSource(**arguments.model_dump()), connection
    )


def plan_link(
    context: Context,
    name: str,
    dataset: Dataset | None,
    source: ExternalSource,
    connection: Connection | None = None,
) -> Plan[Link]:
    """It reads the whole table, since only all of the values settle some columns' types."""
    workspace, sample = context.workspace, None
    if dataset:
        require_readable(dataset)
    with workspace.catalog.read() as session:
        connection = connection or require_connection(session, source.connection)
    require_open_connection(workspace.catalog, connection.name)
    table = workspace.external.read(workspace, connection, source.table)
    if context.makes_card:
        with workspace.interactive.connection() as database:
            sample = fetch(database, workspace.store.scan(table), SAMPLE_ROWS)
    reused = f"at most once in {counted(source.cache_seconds, 'second')}"
    preview = Preview(
        summary=f"Read `{source.table}` of `{connection.name}` as the external dataset `{name}`",
        consequences=[
            f"Queries and runs read all of its rows, now {table.rows:,}, from the source, "
            f"{reused if source.cache_seconds else 'each time'}.",
            "It keeps no history, and triggers no pipeline.",
        ],
        sample=sample,
    )
    found = Linked(name=name, rows=table.rows, columns=list(table.columns))
    own = on_schema(dataset) if dataset else Reliance(on="schema", name=name)
    return Plan[Link](
        preview=preview,
        basis=[own, on_connection(connection)],
        effect=Link(source=source, found=found, is_new=dataset is None),
    )
