"""Writing a few rows with a prepared statement, since to plan one costs as much as to run it."""

from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from core.datasets.store import Store, copy_statement
from core.datasets.table import Table
from core.sql.quoting import string
from core.sql.sandbox import Connection

_STATEMENTS_KEPT = 8  # by each connection. Layouts that share a name take turns.


class _Prepared(NamedTuple):
    select: str
    target: Path


_prepared: WeakKeyDictionary[Connection, dict[str, _Prepared]] = WeakKeyDictionary()


def write_small_batch(
    connection: Connection, store: Store, select: str, rows: str, layout: Table
) -> Table:
    """`select` reads `rows` as its parameter. The connection must last for this to pay."""
    name = f"events_{hash(select) % _STATEMENTS_KEPT}"
    kept = _prepared.setdefault(connection, {})
    if name not in kept or kept[name].select != select:
        kept.pop(name, None)
        target = store.draft_path()
        connection.execute(f"PREPARE {name} AS {copy_statement(select, target)}")
        kept[name] = _Prepared(select, target)
    return store.write_by(connection, f"EXECUTE {name}({string(rows)})", kept[name].target, layout)
