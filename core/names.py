"""The names of datasets, pipelines and stages, and the base of every operation's arguments."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

MAX_NAME_LENGTH = 63


def _valid_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or len(name) > MAX_NAME_LENGTH:
        raise ValueError(
            f"a name has up to {MAX_NAME_LENGTH} letters, digits and underscores, and does not "
            f"start with a digit: try `{suggest_name(name)}`"
        )
    return name.lower()  # SQL cannot tell `Orders` from `orders`


def suggest_name(text: str) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or "data"
    return (f"_{name}" if name[0].isdigit() else name)[:MAX_NAME_LENGTH]


Name = Annotated[str, AfterValidator(_valid_name)]


class Strict(BaseModel):
    """Input from outside. A misspelt field is refused, since ignoring it could change the data."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Named(Strict):
    name: Name


class Nothing(Strict):
    pass
