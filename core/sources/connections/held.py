"""Secrets that were given in chat, held apart for as long as a card can wait."""

import re
from secrets import token_hex
from typing import Any

from pydantic import ValidationError
from sqlmodel import Session, col, delete

from core.catalog.database import Transaction
from core.catalog.tables import CARD_LIFETIME, now
from core.sources.connections.definition import VARIABLE, ConnectionDefinition, recipient_of
from core.sources.connections.discretion import MASK
from core.sources.connections.tables import ProposalSecret
from core.sources.connectors.installed import installed_connectors, secret_fields
from core.vault import Vault
from core.workspace import Workspace

REFERENCE = re.compile(r"\[secret(:[0-9a-f]{16})?\]")  # a bare one is a mask, which holds nothing


def with_references(workspace: Workspace, arguments: dict[str, Any]) -> dict[str, Any]:
    """A connection's arguments as a conversation may store them."""
    given = {key: each for key, each in arguments.items() if key != "expected_revision"}
    try:
        definition = ConnectionDefinition.model_validate(given)
    except ValidationError:
        return _masked(arguments)
    config, recipient = (
        dict(definition.config),
        recipient_of(definition.connector, definition.config),
    )
    for key, value in definition.given_secrets.items():
        if value and not (REFERENCE.fullmatch(value) or VARIABLE.fullmatch(value)):
            with workspace.catalog.write() as transaction:
                config[key] = _hold(transaction, workspace.vault, value, recipient)
    return arguments | {"config": config}


def _masked(arguments: dict[str, Any]) -> dict[str, Any]:
    """Where they are not valid, a secret may be under any key that is not known to hold none."""
    public = {"name", "connector", "expected_revision"}
    for kind in installed_connectors().values():
        public |= kind.config_type.model_fields.keys() - set(secret_fields(kind))

    def masked(key: str, value: Any) -> Any:
        if key == "config" and isinstance(value, dict):
            return {inner: masked(inner, each) for inner, each in value.items()}
        if key not in public:  # what is not text stays so, and is still refused
            return value and (MASK if isinstance(value, str) else [MASK])
        return re.sub(r"//.*@", "//secret@", value) if isinstance(value, str) else value

    return {key: masked(key, value) for key, value in arguments.items()}


def _hold(transaction: Transaction, vault: Vault, secret: str, recipient: str) -> str:
    """Gives its reference."""
    transaction.exec(delete(ProposalSecret).where(col(ProposalSecret.expires_at) <= now()))
    held = ProposalSecret(
        reference=f"[secret:{token_hex(8)}]",
        sealed=vault.seal({"secret": secret}),
        recipient=recipient,
        expires_at=now() + CARD_LIFETIME,
    )
    transaction.add(held)
    return held.reference


def held_secret(session: Session, vault: Vault, reference: str, recipient: str) -> str | None:
    held = session.get(ProposalSecret, reference)
    if not held or held.recipient != recipient or held.expires_at <= now():
        return None
    return vault.unseal(held.sealed).get("secret")
