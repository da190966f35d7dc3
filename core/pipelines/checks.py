"""Data checks, which a result must pass before it is published."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from core.datasets.merge import examples, files_sharing_keys, repeated_keys
from core.datasets.store import Store
from core.datasets.table import Table
from core.datasets.views import define_macros
from core.errors import Refusal, counted, listed
from core.names import Strict
from core.sql.columns import find_column
from core.sql.placeholders import Values, as_text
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
    values: list[str | int | float | bool] = []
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
    failures = {}
    for check in checks:
        if check.type == "row_count":
            too_many = check.max is not None and result.rows > check.max
            if too_many or result.rows < (check.min or 0):
                limit = f"at most {check.max:,}" if too_many else f"at least {check.min:,}"
                failures[f"{check} of {limit}"] = f"the result has {counted(result.rows, 'row')}."
        else:
            offending = _offending(connection, check, rows, result, values)
            failures[str(check)] = examples(connection, offending)
    _refuse(failures)


def check_unique_overall(
    connection: Connection, store: Store, checks: Sequence[Check], result: Table, others: Table
) -> None:
    """A key must also be new to the rows that stay in the destination."""
    failures = {}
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
            failures[f"{check}, with the rows already there,"] = examples(connection, shared)
    _refuse(failures)


def _offending(
    connection: Connection, check: Check, rows: str, result: Table, values: Values
) -> str:
    names = [find_column(result.columns, name, "to check").name for name in check.columns]
    if check.type == "unique":
        return repeated_keys(rows, names)
    if check.sql:
        condition = condition_with(check.sql, values)
        define_macros(connection, condition.functions)
        return f"SELECT * FROM ({rows}) WHERE NOT coalesce({condition.sql}, false)"
    accepted = ", ".join(string(as_text(value)) for value in check.values)
    test = f"NOT IN ({accepted})" if check.values else "IS NULL"
    return f"SELECT * FROM ({rows}) WHERE {' OR '.join(f'{identifier(n)} {test}' for n in names)}"


def _refuse(findings: dict[str, str]) -> None:
    if failed := [
        f"The check {check} failed: {found}" for check, found in findings.items() if found
    ]:
        raise CheckFailed(" ".join(failed), hint="Nothing was written.")
