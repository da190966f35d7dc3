"""Users' names, and finding a user."""

import re
from typing import Annotated

from pydantic import AfterValidator
from sqlmodel import Session, select

from core.catalog.tables import User
from core.errors import Refusal, did_you_mean

ADMIN = "admin"


def _valid_name(name: str) -> str:
    """With no space, none can pass in the audit log for a key, a pipeline or an app."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._@+-]{0,99}", name := name.strip()):
        raise ValueError(
            "a user name has up to 100 letters, digits and the signs . _ @ + -, and starts with a "
            "letter or a digit"
        )
    return name.lower()


UserName = Annotated[str, AfterValidator(_valid_name)]


class UserNotFound(Refusal):
    """No user has that name."""

    status = 404


def find_user(session: Session, name: str) -> User | None:
    return session.exec(select(User).where(User.name == name)).first()


def require_user(session: Session, name: str) -> User:
    if user := find_user(session, name):
        return user
    names = session.exec(select(User.name))
    raise UserNotFound(f"There is no user `{name}`.", hint=did_you_mean(name, names))
