"""Finding the installed connectors, and telling their secrets from their other settings."""

from functools import cache
from typing import Any, get_args

from pydantic import SecretStr

from core.errors import Refusal, did_you_mean, listed
from core.plugins import load_plugins
from core.sources.connectors.connector import Connector

ENTRY_POINTS = "sluicegate.connectors"

ConnectorType = type[Connector[Any]]


class ConnectorUnavailable(Refusal):
    """The connector, or its driver, is not installed."""

    status = 409


@cache
def installed_connectors() -> dict[str, ConnectorType]:
    return load_plugins(ENTRY_POINTS, lambda entry: entry.load())


def require_connector(name: str) -> ConnectorType:
    connectors = installed_connectors()
    if name not in connectors:
        raise ConnectorUnavailable(
            f"There is no connector `{name}`.",
            hint=did_you_mean(name, connectors) or f"The connectors are {listed(connectors)}.",
        )
    return connectors[name]


def secret_fields(connector: ConnectorType) -> list[str]:
    fields = connector.config_type.model_fields.items()
    return [
        name
        for name, field in fields
        if SecretStr in (field.annotation, *get_args(field.annotation))
    ]
