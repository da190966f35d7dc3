"""Refusals: the errors that are meant for the person or model who asked."""

import difflib
import re
from collections.abc import Iterable
from typing import ClassVar

from pydantic import BaseModel, ValidationError


class Problem(BaseModel, frozen=True):
    """A refusal as it is stored and sent."""

    code: str
    message: str
    hint: str | None = None

    def __str__(self) -> str:
        return f"{self.message.removesuffix('.')}. {self.hint}" if self.hint else self.message


class Refusal(Exception):
    """A subclass's name is its public code, and its docstring is its default message."""

    status: ClassVar[int] = 400
    while_reading = False  # DuckDB raised it with rows in hand, so it may quote them

    def __init__(self, message: str | None = None, *, hint: str | None = None) -> None:
        self.message = message or str(self.__doc__)
        self.hint = hint
        super().__init__(self.message)

    @classmethod
    def code(cls) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).upper()

    @property
    def problem(self) -> Problem:
        return Problem(code=self.code(), message=self.message, hint=self.hint)


class InvalidArguments(Refusal):
    """The arguments are not valid JSON, or do not fit the operation."""

    @classmethod
    def explaining(cls, error: ValidationError) -> "InvalidArguments":
        faults = []
        for fault in error.errors()[:10]:
            place = ".".join(str(step) for step in fault["loc"])
            reason = fault["msg"].removeprefix("Value error, ")
            faults.append(f"{place}: {reason}" if place else reason)
        return cls("; ".join(faults))


class NameTaken(Refusal):
    """Something of the same kind already has that name."""

    status = 409


class Forbidden(Refusal):
    """This caller may not use this operation."""

    status = 403


class LimitExceeded(Refusal):
    """The input is past one of the stated limits."""

    status = 413


class InternalError(Refusal):
    """Sluicegate hit a fault of its own. The server's log has the details."""

    status = 500


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    close = difflib.get_close_matches(name, list(known), n=3)
    return f"Did you mean {listed(close, 'or')}?" if close else None


def listed(names: Iterable[str], joiner: str = "and") -> str:
    """Names as they read in a sentence: `a`, `b` and `c`."""
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} {joiner} {last}" if others else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
