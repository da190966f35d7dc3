"""Bare DuckDB, writing Parquet. It keeps no catalog, and does not sync its files."""

import shutil

import duckdb

from benchmarks import jobs
from benchmarks.jobs import DAYS, LINEITEM, ORDERS, PURCHASES, YEAR_OF_ORDERS, literal
from benchmarks.trial import COMPARED, Seconds, Trial, timed


class _Bare(Trial):
    packages = ("duckdb",)

    def set_up(self) -> None:
        self.connection = self.cleanup.enter_context(duckdb.connect())
        self.output = self.folder / "output"

    def prepare(self, step: int) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()

    def digest(self) -> str:
        files = literal(self.output / "*.parquet")
        return str(self.connection.execute(jobs.digest_sql(files)).fetchall()[0][0])

    def write(self, select: str, name: str) -> None:
        self.connection.execute(f"COPY ({select}) TO {literal(self.output / f'{name}.parquet')}")


class Partitions(_Bare):
    def prepare(self, step: int) -> None:
        super().prepare(step)
        days = self.folder / "days"
        self.connection.execute(
            f"COPY (FROM {YEAR_OF_ORDERS.scan(self.inputs)}) TO {literal(days)} "
            "(FORMAT parquet, PARTITION_BY dt, WRITE_PARTITION_COLUMNS, OVERWRITE)"
        )
        self.files = {day: ", ".join(map(literal, days.glob(f"dt={day}/*"))) for day in DAYS}

    def run(self, step: int) -> None:
        for day, files in self.files.items():
            source = f"read_parquet([{files}], hive_partitioning = false)"
            self.write(jobs.daily_sql(f"dt = DATE '{day}'", source), str(day))


class Join(_Bare):
    def set_up(self) -> None:
        super().set_up()
        for source in (ORDERS, LINEITEM):
            file = literal(self.folder / f"{source.name}.parquet")
            self.connection.execute(f"COPY (FROM {source.scan(self.inputs)}) TO {file}")
            self.connection.execute(f"CREATE VIEW {source.name} AS FROM {file}")

    def run(self, step: int) -> None:
        self.write(jobs.join_sql(step), jobs.RESULT)


class Confirm(Join):
    def measure(self, step: int) -> Seconds:
        """The query's own time leaves out writing its rows to a file."""
        alone = timed(self.connection.execute, f"CREATE TABLE held AS {jobs.join_sql(step)}")
        self.connection.execute("DROP TABLE held")
        return {COMPARED: alone, "written to Parquet": timed(self.run, step)}


class Load(_Bare):
    def run(self, step: int) -> None:
        self.write(f"FROM {PURCHASES.scan(self.inputs)}", jobs.RESULT)

    def measure(self, step: int) -> Seconds:
        """Left to detect the types, it reads money as floats. So that file is not the result."""
        detecting = timed(self.write, f"FROM {literal(PURCHASES.csv(self.inputs))}", jobs.RESULT)
        self.prepare(step)
        return {**super().measure(step), "with types guessed from a sample": detecting}
