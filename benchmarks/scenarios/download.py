"""A dataset of a million rows, downloaded in each format."""

from collections.abc import Iterator
from functools import partial

import duckdb
from python_calamine import CalamineWorkbook

from benchmarks.jobs import LOAD_ROWS, digest_sql
from benchmarks.purchases import purchases_sql
from benchmarks.rows import Row
from benchmarks.scenario import Bench
from benchmarks.server import serving
from benchmarks.trial import BenchmarkFailed, timed


def download(bench: Bench) -> Iterator[Row]:
    source = bench.folder / "source.parquet"
    duckdb.sql(purchases_sql(0, LOAD_ROWS)).write_parquet(str(source))
    with serving(bench.folder / "data") as api:
        api.upload(source, dataset="purchases")

        def times(file: str) -> list[float]:
            fetch = partial(timed, api.download, f"/export/{file}", bench.folder / file)
            return list(bench.sample(fetch, repeats=3))

        for suffix, title in (("csv", "CSV"), ("parquet", "Parquet")):
            ours, copy = times(f"purchases.{suffix}"), bench.folder / f"copy.{suffix}"
            bare = partial(timed, duckdb.execute, f"COPY (FROM '{source}') TO '{copy}'")
            theirs = bench.sample(bare, repeats=3)
            if _digest(f"'{copy}'") != _digest(f"'{copy.with_stem('purchases')}'"):
                raise BenchmarkFailed(f"The {title} file differs from DuckDB's.")
            yield Row(f"1M rows as {title}", ours, against={"DuckDB": theirs})
        ours = times("purchases.xlsx")
    sheet = CalamineWorkbook.from_path(bench.folder / "purchases.xlsx").get_sheet_by_index(0)
    if sheet.height != 1 + LOAD_ROWS:
        raise BenchmarkFailed(f"The Excel file has {sheet.height} rows.")
    yield Row("1M rows as Excel", ours)


def _digest(file: str) -> object:
    return duckdb.sql(digest_sql(file)).fetchall()
