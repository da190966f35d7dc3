"""Foreign keys that change a table's rows. InnoDB leaves those changes out of the binary log."""

import re
from contextlib import suppress
from typing import NamedTuple

import pymysql

from core.sources.connectors.mysql.driver import Driver, quoted, rows_of
from core.sources.connectors.mysql.statements import unquoted

_NAME = r"`(?:[^`]|``)+`"
_FOREIGN_KEY = re.compile(
    rf"^  CONSTRAINT .* REFERENCES (?:({_NAME})\.)?({_NAME}) \(((?:{_NAME}|, )+)\)(.*)",
    re.MULTILINE,
)


class Cascade(NamedTuple):
    parent: tuple[str, str]
    on_delete: bool
    on_update_of: list[str]


def cascades_into(connection: Driver, table: tuple[str, str]) -> list[Cascade]:
    """From its parents, and from theirs."""
    found, reached = [], [table]
    for child in reached:
        for database, name, columns, actions in _FOREIGN_KEY.findall(
            _definition(connection, child)
        ):
            parent = (unquoted(database) or child[0], unquoted(name))
            on_delete, on_update = (
                bool(re.search(f"ON {event} (CASCADE|SET)", actions))
                for event in ("DELETE", "UPDATE")
            )
            if on_delete or on_update:
                names = [unquoted(each).lower() for each in re.findall(_NAME, columns)]
                found.append(Cascade(parent, on_delete, names if on_update else []))
                reached += [] if parent in reached else [parent]
    return found


def _definition(connection: Driver, table: tuple[str, str]) -> str:
    """MariaDB's information_schema hides foreign keys from a user who may only read."""
    rows_of(connection, "SET sql_quote_show_create = 1")
    with suppress(pymysql.ProgrammingError):  # a parent need not exist
        return str(rows_of(connection, f"SHOW CREATE TABLE {'.'.join(map(quoted, table))}")[0][1])
    return ""
