"""Writing a query's rows to one file, in their order and in flat memory."""

from pathlib import Path

from core.sql.quoting import string
from core.sql.sandbox import Connection


def copy_in_order(connection: Connection, select: str, to: Path, options: str) -> None:
    """Asked to keep the order, DuckDB buffers rows up to its memory limit. A window that is always
    true makes it write on one thread instead, which keeps the order with no buffer."""
    connection.execute(
        f"COPY (FROM ({select}) QUALIFY lag(true, 1, true) OVER ()) TO {string(str(to))} "
        f"({options}, PRESERVE_ORDER false)"
    )
