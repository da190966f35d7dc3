"""A SQLite file's tables. Any column can hold any value, so its declared type is only a guess."""

import re
from collections.abc import Sequence
from sqlite3 import Connection

from core.sources.connectors.connector import SourceColumn, SourceTable
from core.sources.connectors.naming import Place, find_table, is_named
from core.sql.columns import UnsupportedType
from core.sql.quoting import identifier

TEXT = "VARCHAR"
_TABLES = """
    SELECT name FROM sqlite_master WHERE type IN ('table', 'view')
      AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY name
"""
_COLUMNS = "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1"
_EXACT_DIGITS = 15  # of a decimal that SQLite holds as a double
_GUESSES = {
    "BOOL": "BOOLEAN",
    "INT": "BIGINT",
    "CHAR|CLOB|TEXT|JSON": TEXT,
    "BLOB": "BLOB",
    "REAL|FLOA|DOUB|NUM|DEC": "DOUBLE",
    "DATETIME|TIMESTAMP": "TIMESTAMP",
    "DATE": "DATE",
}
# Whether a type holds the value `{0}` exactly. Adding days turns 30 February into another date.
_FITS = {
    "BOOLEAN": "typeof({0}) = 'integer' AND {0} IN (0, 1)",
    "BIGINT": "typeof({0}) = 'integer'",
    "DOUBLE": "typeof({0}) = 'real' OR typeof({0}) = 'integer' AND {0} = CAST({0} AS REAL)",
    "BLOB": "typeof({0}) = 'blob'",
    "DATE": "typeof({0}) = 'text' AND date({0}, '+0 days') IS {0}",
    "TIMESTAMP": """typeof({0}) = 'text'
        AND datetime(substr({0}, 1, 19), '+0 days') IS replace(substr({0}, 1, 19), 'T', ' ')
        AND (length({0}) = 19 OR length({0}) <= 26 AND substr({0}, 20) GLOB '.[0-9]*'
             AND substr({0}, 21) NOT GLOB '*[^0-9]*')""",
    TEXT: "typeof({0}) <> 'blob'",
}


def locate(connection: Connection, names: Sequence[str] | None) -> list[Place]:
    places = [Place("main", name, True) for (name,) in connection.execute(_TABLES)]
    return places if names is None else [find_table(places, name) for name in names]


def discover(
    connection: Connection, as_text: Sequence[str], names: Sequence[str] | None, *, measure: bool
) -> list[SourceTable]:
    tables = []
    for at, place in enumerate(locate(connection, names)):
        try:
            found = connection.execute(_COLUMNS, [place.table]).fetchall()
        except connection.OperationalError:  # a broken view, or a module that is not built in
            if names:
                raise
            continue
        guesses = {
            name: _guess(declared)
            for name, declared, _ in found
            if not is_named(as_text, place, name)
        }
        types = _measured(connection, place, guesses) if measure else guesses
        tables.append(
            SourceTable(
                name=names[at] if names else place.name,
                columns=[
                    SourceColumn(name=name, type=types.get(name) or TEXT, source_type=declared)
                    for name, declared, _ in found
                ],
                key=[name for name, _, part in sorted(found, key=lambda each: each[2]) if part],
            )
        )
    return tables


def _guess(declared: str) -> str | None:
    sized = re.fullmatch(r"(?i)(?:DECIMAL|NUMERIC) *\( *(\d+) *, *(\d+) *\)", declared)
    if sized and int(sized[2]) < int(sized[1]) <= 38:
        return f"DECIMAL({int(sized[1])},{int(sized[2])})"
    return next((_GUESSES[each] for each in _GUESSES if re.search(each, declared.upper())), None)


def _measured(
    connection: Connection, place: Place, guesses: dict[str, str | None]
) -> dict[str, str | None]:
    """Each column's first type that holds all of its values. Most take one pass over the rows."""
    untried = {
        name: list(dict.fromkeys(filter(None, (guess, "BIGINT", "DOUBLE", TEXT, "BLOB"))))
        for name, guess in guesses.items()
    }
    types = dict(guesses)
    while untried:
        tried = {name: others.pop(0) for name, others in untried.items()}
        tests = ", ".join(
            f"min({_fits(identifier(name), kind)}) FILTER (WHERE {identifier(name)} IS NOT NULL)"
            for name, kind in tried.items()
        )
        [row] = connection.execute(f"SELECT {tests} FROM {identifier(place.table)}")
        for (name, kind), all_fit in zip(tried.items(), row, strict=True):
            if all_fit != 0:
                types[name] = kind if all_fit else guesses[name]
                del untried[name]
            elif not untried[name]:
                raise UnsupportedType(
                    f"Column `{name}` of `{place.name}` holds both bytes and other values.",
                    hint="To read it as text, with the bytes in hexadecimal, add it to the "
                    "connection's `text_columns`.",
                )
    return types


def _fits(column: str, kind: str) -> str:
    if kind in _FITS:
        return _FITS[kind].format(column)
    precision, scale = map(int, re.findall(r"\d+", kind))
    limit = f"1e{min(precision, _EXACT_DIGITS) - scale}"
    return f"""typeof({column}) IN ('integer', 'real') AND {column} = round({column}, {scale})
        AND {column} > -{limit} AND {column} < {limit}"""
