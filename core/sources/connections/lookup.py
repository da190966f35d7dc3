"""Finding a connection, and making its connector."""

from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from sqlmodel import Session, select

from core.errors import InvalidArguments, Refusal, did_you_mean
from core.sources.connections.discretion import discreet
from core.sources.connections.tables import Connection
from core.sources.connectors.connector import Connector
from core.sources.connectors.installed import require_connector

if TYPE_CHECKING:
    from core.workspace import Workspace


class ConnectionNotFound(Refusal):
    """No connection has that name."""

    status = 404


def find_connection(session: Session, name: str) -> Connection | None:
    return session.exec(select(Connection).where(Connection.name == name)).first()


def all_connections(session: Session) -> list[Connection]:
    return list(session.exec(select(Connection).order_by(Connection.name)))


def require_connection(session: Session, name: str) -> Connection:
    if connection := find_connection(session, name):
        return connection
    names = session.exec(select(Connection.name))
    raise ConnectionNotFound(f"There is no connection `{name}`.", hint=did_you_mean(name, names))


def open_connector(workspace: "Workspace", connection: Connection) -> Connector[Any]:
    """It contacts nothing until it is used."""
    kind, secrets = (
        require_connector(connection.connector),
        workspace.vault.unseal(connection.sealed),
    )
    try:
        config = kind.config_type.model_validate(connection.config | secrets)
    except ValidationError as error:
        faults = InvalidArguments.explaining(error).message
        raise InvalidArguments(
            f"The connection `{connection.name}` is not complete: {faults}.",
            hint="An admin can edit it.",
        ) from None
    connector = discreet(kind(config, workspace.settings), secrets.values())
    connector.check()
    return connector
