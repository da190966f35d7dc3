"""Connections to PostgreSQL, on which the catalog's tables behave as they do in SQLite."""

import re
from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Engine, ExceptionContext, String, create_engine, event, make_url
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.pool import PoolProxiedConnection, QueuePool

from core.errors import LimitExceeded

_INDEX_ROW_TOO_LARGE = "54000"


class _Columns(PGDDLCompiler):
    """Whole numbers have 64 bits, and text sorts by code point, as it does in Python."""

    def get_column_specification(self, column: Column[Any], **options: Any) -> str:
        usual: str = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
        name, _, rest = usual.partition(" ")
        rest = re.sub("^SERIAL", "BIGSERIAL", re.sub("^INTEGER", "BIGINT", rest))
        return f"{name} " + re.sub(r"^VARCHAR\S*", r'\g<0> COLLATE "C"', rest)


class _Text(String):
    """PostgreSQL has no NUL. Only prose can hold one: values from rows are stored as JSON."""

    def bind_processor(self, dialect: object) -> Callable[[Any], Any]:
        return lambda text: text.replace("\0", "\ufffd") if isinstance(text, str) else text


class _Pool(QueuePool):
    """To find every connection busy is an outage like any other."""

    def connect(self) -> PoolProxiedConnection:
        try:
            return super().connect()
        except PoolTimeout as error:
            raise OperationalError(None, None, error) from error


def open_engine(url: str, lease_seconds: float, *, writes: bool = False, **options: Any) -> Engine:
    address, limit = make_url(url).set(drivername="postgresql+psycopg2"), int(lease_seconds * 1000)
    usual = {
        "application_name": "sluicegate",
        "connect_timeout": 5,
        "keepalives_idle": max(1, int(lease_seconds)),
        "keepalives_interval": 1,
        "tcp_user_timeout": limit,
    }
    given = {name: each for name, each in usual.items() if name not in address.query}
    # A server that stalls inside a write loses it, or it would hold up all the others.
    given["options"] = (
        f"{address.query.get('options', '')} -c statement_timeout=0 -c lock_timeout=0 -c jit=off "
        f"-c idle_in_transaction_session_timeout={limit if writes else 0}"
    )
    engine = create_engine(
        address,
        connect_args=given,
        client_encoding="utf8",
        pool_pre_ping=True,
        hide_parameters=True,
        **{"poolclass": _Pool} | options,
    )
    engine.dialect.ddl_compiler = _Columns
    engine.dialect.colspecs = {**engine.dialect.colspecs, String: _Text}
    event.listen(engine, "handle_error", _classified)
    return engine


def _classified(context: ExceptionContext) -> Exception | None:
    """What may pass by itself is an OperationalError, and nothing else is."""
    cause = context.original_exception
    if getattr(cause, "pgcode", None) == _INDEX_ROW_TOO_LARGE:
        return LimitExceeded("A partition's or a run's values are too long for PostgreSQL.")
    if context.is_disconnect and not context.is_pre_ping:
        return OperationalError(None, None, cause)
    return None
