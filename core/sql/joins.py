"""The joins in a pipeline's SQL: which tables meet, on what, and what is added up over them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.merge_subqueries import merge_subqueries
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from core.sql.columns import fold

_MAX_NODES = 50_000
_LABEL = "sluicegate_label"


def parse(sql: str) -> exp.Expr:
    query = sqlglot.parse_one(sql, dialect="duckdb")
    # When FROM comes first, sqlglot hangs the joins on its first table.
    for clause in list(query.find_all(exp.From)):
        if clause.parent and (joins := clause.this.args.pop("joins", None)):
            clause.parent.set("joins", joins)
    return query


def resolved(query: exp.Expr, columns: Mapping[str, Sequence[str]]) -> exp.Expr:
    """With every column naming its table and every CTE in place, so each SELECT stands alone."""
    schema: dict[str, object] = {
        name: dict.fromkeys(names, "unknown") for name, names in columns.items()
    }
    query = qualify(query, dialect="duckdb", schema=schema, validate_qualify_columns=False)
    if any(clause.recursive for clause in query.find_all(exp.With)):
        raise ValueError("a recursive CTE cannot be put in place")
    spellings = {fold(name): name for names in columns.values() for name in names}
    for column in query.find_all(exp.Column):
        column.meta[_LABEL] = spellings.get(column.name)
    for scope in traverse_scope(query):
        for table in scope.tables:
            if isinstance(source := scope.sources.get(table.alias), Scope):
                _put_in_place(table, source.expression)
    for clause in list(query.find_all(exp.With)):
        clause.pop()
    return query


def with_stages(query: exp.Expr, stages: Mapping[str, exp.Expr]) -> exp.Expr:
    query = query.copy()
    for table in [each for each in query.find_all(exp.Table) if each.name in stages]:
        _put_in_place(table, stages[table.name])
    return query


def flattened(query: exp.Expr) -> exp.Expr:
    """So that an aggregate stands in one SELECT with the joins of the subqueries under it."""
    query = query.copy()
    # sqlglot merges a subquery with joins only from the first place, so the second is moved there.
    for select in list(query.find_all(exp.Select)):
        for join in (select.args.get("joins") or [])[:1]:
            clause, second = select.args["from_"], join.this
            can_swap = _is_ordinary(join) and _is_table(second) and not clause.find(exp.Join)
            if can_swap and second.find(exp.Join):
                join.set("this", clause.this)
                join.set("side", {"LEFT": "RIGHT", "RIGHT": "LEFT"}.get(join.side, join.side))
                clause.set("this", second)
    return merge_subqueries(query)


def _put_in_place(table: exp.Table, query: exp.Expr) -> None:
    if sum(1 for _ in query.walk()) > _MAX_NODES:  # as when each CTE reads the last twice
        raise ValueError("the query is too large")
    subquery = exp.Subquery(this=query.copy(), alias=table.args["alias"])
    subquery.set("pivots", table.args.get("pivots"))
    subquery.meta[_LABEL] = table.name
    table.replace(subquery)


def joins_in(query: exp.Expr) -> Iterator["Joined"]:
    for select in query.find_all(exp.Select):
        if select.args.get("joins") and not select.find_ancestor(exp.Exists, exp.In):
            yield Joined(select)


def as_sql(node: exp.Expr) -> str:
    return node.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def tables_of(node: exp.Expr) -> frozenset[str]:
    return frozenset(column.table for column in node.find_all(exp.Column))


@dataclass(frozen=True)
class Total:
    """A sum, an average or a count: something that a repeated row makes wrong."""

    function: str
    columns: list[exp.Column]


class Joined:
    """One SELECT's FROM and WHERE. Tables go by their aliases."""

    def __init__(self, select: exp.Select) -> None:
        self.select = select
        self.joins: list[exp.Join] = select.args["joins"]
        self._first: exp.Expr = select.args["from_"].this
        self.items = {each.alias: each for each in (self._first, *(j.this for j in self.joins))}
        clauses = [join.args.get("on") for join in self.joins]
        clauses.append(select.args["where"].this if select.args.get("where") else None)
        self.conditions = [each for clause in clauses if clause for each in _conjuncts(clause)]

    @cached_property
    def tables(self) -> list[str]:
        """Those that could multiply rows by mistake, each after one that it is matched with.

        A generator or a CROSS JOIN does so on purpose, and a SEMI, ANTI or ASOF join cannot.
        """
        items = (self._first, *(join.this for join in self.joins if _is_ordinary(join)))
        left = [item.alias for item in items if _is_table(item)]
        crossed = {join.this.alias for join in self.joins if join.kind == "CROSS"}
        found, left = left[:1], left[1:]
        while left:
            table = next((each for each in left if self.links(each, found)), left[0])
            left.remove(table)
            others = self.items.keys() - {table, *found, *left}
            if self.links(table, found) or not (table in crossed or self.links(table, [*others])):
                found.append(table)
        return found

    def links(self, table: str, others: Sequence[str]) -> list[exp.Expr]:
        """The conditions that match the table's rows with those of the others."""
        return [
            condition
            for condition in self.conditions
            if table in (named := tables_of(condition)) and not named.isdisjoint(others)
        ]

    def keys(self, table: str, known: set[str]) -> list[exp.Expr]:
        """The table's expressions whose values are fixed by one row of each known table."""
        equalities = (each for each in self.conditions if isinstance(each, exp.EQ))
        return [
            own
            for each in equalities
            for own, other in ((each.left, each.right), (each.right, each.left))
            if tables_of(own) == {table} and tables_of(other) <= known
        ]

    def label(self, table: str) -> str:
        item = self.items[table]
        name = item.name if isinstance(item, exp.Table) else item.meta.get(_LABEL)
        inner = item.find(exp.Table) if table.startswith("_") else None  # it was given no alias
        return str(name or (inner.name if inner else table))

    def column_label(self, column: exp.Column) -> str:
        return f"{self.label(column.table)}.{column.meta.get(_LABEL) or column.name}"

    @property
    def keeps_one_match(self) -> bool:
        distinct = self.select.args.get("distinct")
        return bool(self.select.args.get("qualify") or (distinct and distinct.args.get("on")))

    @cached_property
    def aggregates(self) -> list[exp.Expr]:
        """Each with its FILTER. Those of a window, which keeps its rows, are left out."""
        calls = (each for each in self.select.find_all(exp.AggFunc))
        whole = (each.parent if isinstance(each.parent, exp.Filter) else each for each in calls)
        return [
            each
            for each in whole
            if each.parent_select is self.select
            and not (isinstance(each.parent, exp.Window) and each.arg_key == "this")
        ]

    @property
    def totals(self) -> Iterator[Total]:
        for aggregate in self.aggregates:
            call = aggregate.this if isinstance(aggregate, exp.Filter) else aggregate
            if (
                isinstance(call, exp.Sum | exp.Avg | exp.Count)
                and not isinstance(call.this, exp.Distinct)
                and _adds_a_column(call)
                and tables_of(aggregate) <= set(self.tables)
            ):
                yield Total(fold(call.sql_name()), list(aggregate.find_all(exp.Column)))

    @property
    def groups(self) -> list[exp.Expr]:
        """The plain GROUP BY expressions. A ROLLUP also adds up across its own."""
        group = self.select.args.get("group")
        if group and group.args.get("all"):
            return [each.unalias() for each in self.select.selects if not each.find(exp.AggFunc)]
        sets = (exp.Rollup, exp.Cube, exp.GroupingSets)
        return [each for each in (group.expressions if group else ()) if not isinstance(each, sets)]


def _conjuncts(condition: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(condition := condition.unnest(), exp.And):
        for part in condition.flatten():
            yield from _conjuncts(part)
    else:
        yield condition


def _is_ordinary(join: exp.Join) -> bool:
    return not (join.method or join.is_semi_or_anti_join)


def _adds_a_column(call: exp.Expr) -> bool:
    """`sum(CASE WHEN ... THEN 1 END)` only counts rows, as `count(*)` does."""
    parts = call.walk(prune=_is_test)
    return any(isinstance(each, exp.Column) and not _is_test(each) for each in parts)


def _is_test(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this"


def _is_table(item: exp.Expr) -> bool:
    if isinstance(item, exp.Table):
        return isinstance(item.this, exp.Identifier)
    # A subquery that names the tables before it is a lateral one.
    inside = {each.name for each in item.find_all(exp.TableAlias)}
    return isinstance(item, exp.Subquery | exp.Values) and tables_of(item) <= inside | {""}
