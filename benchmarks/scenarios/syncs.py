"""A PostgreSQL table's snapshot, beside dlt's, and its changes."""

from collections.abc import Iterator

from benchmarks import source_database
from benchmarks.comparison import compare
from benchmarks.rows import Row, Unit
from benchmarks.scenario import Bench


def snapshot(bench: Bench) -> Iterator[Row]:
    """dlt's time is that of its quicker back end."""
    with source_database.running(bench):
        found = compare(bench, source_database.fill, ["dlt"], repeats=5)
    yield found.row("a 1M-row PostgreSQL table", ["dlt"], at_most=1 / 1.5)


def changes(bench: Bench) -> Iterator[Row]:
    with source_database.running(bench):
        found = compare(bench, source_database.fill_once, repeats=3)
    for figure in ("in transactions of 100", "in transactions of one"):
        yield Row(figure, found.of(figure), Unit.RATE, at_least=50_000)
    yield Row(
        "a single one, until a query shows it",
        found.of("single change"),
        at_most=0.25,
        details=found.everything(),
    )
