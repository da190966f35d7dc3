"""Data checks, which a result must pass before it is published."""

import re
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from core.datasets.merge import examples, files_sharing_keys, repeated_keys
from core.datasets.store import Store
from core.datasets.table import Table
from core.datasets.views import define_macros
from core.errors import Refusal, counted, listed
from core.names import Strict
from core.sql.columns import Column, find_column, is_exact_number
from core.sql.placeholders import Value, Values, as_text
from core.sql.quoting import identifier, identifiers, string
from core.sql.sandbox import Connection
from core.sql.templates import condition_with

_FIELDS = {
    "not_null": {"columns"},
    "unique": {"columns"},
    "accepted_values": {"columns", "values"},
    "row_count": {"min", "max"},
    "condition": {"sql"},
}


class CheckFailed(Refusal):
    """A result failed one of its pipeline's data checks, so nothing was written."""


class Check(Strict):
    type: Literal["not_null", "unique", "accepted_values", "row_count", "condition"]
    columns: list[str] = Field([], description="For not_null, unique and accepted_values.")
    values: list[str | int | FiniteFloat | bool] = []
    min: int | None = None
    max: int | None = None
    sql: str | None = Field(None, description="For condition: must be true of every row.")

    @model_validator(mode="after")
    def _has_its_fields(self) -> Self:
        wanted = _FIELDS[self.type]
        given = set(self.model_dump(exclude_defaults=True)) - {"type"}
        if given != wanted and not (self.type == "row_count" and given and given < wanted):
            raise ValueError(f"a {self.type} check takes {listed(sorted(wanted))}")
        return self

    def __str__(self) -> str:
        return f"{self.type}({self.sql or ', '.join(self.columns)})".removesuffix("()")


def check_result(
    connection: Connection, store: Store, checks: Sequence[Check], result: Table, values: Values
) -> None:
    rows = store.scan(result)
    failures = []
    for check in checks:
        if check.type == "row_count":
            too_many = check.max is not None and result.rows > check.max
            if too_many or result.rows < (check.min or 0):
                limit = f"at most {check.max:,}" if too_many else f"at least {check.min:,}"
                failures.append(
                    (f"{check} of {limit}", f"the result has {counted(result.rows, 'row')}.")
                )
        else:
            offending = _offending(connection, check, rows, result, values)
            failures.append((str(check), examples(connection, offending)))
    _refuse(failures)


def check_unique_overall(
    connection: Connection, store: Store, checks: Sequence[Check], result: Table, others: Table
) -> None:
    """A key must also be new to the rows that stay in the destination."""
    failures = []
    for check in checks:
        if (
            check.type == "unique"
            and (near := files_sharing_keys(others, result, check.columns)).files
        ):
            keys = identifiers(check.columns)
            shared = (
                f"SELECT {keys} FROM ({store.scan(result)}) "
                f"INTERSECT SELECT {keys} FROM ({store.scan(near)})"
            )
            failures.append(
                (f"{check}, with the rows already there,", examples(connection, shared))
            )
    _refuse(failures)


def _offending(
    connection: Connection, check: Check, rows: str, result: Table, values: Values
) -> str:
    columns = [find_column(result.columns, name, "to check") for name in check.columns]
    if check.type == "unique":
        return repeated_keys(rows, (column.name for column in columns))
    if check.sql:
        condition = condition_with(check.sql, values)
        define_macros(connection, condition.functions)
        return f"SELECT * FROM ({rows}) WHERE NOT coalesce({condition.sql}, false)"
    tests = []
    for column in columns:
        accepted = ", ".join(_literal(column, value) for value in check.values)
        tests.append(
            identifier(column.name) + (f" NOT IN ({accepted})" if accepted else " IS NULL")
        )
    return f"SELECT * FROM ({rows}) WHERE {' OR '.join(tests)}"


def _literal(column: Column, value: Value) -> str:
    """As a string, a number would be rounded to the column's type before it was compared."""
    is_exact = is_exact_number(column.type)
    text = as_text(value)
    return (
        text
        if is_exact and re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", text, re.ASCII)
        else string(text)
    )


def _refuse(findings: list[tuple[str, str]]) -> None:
    if failed := [f"The check {check} failed: {found}" for check, found in findings if found]:
        raise CheckFailed(" ".join(failed), hint="Nothing was written.")
