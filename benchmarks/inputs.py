"""The files that every tool reads, and the result that each must reach from them."""

import shutil
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path

import duckdb

from benchmarks import jobs
from benchmarks.environments import programs
from benchmarks.jobs import (
    DAYS,
    LINEITEM,
    MANY_PURCHASES,
    ORDERS,
    PURCHASES,
    SALES,
    YEAR_OF_ORDERS,
    Source,
)
from benchmarks.purchases import purchases_sql

_NEW_ROWS = 1000  # in each step's file of purchases; the others are generated once
_JOINED = {0: "not checked: it only sets up"}  # each step's digest, which two scenarios need


def edit(inputs: Path, step: int) -> str:
    _write_sales(inputs, 0)
    return _expected(inputs, jobs.edited_sql(step), SALES)


def chain(inputs: Path, step: int) -> str:
    _write_sales(inputs, step)
    links = ", ".join(f"{link.name} AS ({link.sql()})" for link in jobs.CHAIN)
    return _expected(inputs, f"WITH {links} FROM {jobs.RESULT}", SALES)


def partitions(inputs: Path, step: int) -> str:
    _generate_tpch(inputs, ORDERS)
    # In date order, so that the peers' tables can skip the other days' row groups.
    year = f"""SELECT * REPLACE (o_totalprice + {step} AS o_totalprice)
               FROM (SELECT * RENAME (o_orderdate AS dt) FROM {ORDERS.scan(inputs)})
               WHERE dt BETWEEN '{DAYS[0]}' AND '{DAYS[-1]}' ORDER BY dt, o_orderkey"""
    _write(inputs, YEAR_OF_ORDERS, year)
    return _expected(inputs, jobs.daily_sql("true"), YEAR_OF_ORDERS)


def join(inputs: Path, step: int) -> str:
    _generate_tpch(inputs, ORDERS)
    _generate_tpch(inputs, LINEITEM)
    if step not in _JOINED:
        _JOINED[step] = _expected(inputs, jobs.join_sql(step), ORDERS, LINEITEM)
    return _JOINED[step]


def load(inputs: Path, step: int) -> str:
    return _write_purchases(inputs, PURCHASES, *_blocks(jobs.LOAD_ROWS, step))


def load_large(inputs: Path, step: int) -> str:
    many = _write_purchases(inputs, MANY_PURCHASES, *_blocks(10 * jobs.LOAD_ROWS, step))
    return f"{load(inputs, step)} and {many}"


def webhooks(inputs: Path, step: int) -> str:
    """A step sends its own events, after which those of every step so far must be stored."""
    count = jobs.EVENTS_PER_BURST * len(jobs.CONNECTIONS)
    _copy(purchases_sql(step * count, count), inputs / jobs.EVENTS_FILE)
    return _write_purchases(inputs, PURCHASES, range(count, (step + 1) * count))


def versions(inputs: Path, step: int) -> str:
    first = jobs.VERSIONS * jobs.ROWS_PER_VERSION
    further = step * jobs.COMMITS_PER_STEP * jobs.ROWS_PER_VERSION
    return _write_purchases(inputs, PURCHASES, range(first), range(first, first + further))


def _blocks(rows: int, step: int) -> tuple[range, range]:
    kept = rows - _NEW_ROWS
    return range(kept), range(kept + step * _NEW_ROWS, rows + step * _NEW_ROWS)


def _write_purchases(inputs: Path, source: Source, *blocks: range) -> str:
    written = [_write_block(inputs, block) for block in blocks]
    with source.csv(inputs).open("wb") as whole:
        for at, (file, _) in enumerate(written):
            with file.open("rb") as part:
                if at:
                    part.readline()  # its header
                shutil.copyfileobj(part, whole)
    return jobs.digest_of_union(digest for _, digest in written)


@cache
def _write_block(inputs: Path, numbers: range) -> tuple[Path, str]:
    block = replace(PURCHASES, name=f"purchases_{numbers.start}_to_{numbers.stop}")
    _write(inputs, block, purchases_sql(numbers.start, len(numbers)))
    return block.csv(inputs), _expected(inputs, f"FROM {block.name}", block)


def _write_sales(inputs: Path, step: int) -> None:
    rows = f"""SELECT range + 1 AS id, ['north', 'east', 'south', 'west'][range % 4 + 1] AS region,
                      range * 7919 % 50000 * 0.01 + {step} AS amount
               FROM range(1000)"""
    _write(inputs, SALES, rows)


def _write(inputs: Path, source: Source, select: str) -> None:
    _copy(select, source.csv(inputs))


def _copy(select: str, file: Path) -> None:
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"COPY ({select}) TO {jobs.literal(file)}")


def _generate_tpch(inputs: Path, table: Source) -> None:
    if not table.csv(inputs).exists():
        options = ["--scale-factor=1", f"--tables={table.name}", f"--output-dir={inputs}"]
        subprocess.run([programs("tpchgen") / "tpchgen-cli", "csv", "-q", *options], check=True)


def _expected(inputs: Path, select: str, *sources: Source) -> str:
    """Computed straight from the CSV files, so that it depends on no tool's stored state."""
    with duckdb.connect(config={"temp_directory": str(inputs / "spill")}) as connection:
        connection.execute("SET enable_progress_bar = false")
        for source in sources:
            connection.execute(f"CREATE VIEW {source.name} AS FROM {source.scan(inputs)}")
        [(digest,)] = connection.execute(jobs.digest_sql(f"({select})")).fetchall()
    return str(digest)
