"""Deploying and running pipelines, beside dbt, SQLMesh, Dagster and bare DuckDB."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.comparison import compare
from benchmarks.contestant import BARE
from benchmarks.rows import Row
from benchmarks.scenario import Bench

_PEERS = ("dbt", "sqlmesh", "dagster")


def edit(bench: Bench) -> Iterator[Row]:
    found = compare(bench, inputs.edit, _PEERS, repeats=21)
    yield found.row("change the SQL, deploy, write 1,000 rows", _PEERS, at_most=1 / 5)


def chain(bench: Bench) -> Iterator[Row]:
    found = compare(bench, inputs.chain, _PEERS, repeats=21)
    yield found.row("a 1,000-row file through three pipelines", _PEERS, at_most=1 / 3)


def partitions(bench: Bench) -> Iterator[Row]:
    """Bare DuckDB is handed each day's file and records nothing, so it is not a rival."""
    found = compare(bench, inputs.partitions, [*_PEERS, BARE], repeats=3)
    yield found.row("365 daily runs over TPC-H orders", _PEERS, at_most=1 / 4, beside=[BARE])


def join(bench: Bench) -> Iterator[Row]:
    found = compare(bench, inputs.join, [BARE], repeats=5)
    yield found.row("deploy a 6M-row TPC-H join", [BARE], at_most=1.15)
