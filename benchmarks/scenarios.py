"""The scenarios: who takes part in each, and Sluicegate's target."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs, jobs, source_database
from benchmarks.contestant import BARE, LOADER, PEERS, SLUICEGATE
from benchmarks.figures import Figure, Unit


@dataclass(frozen=True)
class Scenario:
    name: str
    write_inputs: Callable[[Path, int], str]  # gives the digest that the step must end in
    repeats: int
    note: str
    rivals: tuple[str, ...] = ()
    speedup: float = 1  # the target over the best rival; below one, it allows an overhead
    floor: tuple[str, ...] = ()  # shown, but not a rival
    figures: tuple[Figure, ...] = ()  # what is reported where there is no rival
    beside: Callable[[Path], AbstractContextManager[object]] = nullcontext  # such as a database

    @property
    def tools(self) -> tuple[str, ...]:
        return (SLUICEGATE, *self.rivals, *self.floor)


_ALL = [
    Scenario(
        "edit",
        inputs.edit,
        repeats=21,
        rivals=PEERS,
        speedup=5,
        note="From changing a pipeline's SQL until its 1,000 rows are written.",
    ),
    Scenario(
        "chain",
        inputs.chain,
        repeats=21,
        rivals=PEERS,
        speedup=3,
        note="From loading a 1,000-row CSV file until the third pipeline in a chain has written. "
        "Sluicegate is triggered by the write. The peers are told to run, with no daemon.",
    ),
    Scenario(
        "partitions",
        inputs.partitions,
        repeats=3,
        rivals=PEERS,
        floor=(BARE,),
        speedup=4,
        note="365 runs that each replace one day, timed from when the source data is committed. "
        "Bare DuckDB is handed each day's file and records nothing, so it is not a rival.",
    ),
    Scenario(
        "join",
        inputs.join,
        repeats=5,
        rivals=(BARE,),
        speedup=1 / 1.15,
        note="A deploy and its first run, against one COPY of the same TPC-H join to Parquet.",
    ),
    Scenario(
        "confirm",
        inputs.join,
        repeats=5,
        rivals=(BARE,),
        speedup=10,
        note="From sending Confirm for that join until a query has returned new rows, in the "
        "slower of a first deploy and a redeploy. Bare DuckDB keeps the join's rows in memory.",
    ),
    Scenario(
        "load",
        inputs.load,
        repeats=7,
        rivals=(BARE,),
        floor=(LOADER,),
        speedup=1 / 1.25,
        note="A 1M-row CSV file becomes a new dataset, from the first byte sent until the answer. "
        "The others read it from disk, are told its types, and do not sync their Parquet files.",
    ),
    Scenario(
        "load_large",
        inputs.load_large,
        repeats=3,
        figures=(
            Figure("10M rows", against="1M rows", at_most=11),
            Figure("peak memory", Unit.BYTES, at_most=10**9, summary=max),
        ),
        note="The same upload with ten times the rows, which should take ten times as long, "
        "to within a tenth. Memory is the server's peak over all repeats.",
    ),
    Scenario(
        "webhooks",
        inputs.webhooks,
        repeats=3,
        figures=tuple(
            figure
            for count in jobs.CONNECTIONS
            for figure in (
                Figure(f"{count} connections: requests", Unit.RATE, at_least=2000),
                Figure(f"{count} connections: median latency"),
                Figure(f"{count} connections: 99th percentile"),
                Figure(f"{count} connections: versions", Unit.RATE),
            )
        ),
        note="Each connection sends one event, and waits for the answer before it sends the next. "
        "The senders run on the server's machine.",
    ),
    Scenario(
        "snapshot",
        source_database.fill,
        repeats=5,
        rivals=(LOADER,),
        speedup=1.5,
        beside=source_database.running,
        note="A 1M-row PostgreSQL table becomes Parquet, from `start_sync` until it has completed. "
        "dlt's time is that of its quicker back end.",
    ),
    Scenario(
        "changes",
        source_database.fill_once,
        repeats=3,
        beside=source_database.running,
        figures=(
            Figure("in transactions of 100", Unit.RATE, at_least=50_000),
            Figure("in transactions of one", Unit.RATE, at_least=50_000),
            Figure("single change", at_most=0.25),
            Figure("slowest single change", summary=max),
        ),
        note="A backlog of about 200,000 changes to random rows of that table, from `resume_sync` "
        "until a query shows the last. A single change is timed from before its UPDATE.",
    ),
    Scenario(
        "versions",
        inputs.versions,
        repeats=9,
        figures=(
            *(
                Figure(name, against=f"{name} when new", at_most=1.5)
                for name in ("first query", "warm query", "commit")
            ),
            Figure("start", against="start when new"),
        ),
        note="A dataset made by 10,000 uploads of 100 rows, against the same rows uploaded at "
        "once into a new data folder. Both servers are restarted for each repeat.",
    ),
]
SCENARIOS = {scenario.name: scenario for scenario in _ALL}
