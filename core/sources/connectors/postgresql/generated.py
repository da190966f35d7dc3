"""Generated columns. The log leaves them out, so the server works them out again for each row."""

import json

from core.sources.connectors.folding import NULL, UNCHANGED, Row
from core.sources.connectors.postgresql.driver import Driver, rows_of
from core.sources.connectors.postgresql.facts import Attribute, Facts
from core.sql.quoting import identifier, string

_AS_JSON: dict[bytes, bool | None] = {NULL: None, UNCHANGED: True}


def generate(connection: Driver, facts: Facts, rows: list[Row]) -> None:
    columns = dict(enumerate(facts.columns))
    generated = {at: each for at, each in columns.items() if each.generated_as}
    formulas = " ".join(each.generated_as or "" for each in generated.values())
    inputs = {
        at: each
        for at, each in columns.items()
        if not each.generated_as
        and (each.number in facts.key or identifier(each.name)[1:-1] in formulas)
    }
    sent = [
        [_AS_JSON[r[at]] if r[at] in _AS_JSON else r[at].decode() for at in inputs] for r in rows
    ]
    results = ", ".join(_printed(f"({c.generated_as})::{c.declared}") for c in generated.values())
    found = rows_of(
        connection,
        f"""SELECT {results} FROM (
                SELECT {", ".join(["sent.__place", *_inputs(facts, list(inputs.values()))])}
                FROM json_array_elements({string(json.dumps(sent, ensure_ascii=False))})
                    WITH ORDINALITY sent (__row, __place)
            ) inputs ORDER BY __place""",
    )
    for row, values in zip(rows, found, strict=True):
        for at, value in zip(generated, values, strict=True):
            row[at] = NULL if value is None else value.encode()


def _inputs(facts: Facts, columns: list[Attribute]) -> list[str]:
    """A large value that was not sent is looked up. If it is newer, its change is on the way."""
    values = [f"(sent.__row ->> {at})::{each.declared}" for at, each in enumerate(columns)]
    same_key = " AND ".join(
        f"stored.{identifier(each.name)} = {value}"
        for each, value in zip(columns, values, strict=True)
        if each.number in facts.key
    )
    return [
        f"""CASE json_typeof(sent.__row -> {at}) WHEN 'boolean' THEN (
                SELECT {identifier(each.name)} FROM {facts.quoted} stored
                WHERE {same_key or "false"}
            ) ELSE {values[at]} END {f"COLLATE {each.collation}" if each.collation else ""}
            AS {identifier(each.name)}"""
        for at, each in enumerate(columns)
    ]


def _printed(value: str) -> str:
    """As COPY prints it. A cast to text differs for some types."""
    return f"CASE num_nulls({value}) WHEN 0 THEN format('%s', {value}) END"
