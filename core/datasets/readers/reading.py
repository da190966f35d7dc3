"""What every way of reading a column of text offers, and the two simplest ways."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from itertools import filterfalse
from typing import TypeVar

import duckdb

from core.sql.columns import Column
from core.sql.quoting import string
from core.sql.sandbox import Connection

SPACE = " \t\u00a0"
# What DuckDB raises for a line or a value. Running out of time, memory or disk is not retried.
SURPRISES = (
    duckdb.InvalidInputException,
    duckdb.ConversionException,
    duckdb.NotImplementedException,
)
SURPRISE = "error('a row is unlike the sample')"
T = TypeVar("T")
Writer = Callable[[str, list[Column]], T]  # takes a SELECT, and its columns


class Reading(ABC):
    """Follows a column's values, and learns the type that holds them all."""

    noun: str
    plain = True  # DuckDB's own cast reads every value so far correctly

    @property
    @abstractmethod
    def type(self) -> str: ...

    @abstractmethod
    def take(self, value: str) -> bool:
        """Learn from one value, and say whether it fits."""

    def familiar(self) -> str:
        """A pattern for values that fit and would teach nothing new."""
        return ""

    def cast(self, field: str) -> str:
        """SQL for a field's value. It never raises, and is right where `guard` holds."""
        return f"try_cast({field} AS {self.type})"

    def guard(self, field: str, cast: str) -> str | None:
        """SQL that is true only of values that change neither the type nor the notes.

        `field` is the SQL for the text, and `cast` for what the method `cast` made of it.
        """
        return f"regexp_full_match({field}, {string(self.familiar())})"

    def canonical(self, value: str) -> str:
        """A value that fits, spelled for DuckDB's cast."""
        return value

    def doubt(self) -> str | None:
        """What the values leave open, and the option that settles it."""
        return None

    def notes(self) -> list[str]:
        """What was done to the values, each to follow the column's name."""
        return []

    def first_misfit(self, values: Collection[str]) -> str | None:
        unread = iter(values)
        while (
            value := next(filterfalse(re.compile(self.familiar()).fullmatch, unread), None)
        ) is not None:
            bare = value.strip(SPACE)
            if not self.take(bare):
                return value
            self.plain &= bare == value
        return None


class Booleans(Reading):
    noun = "true or false"
    type = "BOOLEAN"
    WORDS = ("true", "false")

    def __init__(self, *, declared: bool) -> None:
        self._words = self.WORDS + (("t", "f", "yes", "no", "y", "n", "1", "0") if declared else ())

    def take(self, value: str) -> bool:
        return value.lower() in self._words

    def guard(self, field: str, cast: str) -> str:
        others = f"lower({field}) IN ({', '.join(map(string, self._words))})"
        return f"CASE WHEN {field} = 'false' OR {field} = 'true' THEN true ELSE {others} END"


class Casts(Reading):
    """A type that only a dataset can ask for, such as UUID: DuckDB judges the values."""

    def __init__(self, connection: Connection, declared: str) -> None:
        self.noun = f"a {declared}"
        self._connection = connection
        self._type = str(connection.sqltype(declared))

    @property
    def type(self) -> str:
        return self._type

    def take(self, value: str) -> bool:
        # A cast to TIME would drop a date, an offset or nanoseconds in silence.
        return self._type != "TIME" or bool(re.fullmatch(r"[\d:]+(\.\d{1,6}0*)?", value))

    def guard(self, field: str, cast: str) -> None:
        return None

    def first_misfit(self, values: Collection[str]) -> str | None:
        [(misfit,)] = self._connection.execute(
            "SELECT first(value) FROM unnest(?::VARCHAR[]) AS given(value)"
            f" WHERE try_cast(value AS {self._type}) IS NULL",
            [[value.strip(SPACE) for value in values]],
        ).fetchall()
        return super().first_misfit(values) or next(
            (value for value in values if value.strip(SPACE) == misfit), None
        )
