"""A connection's file. Its `config` may take values from the environment."""

import re
from collections.abc import Iterator

from pydantic import PrivateAttr

from core.errors import Refusal, listed
from core.resources.documents import Document, Json
from core.resources.formats import Format, Uses, Variant
from core.resources.variables import VariableNotSet, filled, variables_in
from core.sources.connections.definition import ConnectionDefinition
from core.sources.connectors.installed import (
    ConnectorType,
    installed_connectors,
    require_connector,
    secret_fields,
)

_LIKE_A_SECRET = re.compile(r"(PASSWORD|SECRET|TOKEN|API_?KEY|_KEY|_PASS)$", re.IGNORECASE)


class SecretInFile(Refusal):
    """A warning: a workspace file holds a secret itself, where a variable would keep it out."""


class SecretMisplaced(Refusal):
    """A variable that is named like a secret stands in a setting that is stored and shown."""


class ConnectionFile(ConnectionDefinition):
    """A secret that is left out stays as it is stored, and one that is null is removed."""

    _unset: dict[str, str] = PrivateAttr({})

    @property
    def unset(self) -> dict[str, str]:
        """For each secret that its variable does not give, that variable."""
        return self._unset


def variable_for(connection: str, secret: str) -> str:
    return f"${{{connection}_{secret}}}".upper()


class ConnectionFormat(Format[ConnectionFile]):
    model = ConnectionFile
    rank = 10

    def read(self, document: Document) -> ConnectionFile | None:
        fields = document.fields
        if not (isinstance(fields.get("config"), dict) and "connector" in fields):
            return super().read(document)
        with document.checking("connector"):
            return self._read(document, require_connector(str(fields["connector"])))
        return None

    def _read(self, document: Document, connector: ConnectorType) -> ConnectionFile | None:
        written, secrets = document.fields["config"], secret_fields(connector)
        for key in written.keys() & connector.config_type.model_fields.keys() - secrets:
            for name in filter(_LIKE_A_SECRET.search, variables_in(written[key])):
                place = f"Put it in {listed(secrets, 'or')}. " if secrets else ""
                said = f"`{key}` is stored and shown as it is, so `{name}` would be no secret."
                hint = f"{place}If it is none, rename the variable."
                document.refuse(SecretMisplaced(said, hint=hint), "config", key)
        unset = {
            key: name
            for key, value in written.items()
            for name in variables_in(value)
            if not document.variables.get(name)
        }
        for key, name in unset.items():
            # A stored secret may stay, and a check of files alone can do without any value.
            is_fault = key not in secrets and not document.report.is_offline
            say = document.refuse if is_fault else document.warn
            say(VariableNotSet.named(name), "config", key)
        if document.faults or unset.keys() - secrets:
            return None
        config = filled({k: v for k, v in written.items() if k not in unset}, document.variables)
        if (checked := _checked(config, connector, document)) is None:
            return None
        if definition := document.parsed(self.model, document.fields | {"config": checked}):
            definition.unset.update(unset)
        return definition

    def check(self, wanted: ConnectionFile, document: Document) -> None:
        for key, value in wanted.given_secrets.items():
            if value and not variables_in(document.fields["config"][key]):
                hint = f"Write `{variable_for(wanted.name, key)}`, and set that variable."
                refusal = SecretInFile(f"Whoever reads this file gets the `{key}`.", hint=hint)
                document.warn(refusal, "config", key)

    def uses(self, definition: ConnectionFile) -> Uses:
        return Uses()

    def variants(self) -> Iterator[Variant]:
        for name, connector in installed_connectors().items():
            yield Variant({"connector": name}, "config", connector.config_type, True)


def _checked(config: Json, connector: ConnectorType, document: Document) -> Json | None:
    """Against the connector's own model first, so that each fault gets its line."""
    secrets, fields = secret_fields(connector), connector.config_type.model_fields
    given = {key: config[key] for key in secrets if key in config}
    given |= {key: str(each) for key, each in given.items() if type(each) in (int, float)}
    stand_ins = {key: "-" for key in secrets if fields[key].is_required() and not given.get(key)}
    parsed = document.parsed(connector.config_type, config | given | stand_ins, "config")
    return parsed.model_dump(mode="json", exclude=set(secrets)) | given if parsed else None


FORMAT = ConnectionFormat()
