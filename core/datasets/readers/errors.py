"""The ways in which a file is refused."""

from collections.abc import Sequence

from core.errors import Refusal


class EmptyFile(Refusal):
    """The file is empty: it has no header and no rows."""


class UnreadableFile(Refusal):
    """The file is not CSV text, nor any other format that can be read."""


class MalformedCsv(Refusal):
    """A line of the file cannot be split into the table's columns."""


class MalformedJson(Refusal):
    """The file is not valid JSON, or its records are not objects."""


class AmbiguousTable(Refusal):
    """The file has several sheets or lists of records, and nothing says which is meant."""


class ColumnMismatch(Refusal):
    """The file's columns are not the dataset's columns."""

    extra: Sequence[str] = ()  # the names that only the file has


class ValueDoesNotFit(Refusal):
    """A value in the file does not fit its column's type in the dataset."""


def shown(text: str) -> str:
    """A file's text as a message quotes it: on one line, and short."""
    line = " ".join(text[:200].encode(errors="replace").decode().split())
    return f"`{line[:60]}…`" if len(line) > 60 else f"`{line}`"
