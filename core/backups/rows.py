"""Copying a whole catalog between SQLite and PostgreSQL. It knows no table by name."""

from collections.abc import Sequence

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    MetaData,
    String,
    Table,
    cast,
    column,
    func,
    select,
    table,
    text,
)

_ROWS_AT_ONCE = 1000
_SEQUENCE = "pg_get_serial_sequence(quote_ident(:table), :column)::regclass"
_SQLITE_COUNTERS = table("sqlite_sequence", column("name"), column("seq"))


def tables_in(sqlite: Connection) -> list[Table]:
    """Each comes after those that it refers to."""
    found = MetaData()
    found.reflect(sqlite, only=lambda name, _: name != "alembic_version")
    return found.sorted_tables


def copy_catalog(tables: Sequence[Table], source: Connection, target: Connection) -> None:
    """Both must be at the same migration. What the target held is replaced."""
    for each in reversed(tables):
        target.execute(each.delete())
    for each in tables:
        _copy_rows(each, source, target)
        if each.autoincrement_column is not None and (last := _last_id(each, source)):
            _set_last_id(each, target, last)


def _copy_rows(original: Table, source: Connection, target: Connection) -> None:
    """JSON goes as its text, which keeps NULL and `null` apart."""
    as_text = {each.name for each in original.c if isinstance(each.type, JSON)}
    kinds = {c.name: String() if c.name in as_text else c.type.as_generic() for c in original.c}
    plain = Table(original.name, MetaData(), *(Column(*each) for each in kinds.items()))
    rows = select(*(cast(c, String).label(c.name) if c.name in as_text else c for c in plain.c))
    rows = rows.order_by(*(plain.c[key.name] for key in original.primary_key))
    with source.execute(rows.execution_options(yield_per=_ROWS_AT_ONCE)) as result:
        for some in result.mappings().partitions():
            target.execute(plain.insert(), [dict(row) for row in some])


def _last_id(of: Table, source: Connection) -> int | None:
    """The highest that was ever given out, whose row may be gone."""
    last: int | None
    if source.dialect.name == "sqlite":
        last = source.scalar(select(_SQLITE_COUNTERS.c.seq).filter_by(name=of.name))
    else:
        last = source.scalar(text(f"SELECT pg_sequence_last_value({_SEQUENCE})"), _named(of))
    return last or source.scalar(select(func.max(of.autoincrement_column)))


def _set_last_id(of: Table, target: Connection, last: int) -> None:
    if target.dialect.name == "sqlite":
        target.execute(_SQLITE_COUNTERS.delete().filter_by(name=of.name))
        target.execute(_SQLITE_COUNTERS.insert().values(name=of.name, seq=last))
    else:
        target.execute(text(f"SELECT setval({_SEQUENCE}, :last)"), _named(of) | {"last": last})


def _named(of: Table) -> dict[str, object]:
    assert of.autoincrement_column is not None
    return {"table": of.name, "column": of.autoincrement_column.name}
