"""Dagster, through `execute_in_process` on a job resolved once, with an instance on disk."""

from collections.abc import Callable
from typing import Any

import dagster
import duckdb

from benchmarks import jobs
from benchmarks.jobs import DAY_AFTER, DAYS, RESULT, SALES, YEAR_OF_ORDERS
from benchmarks.trial import Trial

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_SETTINGS = {
    "telemetry": {"enabled": False},
    # The default makes a SQLite file for each run, which is slower.
    "event_log_storage": {
        "module": "dagster._core.storage.event_log",
        "class": "ConsolidatedSqliteEventLogStorage",
        "config": {"base_dir": "events"},
    },
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    },
}


class _Dagster(Trial):
    packages = ("dagster", "duckdb")

    def set_up(self) -> None:
        instance = dagster.DagsterInstance.local_temp(str(self.folder), overrides=_SETTINGS)
        self.instance = self.cleanup.enter_context(instance)
        warehouse = duckdb.connect(self.folder / "warehouse.duckdb")
        self.connection = self.cleanup.enter_context(warehouse)

    def digest(self) -> str:
        return str(self.connection.execute(jobs.digest_sql(RESULT)).fetchall()[0][0])

    def table(self, name: str, select: Callable[[], str], *sources: str) -> Any:
        @dagster.asset(name=name, deps=sources)
        def replace_table() -> None:
            self.connection.execute(f"CREATE OR REPLACE TABLE {name} AS {select()}")

        return replace_table

    def define(self, *assets: Any) -> None:
        job = dagster.define_asset_job("bench")
        self.job = dagster.Definitions(assets=assets, jobs=[job]).resolve_job_def("bench")

    def execute(self, partition: str | None = None) -> None:
        self.job.execute_in_process(_QUIET, instance=self.instance, partition_key=partition)


class Edit(_Dagster):
    def set_up(self) -> None:
        super().set_up()
        self.connection.execute(SALES.load(self.inputs))
        # The asset reads its SQL from a file, so that an edit needs no reload of the code.
        self.sql = self.folder / f"{RESULT}.sql"
        self.define(self.table(RESULT, self.sql.read_text))
        self.run(0)

    def run(self, step: int) -> None:
        self.sql.write_text(jobs.edited_sql(step))
        self.execute()


class Chain(_Dagster):
    def set_up(self) -> None:
        super().set_up()
        self.define(*(self.table(link.name, link.sql, link.source) for link in jobs.CHAIN))
        self.run(0)

    def run(self, step: int) -> None:
        self.connection.execute(SALES.load(self.inputs))
        self.execute()


class Partitions(_Dagster):
    def set_up(self) -> None:
        super().set_up()
        self.prepare(0)
        self.connection.execute(f"CREATE TABLE {RESULT} AS {jobs.daily_sql('false')}")
        days = dagster.DailyPartitionsDefinition(start_date=str(DAYS[0]), end_date=str(DAY_AFTER))

        @dagster.asset(name=RESULT, partitions_def=days)
        def replace_day(context: dagster.AssetExecutionContext) -> None:
            day = f"dt = DATE '{context.partition_key}'"
            self.connection.execute(
                f"BEGIN; DELETE FROM {RESULT} WHERE {day}; "
                f"INSERT INTO {RESULT} {jobs.daily_sql(day)}; COMMIT"
            )

        self.define(replace_day)

    def prepare(self, step: int) -> None:
        self.connection.execute(f"{YEAR_OF_ORDERS.load(self.inputs)}; CHECKPOINT")

    def run(self, step: int) -> None:
        for day in DAYS:
            self.execute(str(day))
