"""A connection as people write it."""

import hashlib
import json
import re
from typing import Any

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from core.names import Name, Strict
from core.sources.connectors.installed import (
    ConnectorType,
    ConnectorUnavailable,
    require_connector,
    secret_fields,
)

VARIABLE = re.compile(r"\$\{\w+\}")
_STAND_IN = "not given yet"


class ConnectionDefinition(Strict):
    """A secret that is left out stays as it is stored, and one that is null is removed."""

    model_config = ConfigDict(hide_input_in_errors=True)

    name: Name
    connector: str = Field(description="`postgresql`, `mysql`, `sqlite`, `http` or an added one.")
    config: dict[str, Any] = Field(
        repr=False,
        description="As `list_connectors` describes. For a server: `host`, `port`, `database`, "
        "`user` and `password`.",
    )

    @field_validator("connector")
    @classmethod
    def _is_installed(cls, name: str) -> str:
        try:
            require_connector(name)
        except ConnectorUnavailable as refusal:
            raise ValueError(str(refusal.problem)) from None
        return name

    @field_validator("config")
    @classmethod
    def _fits_the_connector(cls, config: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        if "connector" in info.data:
            connector = require_connector(info.data["connector"])
            parsed_config(connector, config)
            for name in secret_fields(connector):
                if not isinstance(config.get(name), str | None):
                    raise ValueError(f"`{name}` must be text: put it in quotes")
        return config

    @property
    def connector_type(self) -> ConnectorType:
        return require_connector(self.connector)

    @property
    def settings(self) -> dict[str, Any]:
        """All but the secrets, with every default spelled out."""
        return settings_of(self.connector_type, self.config)

    @property
    def given_secrets(self) -> dict[str, str | None]:
        names = secret_fields(self.connector_type)
        return {name: self.config[name] for name in names if name in self.config}


def parsed_config(connector: ConnectorType, config: dict[str, Any]) -> Strict:
    """A secret need not be there yet, even where the connector cannot do without it."""
    fields, secrets = connector.config_type.model_fields, secret_fields(connector)
    given = {key: each for key, each in config.items() if each or key not in secrets}
    needed = {name: _STAND_IN for name in secrets if fields[name].is_required()}
    return connector.config_type.model_validate(needed | given)


def settings_of(connector: ConnectorType, config: dict[str, Any]) -> dict[str, Any]:
    secrets = set(secret_fields(connector))
    return parsed_config(connector, config).model_dump(mode="json", exclude=secrets)


def recipient_of(connector_name: str, config: dict[str, Any]) -> str:
    """A digest of the settings that decide who gets the secrets."""
    connector = require_connector(connector_name)
    settings = settings_of(connector, config).items()
    deciding = {key: each for key, each in settings if key not in connector.keeps_secrets_across}
    return hashlib.sha256(
        json.dumps([connector_name, deciding], sort_keys=True).encode()
    ).hexdigest()
