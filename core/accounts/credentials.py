"""Sign-in links, sessions and keys. Only a token's digest is stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any

from sqlalchemy import Row, bindparam
from sqlmodel import Session, and_, col, delete, or_, select

from core.accounts.lookup import ADMIN, find_user
from core.catalog.database import Catalog, Transaction
from core.catalog.tables import Credential, CredentialKind, Role, User, now
from core.errors import Refusal
from core.events import Topic
from core.operations.definition import Caller, Door

LINK_LIFETIME = timedelta(days=1)
SESSION_LIFETIME = timedelta(days=30)

_DOORS = {
    CredentialKind.SESSION: Door.PERSON,
    CredentialKind.WRITE_KEY: Door.AGENT,
    CredentialKind.READ_KEY: Door.READ_ONLY_AGENT,
}
_VALID = (
    select(Credential.digest, Credential.kind, Credential.name)
    .add_columns(col(User.id).label("user_id"), col(User.name).label("user"), col(User.role))
    .join(User)
    .where(col(Credential.digest) == bindparam("digest"), col(User.enabled))
    .where(or_(col(Credential.expires_at).is_(None), col(Credential.expires_at) > bindparam("now")))
)


class Unauthenticated(Refusal):
    """This needs a signed-in person's cookie, or a key."""

    status = 401


def admin(catalog: Catalog) -> Caller:
    """The first user, who is made on first use."""
    with catalog.write() as transaction:
        user = find_user(transaction, ADMIN)
        transaction.add(user := user or User(name=ADMIN, role=Role.ADMIN))
    return Caller(user.id, user.name, Door.PERSON, role=user.role)


def issue(
    transaction: Transaction,
    kind: CredentialKind,
    user_id: int,
    lifetime: timedelta | None = None,
    name: str | None = None,
) -> str:
    token = new_token()
    expires_at = now() + lifetime if lifetime else None
    transaction.add(
        Credential(
            digest=token_digest(token), kind=kind, user_id=user_id, name=name, expires_at=expires_at
        )
    )
    return token


def new_link(catalog: Catalog, user_id: int) -> str:
    """A one-time sign-in token, which replaces any earlier one of that user."""
    with catalog.write() as transaction:
        earlier = and_(Credential.kind == CredentialKind.LINK, Credential.user_id == user_id)
        spent = or_(earlier, col(Credential.expires_at) < now())
        transaction.exec(delete(Credential).where(spent))
        return issue(transaction, CredentialKind.LINK, user_id, LINK_LIFETIME)


def new_session(catalog: Catalog, user_id: int) -> str:
    with catalog.write() as transaction:
        return issue(transaction, CredentialKind.SESSION, user_id, SESSION_LIFETIME)


def redeem_link(catalog: Catalog, token: str) -> int | None:
    """The id of the link's user, the first time that it is used."""
    with catalog.write() as transaction:
        found = _valid(transaction, token)
        if not found or found.kind != CredentialKind.LINK:
            return None
        transaction.exec(delete(Credential).where(col(Credential.digest) == found.digest))
        return int(found.user_id)


def end_session(catalog: Catalog, token: str) -> None:
    with catalog.write() as transaction:
        ours = (
            col(Credential.digest) == token_digest(token),
            col(Credential.kind) == CredentialKind.SESSION,
        )
        transaction.exec(delete(Credential).where(*ours))
        transaction.announce(Topic.CREDENTIALS_ENDED)


def end_sessions(transaction: Transaction, user_id: int, besides: str | None = None) -> None:
    """Sign-in links too. `besides` is a session's digest."""
    theirs = (
        col(Credential.user_id) == user_id,
        col(Credential.kind).in_((CredentialKind.SESSION, CredentialKind.LINK)),
        col(Credential.digest) != (besides or ""),
    )
    transaction.exec(delete(Credential).where(*theirs))
    transaction.announce(Topic.CREDENTIALS_ENDED)


def identify(catalog: Catalog, token: str) -> Caller | None:
    with catalog.read() as session:
        found = _valid(session, token)
    if not found or found.kind not in _DOORS:
        return None
    if found.kind == CredentialKind.SESSION:
        return Caller(found.user_id, found.user, Door.PERSON, "page", found.role, found.digest)
    return Caller(found.user_id, f"key {found.name}", _DOORS[found.kind], "api", found.role)


def _valid(session: Session, token: str) -> Row[*tuple[Any, ...]] | None:
    """No ORM objects, since nearly every request asks."""
    asked = {"digest": token_digest(token), "now": now()}
    return session.connection().execute(_VALID, asked).first()


def new_token() -> str:
    return f"sg_{secrets.token_urlsafe(32)}"


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
