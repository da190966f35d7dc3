"""The rows that a profile is counted on, and the time that it has for the others."""

import threading
import time
from dataclasses import dataclass
from typing import Any, Literal

import duckdb

from core.datasets.store import Store
from core.datasets.table import Table
from core.sql.columns import Column
from core.sql.quoting import identifier
from core.sql.sandbox import Connection

SAMPLE = "profiled"
EXACT_CELLS = 20_000_000
EXACT_BYTES = 200_000_000
SAMPLED_ROWS = 200_000


class Deadline:
    """For scans of the whole table, which make a profile better but must not make it fail."""

    def __init__(self, connection: Connection, seconds: float) -> None:
        self._connection, self._end = connection, time.monotonic() + seconds

    def attempt(self, sql: str, share: float = 1) -> list[tuple[Any, ...]] | None:
        """None if it needs more than this share of the time left, or too much memory."""
        seconds = (self._end - time.monotonic()) * share
        if seconds <= 0:
            return None
        stop_at = time.monotonic() + seconds
        timer = threading.Timer(seconds, self._connection.interrupt)
        timer.start()
        try:
            return self._connection.execute(sql).fetchall()
        except duckdb.InterruptException:
            if time.monotonic() < stop_at:
                raise  # somebody cancelled the profile
            return None
        except duckdb.OutOfMemoryException:
            return None
        finally:
            timer.cancel()
            timer.join()


@dataclass(frozen=True)
class Sample:
    """The table SAMPLE holds its rows. There, and in `whole`, the columns are c0, c1 and so on."""

    whole: str
    total: int
    rows: int
    drawn: Literal["all", "random", "first"]

    def scaled(self, count: int) -> int:
        return round(count * self.total / self.rows) if self.rows else 0


def draw(
    connection: Connection, deadline: Deadline, store: Store, table: Table, columns: list[Column]
) -> Sample:
    numbered = ", ".join(f"{identifier(each.name)} AS c{at}" for at, each in enumerate(columns))
    whole = f"(SELECT {numbered} FROM ({store.scan(table)}))"
    size = sum(file.size for file in table.files) * len(columns) // len(table.columns)
    affordable = min(EXACT_CELLS // len(columns), table.rows * EXACT_BYTES // max(size, 1))
    wanted = max(1, min(affordable, SAMPLED_ROWS))
    create = f"CREATE OR REPLACE TEMP TABLE {SAMPLE} AS FROM {whole}"
    if table.rows <= affordable:
        [(rows,)] = connection.execute(create).fetchall()
        return Sample(whole, rows, rows, "all")
    percent = f"{100 * wanted / table.rows:.12f}"
    made = deadline.attempt(f"{create} USING SAMPLE {percent}% (bernoulli)", share=0.5)
    if made and made[0][0]:
        return Sample(whole, table.rows, made[0][0], "random")
    [(rows,)] = connection.execute(f"{create} LIMIT {wanted}").fetchall()
    return Sample(whole, table.rows, rows, "first")
