"""Sign-in links, sessions and keys. Only a token's digest is stored."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import bindparam
from sqlmodel import col, delete, or_, select

from core.catalog.database import Catalog, Transaction
from core.catalog.tables import Credential, CredentialKind, Role, User, now
from core.errors import Refusal
from core.operations.definition import Caller, Door

ADMIN = "admin"
LINK_LIFETIME = timedelta(days=1)
SESSION_LIFETIME = timedelta(days=30)

_DOORS = {
    CredentialKind.SESSION: Door.PERSON,
    CredentialKind.WRITE_KEY: Door.AGENT,
    CredentialKind.READ_KEY: Door.READ_ONLY_AGENT,
}
_VALID = (
    select(Credential, User)
    .join(User)
    .where(Credential.digest == bindparam("digest"))
    .where(or_(col(Credential.expires_at).is_(None), col(Credential.expires_at) > bindparam("now")))
)


class Unauthenticated(Refusal):
    """This needs a signed-in person's cookie, or a key."""

    status = 401


def admin(catalog: Catalog) -> Caller:
    """The first user, who is made on first use."""
    with catalog.write() as transaction:
        user = transaction.exec(select(User).where(User.name == ADMIN)).first()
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
    """A one-time sign-in token, which replaces any earlier one."""
    with catalog.write() as transaction:
        spent = or_(Credential.kind == CredentialKind.LINK, col(Credential.expires_at) < now())
        transaction.exec(delete(Credential).where(spent))
        return issue(transaction, CredentialKind.LINK, user_id, LINK_LIFETIME)


def new_session(catalog: Catalog, user_id: int) -> str:
    with catalog.write() as transaction:
        return issue(transaction, CredentialKind.SESSION, user_id, SESSION_LIFETIME)


def redeem_link(catalog: Catalog, token: str) -> int | None:
    """The id of the link's user, the first time that it is used."""
    with catalog.write() as transaction:
        found = transaction.exec(
            _VALID, params={"digest": token_digest(token), "now": now()}
        ).first()
        if not found or found[0].kind != CredentialKind.LINK:
            return None
        transaction.delete(found[0])
        return found[1].id


def end_session(catalog: Catalog, token: str) -> None:
    with catalog.write() as transaction:
        ours = (
            col(Credential.digest) == token_digest(token),
            col(Credential.kind) == CredentialKind.SESSION,
        )
        transaction.exec(delete(Credential).where(*ours))


def identify(catalog: Catalog, token: str) -> Caller | None:
    with catalog.read() as session:
        found = session.exec(_VALID, params={"digest": token_digest(token), "now": now()}).first()
    if not found or found[0].kind not in _DOORS:
        return None
    credential, user = found
    name = f"key {credential.name}" if credential.name else user.name
    through = "page" if credential.kind == CredentialKind.SESSION else "api"
    return Caller(user.id, name, _DOORS[credential.kind], through, user.role)


def new_token() -> str:
    return f"sg_{secrets.token_urlsafe(32)}"


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
