"""A table's columns."""

from pydantic import BaseModel


class Column(BaseModel, frozen=True):
    name: str
    type: str
