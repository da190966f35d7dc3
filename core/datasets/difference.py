"""How two states of a dataset differ: in columns, in rows, and in the totals of their numbers."""

import re
from collections.abc import Sequence
from decimal import Decimal

import duckdb
from pydantic import BaseModel, Field

from core.datasets.pruning import files_that_may_match
from core.datasets.store import FILE_COLUMN, Store, same_keys
from core.datasets.table import Table, Write
from core.sql.columns import Column, fold, is_exact_number
from core.sql.quoting import identifier, identifiers, string
from core.sql.results import Rows, fetch
from core.sql.sandbox import Connection
from core.sql.statement import Condition

_SAMPLE_ROWS = 5
_TOTALS = 30
_BALANCE = identifier(FILE_COLUMN)
_NAMES_AN_ID = re.compile(r"(^|[\W_])(?i:id|key|year|month)$|[a-z]I[Dd]$")


class ColumnChange(BaseModel, frozen=True):
    name: str
    before: str | None = Field(description="Its type, or null for a new column.")
    after: str | None = Field(description="Its type, or null for a column that goes.")


class Total(BaseModel, frozen=True):
    column: str
    before: str | None
    after: str | None
    percent: float | None = Field(description="The change, where there is a total to compare to.")


class Difference(BaseModel, frozen=True):
    rows_before: int
    rows_after: int
    rows_added: int = Field(description="Whole rows, counted as multisets.")
    rows_removed: int
    rows_changed: int | None = Field(None, description="Of those, the ones that keep their key.")
    keys: list[str] = []
    columns: list[ColumnChange] = []
    totals: list[Total] = []
    totals_where: str | None = Field(None, description="Which rows the totals cover, if not all.")
    added: Rows | None = None
    removed: Rows | None = None
    changed: Rows | None = Field(None, description="A key, a column, and its two values.")


def compare(
    connection: Connection,
    store: Store,
    before: Table | None,
    after: Table,
    keys: Sequence[str] = (),
    totals_where: Condition | None = None,
) -> Difference:
    """Rows are compared only in the files that the two do not share."""
    changes = _column_changes(before.columns, after.columns) if before else []
    before = before or after.holding([])
    write = Write.between(before, after)
    counts = count_rows(connection, store, before, write)
    kept = {fold(column.name): column.name for column in set(before.columns) & set(after.columns)}
    keys = [kept[fold(key)] for key in keys] if kept.keys() >= set(map(fold, keys)) else []
    added, removed = counts.added_rows, counts.removed_rows
    rows_changed, changed = None, None
    if keys:
        rows_changed, changed = _changed_rows(connection, counts, keys, after, set(kept.values()))
    if rows_changed:
        added, removed = (
            f"FROM ({ours}) a ANTI JOIN ({theirs}) b ON {same_keys(keys)}"
            for ours, theirs in ((added, removed), (removed, added))
        )
    return Difference(
        rows_before=before.rows,
        rows_after=after.rows,
        rows_added=counts.added,
        rows_removed=counts.removed,
        rows_changed=rows_changed,
        keys=keys,
        columns=changes,
        totals=_totals(connection, store, before, after, keys, totals_where),
        totals_where=totals_where.text if totals_where else None,
        added=_sample(connection, added) if counts.added else None,
        removed=_sample(connection, removed) if counts.removed else None,
        changed=changed,
    )


class Counts(BaseModel, frozen=True):
    """How many whole rows come and go, and a query for each kind, on the same connection."""

    added: int
    removed: int
    added_rows: str
    removed_rows: str


def count_rows(connection: Connection, store: Store, before: Table, write: Write) -> Counts:
    """A column that only one side has counts as NULL in the other. Where one is renamed or
    retyped, no row stays the same."""
    coming, going = write.added, before.holding(write.removed)
    narrow, wide = sorted((going, coming), key=lambda table: len(table.columns))
    if not (coming.files and going.files and set(narrow.columns) <= set(wide.columns)):
        return Counts(
            added=coming.rows,
            removed=going.rows,
            added_rows=store.scan(coming),
            removed_rows=store.scan(going),
        )
    names, new, old = (
        identifiers(column.name for column in table.columns) for table in (wide, coming, going)
    )
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE "row balances" AS
            SELECT {names}, sum({_BALANCE}) AS {_BALANCE} FROM (
                SELECT *, 1 AS {_BALANCE} FROM ({store.scan(wide.holding(coming.files))})
                UNION ALL SELECT *, -1 FROM ({store.scan(wide.holding(going.files))})
            ) GROUP BY {names} HAVING sum({_BALANCE}) <> 0"""
    )
    [(added, removed)] = connection.execute(
        f'SELECT sum(greatest({_BALANCE}, 0)), sum(greatest(-{_BALANCE}, 0)) FROM "row balances"'
    ).fetchall()
    return Counts(
        added=added or 0,
        removed=removed or 0,
        added_rows=f'SELECT {new} FROM "row balances" WHERE {_BALANCE} > 0',
        removed_rows=f'SELECT {old} FROM "row balances" WHERE {_BALANCE} < 0',
    )


def _column_changes(before: Sequence[Column], after: Sequence[Column]) -> list[ColumnChange]:
    old, new = ({column.name: column.type for column in side} for side in (before, after))
    return [
        ColumnChange(name=name, before=old.get(name), after=new.get(name))
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _changed_rows(
    connection: Connection, counts: Counts, keys: Sequence[str], after: Table, kept: set[str]
) -> tuple[int, Rows | None]:
    if not (counts.added and counts.removed):
        return 0, None
    new, old, same = f"({counts.added_rows}) a", f"({counts.removed_rows}) b", same_keys(keys)
    [(count,)] = connection.execute(
        f"SELECT count(*) FROM {new} SEMI JOIN {old} ON {same}"
    ).fetchall()
    cells = ", ".join(
        f"{{name: {string(column.name)}, was: CAST(b.{name} AS VARCHAR), "
        f"now: CAST(a.{name} AS VARCHAR)}}"
        for column in after.columns
        if column.name in kept and (name := identifier(column.name))
    )
    first = f"""SELECT {", ".join(f"a.{identifier(key)}" for key in keys)}, [{cells}] AS {_BALANCE}
                FROM {new} JOIN {old} ON {same} LIMIT {_SAMPLE_ROWS}"""
    differing = f"""SELECT {identifiers(keys)}, {_BALANCE}.name AS "column",
                           {_BALANCE}.was AS before, {_BALANCE}.now AS after
                    FROM (SELECT * REPLACE (unnest({_BALANCE}) AS {_BALANCE}) FROM ({first}))
                    WHERE {_BALANCE}.was IS DISTINCT FROM {_BALANCE}.now"""
    return count, _sample(connection, differing, 2 * _SAMPLE_ROWS) if count else None


def _sample(connection: Connection, rows: str, limit: int = _SAMPLE_ROWS) -> Rows | None:
    found = fetch(connection, rows, limit)
    return found if found.rows else None


def _totals(
    connection: Connection,
    store: Store,
    before: Table,
    after: Table,
    keys: Sequence[str],
    where: Condition | None,
) -> list[Total]:
    labels = {*keys, *after.partition_by}
    old, new = (_sums(connection, store, table, labels, where) for table in (before, after))
    return [
        Total(
            column=name,
            before=old.get(name),
            after=new.get(name),
            percent=_percent(old.get(name), new.get(name)),
        )
        for name in new | old
    ]


def _sums(
    connection: Connection, store: Store, table: Table, labels: set[str], where: Condition | None
) -> dict[str, str | None]:
    """A sum of floats differs in its last digits with the order of the rows, so it is cut short."""
    sums = {
        column.name: f"CAST(sum({identifier(column.name)}) AS VARCHAR)"
        if is_exact_number(column.type)
        else f"printf('%.12g', fsum({identifier(column.name)}))"
        for column in table.columns
        if (is_exact_number(column.type) or column.type in ("FLOAT", "DOUBLE"))
        and not (column.name in labels or _NAMES_AN_ID.search(column.name))
    }
    names = list(sums)[:_TOTALS]
    if not names or not table.files:
        return dict.fromkeys(names)
    rows = store.scan(files_that_may_match(table, [where.filters]) if where else table)
    try:
        [found] = connection.execute(
            f"SELECT {', '.join(sums[name] for name in names)} FROM ({rows}) "
            f"WHERE {where.sql if where else 'true'}"
        ).fetchall()
    except (duckdb.OutOfRangeException, duckdb.BinderException):
        return {}  # a sum past 38 digits, or a predicate on a column that only one side has
    return dict(zip(names, found, strict=True))


def _percent(before: str | None, after: str | None) -> float | None:
    if before is None or after is None:
        return None
    old, new = Decimal(before), Decimal(after)
    if not (old and old.is_finite() and new.is_finite()):
        return None
    return float(f"{100 * (new - old) / abs(old):.6g}")
