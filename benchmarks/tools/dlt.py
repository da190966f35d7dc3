"""dlt by its fast path: Arrow tables, which it writes to Parquet without normalising rows."""

import json

import dlt
import duckdb
import pyarrow
from dlt.sources.sql_database import sql_table
from pyarrow import csv

from benchmarks import jobs
from benchmarks.jobs import MONEY, PURCHASES, literal
from benchmarks.trial import COMPARED, BenchmarkFailed, Seconds, Trial, timed

_TYPES = {
    "BIGINT": pyarrow.int64(),
    "VARCHAR": pyarrow.string(),
    "DATE": pyarrow.date32(),
    "TIMESTAMP": pyarrow.timestamp("us"),
    MONEY: pyarrow.decimal128(18, 2),
}


class Load(Trial):
    packages = ("dlt", "pyarrow")

    def set_up(self) -> None:
        self.output = self.folder / "output"
        destination = dlt.destinations.filesystem(self.output.as_uri())
        self.pipeline = dlt.pipeline("load", destination=destination, dataset_name="shop")

    def run(self, step: int) -> None:
        types = {name: _TYPES[kind] for name, kind in PURCHASES.columns.items()}
        options = csv.ConvertOptions(column_types=types, strings_can_be_null=True)
        self.pipeline.run(
            csv.read_csv(PURCHASES.csv(self.inputs), convert_options=options),
            table_name=jobs.RESULT,
            columns={"updated_at": {"data_type": "timestamp", "timezone": False}},
            write_disposition="replace",
            loader_file_format="parquet",
        )

    def digest(self) -> str:
        files = literal(self.output / "shop" / jobs.RESULT / "*.parquet")
        casts = ", ".join(f"{name}::{kind}" for name, kind in PURCHASES.columns.items())
        with duckdb.connect() as connection:
            connection.execute("SET TimeZone = 'UTC'")
            [(digest,)] = connection.execute(
                jobs.digest_sql(f"(SELECT {casts} FROM {files})")
            ).fetchall()
        return str(digest)


class Snapshot(Load):
    packages = ("dlt", "pyarrow", "connectorx")

    def measure(self, step: int) -> Seconds:
        seconds, digests = {}, set()
        for back_end in ("pyarrow", "connectorx"):
            seconds[f"{back_end} back end"] = timed(self._copy, back_end)
            digests.add(self.digest())
        if len(digests) > 1:
            raise BenchmarkFailed(f"The back ends disagree: {digests}")
        return {COMPARED: min(seconds.values()), **seconds}

    def _copy(self, back_end: str) -> None:
        config = json.loads((self.inputs / jobs.DATABASE_FILE).read_text())
        url = "postgresql+psycopg2://{user}:{password}@{host}:{port}/{database}".format(**config)
        self.pipeline.run(
            sql_table(url, PURCHASES.name, backend=back_end, chunk_size=200_000),
            table_name=jobs.RESULT,
            write_disposition="replace",
            loader_file_format="parquet",
        )
