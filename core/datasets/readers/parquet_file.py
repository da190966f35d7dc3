"""A Parquet file's columns, and what DuckDB would lose of them without a word."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from core.datasets.readers.errors import shown
from core.datasets.readers.json_values import too_deep
from core.datasets.readers.matching import check_width
from core.sql.columns import MAX_NESTING, UnsupportedType, fold
from core.sql.quoting import string
from core.sql.sandbox import Connection


class _Field(NamedTuple):
    name: str
    stored_as: str | None
    children: int | None
    precision: int | None


class ParquetFile:
    """`scan` is SQL for its rows, with the columns c0, c1 and so on."""

    def __init__(self, connection: Connection, path: Path) -> None:
        self.connection, self.path = connection, path
        self.notes: list[str] = []
        where = string(str(path))
        root, *fields = (
            _Field(*row)
            for row in connection.execute(
                f"SELECT name, type, num_children, precision FROM parquet_schema({where})"
            ).fetchall()
        )
        check_width(root.children or 0)
        columns = self._children(root, iter(fields), depth=0)
        self.names = [column.name for column in columns]

        def scan(settings: str) -> str:
            names = ", ".join(f"c{at}" for at in range(len(columns)))
            rows = f"read_parquet({where}, hive_partitioning = false{settings})"
            return f"(FROM {rows} AS file({names}))"

        self.scan = scan(", int96_as = 'struct'")
        old_times = [f"c{at}" for at, each in enumerate(columns) if each.stored_as == "INT96"]
        self.scan = scan(", int96_as = 'timestamp_ns'" if self._has_nanoseconds(old_times) else "")
        self.types = connection.sql(f"FROM {self.scan}").types

    def has_row(self, condition: str) -> bool:
        query = f"SELECT 1 FROM {self.scan} WHERE {condition} LIMIT 1"
        return bool(self.connection.execute(query).fetchall())

    def _has_nanoseconds(self, times: list[str]) -> bool:
        """The old INT96 holds both nanoseconds and far years, which no type of DuckDB's does."""
        fine = " OR ".join(f'nanosecond({each}."time") % 1000 > 0' for each in times)
        if not (times and self.has_row(fine)):
            return False
        if self.has_row(
            " OR ".join(f"year({each}.date) NOT BETWEEN 1678 AND 2261" for each in times)
        ):
            raise UnsupportedType(
                "The file's INT96 times have both nanoseconds and years outside 1678 to 2261.",
                hint="Save them in microseconds.",
            )
        return True

    def _children(self, parent: _Field, following: Iterator[_Field], depth: int) -> list[_Field]:
        """The schema lists each field right before those inside it. A list takes two levels."""
        if depth > 2 * MAX_NESTING + 1:
            raise too_deep()
        children = []
        for _, field in zip(range(parent.children or 0), following, strict=False):
            if (field.precision or 0) > 38:
                raise UnsupportedType(
                    f"{shown(field.name)} has {field.precision} digits, and a DECIMAL holds 38.",
                    hint="Save it as text, or as a narrower decimal.",
                )
            children.append(field)
            self._children(field, following, depth + 1)
        if depth and len({fold(each.name) for each in children}) < len(children):
            self.notes.append(
                f"Fields of {shown(parent.name)} that differ only by case were numbered."
            )
        return children
