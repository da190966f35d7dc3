"""When the rows that a join repeats are likely a mistake, and how to say so."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlglot import exp

from core.errors import counted, listed
from core.pipelines.join_counts import Counter, Growth
from core.sql.joins import Joined, tables_of

# With more rows to a key than this, a table is the many side of a join, and no lookup table.
_LOOKUP_ROWS_PER_KEY = 1.4
_ONE_ROW_EACH = "Join on the whole key, or first reduce one side to one row for each key."


class Fault(NamedTuple):
    subject: str
    message: str
    hint: str


def many_to_many(joined: Joined, counter: Counter) -> Fault | None:
    """A join is sound if it has a table of which it repeats no row, such as the order lines."""
    tables = joined.tables
    if not all(counter.may_repeat({table}) for table in tables):
        return None
    if not all(counter.growth([table], tables).repeats for table in tables):
        return None
    for at, table in enumerate(tables[1:], start=1):
        among = tables[: at + 1]
        growth = counter.growth(tables[:at], among)
        if growth.repeats and all(counter.growth([each], among).repeats for each in among):
            if not joined.links(table, tables[:at]):
                hint = "Add a condition that names both, or write CROSS JOIN if that is meant."
                return _fault(joined, at, growth, "each row is paired with every row", hint)
            return _fault(joined, at, growth, "rows on both sides match several", _ONE_ROW_EACH)
    return None


def duplicated_lookup(joined: Joined, counter: Counter) -> Fault | None:
    tables = joined.tables
    for at, table in enumerate(tables[1:], start=1):
        known = set(tables[:at])
        if (
            not counter.has_rows_per_key(table, known, 1)
            and counter.has_rows_per_key(table, known, _LOOKUP_ROWS_PER_KEY)
            and (growth := counter.growth(tables[:at], tables[: at + 1])).repeats
        ):
            cause = f"some keys are in `{joined.label(table)}` more than once"
            return _fault(joined, at, growth, cause, _ONE_ROW_EACH)
    return None


def repeated_total(joined: Joined, counter: Counter) -> Fault | None:
    for total in joined.totals:
        own = [each for each in joined.tables if any(c.table == each for c in total.columns)]
        if not (others := counter.may_repeat(set(own))):
            continue
        if (growth := counter.growth(own, joined.tables, joined.groups)).repeats:
            single = [each for each in joined.tables if each not in others]
            links = [link for table in single for link in joined.links(table, others)]
            columns = _columns(joined, total.columns)
            return Fault(
                f"{total.function} of {' '.join(columns)}",
                f"the {total.function} of {listed(columns)} takes rows more than once. Joining "
                f"{_names(joined, own)} to {_names(joined, others)}{_on(joined, links)} turns "
                f"{counted(growth.before, 'row')} into {growth.after:,}.",
                "Aggregate each table before the join, or use count(DISTINCT ...).",
            )
    return None


def _fault(joined: Joined, at: int, growth: Growth, cause: str, hint: str) -> Fault:
    table, earlier = joined.tables[at], joined.tables[:at]
    links = joined.links(table, earlier)
    matched = [each for each in earlier if any(each in tables_of(link) for link in links)]
    return Fault(
        joined.label(table),
        f"joining {_names(joined, matched or earlier)} to `{joined.label(table)}`"
        f"{_on(joined, links)} turns {counted(growth.before, 'row')} into {growth.after:,}, "
        f"because {cause}.",
        hint,
    )


def _on(joined: Joined, links: Sequence[exp.Expr]) -> str:
    """Columns alone are named, since a condition's constants could be anybody's values."""
    used = (column for link in links for column in link.find_all(exp.Column))
    return f" on {listed(_columns(joined, used))}" if links else " with no condition"


def _columns(joined: Joined, columns: Iterable[exp.Column]) -> list[str]:
    ours = (each for each in columns if each.table in joined.items)
    return list(dict.fromkeys(map(joined.column_label, ours)))


def _names(joined: Joined, tables: Iterable[str]) -> str:
    return listed(map(joined.label, tables))
