"""Keeping secrets out of a connector's errors, whoever wrote it."""

import logging
import re
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any
from urllib.parse import quote, quote_plus

from core.errors import Refusal
from core.monitoring.logs import discreet_traceback
from core.sources.connectors.connector import Connector

MASK = "[secret]"
_SHORT = 6

log = logging.getLogger(__name__)


class ConnectorFailed(Refusal):
    """The connector hit a fault of its own."""

    status = 424


def without_secrets(text: str, secrets: Collection[str]) -> str:
    """Also as a URL or a Python message spells them."""
    spellings = {
        spelling
        for secret in filter(None, secrets)
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1])
    }
    for spelling in sorted(spellings, key=len, reverse=True):
        # To mask a short one inside other words would spell it out.
        edge = r"\w" if len(spelling) < _SHORT else "(?!)"
        text = re.sub(f"(?<!{edge}){re.escape(spelling)}(?!{edge})", MASK, text)
    return text


def discreet(connector: Connector[Any], secrets: Collection[str]) -> Connector[Any]:
    for name in ("check", "test", "discover", "declared", "read"):
        setattr(connector, name, _guarded(getattr(connector, name), secrets))
    return connector


def _guarded(method: Callable[..., Any], secrets: Collection[str]) -> Callable[..., Any]:
    @wraps(method)
    def guarded(*arguments: Any, **options: Any) -> Any:
        try:
            result = method(*arguments, **options)
        except Refusal as refusal:
            refusal.message = without_secrets(refusal.message, secrets)
            refusal.hint = refusal.hint and without_secrets(refusal.hint, secrets)
            refusal.args = (refusal.message,)
            raise refusal from None
        except Exception as error:
            log.error(
                "A connector hit a fault\n%s", without_secrets(discreet_traceback(error), secrets)
            )
            said = without_secrets(f"{type(error).__name__}: {error}", secrets)
            raise ConnectorFailed(f"The connector failed. {said[:500]}") from None
        return without_secrets(result, secrets) if isinstance(result, str) else result

    return guarded
