"""Change capture from MySQL and MariaDB, which reads the binary log and leaves nothing behind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from core.sources.connectors.capture import Capture, Position, Snapshot, Stream
from core.sources.connectors.connector import SourceRefused, SourceTable
from core.sources.connectors.following import Need, OpenSnapshot, position_at, require
from core.sources.connectors.mysql.binlog import Binlog, birth_of, place_of
from core.sources.connectors.mysql.cascades import cascades_into
from core.sources.connectors.mysql.config import MySqlConfig
from core.sources.connectors.mysql.discovery import Relation, locate
from core.sources.connectors.mysql.driver import Driver, connected, literal, rows_of, translated
from core.sources.connectors.mysql.reading import begin_reading, read_table
from core.sources.connectors.mysql.stream import BinlogStream

# Each of the last three exists in only one of the two products.
_SETTINGS = {
    "binlog_format": "ROW",
    "binlog_row_image": "FULL",
    "binlog_row_metadata": "FULL",
    "binlog_row_value_options": "",
    "binlog_transaction_compression": "OFF",
    "log_bin_compress": "OFF",
}
_CHARSETS = """
    SELECT column_name, character_set_name FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = {} AND character_set_name IS NOT NULL
"""
_LOCK_SECONDS = 2  # writers queue behind a lock that waits


class MySqlCapture(Capture):
    def __init__(self, config: MySqlConfig) -> None:
        self._config = config
        self._prepared: list[str] = []

    def check(self, tables: Sequence[SourceTable], *, inserts_only: bool) -> None:
        with connected(self._config) as connection:
            require(*_server_needs(dict(rows_of(connection, "SHOW GLOBAL VARIABLES"))))
            relations = locate(connection, [table.name for table in tables])
            require((len(set(relations)) == len(tables), "one table is named twice", ""))
            with self._granted("REPLICATION SLAVE, REPLICATION CLIENT ON *.*"):
                at, only, ignored = _log_status(connection)
                self._birth(at)
            database = relations[0].schema
            is_logged = database in only.split(",") if only else database not in ignored.split(",")
            filters = "Change `binlog_do_db` or `binlog_ignore_db`."
            require((is_logged, f"the binary log leaves `{database}` out", filters))
            for table, relation in zip(tables, relations, strict=True):
                require(*_table_needs(table, relation))
                with self._granted("SELECT on the tables that cascade to it"):
                    cascades_into(connection, (relation.schema, relation.table))

    def prepare(self, tables: Sequence[SourceTable], *, inserts_only: bool, fresh: bool) -> None:
        self._prepared = [table.name for table in tables]

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with connected(self._config) as connection:
            relations = locate(connection, self._prepared)
            at = self._begin(connection, relations)
            birth = self._birth(at)
            shapes = {
                name: {
                    "birth": birth,
                    "charsets": dict(rows_of(connection, _CHARSETS.format(literal(each.table)))),
                }
                for name, each in zip(self._prepared, relations, strict=True)
            }
            read = partial(read_table, connection, self._config)
            yield OpenSnapshot(position_at(at, shapes, {}), read)

    @contextmanager
    def follow(
        self, tables: Sequence[tuple[SourceTable, Position]], *, inserts_only: bool
    ) -> Iterator[Stream]:
        with connected(self._config) as connection, connected(self._config) as reader:
            yield BinlogStream(connection, reader, tables, inserts_only=inserts_only)

    def retained_bytes(self) -> int | None:
        return None

    def release(self) -> None:
        """Nothing is kept in the database."""

    def _begin(self, connection: Driver, relations: Sequence[Relation]) -> int:
        """Starts the snapshot, and gives its place. MySQL can tell only while nobody writes."""
        begin_reading(connection)
        if at := _snapshot_place(connection):
            return at
        with connected(self._config) as locker, self._granted("LOCK TABLES on the database"):
            rows_of(locker, f"SET lock_wait_timeout = {_LOCK_SECONDS}")
            rows_of(locker, f"LOCK TABLES {', '.join(f'{each.sql} READ' for each in relations)}")
            rows_of(connection, "ROLLBACK")
            begin_reading(connection)
            return _log_status(locker)[0]

    def _birth(self, at: int) -> list[int]:
        with connected(self._config) as reader:
            log = Binlog(reader, at)
            while not (event := log.next_event()):
                log.wait(1)
        return birth_of(event)

    @contextmanager
    def _granted(self, privileges: str) -> Iterator[None]:
        try:
            with translated(self._config):
                yield
        except SourceRefused as refusal:
            require((False, refusal.message, f"Grant the connection's user {privileges}."))


def _snapshot_place(connection: Driver) -> int | None:
    found = rows_of(connection, "SHOW STATUS LIKE 'binlog\\_snapshot\\_%'")
    status = {name.lower().rpartition("_")[2]: value for name, value in found}
    return place_of(status["file"], int(status["position"])) if status.get("file") else None


def _log_status(connection: Driver) -> tuple[int, str, str]:
    """Where the log ends, the only databases that it has, and those that it leaves out."""
    [(is_renamed,)] = rows_of(connection, "SELECT 0 /*!80200 + 1 */")
    query = "SHOW BINARY LOG STATUS" if is_renamed else "SHOW MASTER STATUS"
    [(file, offset, only, ignored, *_)] = rows_of(connection, query)
    return place_of(file, offset), only, ignored


def _server_needs(settings: dict[str, str]) -> Iterator[Need]:
    yield (
        "binlog_row_metadata" in settings,
        "the server is older than MySQL 8.0 or MariaDB 10.5",
        "Upgrade it.",
    )
    yield settings["log_bin"] == "ON", "the binary log is off", "Start the server with `log_bin`."
    for name, wanted in _SETTINGS.items():
        yield (
            settings.get(name, wanted) == wanted,
            f"`{name}` is `{settings.get(name)}`",
            f"Run `SET GLOBAL {name} = '{wanted}'`, and put it in the server's configuration.",
        )
    yield (
        settings["read_only"] == "OFF" or settings.get("log_slave_updates") != "OFF",
        "this replica does not log what it replicates",
        "Connect to the primary, or start the replica with `log_slave_updates`.",
    )


def _table_needs(table: SourceTable, relation: Relation) -> Iterator[Need]:
    yield relation.kind == "BASE TABLE", f"`{table.name}` is a view, or is system-versioned", ""
    yield (
        relation.engine == "InnoDB",
        f"`{table.name}` uses {relation.engine}, which has no consistent snapshot",
        f"Run `ALTER TABLE {table.name} ENGINE = InnoDB`.",
    )
    for column in table.columns:
        yield (
            not column.source_type.endswith("*/"),
            f"`{column.name}` of `{table.name}` is compressed, or in an old format for times",
            "Alter it to a plain column of its type.",
        )
