"""Times the answer for one page of a dataset's grid, as markup, and prints a Markdown table."""

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.figures import Unit
from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed

_DISTINCT_VALUES = (7, 1000, 10**6)  # sorting by the first column leaves many ties to settle


def _write(path: Path, rows: int, columns: int) -> None:
    cells = (f"hash(range, {at}) % {_DISTINCT_VALUES[at % 3]} AS c{at}" for at in range(columns))
    duckdb.sql(f"SELECT {', '.join(cells)} FROM range({rows})").write_parquet(str(path))


def _seconds(api: Api, address: str) -> float:
    started = time.perf_counter()
    if "<td" not in api.page(address):
        raise BenchmarkFailed(f"{address} showed no rows.")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.grid", description=__doc__)
    parser.add_argument("--cells", type=int, default=50_000_000)
    parser.add_argument("--trials", type=int, default=5)
    arguments = parser.parse_args()
    print("| Rows | Columns | First page | Last page | Sorted, first | Sorted, middle |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder, serving(Path(folder, "data")) as api:
        for columns in (10, 500):
            rows, file = arguments.cells // columns, Path(folder, "rows.parquet")
            _write(file, rows, columns)
            api.upload(file, dataset=f"t{columns}")
            views = ("", f"page={rows}", "sort=c0", f"sort=c0&page={1 + rows // 100}")
            addresses = (f"/datasets/t{columns}/rows?{view}" for view in views)
            times = (
                median(_seconds(api, address) for _ in range(arguments.trials))
                for address in addresses
            )
            print(f"| {rows:,} | {columns} | {' | '.join(map(Unit.SECONDS.show, times))} |")


if __name__ == "__main__":
    main()
