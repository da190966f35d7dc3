"""Applying one delivery to its table, by way of a temporary one."""

from pathlib import Path
from uuid import uuid4

from core.sources.connectors.capture import DELETED, KEPT, WAS, ValueNeverSent
from core.sources.connectors.connector import SourceColumn
from core.sources.connectors.postgresql.driver import Driver, rows_of
from core.sources.connectors.postgresql.target_table import TargetTable
from core.sources.connectors.postgresql.target_types import target_type, to_text
from core.sources.connectors.target import Delivery, TargetDoesNotFit
from core.sql.quoting import identifier, identifiers, string
from core.sql.sandbox import Connection

_STAGED = "pg_temp.sluicegate_staged"
_KEPT = SourceColumn(name=KEPT, type="VARCHAR[]", source_type="")
_STAGED_TYPES = f"""
    SELECT format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = '{_STAGED}'::regclass AND attnum > 0 ORDER BY attnum
"""
_CASCADES = """
    SELECT conrelid::regclass::text FROM pg_constraint
    WHERE confrelid = %s AND confdeltype IN ('c', 'n', 'd')
"""


class Merge:
    """In its SQL, `s` is a staged row, with columns named by place, and `t` is a stored one."""

    def __init__(self, connection: Driver, delivery: Delivery, target: TargetTable) -> None:
        self._connection, self._delivery, self._target = connection, delivery, target
        self._table, self._name = target.relation.sql, delivery.table.name
        self._columns = delivery.table.columns
        names = [column.name for column in self._columns]
        self._key = [names.index(name) for name in delivery.table.key]
        self._written = [at for at, each in enumerate(target.columns) if not each.is_generated]

    def stage(self, duckdb: Connection, folder: Path) -> None:
        changes, path = self._delivery.changes, folder / f"{uuid4().hex}.csv"
        fields = {f"c{at} {target_type(c)}": to_text(c) for at, c in enumerate(self._columns)}
        fields["deleted bool"] = DELETED
        if changes.keeps_values:
            fields["kept text[]"] = to_text(_KEPT)
            for at in self._key:
                column = self._columns[at]
                was = to_text(column, f"{WAS}.{identifier(column.name)}")
                fields[f"was{at} {target_type(column)}"] = was
        duckdb.execute(
            f"COPY (SELECT {', '.join(fields.values())} FROM ({changes.select})) "
            f"TO {string(str(path))} (FORMAT csv, HEADER false, FORCE_QUOTE *)"
        )
        self._run(f"CREATE TABLE {_STAGED} ({', '.join(fields)})")
        with path.open("rb") as file, self._connection.cursor() as cursor:
            cursor.copy_expert(f"COPY {_STAGED} FROM STDIN (FORMAT csv)", file, size=1 << 18)
        path.unlink()
        self._run(f"ANALYZE {_STAGED} ({', '.join(['deleted', *(f'c{at}' for at in self._key)])})")
        if changes.keeps_values:
            self._fill_kept_values()
        self._require_exact_values()

    def finds_other_rows(self) -> bool:
        """Whether the table has rows that the delivery does not name."""
        return self._finds(f"{self._table} t WHERE {self._is_other}")

    def remove_other_rows(self) -> None:
        """Not TRUNCATE, which would lock readers out, and show some of them an empty table."""
        if not self._key and self.finds_other_rows():
            for (other,) in rows_of(self._connection, _CASCADES, [self._target.relation.oid]):
                raise TargetDoesNotFit(
                    f"Replacing the rows of `{self._name}` in the target would also change "
                    f"`{other}`, which refers to them.",
                    hint="Use `write_mode: upsert`, or give another `target_table`.",
                )
        self._run(f"DELETE FROM {self._table} t WHERE {self._is_other}")

    def apply(self) -> None:
        names = [self._target.columns[at].name for at in self._written]
        values = ", ".join(self._value(at) for at in self._written)
        insert = f"""INSERT INTO {self._table} AS t ({identifiers(names)}) OVERRIDING SYSTEM VALUE
            SELECT {values} FROM {_STAGED} s WHERE NOT deleted"""
        if self._key and self._finds(self._table):
            same = self._same_key("c")
            self._run(f"DELETE FROM {self._table} t USING {_STAGED} s WHERE s.deleted AND {same}")
            insert += self._on_conflict(names)
        self._run(f"{insert}; DROP TABLE {_STAGED}")

    def _on_conflict(self, names: list[str]) -> str:
        """A row that would stay the same is not written again."""
        key = [self._target.columns[at].name for at in self._key]
        others = [identifier(name) for name in names if name not in key]
        old, new = (f"ROW({', '.join(f'{row}.{n}' for n in others)})" for row in ("t", "excluded"))
        update = f"UPDATE SET ({', '.join(others)}) = {new} WHERE {old}::text <> {new}::text"
        return f" ON CONFLICT ({identifiers(key)}) DO {update if others else 'NOTHING'}"

    def _fill_kept_values(self) -> None:
        was = self._same_key("was")
        if self._finds(
            f"{_STAGED} s WHERE kept IS NOT NULL "
            f"AND NOT EXISTS (SELECT FROM {self._table} t WHERE {was})"
        ):
            raise ValueNeverSent.to(self._name, "the target")
        cells = ", ".join(
            f"c{at} = CASE WHEN {string(column.name)} = ANY (s.kept) "
            f"THEN t.{identifier(there.name)}::text::{target_type(column)} ELSE s.c{at} END"
            for at, (column, there) in enumerate(
                zip(self._columns, self._target.columns, strict=True)
            )
        )
        self._run(f"UPDATE {_STAGED} s SET {cells} FROM {self._table} t WHERE {was}")

    def _require_exact_values(self) -> None:
        """PostgreSQL rounds and cuts a value to fit its column, and says nothing."""
        staged = rows_of(self._connection, _STAGED_TYPES)
        for at in self._written:
            (kind,), there, value = staged[at], self._target.columns[at], self._value(at)
            if kind == there.type:
                continue
            is_parsed = kind.startswith(("text", "json"))
            if not is_parsed:
                is_changed = f"{value}::{kind} <> s.c{at}"
            elif there.type != there.unsized_type:
                is_changed = f"{value}::{there.unsized_type} <> s.c{at}::{there.unsized_type}"
            else:
                continue
            if self._finds(f"{_STAGED} s WHERE CASE WHEN NOT deleted THEN {is_changed} END"):
                raise TargetDoesNotFit(
                    f"`{there.name}` of `{self._name}` in the target is {there.type}, which "
                    "cannot hold every value exactly.",
                    hint=f"Make it {kind}.",
                )

    @property
    def _is_other(self) -> str:
        named = f"EXISTS (SELECT FROM {_STAGED} s WHERE {self._same_key('c')})"
        return f"NOT {named}" if self._key else "true"

    def _same_key(self, prefix: str) -> str:
        return " AND ".join(
            f"t.{identifier(self._target.columns[at].name)} = {self._value(at, prefix)}"
            for at in self._key
        )

    def _value(self, at: int, prefix: str = "c") -> str:
        """A float's own cast to numeric keeps only 15 digits."""
        there, is_float = self._target.columns[at], self._columns[at].type in ("FLOAT", "DOUBLE")
        through = "::text" if is_float and there.unsized_type == "numeric" else ""
        return f"s.{prefix}{at}{through}::{there.type}"

    def _finds(self, rows: str) -> bool:
        return bool(rows_of(self._connection, f"SELECT 1 FROM {rows} LIMIT 1"))

    def _run(self, statement: str) -> None:
        rows_of(self._connection, statement)
