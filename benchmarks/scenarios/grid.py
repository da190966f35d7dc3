"""One page of a large dataset's grid, as markup."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.rows import Row, slowest
from benchmarks.scenario import Bench
from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed

_CELLS = 50_000_000
_DISTINCT_VALUES = (7, 1000, 10**6)  # sorting by the first column leaves many ties to settle


def grid(bench: Bench) -> Iterator[Row]:
    plain, ordered = {}, {}
    with serving(bench.folder / "data") as api:
        for columns in (10, 500):
            rows, file = _CELLS // columns, bench.folder / "rows.parquet"
            _write(file, rows, columns)
            api.upload(file, dataset=f"t{columns}")
            for cases, place, view in (
                (plain, "first", ""),
                (plain, "last", f"page={rows}"),
                (ordered, "first", "sort=c0"),
                (ordered, "middle", f"sort=c0&page={1 + rows // 100}"),
            ):
                take = partial(_seconds, api, f"/datasets/t{columns}/rows?{view}")
                cases[f"{place} page, {columns} columns"] = bench.sample(take, repeats=5)
    yield slowest("a page of a dataset of 50M cells", plain, at_most=0.1)
    yield slowest("the same, sorted", ordered)


def _write(path: Path, rows: int, columns: int) -> None:
    cells = (f"hash(range, {at}) % {_DISTINCT_VALUES[at % 3]} AS c{at}" for at in range(columns))
    duckdb.sql(f"SELECT {', '.join(cells)} FROM range({rows})").write_parquet(str(path))


def _seconds(api: Api, address: str) -> float:
    started = time.perf_counter()
    if "<td" not in api.page(address):
        raise BenchmarkFailed(f"{address} showed no rows.")
    return time.perf_counter() - started
