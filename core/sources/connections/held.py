"""Secrets that were given in chat, held apart for as long as a card can wait."""

import re
from secrets import token_hex

from sqlmodel import Session, col, delete

from core.catalog.database import Transaction
from core.catalog.tables import CARD_LIFETIME, now
from core.sources.connections.tables import ProposalSecret
from core.vault import Vault

REFERENCE = re.compile(r"\[secret(:[0-9a-f]{16})?\]")  # a bare one is a mask, which holds nothing


def hold_secret(transaction: Transaction, vault: Vault, secret: str, recipient: str) -> str:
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
