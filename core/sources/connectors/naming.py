"""Finding a table by the name that a person gave. The name itself never becomes SQL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from core.errors import did_you_mean
from core.sources.connectors.connector import TableNotFound
from core.sql.quoting import identifier

_PART = r'"(?:[^"]|"")+"|[^".]+'


@dataclass(frozen=True)
class Place:
    schema: str
    table: str
    is_default: bool  # it is found without its schema

    @property
    def name(self) -> str:
        parts = [self.table] if self.is_default else [self.schema, self.table]
        return ".".join(identifier(each) if re.search(r'[."]', each) else each for each in parts)


P = TypeVar("P", bound=Place)


def parts_of(name: str) -> tuple[str, ...]:
    """The schema, if the name has one, and the table."""
    found = re.fullmatch(rf"(?:({_PART})\.)?({_PART})", name)
    return tuple(_unquoted(part) for part in found.groups() if part) if found else (name,)


def find_table(places: Sequence[P], name: str) -> P:
    """As it is spelled, or else in another case where that leaves only one."""
    parts = parts_of(name)
    for wanted, spell in ((parts, str), ((name,), str), (parts, str.lower)):
        spelled = tuple(map(spell, wanted))
        matches = [
            each
            for each in places
            if spelled == (spell(each.schema), spell(each.table))
            or (each.is_default and spelled == (spell(each.table),))
        ]
        if len(matches) == 1:
            return matches[0]
    hint = did_you_mean(name, (each.name for each in places))
    raise TableNotFound(f"The connection has no table `{name}`.", hint=hint)


def is_named(columns: Sequence[str], place: Place, column: str) -> bool:
    """Whether a list of `table.column` has this one."""
    return not {f"{place.name}.{column}", f"{place.schema}.{place.table}.{column}"}.isdisjoint(
        columns
    )


def _unquoted(part: str) -> str:
    return part[1:-1].replace('""', '"') if part.startswith('"') else part
