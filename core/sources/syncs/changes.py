"""Creating and changing syncs. Neither starts one, nor restarts one that runs."""

import secrets

from pydantic import BaseModel

from core.catalog.database import Transaction
from core.catalog.tables import Role
from core.datasets.lookup import find_dataset
from core.datasets.table import Table
from core.errors import Forbidden, InvalidArguments, NameTaken, Problem
from core.operations.basis import Reliance, Stale, on_connection, on_sync
from core.operations.definition import Caller, Context, change
from core.operations.plan import Effect, Plan, Preview
from core.restricted.connections import require_open_connection
from core.sources.connections.lookup import open_connector, require_connection
from core.sources.connectors.capture import CaptureUnavailable
from core.sources.connectors.connector import AnyConnector, SourceTable
from core.sources.syncs.assignment import author_of
from core.sources.syncs.card import what_it_does
from core.sources.syncs.definition import ReadMode, SyncDefinition, SyncedTable, WriteMode
from core.sources.syncs.layouts import check_table
from core.sources.syncs.log import note
from core.sources.syncs.lookup import definition_of, find_sync, require_sync
from core.sources.syncs.progress import Progress
from core.sources.syncs.source import Source
from core.sources.syncs.tables import Sync, SyncState
from core.sources.syncs.uses import record_uses, require_datasets_free
from core.sources.syncs.widening import fitted
from core.workspace import Workspace


class SavedSync(BaseModel):
    name: str
    revision: int
    keys: dict[str, list[str]]


def new_label(name: str) -> str:
    return f"sluicegate_{name[:32]}_{secrets.token_hex(4)}"


class SaveSync(Effect, frozen=True):
    definition: SyncDefinition
    keys: dict[str, list[str]]
    consequences: list[str]

    def apply(self, transaction: Transaction) -> SavedSync:
        definition = self.definition
        require_datasets_free(transaction, definition)
        for name in filter(None, (definition.connection, definition.target)):
            require_connection(transaction, name)
        sync = find_sync(transaction, definition.name) or Sync(
            name=definition.name,
            definition="",
            progress=Progress().model_dump_json(),
            label=new_label(definition.name),
        )
        verb = "changed its definition" if sync.revision else "created it"
        sync.definition, sync.revision = definition.model_dump_json(), sync.revision + 1
        sync.last_change = f"{transaction.actor} {verb}"
        transaction.add(sync)
        transaction.flush()
        record_uses(transaction, sync)
        note(transaction, sync, f"{sync.last_change}.")
        return SavedSync(name=sync.name, revision=sync.revision, keys=self.keys)


def require_approved_target(
    caller: Caller, wanted: SyncDefinition, current: SyncDefinition | None
) -> None:
    """A connection that was made for reading may well be able to write, and that has no undo."""

    def written(definition: SyncDefinition | None) -> set[tuple[str, str, WriteMode]]:
        if not (definition and definition.target):
            return set()
        tables = map(definition.destination_of, definition.tables)
        return {(definition.target, table, definition.write_mode) for table in tables}

    if caller.role != Role.ADMIN and written(wanted) - written(current):
        raise Forbidden(
            f"Only an admin can choose which tables a sync writes in `{wanted.target}`, and how.",
            hint="Once one has, an editor can change the rest of the sync, and run it.",
        )


def planned(
    workspace: Workspace,
    definition: SyncDefinition,
    connector: AnyConnector | None,
    target: AnyConnector | None = None,
) -> SaveSync:
    """Discovers the tables, and refuses what could not be copied."""
    definition = definition.settled(can_capture=bool(connector and connector.captures_changes))
    for name in filter(None, (definition.connection, definition.target)):
        require_open_connection(workspace.catalog, name)
    if target and not target.is_target:
        raise InvalidArguments(
            f"A sync cannot write to {target.title}, as `{definition.target}` is."
        )
    if connector and definition.captures_changes and not connector.captures_changes:
        raise CaptureUnavailable(
            f"{connector.title} has no change capture.", hint="Use `read_mode: snapshot_only`."
        )
    layouts = Source(workspace, connector).discover(definition.tables)
    for table, layout in zip(definition.tables, layouts, strict=True):
        check_table(definition, table, layout)
        if definition.read_mode == ReadMode.CDC_ONLY and not definition.target:
            _require_fitting_dataset(workspace, definition.name, table, layout)
    if connector and definition.captures_changes:
        inserts_only = definition.write_mode == WriteMode.APPEND
        connector.capture("sluicegate_check").check(layouts, inserts_only=inserts_only)
    return SaveSync(
        definition=definition,
        keys={layout.name: layout.key for layout in layouts},
        consequences=what_it_does(definition, layouts),
    )


def _require_fitting_dataset(
    workspace: Workspace, sync_name: str, table: SyncedTable, layout: SourceTable
) -> None:
    """One that the sync itself wrote is read again when its table gains a column."""
    with workspace.catalog.read() as session:
        dataset = find_dataset(session, table.dataset_name)
    if dataset and dataset.updated_by != author_of(sync_name):
        stored = workspace.snapshots.table(dataset)
        with workspace.interactive.connection() as connection:
            fitted(connection, table, stored, Table(layout.stored_columns))


def _plan(context: Context, definition: SyncDefinition, existing: Sync | None) -> Plan[SaveSync]:
    workspace = context.workspace
    with workspace.catalog.read() as session:
        require_datasets_free(session, definition)
        ends = [
            require_connection(session, name) if name else None
            for name in (definition.connection, definition.target)
        ]
    source, target = (open_connector(workspace, end) if end else None for end in ends)
    effect = planned(workspace, definition, source, target)
    current = definition_of(existing) if existing else None
    require_approved_target(context.caller, definition, current)
    when = (
        "It takes effect at the next start." if existing else "Nothing is copied until it starts."
    )
    warnings = []
    if (
        existing
        and existing.state == SyncState.PAUSED
        and definition_of(existing) != effect.definition
    ):
        message = "The paused sync can then no longer be resumed, only stopped and started."
        warnings.append(Problem(code="LIFECYCLE_INCOMPATIBLE_REVISION", message=message))
    preview = Preview(
        summary=f"{'Change' if existing else 'Create'} sync `{definition.name}`",
        consequences=[*effect.consequences, when],
        warnings=warnings,
        definition=effect.definition.model_dump(mode="json", exclude_defaults=True),
        previous_definition=existing
        and definition_of(existing).model_dump(mode="json", exclude_defaults=True),
    )
    itself = on_sync(existing) if existing else Reliance(on="sync", name=definition.name)
    basis = [itself, *(on_connection(end) for end in ends if end)]
    return Plan[SaveSync](preview=preview, effect=effect, basis=basis)


@change(chat=True, agents=False)
def create_sync(context: Context, arguments: SyncDefinition) -> Plan[SaveSync]:
    """Define a copy of tables into datasets or a PostgreSQL target. start_sync runs it."""
    with context.workspace.catalog.read() as session:
        if find_sync(session, arguments.name):
            raise NameTaken(f"There is already a sync `{arguments.name}`.")
    return _plan(context, arguments, None)


class Revised(SyncDefinition):
    expected_revision: int | None = None


@change(chat=True, agents=False)
def update_sync(context: Context, arguments: Revised) -> Plan[SaveSync]:
    """Replace its definition. It takes effect at the next start."""
    with context.workspace.catalog.read() as session:
        existing = require_sync(session, arguments.name)
    if arguments.expected_revision not in (None, existing.revision):
        raise Stale(f"Sync `{existing.name}` changed in the meantime: {existing.last_change}.")
    definition = SyncDefinition(**arguments.model_dump(exclude={"expected_revision"}))
    return _plan(context, definition, existing)
