"""dbt with dbt-duckdb, through `dbtRunner`, with no logs and no JSON artifacts."""

import json
import os
from typing import Any

import duckdb
from dbt.cli.main import dbtRunner

from benchmarks import jobs
from benchmarks.jobs import DAY_AFTER, DAYS, RESULT, SALES, YEAR_OF_ORDERS
from benchmarks.trial import BenchmarkFailed, Trial

_LEAN = [
    "--log-level=none",
    "--log-level-file=none",
    "--no-write-json",
    "--no-version-check",
    "--no-populate-cache",
]


class _Dbt(Trial):
    packages = ("dbt-core", "dbt-duckdb", "duckdb")
    threads = 1

    def set_up(self) -> None:
        self.database = str(self.folder / "warehouse.duckdb")
        output = {"type": "duckdb", "path": self.database, "threads": self.threads}
        self.write_yaml("profiles.yml", bench={"target": "main", "outputs": {"main": output}})
        self.write_yaml(
            "dbt_project.yml",
            name="bench",
            profile="bench",
            models={"+materialized": "table"},
            flags={"send_anonymous_usage_stats": False},
        )
        (self.folder / "models").mkdir()
        # Within one process, this shares the database that dbt keeps open.
        self.connection = self.cleanup.enter_context(duckdb.connect(self.database))
        self.runner = dbtRunner()

    def digest(self) -> str:
        return str(self.connection.execute(jobs.digest_sql(RESULT)).fetchall()[0][0])

    def write_yaml(self, file: str, **content: Any) -> None:
        (self.folder / file).write_text(json.dumps(content))

    def write_model(self, name: str, sql: str) -> None:
        (self.folder / "models" / f"{name}.sql").write_text(sql)

    def parse_once(self) -> None:
        self.runner = dbtRunner(manifest=self.invoke("parse"))

    def invoke(self, *arguments: str) -> Any:
        outcome = self.runner.invoke([*arguments, *_LEAN])
        if not outcome.success:
            raise BenchmarkFailed(outcome.exception or [each.message for each in outcome.result])
        return outcome.result


class Edit(_Dbt):
    def set_up(self) -> None:
        super().set_up()
        self.connection.execute(SALES.load(self.inputs))
        self.run(0)

    def run(self, step: int) -> None:
        self.write_model(RESULT, jobs.edited_sql(step))
        self.invoke("run")


class Chain(_Dbt):
    def set_up(self) -> None:
        super().set_up()
        for link in jobs.CHAIN:
            source = link.source if link.source == SALES.name else f"{{{{ ref('{link.source}') }}}}"
            self.write_model(link.name, link.sql(source))
        self.parse_once()
        self.run(0)

    def run(self, step: int) -> None:
        self.connection.execute(SALES.load(self.inputs))
        self.invoke("run")


class Partitions(_Dbt):
    threads = os.cpu_count() or 1

    def set_up(self) -> None:
        super().set_up()
        config = (
            "{{ config(materialized='incremental', incremental_strategy='microbatch', "
            f"concurrent_batches=true, event_time='dt', batch_size='day', begin='{DAYS[0]}') }}}}"
        )
        # The same filter on dates as the other tools get, where dbt's own compares timestamps.
        day = "dt = DATE '{{ model.batch.event_time_start.date() if model.batch }}'"
        self.write_model(RESULT, f"{config}\n{jobs.daily_sql(day)}")
        self.parse_once()

    def prepare(self, step: int) -> None:
        self.connection.execute(f"{YEAR_OF_ORDERS.load(self.inputs)}; CHECKPOINT")

    def run(self, step: int) -> None:
        self.invoke("run", f"--event-time-start={DAYS[0]}", f"--event-time-end={DAY_AFTER}")
