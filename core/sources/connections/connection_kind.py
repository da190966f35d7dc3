"""Storing and exporting a connection. No secret enters a digest, a diff or an export."""

from sqlmodel import Session

from core.errors import listed
from core.operations.definition import Operation
from core.resources.documents import Document, Json
from core.resources.formats import Key
from core.resources.kind import Batch, Kind, Secrets
from core.resources.variables import VariableNotSet, escaped, filled, variables_in
from core.sources.connections.changes import SaveConnection, planned, public_definition
from core.sources.connections.connection_format import (
    ConnectionFile,
    ConnectionFormat,
    variable_for,
)
from core.sources.connections.definition import parsed_config
from core.sources.connections.lookup import all_connections, find_connection, require_connection
from core.sources.connections.operations import (
    create_connection,
    list_connections,
    update_connection,
)
from core.sources.connections.tables import Connection
from core.sources.connectors.installed import installed_connectors, secret_fields


class Connections(ConnectionFormat, Kind[ConnectionFile]):
    listed_by = list_connections

    def stored(self, session: Session) -> list[ConnectionFile]:
        """Unchecked, since a connector may have been uninstalled."""
        found = map(public_definition, all_connections(session))
        return [ConnectionFile.model_construct(**each) for each in found]

    def plain(self, definition: ConnectionFile) -> Json:
        config = definition.config
        if connector := installed_connectors().get(definition.connector):
            config = parsed_config(connector, config).model_dump(
                mode="json", exclude=set(secret_fields(connector)), exclude_defaults=True
            )
        return {"name": definition.name, "connector": definition.connector, "config": config}

    def exported(self, current: ConnectionFile, replaced: Document | None, batch: Batch) -> Json:
        """A variable that the file has stays, unless the server has another value."""
        plain, (secrets, _) = self.plain(current), _stored_secrets(batch, current.name)
        config = escaped(plain["config"]) | {
            key: variable_for(current.name, key) for key in secrets
        }
        if replaced and isinstance(written := replaced.fields.get("config"), dict):
            for key, value in written.items():
                if variables_in(value) and (
                    key in secrets or _may_give(replaced, value, current.config.get(key))
                ):
                    config[key] = value
        return plain | {"config": config}

    def secrets(self, wanted: ConnectionFile, batch: Batch) -> Secrets | None:
        """Anyone but an admin could use the comparison to test guesses at a password."""
        if not (wanted.given_secrets and update_connection.admits(batch.context.caller)):
            return None
        stored, connection = _stored_secrets(batch, wanted.name)
        given = wanted.given_secrets.items()
        changed = [key for key, value in given if (value or None) != stored.get(key)]
        return Secrets(changed, connection.updated_at if connection else None)

    def needs(self, wanted: ConnectionFile, current: ConnectionFile | None) -> list[Operation]:
        return [update_connection if current else create_connection]

    def plan(
        self, wanted: ConnectionFile, current: ConnectionFile | None, batch: Batch
    ) -> list[SaveConnection]:
        effect = planned(batch.context.workspace, wanted).effect
        for key, variable in wanted.unset.items():
            if key not in effect.secrets:
                raise VariableNotSet.named(variable)
        effect.require_complete()
        return [effect]

    def remark(
        self, wanted: ConnectionFile, current: ConnectionFile | None, batch: Batch
    ) -> str | None:
        if (effect := _planned_in(batch, wanted.name)) and effect.dropped_secrets:
            dropped = listed(effect.dropped_secrets)
            return f"The stored {dropped} was not kept, since it would go to another host or user."
        if wanted.unset:
            return f"With {listed(wanted.unset.values())} not set, the stored secret stays."
        if wanted.given_secrets and not update_connection.admits(batch.context.caller):
            return "Its secrets were neither compared nor changed, which only an admin can do."
        return None


def connection_after(batch: Batch, name: str) -> Connection:
    """As it will be once the batch is applied."""
    if effect := _planned_in(batch, name):
        return Connection(**effect.model_dump(include={"name", "connector", "config", "sealed"}))
    with batch.context.workspace.catalog.read() as session:
        return require_connection(session, name)


def _planned_in(batch: Batch, name: str) -> SaveConnection | None:
    effects = batch.planned.get(Key("connection", name), ())
    return next((each for each in effects if isinstance(each, SaveConnection)), None)


def _stored_secrets(batch: Batch, name: str) -> tuple[dict[str, str], Connection | None]:
    workspace = batch.context.workspace
    with workspace.catalog.read() as session:
        connection = find_connection(session, name)
    return workspace.vault.unseal(connection.sealed) if connection else {}, connection


def _may_give(document: Document, written: object, stored: object) -> bool:
    if not all(map(document.variables.get, variables_in(written))):
        return stored is not None
    return str(filled(written, document.variables)) == str(stored)


KIND = Connections()
