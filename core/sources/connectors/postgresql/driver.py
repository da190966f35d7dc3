"""Opening a psycopg2 connection that depends on nothing but the connection's own settings."""

import os
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Any, TypeAlias

from core.extras import require_extra
from core.sources.connections.discretion import without_secrets
from core.sources.connectors.connector import SourceRefused, SourceUnavailable
from core.sources.connectors.installed import ConnectorUnavailable
from core.sources.connectors.postgresql.config import PostgreSqlConfig
from core.sources.connectors.server import CONNECT_SECONDS, cut_when_cancelled
from core.sql.sandbox import stop_if_cancelled

if TYPE_CHECKING:
    import psycopg2.extensions

Driver: TypeAlias = "psycopg2.extensions.connection"

_NO_FILE = os.path.join(os.devnull, "none")  # noqa: PTH118
_SSL_MODES = {"verify": "verify-full"}
# libpq fills in whatever is left out, from PG* variables and from files in the home folder.
_PINNED = {
    **dict.fromkeys(("passfile", "sslcert", "sslkey", "sslcrl"), _NO_FILE),
    **dict.fromkeys(("hostaddr", "options", "sslcrldir", "ssl_max_protocol_version"), ""),
    "ssl_min_protocol_version": "TLSv1.2",
    "sslsni": "1",
    "gssencmode": "disable",
    "channel_binding": "prefer",
    "target_session_attrs": "any",
    "client_encoding": "UTF8",
    "application_name": "sluicegate",
    "connect_timeout": CONNECT_SECONDS,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
}
_PINNED_SINCE = {160000: {"require_auth": "!gss,!sspi"}, 170000: {"sslnegotiation": "postgres"}}
# Not lc_monetary: it says what a stored amount means, so the database's own is the right one.
_SESSION = """
    SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres';
    SET extra_float_digits = 3; SET bytea_output = 'hex'; SET standard_conforming_strings = on;
    SET array_nulls = on; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
    SET default_transaction_isolation = 'read committed'
"""
# A failure to connect has no code, only words.
_LASTING_FAULTS = (
    *(
        "authentication",
        "no password supplied",
        "does not exist",
        "pg_hba.conf",
        "permission denied",
    ),
    *("certificate", "does not support SSL", "not permitted", "must be superuser"),
)
# Lost connections, rolled back transactions, lack of resources, shutdowns, and objects in use.
_PASSING_CODES = ("08", "40", "53", "57", "55006", "55P03")


def require_psycopg() -> None:
    require_extra("postgres", "psycopg2", "A PostgreSQL connection", ConnectorUnavailable)


@contextmanager
def translated(config: PostgreSqlConfig) -> Iterator[None]:
    """The driver's errors become refusals."""
    import psycopg2

    try:
        yield
    except psycopg2.Error as error:
        stop_if_cancelled()
        said = " ".join((error.diag.message_primary or str(error)).split())
        if error.pgcode:
            may_pass = error.pgcode.startswith(_PASSING_CODES)
        else:
            may_pass = not any(words in said for words in _LASTING_FAULTS)
        message = f"PostgreSQL at {config.address}: {without_secrets(said, [config.secret])}"
        raise (SourceUnavailable if may_pass else SourceRefused)(message) from None


def connect(config: PostgreSqlConfig, **options: Any) -> Driver:
    """In autocommit, with its session pinned. `options` go to `psycopg2.connect`."""
    require_psycopg()
    import psycopg2.extensions

    pinned: dict[str, Any] = dict(_PINNED)
    for version, more in _PINNED_SINCE.items():
        pinned |= more if psycopg2.extensions.libpq_version() >= version else {}
    with translated(config), _authorities(config) as authorities:
        own: dict[str, Any] = {
            "host": config.host,
            "port": config.port,
            "dbname": config.database,
            "user": config.user,
            "password": config.secret,
            "sslmode": _SSL_MODES.get(config.tls, config.tls),
            "sslrootcert": authorities,
        }
        connection: Driver = psycopg2.connect(**(pinned | own | options))
        connection.autocommit = True
        with connection.cursor() as cursor:
            cursor.execute(_SESSION)
            # So that the server drops a cancelled query. Not every version and system can.
            with suppress(psycopg2.ProgrammingError, psycopg2.DataError):
                cursor.execute("SET client_connection_check_interval = 1000")
    return connection


@contextmanager
def connected(config: PostgreSqlConfig, **options: Any) -> Iterator[Driver]:
    """A connection whose errors are refusals, and which a cancellation cuts."""
    with (
        closing(connect(config, **options)) as connection,
        translated(config),
        cut_when_cancelled(connection.fileno()),
    ):
        yield connection


def rows_of(connection: Driver, statement: str, values: Any = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def _authorities(config: PostgreSqlConfig) -> Iterator[str]:
    if config.tls != "verify":
        yield _NO_FILE
    elif not config.tls_ca:
        yield ssl.get_default_verify_paths().cafile or "system"
    else:
        with NamedTemporaryFile("w", suffix=".pem") as file:
            file.write(config.tls_ca)
            file.flush()
            yield file.name
