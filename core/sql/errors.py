"""The ways in which SQL is refused."""

from core.errors import Refusal


class InvalidSql(Refusal):
    """The SQL does not parse, or names a column or function that does not exist."""


class SqlNotAllowed(Refusal):
    """The SQL is not a single query that reads only datasets."""


class QueryFailed(Refusal):
    """The query failed on the data, for example in a cast."""


class TimeLimitExceeded(Refusal):
    """The query ran for longer than its time limit."""


class MemoryLimitExceeded(Refusal):
    """The query needed more memory than its limit."""


class Cancelled(Refusal):
    """The work was stopped before it finished."""

    status = 409


class StorageUnavailable(Refusal):
    """A data file could not be read or written."""

    status = 409


class FileMissing(StorageUnavailable):
    """The storage answers, and does not have the file."""

    @classmethod
    def code(cls) -> str:
        return StorageUnavailable.code()
