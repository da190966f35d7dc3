"""Idempotency keys: what was answered to each, for as long as a sender may try again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, func, insert, tuple_
from sqlmodel import Session, col, select

from core.catalog.database import Catalog, Transaction
from core.catalog.tables import now
from core.errors import Refusal
from core.sources.webhooks.tables import WebhookReceipt

KEY_LIFETIME = timedelta(hours=24)
MAX_KEY_CHARACTERS = 255
_FORGOTTEN_AT_ONCE = 2000  # few enough that no commit waits long behind them
_HOOK, _KEY = col(WebhookReceipt.webhook_id), col(WebhookReceipt.key)
_NAMED = (bindparam("hook") == _HOOK, _KEY.in_(bindparam("keys", expanding=True)))
_EXPIRED = col(WebhookReceipt.expires_at) <= bindparam("now")
_FIND = select(_KEY, WebhookReceipt.body_digest, WebhookReceipt.answer).where(*_NAMED, ~_EXPIRED)
_FREE = delete(WebhookReceipt).where(*_NAMED, _EXPIRED)
_ADD = insert(WebhookReceipt)
_FORGET = delete(WebhookReceipt).where(
    tuple_(_HOOK, _KEY).in_(select(_HOOK, _KEY).where(_EXPIRED).limit(_FORGOTTEN_AT_ONCE))
)

Key = tuple[int, str]  # a webhook's id, and the key that its sender chose


class IdempotencyKeyReused(Refusal):
    """This Idempotency-Key was already used with another body. Nothing was added."""

    status = 422


class Receipt(NamedTuple):
    body_digest: str
    answer: str


def find_receipts(session: Session, keys: Iterable[Key]) -> dict[Key, Receipt]:
    return {
        (named["hook"], key): Receipt(body_digest, answer)
        for named in _by_hook(keys)
        for key, body_digest, answer in session.connection().execute(_FIND, named)
    }


def record_receipts(transaction: Transaction, receipts: Mapping[Key, Receipt]) -> None:
    if not receipts:
        return
    connection, expires_at = transaction.connection(), now() + KEY_LIFETIME
    for named in _by_hook(receipts):
        connection.execute(_FREE, named)
    connection.execute(
        _ADD,
        [
            {"webhook_id": hook, "key": key, "expires_at": expires_at, **receipt._asdict()}
            for (hook, key), receipt in receipts.items()
        ],
    )


def forget_expired_keys(catalog: Catalog, moment: datetime) -> datetime:
    """Gives the time at which to look again."""
    with catalog.write() as transaction:
        forgotten = transaction.connection().execute(_FORGET, {"now": moment}).rowcount
        earliest = transaction.exec(select(func.min(WebhookReceipt.expires_at))).one()
    if forgotten == _FORGOTTEN_AT_ONCE:
        return now() + timedelta(seconds=0.01)
    # A key that is yet to come expires no sooner than a lifetime from now.
    return max(earliest or moment + KEY_LIFETIME, moment + timedelta(minutes=1))


def _by_hook(keys: Iterable[Key]) -> list[dict[str, Any]]:
    grouped = defaultdict(list)
    for hook, key in keys:
        grouped[hook].append(key)
    return [{"hook": hook, "keys": named, "now": now()} for hook, named in grouped.items()]
