"""Finding a connection, and making its connector."""

from typing import TYPE_CHECKING, Any

from pydantic import ValidationError
from sqlmodel import Session, select

from core.catalog.by_name import ByName
from core.errors import InvalidArguments, Refusal
from core.sources.connections.discretion import discreet
from core.sources.connections.tables import Connection
from core.sources.connectors.connector import Connector
from core.sources.connectors.installed import require_connector

if TYPE_CHECKING:
    from core.workspace import Workspace


class ConnectionNotFound(Refusal):
    """No connection has that name."""

    status = 404


_BY_NAME = ByName("connection", select(Connection), ConnectionNotFound)
find_connection, require_connection = _BY_NAME.find, _BY_NAME.require


def all_connections(session: Session) -> list[Connection]:
    return list(session.exec(select(Connection).order_by(Connection.name)))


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
