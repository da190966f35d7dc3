"""Uploads, webhooks, and a dataset that has had many of them."""

from collections.abc import Iterator
from statistics import median

from benchmarks import inputs, jobs
from benchmarks.comparison import compare
from benchmarks.contestant import BARE
from benchmarks.rows import Row, Unit
from benchmarks.scenario import Bench


def load(bench: Bench) -> Iterator[Row]:
    found = compare(bench, inputs.load, [BARE, "dlt"], repeats=7)
    yield found.row("upload a 1M-row CSV file", [BARE], at_most=1.25, beside=["dlt"])


def load_large(bench: Bench) -> Iterator[Row]:
    """Ten times the rows should take ten times as long, to within a tenth."""
    found = compare(bench, inputs.load_large, repeats=3)
    yield Row(
        "upload 10M rows",
        found.of("10M rows"),
        against={"1M rows": found.of("1M rows")},
        at_most=11,
    )
    yield Row(
        "the server's peak memory", found.of("peak memory"), Unit.BYTES, at_most=10**9, summary=max
    )


def webhooks(bench: Bench) -> Iterator[Row]:
    found = compare(bench, inputs.webhooks, repeats=3)
    for count in jobs.CONNECTIONS:
        own = {
            figure: found.of(f"{count} connections: {figure}")
            for figure in ("requests", "median latency", "99th percentile", "versions")
        }
        latency = Unit.SECONDS.show(median(own["median latency"]))
        label = f"single events on {count} connections, answered in {latency}"
        yield Row(label, own["requests"], Unit.RATE, at_least=2000, details=own)


def versions(bench: Bench) -> Iterator[Row]:
    found = compare(bench, inputs.versions, repeats=9)
    for figure in ("first query", "warm query", "commit"):
        yield Row(
            f"{figure} after {jobs.VERSIONS:,} versions",
            found.of(figure),
            against={"a new dataset": found.of(f"{figure} when new")},
            at_most=1.5,
            details=found.everything(),
        )
