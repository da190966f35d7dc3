"""A dataset's rows and partitions, a page at a time."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from pydantic import BaseModel, Field

from core.datasets.lookup import require_dataset
from core.datasets.query import Sql, readied
from core.datasets.table import DataFile, parse_values
from core.datasets.time_travel import VersionNumber
from core.names import Named
from core.operations.definition import Context, read
from core.sql.columns import Column, is_exact_number
from core.sql.placeholders import Value, as_text
from core.sql.quoting import identifier, identifiers, string
from core.sql.results import Rows, fetch


class Paging(Named):
    page: int = Field(1, ge=1, description="A number past the last page gives the last.")
    page_size: int = Field(50, ge=1, le=1000)

    def pages_of(self, count: int) -> int:
        return max(1, -(-count // self.page_size))


class Browsing(Paging):
    version: VersionNumber | None = Field(None, description="Give it to keep pages consistent.")
    sort: str | None = Field(None, description="A column. NULLs come last, either way.")
    descending: bool = False
    partition: dict[str, Value] = Field({}, description="Only the rows with these values.")
    from_column: int = Field(1, ge=1, description="A number past the last column gives the last.")
    column_count: int | None = Field(None, ge=1, description="By default, all from there on.")


class RowPage(Rows):
    page: int
    pages: int
    first_row: int
    matching_rows: int
    first_column: int
    all_columns: list[Column]


@read(chat=False, agents=False)
def browse_dataset(context: Context, arguments: Browsing) -> RowPage:
    """One page of a dataset's rows. The pages of one version hold each row once."""
    versions = {arguments.name: arguments.version} if arguments.version else {}
    sql = f"FROM {identifier(arguments.name)} WHERE {_condition(arguments.partition)}"
    whole, pool = Sql(sql=sql, versions=versions), context.workspace.interactive
    with readied(context, whole, pool) as (connection, source, tables):
        table = tables[arguments.name]
        count = table.rows
        if arguments.partition:
            [[count]] = fetch(connection, f"SELECT count(*) FROM ({source})", 1).rows
        pages = arguments.pages_of(count)
        page = min(arguments.page, pages)
        before = (page - 1) * arguments.page_size
        size = min(arguments.page_size, count - before)
        after = count - before - size
        # A sort costs as much as the rows that it passes over, so it starts from the nearer end.
        from_end = arguments.sort is not None and after < before
        if arguments.sort is None and not arguments.partition:
            rows = context.workspace.store.scan_stretch(table, before, size)
        else:
            order, skipped = _order(arguments, from_end), after if from_end else before
            rows = f"FROM ({source}) {order} LIMIT {size} OFFSET {skipped}"
        start = min(arguments.from_column, len(table.columns)) - 1
        shown = identifiers(each.name for each in table.columns[start:][: arguments.column_count])
        found = fetch(connection, f"SELECT {shown} FROM ({rows})", size)
    return RowPage(
        columns=found.columns,
        rows=found.rows[::-1] if from_end else found.rows,
        page=page,
        pages=pages,
        first_row=before + 1,
        matching_rows=count,
        first_column=start + 1,
        all_columns=list(table.columns),
    )


def _condition(values: dict[str, Value]) -> str:
    tests = (
        identifier(name) + (" IS NULL" if value is None else f" = {string(as_text(value))}")
        for name, value in values.items()
    )
    return " AND ".join(tests) or "true"


def _order(asked: Browsing, from_end: bool) -> str:
    """The other columns settle ties, or a row could show on two pages and another on none."""
    if asked.sort is None:
        return ""
    nulls = "NULLS FIRST" if from_end else "NULLS LAST"
    chosen = "DESC" if asked.descending != from_end else "ASC"
    others = "DESC" if from_end else "ASC"
    return f"ORDER BY {identifier(asked.sort)} {chosen} {nulls}, COLUMNS(*) {others} {nulls}"


class Partition(BaseModel):
    values: dict[str, Value]
    rows: int
    files: int
    bytes: int


class PartitionPage(BaseModel):
    partitions: list[Partition]
    page: int
    pages: int


@read(chat=False, agents=False)
def list_partitions(context: Context, arguments: Paging) -> PartitionPage:
    """A dataset's partitions and their sizes, from the highest values to the lowest."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    table = context.workspace.table(dataset)
    files: dict[str, list[DataFile]] = defaultdict(list)
    for file in table.files if table.partition_by else ():
        files[file.partition].append(file)
    types = {column.name: column.type for column in table.columns}

    def rank(partition: str) -> list[tuple[Any, ...]]:
        values = parse_values(partition)
        return [_rank(types[name], values[name]) for name in table.partition_by]

    pages = arguments.pages_of(len(files))
    page = min(arguments.page, pages)
    shown = sorted(files, key=rank, reverse=True)[(page - 1) * arguments.page_size :]
    partitions = [
        Partition(
            values=parse_values(each),
            rows=table.holding(files[each]).rows,
            files=len(files[each]),
            bytes=sum(file.size for file in files[each]),
        )
        for each in shown[: arguments.page_size]
    ]
    return PartitionPage(partitions=partitions, page=page, pages=pages)


def _rank(column_type: str, value: Value) -> tuple[Any, ...]:
    if value is None:
        return ()
    return (Decimal(value) if is_exact_number(column_type) else as_text(value),)
