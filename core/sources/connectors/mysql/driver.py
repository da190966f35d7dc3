"""Opening a PyMySQL connection whose session does not depend on the server's defaults."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

from core.extras import require_extra
from core.sources.connections.discretion import without_secrets
from core.sources.connectors.connector import SourceRefused, SourceUnavailable
from core.sources.connectors.installed import ConnectorUnavailable
from core.sources.connectors.mysql.config import MySqlConfig
from core.sources.connectors.server import CONNECT_SECONDS, cut_when_cancelled
from core.sql.sandbox import stop_if_cancelled

Driver: TypeAlias = Any  # a pymysql.Connection, whose stubs leave out the packet level

# MariaDB passes over a comment for MySQL 5.7, and MySQL over one that starts with M.
_SESSION = """
    SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615,
        sql_big_selects = 1, net_write_timeout = 600
        /*!50708 , max_execution_time = 0 */ /*M! , max_statement_time = 0 */
"""
# Too many connections, shutdowns, aborted or timed out connections, locks, and lost connections.
_PASSING_CODES = {1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1205, 1213, 1226, 1317, 1412}
_PASSING_CODES |= {0, 1927, 2003, 2006, 2013, 2055, 4031}


def require_pymysql() -> None:
    require_extra("mysql", "pymysql", "A MySQL connection", ConnectorUnavailable)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    """In hexadecimal, so that no mode of the server can read it as SQL."""
    return f"_utf8mb4 X'{text.encode().hex()}'"


@contextmanager
def translated(config: MySqlConfig) -> Iterator[None]:
    """The driver's errors become refusals."""
    import pymysql

    try:
        yield
    except (pymysql.Error, OSError) as error:
        stop_if_cancelled()
        if isinstance(error, OSError) and not isinstance(error, ConnectionError | ssl.SSLError):
            raise  # of the spool's disk
        code, said = (error.args[0], error.args[-1]) if len(error.args) > 1 else (0, error)
        may_pass = isinstance(error, OSError) or code in _PASSING_CODES
        if "certificate" in str(said):
            may_pass = False
        message = f"MySQL at {config.address}: {without_secrets(str(said), [config.secret])}"
        raise (SourceUnavailable if may_pass else SourceRefused)(message) from None


def connect(config: MySqlConfig, **options: Any) -> Driver:
    """In autocommit, with its session pinned. `options` go to `pymysql.connect`."""
    require_pymysql()
    import pymysql

    own: dict[str, Any] = {
        "host": config.host,
        "port": config.port,
        "database": config.database,
        "user": config.user,
        "password": config.secret.encode(),  # PyMySQL would take it for Latin-1
        "charset": "utf8mb4",
        "autocommit": True,
        "init_command": _SESSION,
        "program_name": "sluicegate",
        "connect_timeout": CONNECT_SECONDS,
        "read_timeout": CONNECT_SECONDS,  # for a port on which something else listens in silence
        "ssl_disabled": config.tls == "disable",
        "ssl": _tls(config),
    }
    with translated(config):
        connection: Driver = pymysql.connect(**(own | options))
    connection._read_timeout = options.get("read_timeout")
    return connection


@contextmanager
def connected(config: MySqlConfig, **options: Any) -> Iterator[Driver]:
    """A connection whose errors are refusals, and which a cancellation cuts."""
    import pymysql

    connection = connect(config, **options)
    try:
        with translated(config), cut_when_cancelled(connection._sock.fileno()):
            yield connection
    finally:
        with suppress(pymysql.Error):
            connection.close()


def rows_of(connection: Driver, statement: str, values: Any = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return list(cursor.fetchall())


def _tls(config: MySqlConfig) -> ssl.SSLContext | None:
    """With none, PyMySQL encrypts if the server can."""
    if config.tls == "verify":
        return ssl.create_default_context(cadata=config.tls_ca)
    if config.tls != "require":
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
