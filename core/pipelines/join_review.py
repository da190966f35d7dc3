"""Looks at each join of a program, first as it is written, and then under what adds it up."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import duckdb
from sqlglot import exp

from core.datasets.store import Store
from core.pipelines.join_counts import Counter
from core.pipelines.join_faults import Fault, duplicated_lookup, many_to_many, repeated_total
from core.pipelines.program import Program
from core.sql import joins
from core.sql.errors import SqlNotAllowed
from core.sql.joins import Joined
from core.sql.quoting import identifier
from core.sql.sandbox import Connection
from core.sql.statement import Query, parse_query

_PROBE = "join probe"  # no stage can have this name
_PLACE = "sluicegate_place"

log = logging.getLogger(__name__)


class Review:
    def __init__(self, connection: Connection, store: Store, program: Program) -> None:
        self._connection, self._store, self._program = connection, store, program
        self._ask = cache(self._run)
        self._written: list[tuple[str, Joined]] = []
        self._aggregated: list[tuple[str, Joined]] = []
        self._stages_with_joins: dict[str, exp.Expr] = {}

    def faults(self) -> list[tuple[str, Fault]]:
        """Each with its stage. A join is blamed once, however many totals it spoils."""
        for stage, query in self._program.stages.items():
            with _if_possible():
                self._read(stage, query)
        aggregated = {place for _, joined in self._aggregated for place in _places(joined)}
        found: list[tuple[str, Fault]] = []
        blamed: set[object] = set()
        for stage, joined in self._written:
            with _if_possible():
                if joined.keeps_one_match or len(joined.tables) < 2:
                    continue
                counter = Counter(joined, self._ask)
                fault = many_to_many(joined, counter)
                # Under an aggregate, the totals show whether a one-to-many join was meant.
                if not fault and aggregated.isdisjoint(_places(joined)):
                    fault = duplicated_lookup(joined, counter)
                if fault:
                    found.append((stage, fault))
                    blamed |= _places(joined)
        for stage, joined in self._aggregated:
            with _if_possible():
                if blamed.isdisjoint(_places(joined)) and (
                    fault := repeated_total(joined, Counter(joined, self._ask))
                ):
                    found.append((stage, fault))
        return found

    def _read(self, stage: str, query: Query) -> None:
        tree, tables = joins.parse(query.text), {read.name for read in query.reads}
        if not tree.find(exp.Join) and tables.isdisjoint(self._stages_with_joins):
            return
        tree = joins.resolved(tree, {name: self._columns(name) for name in tables})
        for number, node in enumerate(tree.find_all(exp.Join, exp.Select)):
            node.meta[_PLACE] = (stage, number)
        self._written += ((stage, each) for each in joins.joins_in(tree))
        whole = self._stages_with_joins[stage] = joins.with_stages(tree, self._stages_with_joins)
        if tree.find(exp.AggFunc):
            self._aggregated += (
                (stage, each)
                for each in joins.joins_in(joins.flattened(whole))
                if each.aggregates and each.select.meta[_PLACE][0] == stage
            )

    def _columns(self, table: str) -> list[str]:
        if table in self._program.inputs:
            return [column.name for column in self._program.inputs[table].columns]
        return self._connection.sql(self._select(f"FROM {identifier(table)}")).columns

    def _run(self, sql: str) -> tuple[Any, ...]:
        [row] = self._connection.execute(self._select(sql)).fetchall()
        return row

    def _select(self, sql: str) -> str:
        """The SQL as one more stage, checked as any other is, after the stages that it needs."""
        stages = {_PROBE: parse_query(sql)}
        needed = {read.name for read in stages[_PROBE].reads}
        for name, query in reversed(self._program.stages.items()):
            if name in needed:
                stages = {name: query} | stages
                needed |= {read.name for read in query.reads}
        inputs = {name: table for name, table in self._program.inputs.items() if name in needed}
        if needed - inputs.keys() - stages.keys():
            raise SqlNotAllowed
        return Program(inputs, stages).select(self._store)


def _places(joined: Joined) -> set[object]:
    return {join.meta[_PLACE] for join in joined.joins}


@contextmanager
def _if_possible() -> Iterator[None]:
    """A warning is a help, so SQL that cannot be followed or measured just gives none."""
    try:
        yield
    except duckdb.InterruptException:
        raise
    except Exception:
        log.debug("A join could not be measured", exc_info=True)
