"""Events for the log. They hold names, ids and codes: never a secret, and nothing from a row."""

import logging
import traceback

from sqlalchemy.exc import OperationalError

Fields = dict[str, str | int | float | None]

# Any other error may quote the value that caused it.
_QUOTE_NO_DATA = (OSError, ImportError, NameError, AttributeError, RecursionError, MemoryError)

log = logging.getLogger("sluicegate")


def log_event(event: str, fields: Fields, level: int = logging.INFO) -> None:
    said = event.replace("_", " ").capitalize()
    log.log(level, said, extra={"event": event, "fields": fields})


def discreet_traceback(error: BaseException) -> str:
    """Where it and its causes were raised, and their kinds."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link and link not in chain:
        chain.append(link)
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return "\n\nThat led to:\n\n".join(map(_described, reversed(chain)))


def _described(error: BaseException) -> str:
    kind = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    if isinstance(error, OperationalError):
        kind += f": {error.orig}"
    elif isinstance(error, _QUOTE_NO_DATA):
        kind += f": {error}"
    elif isinstance(error, BaseExceptionGroup):
        kind = "\n".join([kind, *map(discreet_traceback, error.exceptions)])
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{kind}"
