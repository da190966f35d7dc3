"""Which source columns each output column of a pipeline is computed from.

sqlglot parses, and names are resolved here by DuckDB's rules: `sqlglot.lineage` pairs the sides of
UNION BY NAME by position, and takes seconds on a wide table.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.parsers.duckdb import DuckDBParser
from sqlglot.tokenizer_core import TokenType

from core.sql.columns import Column, fold

Origins = set[tuple[str, str]]
Relation = dict[str, Origins]


def trace_columns(
    stages: Sequence[tuple[str, str]],
    sources: Mapping[str, Sequence[Column]],
    outputs: Sequence[str],
) -> dict[str, Origins] | None:
    """The (source, column) pairs behind each output, or None if the SQL cannot be traced.

    `outputs` are DuckDB's names for the last stage's columns. A column that only chooses rows
    (in WHERE, ON or GROUP BY) is not an origin.
    """
    tables = {
        fold(alias): {fold(column.name): {(alias, column.name)} for column in columns}
        for alias, columns in sources.items()
    }
    result: Relation = {}
    try:
        for name, sql in stages:
            result = tables[fold(name)] = _query(_parse(sql), _Scope(tables))
        return dict(zip(_distinct(outputs), map(set, result.values()), strict=True))
    except Exception:  # lineage only annotates a pipeline, so it must never fail one
        return None


class _Untraceable(Exception):
    """The SQL uses something whose columns are not known here."""


class _Parser(DuckDBParser):
    # Calls stay as written: sqlglot would read the column in date_trunc(unit, at) as a keyword.
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    # In DuckDB 2, -> extracts from JSON and never makes a lambda.
    LAMBDAS: ClassVar[dict[TokenType, Any]] = {
        TokenType.FARROW: DuckDBParser.LAMBDAS[TokenType.FARROW]
    }


class _Field(NamedTuple):
    table: str
    name: str
    origins: Origins


@dataclass
class _Scope:
    """The names that an expression can see."""

    tables: Mapping[str, Relation]
    outer: "_Scope | None" = None
    relations: dict[str, Relation] = field(default_factory=dict)
    star: list[_Field] = field(default_factory=list)
    join_keys: set[str] = field(default_factory=set)
    columns: Relation = field(default_factory=dict)
    aliases: Relation = field(default_factory=dict)
    windows: dict[str, exp.Expr] = field(default_factory=dict)

    def resolve(self, path: Sequence[str]) -> Origins:
        first, *rest = map(fold, path)
        if rest and rest[0] in self.relations.get(first, {}):
            return self.relations[first][rest[0]]
        if first in self.columns:
            return self.columns[first]
        if not rest and first in self.relations:
            return _merged(self.relations[first].values())
        if first in self.aliases:
            return self.aliases[first]
        if self.outer:
            return self.outer.resolve(path)
        raise _Untraceable


def _parse(sql: str) -> exp.Expr:
    dialect = DuckDB()
    statements = _Parser(dialect=dialect).parse(dialect.tokenize(sql), sql)
    return next(filter(None, statements))


def _query(query: exp.Expr, outer: _Scope) -> Relation:
    tables = dict(outer.tables)
    scope = _Scope(tables, outer)
    if clause := query.args.get("with_"):
        for cte in clause.expressions:
            tables[fold(cte.alias)] = _common_table(cte, scope, recursive=clause.recursive)
    match query:
        case exp.Subquery() if not query.args.get("pivots"):
            return _query(query.this, scope)
        case exp.SetOperation():
            return _combined(query, _query(query.this, scope), _query(query.expression, scope))
        case exp.Values():
            columns = zip(*(row.expressions for row in query.expressions), strict=True)
            return {
                f"col{position}": _merged(_origins(cell, scope) for cell in cells)
                for position, cells in enumerate(columns)
            }
        case exp.Select():
            if clause := query.args.get("from_"):
                # When FROM comes first, sqlglot hangs the joins on its first table.
                joins = query.args.get("joins") or clause.this.args.get("joins") or []
                _join(clause.this, joins, scope)
            scope.windows = {fold(each.name): each for each in query.args.get("windows") or []}
            names, origins = zip(*_projections(query, scope), strict=True)
            return dict(zip(_distinct(names), origins, strict=True))
    raise _Untraceable


def _common_table(cte: exp.CTE, scope: _Scope, *, recursive: bool) -> Relation:
    body = cte.this.unnest()
    if not (recursive and isinstance(body, exp.Union)):
        return _renamed(_query(cte.this, scope), cte)
    # Each round of a recursion can carry origins one column further.
    known, grown = None, _renamed(_query(body.this, scope), cte)
    while grown != known:
        known = grown
        tables = {**scope.tables, fold(cte.alias): known}
        grown = _renamed(_query(body, _Scope(tables, scope)), cte)
    return grown


def _combined(operation: exp.SetOperation, left: Relation, right: Relation) -> Relation:
    if isinstance(operation, exp.Except):
        return left
    if operation.args.get("by_name"):
        return {name: left.get(name, set()) | right.get(name, set()) for name in left | right}
    return {name: left[name] | other for name, other in zip(left, right.values(), strict=True)}


def _join(first: exp.Expr, joins: Sequence[exp.Join], scope: _Scope) -> None:
    """Brings the tables of a FROM clause into scope."""
    for item, join in [(first, exp.Join()), *((join.this, join) for join in joins)]:
        alias, relation = fold(item.alias_or_name), _renamed(_from_item(item, scope), item)
        if item is not first and item.args.get("joins"):
            raise _Untraceable
        if join.is_semi_or_anti_join:
            continue
        keys = {fold(key.name) for key in join.args.get("using") or []}
        if join.method == "NATURAL":
            keys = relation.keys() & scope.columns.keys()
        # With a name twice on the left, only DuckDB knows which of the two is the key.
        if alias in scope.relations or sum(each.name in keys for each in scope.star) != len(keys):
            raise _Untraceable
        scope.join_keys |= keys
        for key in keys:
            left, right = scope.columns[key], relation[key]
            scope.columns[key] = {"RIGHT": right, "FULL": left | right}.get(join.side, left)
        scope.star = [
            each._replace(origins=scope.columns[each.name]) if each.name in keys else each
            for each in scope.star
        ] + [_Field(alias, name, relation[name]) for name in relation if name not in keys]
        scope.columns = relation | scope.columns
        if alias:
            scope.relations[alias] = relation


def _from_item(item: exp.Expr, scope: _Scope, alias: str = "") -> Relation:
    alias = fold(item.alias) or alias  # also names a generator's one column
    if any(item.args.get(clause) for clause in ("pivots", "db", "ordinality", "offset")):
        raise _Untraceable
    match item:
        case exp.Table(this=exp.Identifier()):
            return scope.tables[fold(item.name)]
        case exp.Table() | exp.Lateral():
            return _from_item(item.this, scope, alias)
        case exp.Unnest():
            [items] = item.expressions
            return {alias or "unnest": _origins(items, scope)}
        case exp.Anonymous() if fold(item.name) in ("range", "generate_series"):
            return {alias or fold(item.name): _origins(item, scope)}
    return _query(item, scope)


def _projections(select: exp.Select, scope: _Scope) -> Iterator[tuple[str, Origins]]:
    for projection in select.expressions:
        match projection.unnest() if isinstance(projection, exp.Paren) else projection:
            case exp.Star() as star:
                yield from _expanded(star, scope.star, scope)
            case exp.Column(this=exp.Star() as star, table=table):
                relation = scope.relations[fold(table)]
                fields = [_Field(fold(table), *column) for column in relation.items()]
                yield from _expanded(star, fields, scope)
            case exp.Alias(alias=alias, this=value):
                scope.aliases[fold(alias)] = _origins(value, scope)
                yield fold(alias), scope.aliases[fold(alias)]
            case exp.Column() as column:
                yield fold(column.name), _origins(column, scope)
            case value:
                yield fold(value.sql(DuckDB, comments=False)), _origins(value, scope)


def _expanded(
    star: exp.Star, fields: Sequence[_Field], scope: _Scope
) -> Iterator[tuple[str, Origins]]:
    def key(column: exp.Expr) -> tuple[str, str]:
        return fold(column.text("table")), fold(column.name)

    excluded = {key(column) for column in star.args.get("except_") or []}
    replaced = {fold(each.alias): each.this for each in star.args.get("replace") or []}
    renamed = {key(each.this): fold(each.alias) for each in star.args.get("rename") or []}
    # DuckDB moves or drops columns when one side of a key is named, or a repeated name replaced.
    if (
        star.args.get("ilike")
        or any(table and name in scope.join_keys for table, name in [*excluded, *renamed])
        or sum(each.name in replaced for each in fields) != len(replaced)
    ):
        raise _Untraceable
    for table, name, origins in fields:
        if excluded.isdisjoint({(table, name), ("", name)}):
            yield (
                renamed.get((table, name)) or renamed.get(("", name), name),
                _origins(replaced[name], scope) if name in replaced else origins,
            )


def _origins(expression: exp.Expr, scope: _Scope) -> Origins:
    found: Origins = set()
    pending = [expression]  # not recursion: a sum of 500 columns is a tree 500 deep
    while pending:
        match node := pending.pop():
            case exp.Exists() | exp.DataType():
                pass
            case exp.Star(parent=exp.Anonymous(name=function)) if fold(function) == "count":
                pass
            case exp.Star() | exp.PositionalColumn() | exp.Pivot():
                raise _Untraceable
            case exp.Anonymous(name=function) if fold(function) == "columns":
                raise _Untraceable
            case exp.Column() if not node.is_star:
                found |= scope.resolve([part.name for part in node.parts])
            case exp.Dot(expression=exp.Func()) if path := _path(node.this):
                found |= scope.resolve(path)  # name.upper()
                pending.append(node.expression)
            case exp.Select() | exp.SetOperation() | exp.Values():
                found |= _merged(_query(node, scope).values())
            case exp.Lambda():
                found |= _origins(node.this, _binding(node.expressions, scope))
            case exp.Comprehension():
                inner = _binding(filter(None, [node.expression, node.args.get("position")]), scope)
                parts = filter(None, [node.this, node.args.get("condition")])
                found |= _merged(_origins(part, inner) for part in parts)
                pending.append(node.args["iterator"])
            case exp.Window(alias=name) if name:
                pending += [scope.windows[fold(name)], *node.iter_expressions()]
            case _:
                pending += node.iter_expressions()
    return found


def _path(node: exp.Expr) -> list[str]:
    if isinstance(node, exp.Dot) and (table := _path(node.this)) and _path(node.expression):
        return [*table, node.name]
    return [node.name] if isinstance(node, exp.Identifier) else []


def _binding(parameters: Iterable[exp.Expr], scope: _Scope) -> _Scope:
    return _Scope(scope.tables, scope, columns={fold(each.name): set() for each in parameters})


def _renamed(relation: Relation, aliased: exp.Expr) -> Relation:
    names = [fold(name) for name in aliased.alias_column_names]
    if not names:
        return relation
    names += list(relation)[len(names) :]
    return dict(zip(_distinct(names), relation.values(), strict=False))


def _distinct(names: Iterable[str]) -> Iterator[str]:
    """Repeated names, numbered as DuckDB numbers them: id, id_1, id_2."""
    seen: set[str] = set()
    for name in names:
        candidate, repeats = name, 0
        while fold(candidate) in seen:
            repeats += 1
            candidate = f"{name}_{repeats}"
        seen.add(fold(candidate))
        yield candidate


def _merged(origins: Iterable[Origins]) -> Origins:
    return set().union(*origins)
