"""The first wall around SQL: it must parse, by DuckDB's own parser, as a single harmless query."""

import json
import re
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import duckdb

from core.errors import LimitExceeded, listed
from core.sql.columns import fold
from core.sql.errors import InvalidSql, SqlNotAllowed
from core.sql.filters import Filter, Node, conditions, filters_by_table
from core.sql.quoting import string

MAX_SQL_CHARACTERS = 200_000
GENERATORS = ("range", "generate_series", "unnest", "repeat", "json_each", "json_tree")

_QUERIES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE"}
_COMPOUND_TABLES = {"JOIN", "SUBQUERY", "PIVOT", "EXPRESSION_LIST", "EMPTY"}
_FILTER_CLAUSES = {"where_clause", "condition", "having", "qualify"}
# These look at the engine, or run SQL that the check never sees.
_FORBIDDEN_FUNCTIONS = {
    *("current_setting", "current_query", "getvariable", "write_log", "sleep_ms"),
    *("json_serialize_plan", "pg_get_viewdef", "pg_sleep"),
}
_CLOCK_KEYWORDS = {
    *("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"),
}
_PREPARE_TREE = (
    "PREPARE tree AS SELECT json_serialize_sql($1::VARCHAR, skip_empty := true, skip_null := true)"
)
_threads = threading.local()


@dataclass(frozen=True)
class TableRead:
    name: str
    filters: tuple[Filter, ...]


@dataclass(frozen=True)
class Query:
    """SQL that passed the check. Whether it may read its tables is for the caller to decide."""

    text: str
    reads: tuple[TableRead, ...]
    functions: frozenset[str]
    filter_constants: tuple[str, ...]
    parameter_constants: tuple[str, ...]  # in a SELECT with no FROM, which others can join
    beside_filters: str  # the syntax tree, without the clauses that only choose rows
    varies_by_syntax: bool
    shape: str  # two queries with the same shape and inputs have the same columns

    @property
    def repeatable(self) -> bool:
        """Whether the same inputs always give the same result."""
        if self.varies_by_syntax:
            return False
        return not self.functions or self.functions.isdisjoint(_unstable_functions())


@dataclass(frozen=True)
class Condition:
    """A checked expression over one row. If `exact`, the filters say all that it says."""

    text: str
    functions: frozenset[str]
    filters: tuple[Filter, ...]
    exact: bool

    @property
    def sql(self) -> str:
        return f"({self.text}\n)"


@lru_cache(maxsize=256)
def parse_query(sql: str) -> Query:
    tree = _syntax_tree(sql)
    return _inspect(without_semicolons(sql), tree)


@lru_cache(maxsize=256)
def parse_condition(sql: str) -> Condition:
    # Text that parses both bare and in brackets cannot reach out of the brackets.
    _syntax_tree(f"FROM t WHERE {sql}")
    enclosed = f"({sql}\n)"
    tree = _syntax_tree(f"FROM t WHERE {enclosed}")
    query = _inspect(enclosed, tree)
    if len(query.reads) > 1:
        raise SqlNotAllowed("A condition may use only the columns of the row, not other tables.")
    found = list(conditions(tree.get("where_clause")))
    filters = tuple(each for each in found if each and each.table is None)
    return Condition(sql, query.functions, filters, exact=len(filters) == len(found))


def warm_up() -> None:
    _unstable_functions()


def _parser() -> duckdb.DuckDBPyConnection:
    """This thread's own connection to an instance that holds nothing."""
    if not hasattr(_threads, "parser"):
        _threads.parser = empty_instance().cursor().execute(_PREPARE_TREE)
    parser: duckdb.DuckDBPyConnection = _threads.parser
    return parser


@cache
def empty_instance() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


@cache
def _unstable_functions() -> frozenset[str]:
    # A function with some consistent overloads varies only by time zone, which is fixed.
    functions = (
        _parser()
        .execute(
            """SELECT function_name, bool_and(stability <> 'CONSISTENT'), max(macro_definition)
           FROM duckdb_functions() GROUP BY function_name"""
        )
        .fetchall()
    )
    unstable = {name for name, varies, _ in functions if varies} | _CLOCK_KEYWORDS
    macros = {name for name, _, body in functions if unstable & set(re.findall(r"\w+", body or ""))}
    return frozenset((unstable | macros) - {"error"})


def _syntax_tree(sql: str) -> Node:
    if len(sql) > MAX_SQL_CHARACTERS:
        raise LimitExceeded(f"SQL may have up to {MAX_SQL_CHARACTERS:,} characters.")
    if "\0" in sql:
        raise InvalidSql("The SQL holds a NUL character.")
    try:
        parser = _parser()
        [(serialized,)] = parser.execute(f"EXECUTE tree({string(sql)})").fetchall()
        parsed = json.loads(serialized)
        if parsed["error"]:
            parser.extract_statements(sql)  # a syntax error is raised here with its place
    except duckdb.Error as error:
        raise InvalidSql(str(error)[:2000]) from error
    except RecursionError as error:
        raise LimitExceeded("The SQL is nested too deeply.") from error
    if parsed["error"]:
        pivots = re.search(r"\bpivot\b", sql, re.IGNORECASE)
        raise SqlNotAllowed(
            "Only a query (SELECT) can run here.",
            hint="A PIVOT must list its values: ON column IN ('a', 'b')."
            if pivots
            else "Data changes through uploads and pipelines.",
        )
    statements = parsed.get("statements", [])
    if not statements:
        raise InvalidSql("The SQL is empty.")
    if len(statements) > 1:
        raise SqlNotAllowed(f"Give one query at a time, not {len(statements)}.")
    node: Node = statements[0]["node"]
    return node


def without_semicolons(sql: str) -> str:
    """So that the query can stand in brackets."""
    if ";" not in sql:
        return sql
    text = bytearray(sql.encode())
    for start, _ in duckdb.tokenize(sql):
        if text[start : start + 1] == b";":
            text[start : start + 1] = b" "
    return text.decode()


def _inspect(sql: str, tree: Node) -> Query:
    walk = _Walk()
    try:
        walk.visit(tree, frozenset(), filtering=False)
        beside_filters = str(_without_filters(tree))
    except RecursionError as error:
        raise LimitExceeded("The SQL is nested too deeply.") from error
    if forbidden := walk.functions & _FORBIDDEN_FUNCTIONS:
        raise SqlNotAllowed(f"The function {listed(sorted(forbidden))} is not available.")
    return Query(
        text=sql,
        reads=tuple(walk.reads),
        functions=frozenset(walk.functions),
        filter_constants=tuple(walk.filter_constants),
        parameter_constants=tuple(walk.parameter_constants),
        beside_filters=beside_filters,
        varies_by_syntax=walk.varies,
        shape=sql,
    )


def _without_filters(node: Any) -> Any:
    """A select list stays whole, since a column without an alias is named after its SQL."""
    if isinstance(node, list):
        return [_without_filters(child) for child in node]
    if not isinstance(node, dict):
        return node
    return {
        key: child if key == "select_list" else _without_filters(child)
        for key, child in node.items()
        if key not in _FILTER_CLAUSES
    }


class _Walk:
    def __init__(self) -> None:
        self.reads: list[TableRead] = []
        self.functions: set[str] = set()
        self.filter_constants: list[str] = []
        self.parameter_constants: list[str] = []
        self.varies = False
        self._filters: dict[int, tuple[Filter, ...]] = {}

    def visit(self, node: Any, ctes: frozenset[str], filtering: bool) -> None:
        if isinstance(node, list):
            for child in node:
                self.visit(child, ctes, filtering)
        if not isinstance(node, dict):
            return
        kind = str(node.get("type"))
        if "class" in node:
            self._expression(node, filtering)
        elif kind.endswith("_NODE"):
            ctes = self._query(node, ctes)
        elif "query_location" in node:
            self._table(node, ctes)
        self.varies |= bool(node.get("sample"))
        for key, child in node.items():
            if key != "cte_map" and isinstance(child, dict | list):
                recursing = kind == "RECURSIVE_CTE_NODE" and key == "right"
                scope = ctes | {fold(node["cte_name"])} if recursing else ctes
                self.visit(child, scope, filtering or key in _FILTER_CLAUSES)

    def _query(self, node: Node, ctes: frozenset[str]) -> frozenset[str]:
        if node["type"] not in _QUERIES:
            raise SqlNotAllowed("A query cannot hold a statement that writes.")
        for cte in node.get("cte_map", {}).get("map", []):
            self.visit(cte["value"], ctes, filtering=False)
            ctes |= {fold(cte["key"])}
        if node["type"] == "SELECT_NODE":
            if node["from_table"]["type"] == "EMPTY":
                self.parameter_constants.append(str(node["select_list"]))
            self._filters.update((id(table), found) for table, found in filters_by_table(node))
        return ctes

    def _table(self, node: Node, ctes: frozenset[str]) -> None:
        match node:
            case {"type": "BASE_TABLE", "qualified_name": {"path": path}}:
                name = fold(".".join(path))
                if node.get("at_clause"):
                    raise SqlNotAllowed("AT (VERSION ...) is not available.")
                if len(path) > 1 or name not in ctes:
                    self.reads.append(TableRead(name, self._filters.get(id(node), ())))
            case {"type": "TABLE_FUNCTION", "function": function}:
                name = fold(function.get("function_name", ""))
                if name not in GENERATORS:
                    raise SqlNotAllowed(
                        f"The table function `{name}` is not available.",
                        hint=f"Read datasets by name, or use {listed(GENERATORS, 'or')}.",
                    )
            case {"type": "SHOW_REF", "query": _}:
                pass
            case {"type": kind} if kind not in _COMPOUND_TABLES:
                raise SqlNotAllowed(
                    "A query can read only datasets.", hint="To see their names, list the datasets."
                )

    def _expression(self, node: Node, filtering: bool) -> None:
        match node:
            case {"function_name": name}:
                self.functions.add(fold(name))
                self.varies |= fold(name) == "age" and len(node.get("arguments", [])) < 2
            case {"column_names": [name]}:
                self.varies |= fold(name) in _CLOCK_KEYWORDS
            case {"literal": {"text": text}} if filtering:
                self.filter_constants.append(text)
            case {"class": "PARAMETER"}:
                raise InvalidSql(
                    "The SQL has a parameter (? or $name) that nothing fills.",
                    hint="In a pipeline, write {{ run.name }}.",
                )
