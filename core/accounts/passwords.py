"""Passwords, which are stored as argon2 hashes."""

import secrets
import threading
import unicodedata
from functools import cache
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import AfterValidator, Field, SecretStr

from core.accounts.credentials import SESSION_LIFETIME, issue
from core.accounts.guesses import counting
from core.accounts.lookup import find_user
from core.catalog.tables import CredentialKind, User
from core.errors import Refusal
from core.names import Strict
from core.workspace import Workspace

MIN_PASSWORD, MAX_PASSWORD = 10, 1000
_HASHER = PasswordHasher()
_HASHING = threading.Semaphore(2)  # each takes 64 MiB


class SignInFailed(Refusal):
    """The name or the password is wrong."""

    status = 401


def _long_enough(password: SecretStr) -> SecretStr:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise ValueError(f"a password has {MIN_PASSWORD} to {MAX_PASSWORD:,} characters")
    return password


NewPassword = Annotated[SecretStr, AfterValidator(_long_enough)]


class Attempt(Strict):
    name: str = Field(max_length=200)
    password: SecretStr = Field(max_length=MAX_PASSWORD)


def hashed(password: SecretStr) -> str:
    with _HASHING:
        return _HASHER.hash(_typed(password))


def matches(stored: str | None, password: SecretStr) -> bool:
    """Takes as long with no hash as with one, so that the time does not tell who exists."""
    decoy = _decoy()
    try:
        with _HASHING:
            return _HASHER.verify(stored or decoy, _typed(password))
    except VerificationError:
        return False


def _typed(password: SecretStr) -> bytes:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password.get_secret_value()).encode(errors="surrogatepass")


@cache
def _decoy() -> str:
    return hashed(SecretStr(secrets.token_urlsafe()))


def open_session(workspace: Workspace, attempt: Attempt, address: str) -> str:
    name = attempt.name.strip().lower()
    with counting(workspace.catalog, name, address):
        with workspace.catalog.read() as session:
            stored = _stored_hash(find_user(session, name))
        if not matches(stored, attempt.password):
            raise SignInFailed
        with workspace.catalog.write() as transaction:
            user = find_user(transaction, name)
            if not user or _stored_hash(user) != stored:  # it changed while it was compared
                raise SignInFailed
            return issue(transaction, CredentialKind.SESSION, user.id, SESSION_LIFETIME)


def _stored_hash(user: User | None) -> str | None:
    return user.password_hash if user and user.enabled else None
