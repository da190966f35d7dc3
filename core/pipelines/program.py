"""A pipeline's stages as checked SQL, and how they are set up on a connection."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import duckdb
from cachetools import LRUCache

from core.datasets.store import Store
from core.datasets.table import Table
from core.datasets.views import define_macros, define_views, narrowed
from core.errors import Refusal, did_you_mean, listed
from core.pipelines.definition import Definition
from core.sql.columns import Column, require_distinct, stored_column
from core.sql.errors import InvalidSql
from core.sql.placeholders import Values, placeholder_names
from core.sql.quoting import identifier
from core.sql.sandbox import Connection, refusal_for
from core.sql.statement import Query
from core.sql.templates import condition_with, query_with

STAND_IN = "<run value>"

T = TypeVar("T")

# Binding costs a small run as much as its query does, and the same shape always binds the same.
_known_columns: LRUCache[tuple[tuple[str, str], ...], tuple[Column, ...]] = LRUCache(maxsize=1024)
_known_columns_lock = threading.Lock()


class UnknownSource(Refusal):
    """A stage reads a table that is neither one of the pipeline's sources nor an earlier stage."""


class StageNotFound(Refusal):
    """The pipeline has no stage of that name."""

    status = 404


def compile_stages(
    definition: Definition, values: Values, last: str | None = None
) -> dict[str, Query]:
    """The stages up to `last`, with their values filled in."""
    names = [stage.name for stage in definition.stages]
    if last and last not in names:
        raise StageNotFound(f"There is no stage `{last}`.", hint=f"The stages are {listed(names)}.")
    known = [source.table_name for source in definition.sources]
    stages: dict[str, Query] = {}
    for stage in definition.stages:
        with _located(f"Stage `{stage.name}`: "):
            stages[stage.name] = query_with(stage.sql, values)
        for read in stages[stage.name].reads:
            if read.name not in known:
                raise UnknownSource(
                    f"Stage `{stage.name}` reads `{read.name}`, which is not a source or an "
                    "earlier stage.",
                    hint=did_you_mean(read.name, known) or "Add that dataset to `sources`.",
                )
        if stage.name == last:
            break
        known.append(stage.name)
    return stages


def compile_without_values(definition: Definition) -> dict[str, Query]:
    """Checks all of a definition's SQL when no run values are known."""

    def compile_all(values: Values) -> dict[str, Query]:
        for condition in definition.conditions:
            with _located(f"Condition `{condition}`: "):
                condition_with(condition, values)
        return compile_stages(definition, values)

    return _with_stand_ins(definition.value_names, compile_all)


def tables_named_in(sql: str) -> list[str]:
    query = _with_stand_ins(placeholder_names(sql), lambda values: query_with(sql, values))
    return list(dict.fromkeys(read.name for read in query.reads))


def _with_stand_ins(names: Iterable[str], attempt: Callable[[Values], T]) -> T:
    """Some places in SQL take only text, and a few only numbers."""
    try:
        return attempt(dict.fromkeys(names, STAND_IN))
    except InvalidSql:
        return attempt(dict.fromkeys(names, 1))


@dataclass(frozen=True)
class Program:
    inputs: dict[str, Table]
    stages: dict[str, Query]

    @classmethod
    def over(cls, sources: Mapping[str, Table], stages: dict[str, Query]) -> "Program":
        return cls(narrowed(sources, list(stages.values())), stages)

    @property
    def repeatable(self) -> bool:
        if any(table.in_place for table in self.inputs.values()):
            return False
        return all(query.repeatable for query in self.stages.values())

    def open(self, connection: Connection, store: Store) -> tuple[Column, ...]:
        """Readies the connection for `select`, and gives the last stage's columns as stored."""
        shape = (
            *((name, table.schema_digest) for name, table in self.inputs.items()),
            *((name, query.shape) for name, query in self.stages.items()),
        )
        with _known_columns_lock:
            columns = _known_columns.get(shape)
        if columns:
            define_macros(connection, self._functions)
            return columns
        bound = self.bind(connection, store)
        columns = tuple(map(stored_column, bound.columns, bound.types))
        with _known_columns_lock:
            _known_columns[shape] = columns
        return columns

    def bind(self, connection: Connection, store: Store) -> duckdb.DuckDBPyRelation:
        """Binds one stage at a time, so that an error names its stage. No row is read."""
        define_macros(connection, self._functions)
        define_views(
            connection, store, {name: table.holding([]) for name, table in self.inputs.items()}
        )
        for position, (name, query) in enumerate(self.stages.items(), start=1):
            with _located(f"Stage `{name}`: "):
                bound = connection.sql(query.text)
                if position < len(self.stages):
                    connection.execute(f"CREATE TEMP VIEW {identifier(name)} AS {query.text}")
            require_distinct(bound.columns, f"Stage `{name}`")
        return bound

    def select(self, store: Store, columns: tuple[Column, ...] = ()) -> str:
        """One query for the last stage's rows: these columns by name, or else all as they are."""
        readers = Counter(read.name for query in self.stages.values() for read in query.reads)
        parts = [(name, "NOT", store.scan(table)) for name, table in self.inputs.items()]
        # A stage that is read twice is computed once, so that both readers see the same rows.
        parts += [
            (name, "" if readers[name] > 1 else "NOT", each.text)
            for name, each in self.stages.items()
        ]
        tables = ", ".join(
            f"{identifier(name)} AS {not_} MATERIALIZED (\n{sql}\n)" for name, not_, sql in parts
        )
        names = ((identifier(column.name), column.type) for column in columns)
        casts = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in names)
        return f"WITH {tables} SELECT {casts or '*'} FROM {identifier(parts[-1][0])}"

    @property
    def _functions(self) -> set[str]:
        return {name for query in self.stages.values() for name in query.functions}


@contextmanager
def _located(place: str) -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise
    except duckdb.Error as error:
        raise refusal_for(error, place) from error
    except Refusal as refusal:
        raise type(refusal)(place + refusal.message, hint=refusal.hint) from refusal
