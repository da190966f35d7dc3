"""Counting what a join does to its tables' rows, without making the rows that it multiplies."""

from collections.abc import Callable, Sequence, Set
from typing import Any, NamedTuple

from sqlglot import exp

from core.sql.joins import Joined, as_sql
from core.sql.quoting import identifier, identifiers

_FIRST_ROWS = 100_000
_ROWS = "__sluicegate_rows"
_ID = "__sluicegate_id"


class Growth(NamedTuple):
    before: int
    after: int

    @property
    def repeats(self) -> bool:
        return self.after > self.before


class Counter:
    """`ask` gives the one row of a query."""

    def __init__(self, joined: Joined, ask: Callable[[str], tuple[Any, ...]]) -> None:
        self._joined, self._ask = joined, ask

    def may_repeat(self, tables: Set[str]) -> list[str]:
        """The others that could repeat these tables' rows, since no unique key leads to them."""
        known, waiting = set(tables), [each for each in self._joined.tables if each not in tables]
        while table := next((t for t in waiting if self.has_rows_per_key(t, known, 1)), None):
            known.add(table)
            waiting.remove(table)
        return waiting

    def has_rows_per_key(self, table: str, known: set[str], at_most: float) -> bool:
        """A large table's first rows usually settle a no."""
        keys = [as_sql(key) for key in self._joined.keys(table, known)] or ["1"]
        named = ", ".join(f"{key} AS k{at}" for at, key in enumerate(keys))
        present = " AND ".join(f"({key}) IS NOT NULL" for key in keys)
        rows = f"SELECT {named} FROM {as_sql(self._joined.items[table])} WHERE {present}"
        for limit in (f" LIMIT {_FIRST_ROWS}", ""):
            count, distinct = self._ask(
                f"""SELECT coalesce(sum(n), 0), count(*)
                    FROM (SELECT *, count(*) AS n FROM ({rows}{limit}) GROUP BY ALL)"""
            )
            if count > distinct * at_most or count < _FIRST_ROWS:
                break
        return bool(count <= distinct * at_most)

    def growth(
        self, tables: Sequence[str], among: Sequence[str], groups: Sequence[exp.Expr] = ()
    ) -> Growth:
        """The rows of `tables` that the query keeps, before and after the others `among` these
        are joined on. A row that lands once in each of several groups is not repeated."""
        cells = [
            f"{identifier(table)}.{_ID} AS id{at}, "
            f"coalesce({identifier(table)}.{_ROWS}, 1)::HUGEINT AS n{at}"
            for at, table in enumerate(among)
        ]
        cells += [f"{as_sql(group)} AS g{at}" for at, group in enumerate(groups)]
        own = [at for at, table in enumerate(among) if table in tables]
        others = (f"n{at}" for at in range(len(among)) if at not in own)
        by = [*(f"id{at}" for at in own), *(f"g{at}" for at in range(len(groups)))]
        # Only a table that is not among these can bring the same rows together twice.
        distinct = "DISTINCT" if len(among) < len(self._joined.items) else ""
        before, after = self._ask(
            f"""SELECT coalesce(sum(n), 0), coalesce(sum(n * matches), 0) FROM (
                    SELECT any_value({" * ".join(f"n{at}" for at in own)}) AS n,
                           sum({" * ".join(others) or 1}) AS matches
                    FROM (SELECT {distinct} {", ".join(cells)} {self._condensed(groups)})
                    WHERE {" OR ".join(f"id{at} IS NOT NULL" for at in own)}
                    GROUP BY {", ".join(by)})"""
        )
        return Growth(before, after)

    def _condensed(self, groups: Sequence[exp.Expr]) -> str:
        """The FROM and WHERE, in which a table's rows that match alike are one row with a count."""
        joined = self._joined
        select = joined.select.copy()
        passengers = (item for alias, item in joined.items.items() if alias not in joined.tables)
        used = [
            column
            for node in (*joined.conditions, *groups, *passengers)
            for column in node.find_all(exp.Column)
        ]
        for alias, item in Joined(select).items.items():
            if alias in joined.tables:
                names = identifiers(sorted({each.name for each in used if each.table == alias}))
                rows = (
                    f"SELECT count(*) AS {_ROWS}, hash({names or 1}) AS {_ID}, {names} "
                    f"FROM {as_sql(item)} GROUP BY {names or '()'} HAVING count(*) > 0"
                )
                item.replace(exp.var(f"({rows}) AS {identifier(alias)}"))
        clauses = (select.args["from_"], *select.args["joins"], select.args.get("where"))
        return " ".join(as_sql(clause) for clause in clauses if clause)
