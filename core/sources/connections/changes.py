"""Planning and storing a connection. Neither contacts its host."""

from typing import Any

from pydantic import BaseModel, Field
from sqlmodel import Session

from core.catalog.database import Transaction
from core.catalog.tables import now
from core.errors import InvalidArguments, Problem, Refusal, listed
from core.operations.basis import Reliance, on_connection
from core.operations.plan import AskedSecret, Effect, Plan, Preview
from core.sources.connections.definition import (
    VARIABLE,
    ConnectionDefinition,
    parsed_config,
    recipient_of,
)
from core.sources.connections.held import REFERENCE, held_secret
from core.sources.connections.lookup import find_connection
from core.sources.connections.tables import Connection
from core.sources.connections.usage import Move, require_unused
from core.sources.connectors.connector import AnyConnector
from core.sources.connectors.installed import secret_fields
from core.vault import Vault
from core.workspace import Workspace


class SecretNeeded(Refusal):
    """The connector cannot do without a secret that was not given."""


class SavedConnection(BaseModel):
    name: str
    revision: int
    secrets: list[str] = Field(description="Which secrets are stored.")
    dropped_secrets: list[str] = Field(description="Not kept, since the host or user changed.")


class SaveConnection(Effect, frozen=True):
    """Creates the connection, or updates it."""

    name: str
    connector: str
    config: dict[str, Any]
    sealed: str
    secrets: list[str]
    dropped_secrets: list[str]
    lacking_secrets: list[str]
    unchanged: bool  # in its settings and in its secrets
    move: Move | None = None

    def apply(self, transaction: Transaction) -> SavedConnection:
        self.require_complete()
        stored = find_connection(transaction, self.name)
        if stored and stored.connector != self.connector:
            require_unused(transaction, self.name)
        if self.move:
            self.move.require_safe(transaction, self.name)
        connection = stored or Connection(name=self.name, connector="", sealed="", updated_by="")
        if not self.unchanged:
            connection.connector, connection.config = self.connector, self.config
            connection.sealed = self.sealed
            connection.revision += 1
            connection.last_change = f"{transaction.actor} {'edited' if stored else 'created'} it"
            connection.updated_at, connection.updated_by = now(), transaction.actor
            transaction.add(connection)
        return SavedConnection(**self.model_dump(), revision=connection.revision)

    def require_complete(self) -> None:
        if self.lacking_secrets:
            raise SecretNeeded(
                f"The connection `{self.name}` needs {listed(self.lacking_secrets)}."
            )


def planned(
    workspace: Workspace, definition: ConnectionDefinition, *, same_database: bool = False
) -> Plan[SaveConnection]:
    name, kind, vault = definition.name, definition.connector_type, workspace.vault
    connector = kind(parsed_config(kind, definition.settings), workspace.settings)
    connector.check()
    with workspace.catalog.read() as session:
        stored = find_connection(session, name)
        given = _given_secrets(session, vault, definition)
        if stored and stored.connector != definition.connector:
            require_unused(session, name)
        if move := _move(stored, definition, connector) if stored and not same_database else None:
            move.require_safe(session, name)
    before = vault.unseal(stored.sealed) if stored else {}
    kept = before if stored and _has_same_recipient(stored, definition) else {}
    secrets = {key: value for key, value in (kept | given).items() if value}
    fields = {key: kind.config_type.model_fields[key] for key in secret_fields(kind)}
    previous = public_definition(stored) if stored else None
    public = {"name": name, "connector": definition.connector, "config": definition.settings}
    effect = SaveConnection(
        **public,
        sealed=vault.seal(secrets),
        secrets=sorted(secrets),
        dropped_secrets=sorted(before.keys() - kept.keys() - given.keys()),
        lacking_secrets=[key for key in fields if fields[key].is_required() and key not in secrets],
        unchanged=(public, secrets) == (previous, before),
        move=move,
    )
    verb = "Update" if stored else "Create"
    reach = "read, and with a sync write," if kind.is_target else "read"
    preview = Preview(
        summary=f"{verb} the {kind.title} connection `{name}` to `{connector.address}`",
        contacts=connector.address,
        asks=[
            AskedSecret(name=key, label=field.title or key.capitalize(), is_set=key in secrets)
            for key, field in fields.items()
        ],
        consequences=[f"Editors can then {reach} all that this connection can."] * (not stored),
        warnings=[_not_kept(key) for key in effect.dropped_secrets],
        definition=public,
        previous_definition=previous if previous != public else None,
    )
    basis = on_connection(stored) if stored else Reliance(on="connection", name=name)
    return Plan[SaveConnection](preview=preview, effect=effect, basis=[basis])


def public_definition(connection: Connection) -> dict[str, Any]:
    return {"name": connection.name, "connector": connection.connector, "config": connection.config}


def _move(stored: Connection, definition: ConnectionDefinition, new: AnyConnector) -> Move | None:
    if stored.connector != definition.connector:
        return None
    old = type(new)(parsed_config(type(new), stored.config), new.settings)
    only_address = old.place.removeprefix(old.address) == new.place.removeprefix(new.address)
    return Move(away_from=old.place, only_address=only_address) if old.place != new.place else None


def _has_same_recipient(stored: Connection, definition: ConnectionDefinition) -> bool:
    new = recipient_of(definition.connector, definition.config)
    return stored.connector == definition.connector and new == recipient_of(
        stored.connector, stored.config
    )


def _given_secrets(
    session: Session, vault: Vault, definition: ConnectionDefinition
) -> dict[str, str | None]:
    """A reference that has expired, or was made for another host, gives nothing."""
    given: dict[str, str | None] = {}
    for key, value in definition.given_secrets.items():
        if value and VARIABLE.fullmatch(value):
            raise InvalidArguments(
                f"`{key}` names a variable, and the server fills in none.",
                hint="`sluicegate apply` fills it in from its own environment.",
            )
        if not (value and REFERENCE.fullmatch(value)):
            given[key] = value
        elif secret := held_secret(
            session, vault, value, recipient_of(definition.connector, definition.config)
        ):
            given[key] = secret
    return given


def _not_kept(key: str) -> Problem:
    return Problem(
        code="SECRET_NOT_KEPT",
        message=f"The stored `{key}` is not kept, because it would go to another host or user.",
        hint="Give it again.",
    )
