"""What the connectors of database servers share: their settings, and ending a wait."""

import ipaddress
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field, SecretStr

from core.names import Strict
from core.sources.connectors.connector import Connector
from core.sql.sandbox import interruptible

CONNECT_SECONDS = 5


def _valid_host(host: str) -> str:
    """A driver would take anything else for a local socket, or for several hosts."""
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    if not re.fullmatch(r"\w[\w.-]{0,252}", host, re.ASCII):
        raise ValueError("give one host name or IP address, with no scheme, port or path")
    return host


def _valid_certificates(pem: str) -> str:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except (ssl.SSLError, TypeError, ValueError):
        raise ValueError("give the certificate itself, in PEM form") from None
    return pem


Word = Annotated[str, Field(min_length=1, max_length=300, pattern=r"^[^\x00]+$")]
TextColumns = Annotated[
    list[Word], Field(description="Columns to read as text, each as `table.column`.")
]
Certificates = Annotated[str, Field(max_length=500_000), AfterValidator(_valid_certificates)]


class ServerConfig(Strict):
    host: Annotated[str, AfterValidator(_valid_host)]
    port: int
    database: Word
    user: Word
    password: SecretStr | None = None
    tls: Literal["prefer", "require", "verify", "disable"] = Field(
        "prefer",
        title="TLS",
        description="`prefer` encrypts if the server can, and `require` always. `verify` also "
        "checks the server's certificate and name.",
    )
    tls_ca: Certificates | None = Field(
        None,
        title="CA certificate",
        description="For `verify`, in PEM form. By default, those that this machine trusts.",
        json_schema_extra={"format": "multiline"},
    )
    text_columns: TextColumns = []

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def secret(self) -> str:
        return self.password.get_secret_value() if self.password else ""


Config = TypeVar("Config", bound=ServerConfig)


class ServerConnector(Connector[Config]):
    keeps_secrets_across = frozenset({"database", "text_columns"})

    @property
    def address(self) -> str:
        return self.config.address


class _Line:
    def __init__(self, line: socket.socket) -> None:
        self._line = line

    def interrupt(self) -> None:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)


@contextmanager
def cut_when_cancelled(descriptor: int) -> Iterator[None]:
    """A cancellation closes the driver's socket, which ends its wait whatever the server does."""
    with socket.socket(fileno=socket.dup(descriptor)) as line, interruptible(_Line(line)):
        yield
