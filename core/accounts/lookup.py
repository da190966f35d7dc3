"""Users' names, and finding a user."""

import re
from typing import Annotated

from pydantic import AfterValidator
from sqlmodel import select

from core.catalog.by_name import ByName
from core.catalog.tables import User
from core.errors import Refusal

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


_BY_NAME = ByName("user", select(User), UserNotFound)
find_user, require_user = _BY_NAME.find, _BY_NAME.require
