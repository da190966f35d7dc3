"""Managing connections, testing them, and finding their tables."""

import time
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlmodel import Session

from core.catalog.database import Transaction
from core.catalog.tables import Role
from core.errors import NameTaken
from core.names import Name, Named, Nothing, Strict
from core.operations.basis import Stale, on_connection
from core.operations.definition import Context, change, read
from core.operations.plan import Done, Effect, Plan, Preview
from core.sources.connections.changes import SaveConnection, planned, public_definition
from core.sources.connections.definition import ConnectionDefinition, parsed_config
from core.sources.connections.lookup import (
    all_connections,
    find_connection,
    open_connector,
    require_connection,
)
from core.sources.connections.tables import Connection
from core.sources.connections.usage import Users, require_unused, users_of
from core.sources.connectors.connector import Connector, SourceTable
from core.sources.connectors.installed import installed_connectors, secret_fields
from core.sources.syncs.definition import MAX_TABLES, SourceName


class ConnectorDetails(BaseModel):
    name: str
    title: str
    captures_changes: bool
    is_target: bool
    secrets: list[str]
    config_schema: dict[str, Any]


class ConnectorList(BaseModel):
    connectors: list[ConnectorDetails]


@read(chat=True, agents=True)
def list_connectors(context: Context, arguments: Nothing) -> ConnectorList:
    """Kinds of connection, and their config."""
    return ConnectorList(
        connectors=[
            ConnectorDetails(
                name=name,
                title=kind.title,
                captures_changes=kind.captures_changes,
                is_target=kind.is_target,
                secrets=secret_fields(kind),
                config_schema=kind.config_type.model_json_schema(),
            )
            for name, kind in installed_connectors().items()
        ]
    )


@change(chat=True, agents=False, role=Role.ADMIN)
def create_connection(context: Context, arguments: ConnectionDefinition) -> Plan[SaveConnection]:
    """Connect a database or API. Never ask for a password: it is typed on the card."""
    with context.workspace.catalog.read() as session:
        if find_connection(session, arguments.name):
            raise NameTaken(f"There is already a connection `{arguments.name}`.")
    return planned(context.workspace, arguments)


class ConnectionUpdate(ConnectionDefinition):
    expected_revision: int | None = None
    same_database: bool = Field(False, description="It has moved, so syncs keep their positions.")


@change(chat=True, agents=False, role=Role.ADMIN)
def update_connection(context: Context, arguments: ConnectionUpdate) -> Plan[SaveConnection]:
    """Replace its config. A secret that is left out is kept, unless the host, port, user or URL
    changes. One that is null is removed."""
    plan = planned(context.workspace, arguments, same_database=arguments.same_database)
    with context.workspace.catalog.read() as session:
        stored = require_connection(session, arguments.name)
    if arguments.expected_revision not in (None, stored.revision):
        raise Stale(f"Connection `{stored.name}` changed in the meantime: {stored.last_change}.")
    return plan


class DeleteConnection(Effect, frozen=True):
    name: str

    def apply(self, transaction: Transaction) -> Done:
        require_unused(transaction, self.name)
        transaction.delete(require_connection(transaction, self.name))
        return Done()


@change(chat=True, agents=False, role=Role.ADMIN)
def delete_connection(context: Context, arguments: Named) -> Plan[DeleteConnection]:
    """Delete an unused one."""
    with context.workspace.catalog.read() as session:
        connection = require_connection(session, arguments.name)
        require_unused(session, connection.name)
    return Plan[DeleteConnection](
        preview=Preview(
            summary=f"Delete the connection `{connection.name}`",
            consequences=["Its stored secrets are deleted with it. This cannot be undone."],
            destructive=True,
        ),
        effect=DeleteConnection(name=connection.name),
        basis=[on_connection(connection)],
    )


class ConnectionSummary(BaseModel):
    name: str
    connector: str
    address: str
    revision: int
    updated_at: datetime
    updated_by: str
    used_by: Users


class ConnectionList(BaseModel):
    connections: list[ConnectionSummary]


@read(chat=True, agents=True, role=Role.EDITOR)
def list_connections(context: Context, arguments: Nothing) -> ConnectionList:
    """Databases and APIs that can be read."""
    with context.workspace.catalog.read() as session:
        found = all_connections(session)
        return ConnectionList(connections=[_summary(context, session, each) for each in found])


class ConnectionDetails(ConnectionSummary):
    config: dict[str, Any]
    secrets: list[str] = Field(description="Which secrets are stored. None is ever given back.")
    definition: dict[str, Any]


@read(chat=True, agents=True, role=Role.EDITOR)
def get_connection(context: Context, arguments: Named) -> ConnectionDetails:
    """Its config, without secrets."""
    with context.workspace.catalog.read() as session:
        connection = require_connection(session, arguments.name)
        return ConnectionDetails(
            **dict(_summary(context, session, connection)),
            config=connection.config,
            secrets=sorted(context.workspace.vault.unseal(connection.sealed)),
            definition=public_definition(connection),
        )


class Tested(BaseModel):
    name: str
    answer: str
    seconds: float


@read(chat=True, agents=True, role=Role.EDITOR)
def test_connection(context: Context, arguments: Named) -> Tested:
    """Try to sign in."""
    connector, started = _connector(context, arguments.name), time.monotonic()
    answer = connector.test()
    return Tested(name=arguments.name, answer=answer, seconds=round(time.monotonic() - started, 3))


class Discovery(Strict):
    connection: Name
    tables: list[SourceName] | None = Field(None, max_length=MAX_TABLES, description="Only these.")


class Discovered(BaseModel):
    tables: list[SourceTable]


@read(chat=True, agents=True, role=Role.EDITOR)
def discover_tables(context: Context, arguments: Discovery) -> Discovered:
    """A connection's tables, columns and keys."""
    return Discovered(tables=_connector(context, arguments.connection).discover(arguments.tables))


def _connector(context: Context, name: str) -> Connector[Any]:
    with context.workspace.catalog.read() as session:
        connection = require_connection(session, name)
    return open_connector(context.workspace, connection)


def _summary(context: Context, session: Session, connection: Connection) -> ConnectionSummary:
    address = "(its connector is not installed)"
    if kind := installed_connectors().get(connection.connector):
        address = kind(parsed_config(kind, connection.config), context.workspace.settings).address
    users = users_of(session, connection.name)
    return ConnectionSummary(**vars(connection), address=address, used_by=users)
