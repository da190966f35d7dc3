"""What an error of the catalog or the disk means to the person who asked."""

from logging import Logger

from sqlalchemy.exc import OperationalError

from core.catalog.database import CatalogUnavailable
from core.errors import InternalError, Refusal
from core.runs.cluster.errors import ClusterUnavailable
from core.sql.errors import FileMissing, StorageUnavailable


def refusal_of(error: Exception) -> Refusal:
    """An InternalError is a fault of our own, which the caller should log."""
    match error:
        case Refusal():
            return error
        case OperationalError():
            return CatalogUnavailable()
        case OSError():
            kind = FileMissing if isinstance(error, FileNotFoundError) else StorageUnavailable
            return kind(f"The data folder could not be used: {error.strerror or error}.")
    return InternalError()


def is_outage(refusal: Refusal) -> bool:
    """Whether waiting may mend it."""
    unavailable = isinstance(refusal, StorageUnavailable | ClusterUnavailable | CatalogUnavailable)
    return unavailable and not isinstance(refusal, FileMissing)


def log_failure(log: Logger, what: str, error: Exception) -> None:
    """A traceback is for a fault of our own. An outage, or a lease that has ended, gets a line."""
    if isinstance(error, OperationalError):
        log.warning("%s: %s", what, error.orig)
    elif is_outage(refusal := refusal_of(error)):
        log.warning("%s: %s", what, refusal)
    else:
        log.error(what, exc_info=error)
