"""The scenarios: who takes part in each, and Sluicegate's target."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import inputs
from benchmarks.contestant import BARE, PEERS, SLUICEGATE


@dataclass(frozen=True)
class Scenario:
    name: str
    write_inputs: Callable[[Path, int], str]  # gives the digest that the step must end in
    repeats: int
    rivals: tuple[str, ...]
    speedup: float  # the target over the best rival; below one, it allows an overhead
    note: str
    floor: tuple[str, ...] = ()  # shown, but not a rival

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
]
SCENARIOS = {scenario.name: scenario for scenario in _ALL}
