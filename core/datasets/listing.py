"""Listing and searching datasets. They are read as plain rows, since there may be thousands."""

import json
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Row, Text, cast
from sqlmodel import col

from core.catalog.tables import Dataset, DatasetKind
from core.datasets.dataset_format import Tier
from core.datasets.lookup import dataset_rows
from core.names import Nothing, Strict
from core.operations.definition import Context, read
from core.sql.columns import Column, fold

_LISTED_IN_CHAT = 30
_LISTED_THROUGH_MCP = 300  # what always fits in a tool's result
_LISTED_CHARACTERS = 120
_LISTED_COLUMNS = 5


class DatasetSummary(BaseModel):
    name: str
    kind: DatasetKind
    tier: str
    description: str
    version: int
    rows: int
    partition_by: list[str]
    updated_at: datetime
    overdue_since: datetime | None


class ListedDataset(DatasetSummary):
    matching_columns: list[str]


class DatasetList(BaseModel):
    total: int = Field(description="How many match, whatever the limit.")
    datasets: list[ListedDataset]


class DatasetSearch(Strict):
    contains: str = Field(
        "", max_length=500, description="Words to find in names, descriptions and columns."
    )
    tier: Tier | None = None
    limit: int | None = Field(None, ge=1)


_SEARCHED = dataset_rows(
    Dataset.name,
    Dataset.tier,
    Dataset.description,
    cast(col(Dataset.columns), Text),
    cast(col(Dataset.column_descriptions), Text),
)
_SUMMARIES = dataset_rows(*(getattr(Dataset, field) for field in DatasetSummary.model_fields))
_SCHEMAS = dataset_rows(Dataset.name, Dataset.columns)


@read(chat=True, agents=True)
def list_datasets(context: Context, arguments: DatasetSearch) -> DatasetList:
    """List or search the datasets, best match first."""
    words, limit = arguments.contains.casefold().split(), arguments.limit or _usual_limit(context)
    with context.workspace.catalog.read() as session:
        found = [
            (rank, name, said)
            for name, tier, description, *columns in session.connection().execute(_SEARCHED)
            if arguments.tier in (None, tier)
            for said in [_said(*columns) if words else {}]
            if (rank := _rank(name, description, said, words)) is not None
        ]
        found.sort(key=lambda each: each[0])
        shown = {name: said for _, name, said in found[:limit]}
        few = len(shown) <= _LISTED_THROUGH_MCP
        wanted = _SUMMARIES.where(col(Dataset.name).in_(shown)) if few else _SUMMARIES
        rows = {row.name: row for row in session.connection().execute(wanted)}
    return DatasetList(
        total=len(found),
        datasets=[_listed(rows[name], said, words) for name, said in shown.items()],
    )


def _usual_limit(context: Context) -> int | None:
    if context.makes_card:
        return _LISTED_IN_CHAT
    return _LISTED_THROUGH_MCP if context.caller.through == "mcp" else None


@lru_cache(maxsize=4096)
def _said(columns: str, descriptions: str | None) -> dict[str, str]:
    """Each column's name and description, as they are searched, from their stored JSON."""
    described = json.loads(descriptions or "{}")
    names = (column["name"] for column in json.loads(columns))
    return {name: f"{name} {described.get(fold(name), '')}".casefold() for name in names}


def _rank(name: str, description: str, said: dict[str, str], words: list[str]) -> int | None:
    """Lower is better. None unless every word is found somewhere."""
    if not words or words == [name]:
        return -1
    places, rank = (name, description.casefold(), " ".join(said.values())), 0
    for word in words:
        found = [word in place for place in places]
        if not any(found):
            return None
        rank += found.index(True)
    return rank


def _listed(row: Row[*tuple[Any, ...]], said: dict[str, str], words: list[str]) -> ListedDataset:
    matching = [name for name in said if any(word in said[name] for word in words)]
    listed = ListedDataset(**row._asdict(), matching_columns=matching[:_LISTED_COLUMNS])
    if len(listed.description) > _LISTED_CHARACTERS:
        listed.description = listed.description[:_LISTED_CHARACTERS] + "…"
    return listed


class Schema(BaseModel):
    name: str
    columns: list[Column]


class Schemas(BaseModel):
    datasets: list[Schema]


@read(chat=False, agents=False)
def list_columns(context: Context, arguments: Nothing) -> Schemas:
    """The columns of every dataset."""
    with context.workspace.catalog.read() as session:
        found = session.connection().execute(_SCHEMAS)
        return Schemas(datasets=[Schema(name=name, columns=columns) for name, columns in found])
