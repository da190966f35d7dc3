"""dlt by its fast path: an Arrow table, which it writes to Parquet without normalising rows."""

import dlt
import duckdb
import pyarrow
from pyarrow import csv

from benchmarks import jobs
from benchmarks.jobs import MONEY, PURCHASES, literal
from benchmarks.trial import Trial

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
        with duckdb.connect() as connection:
            return str(connection.execute(jobs.digest_sql(files)).fetchall()[0][0])
