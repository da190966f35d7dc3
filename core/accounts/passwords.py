"""Passwords, which are stored as argon2 hashes."""

import secrets
import threading
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field, SecretStr
from sqlmodel import select

from core.accounts.credentials import new_session
from core.catalog.database import Catalog
from core.catalog.tables import User
from core.errors import Refusal
from core.names import Strict

_HASHER = PasswordHasher()
_HASHING = threading.Semaphore(2)  # each takes 64 MiB


class SignInFailed(Refusal):
    """The name or the password is wrong."""

    status = 401


class Attempt(Strict):
    name: str = Field(max_length=200)
    password: SecretStr = Field(max_length=1000)


def hashed(password: SecretStr) -> str:
    with _HASHING:
        return _HASHER.hash(password.get_secret_value())


def matches(stored: str | None, password: SecretStr) -> bool:
    """Takes as long with no hash as with one, so that the time does not tell who exists."""
    against = stored or _decoy()
    try:
        with _HASHING:
            return _HASHER.verify(against, password.get_secret_value())
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    return hashed(SecretStr(secrets.token_urlsafe()))


def open_session(catalog: Catalog, attempt: Attempt) -> str:
    with catalog.read() as session:
        user = session.exec(select(User).where(User.name == attempt.name.lower())).first()
    if not matches(user.password_hash if user else None, attempt.password) or not user:
        raise SignInFailed
    return new_session(catalog, user.id)
