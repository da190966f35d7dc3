"""What the form of a sync offers."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import count

from assistant.entries import Json
from core.names import MAX_NAME_LENGTH, suggest_name


@dataclass(frozen=True)
class OfferedTable:
    name: str
    usual_dataset: str
    rows: int | None
    key: list[str] | None  # None where the source has not said
    columns: list[str]
    chosen: Json  # as the definition has it, or empty


def offered_tables(found: list[Json], chosen: list[Json]) -> list[OfferedTable]:
    """The chosen ones stay, in their order, even if the source does not list them."""
    listed = {table["name"]: table for table in found}
    saved = {table["name"]: table for table in chosen}
    return [
        OfferedTable(
            name=name,
            usual_dataset=suggest_name(name),
            rows=(table := listed.get(name, {})).get("estimated_rows"),
            key=table.get("key"),
            columns=[column["name"] for column in table.get("columns", ())],
            chosen=saved.get(name, {}),
        )
        for name in saved | listed
    ]


def unused_name(stem: str, taken: Container[str]) -> str:
    stem = stem[: MAX_NAME_LENGTH - 4]
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)
