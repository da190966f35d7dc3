"""Finding the installed connectors, and telling their secrets from their other settings."""

import logging
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any, get_args

from pydantic import SecretStr

from core.errors import Refusal, did_you_mean, listed
from core.sources.connectors.connector import Connector

ENTRY_POINTS = "sluicegate.connectors"

ConnectorType = type[Connector[Any]]

log = logging.getLogger(__name__)


class ConnectorUnavailable(Refusal):
    """The connector, or its driver, is not installed."""

    status = 409


@cache
def installed_connectors() -> dict[str, ConnectorType]:
    """One broken package must not take the others, or the server, down with it."""
    found = {}
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            found[entry.name] = entry.load()
        except Exception:
            log.exception("The connector %s could not be loaded", entry.name)
    return found


def require_connector(name: str) -> ConnectorType:
    connectors = installed_connectors()
    if name not in connectors:
        raise ConnectorUnavailable(
            f"There is no connector `{name}`.",
            hint=did_you_mean(name, connectors) or f"The connectors are {listed(connectors)}.",
        )
    return connectors[name]


def require_driver(module: str, extra: str) -> None:
    if not find_spec(module):
        raise ConnectorUnavailable(
            f"This connector needs `{module}`, which is not installed.",
            hint=f"Install Sluicegate with the extra, as `sluicegate[{extra}]`, and restart it.",
        )


def secret_fields(connector: ConnectorType) -> list[str]:
    fields = connector.config_type.model_fields.items()
    return [
        name
        for name, field in fields
        if SecretStr in (field.annotation, *get_args(field.annotation))
    ]
