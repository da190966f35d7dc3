"""SQLMesh, through one loaded `Context`, with its state in the warehouse's DuckDB file."""

import os
from typing import Any

from sqlmesh import Context
from sqlmesh.core.config import Config, DuckDBConnectionConfig, GatewayConfig, ModelDefaultsConfig
from sqlmesh.core.console import NoopConsole, set_console
from sqlmesh.core.model.common import ParsableSql

from benchmarks import jobs
from benchmarks.jobs import DAYS, RESULT, SALES, YEAR_OF_ORDERS
from benchmarks.trial import BenchmarkFailed, Trial

_RESULT_MODEL = f"bench.{RESULT}"


class _SqlMesh(Trial):
    packages = ("sqlmesh", "duckdb")
    threads = 1

    def set_up(self) -> None:
        set_console(NoopConsole())
        warehouse = DuckDBConnectionConfig(
            database=str(self.folder / "warehouse.duckdb"), concurrent_tasks=self.threads
        )
        config = Config(
            gateways=GatewayConfig(connection=warehouse),
            model_defaults=ModelDefaultsConfig(dialect="duckdb"),
            disable_anonymized_analytics=True,
        )
        (self.folder / "models").mkdir()
        self.context = Context(paths=self.folder, config=config, load=False)
        self.cleanup.callback(self.context.close)

    def digest(self) -> str:
        return str(self.execute(jobs.digest_sql(_RESULT_MODEL))[0][0])

    def execute(self, sql: str) -> Any:
        return self.context.engine_adapter.cursor.execute(sql).fetchall()

    def write_model(self, name: str, properties: str, sql: str) -> None:
        text = f"MODEL (name bench.{name}, {properties});\n{sql}"
        (self.folder / "models" / f"{name}.sql").write_text(text)

    def apply(self, **options: Any) -> None:
        builder = self.context.plan_builder(skip_tests=True, skip_linter=True, **options)
        self.context.apply(builder.build())


class Edit(_SqlMesh):
    def set_up(self) -> None:
        super().set_up()
        self.execute(SALES.load(self.inputs))
        self.write_model(RESULT, "kind FULL", jobs.edited_sql(0))
        self.context.load()
        self.apply()

    def run(self, step: int) -> None:
        # Quicker than loading the project again, and the plan stores the new SQL all the same.
        self.context.upsert_model(_RESULT_MODEL, query_=ParsableSql(sql=jobs.edited_sql(step)))
        self.apply()


class Chain(_SqlMesh):
    def set_up(self) -> None:
        super().set_up()
        self.execute(SALES.load(self.inputs))
        for link in jobs.CHAIN:
            source = link.source if link.source == SALES.name else f"bench.{link.source}"
            # Without `allow_partials`, a model runs only once in each interval of its cron.
            self.write_model(link.name, "kind FULL, allow_partials true", link.sql(source))
        self.context.load()
        self.apply()

    def run(self, step: int) -> None:
        self.execute(SALES.load(self.inputs))
        status = self.context.run(ignore_cron=True, skip_janitor=True)
        if not status.is_success:
            raise BenchmarkFailed(f"The run ended as {status}.")


class Partitions(_SqlMesh):
    threads = os.cpu_count() or 1

    def set_up(self) -> None:
        super().set_up()
        self.prepare(0)
        properties = (
            "kind INCREMENTAL_BY_TIME_RANGE (time_column dt, batch_size 1), "
            f"start '{DAYS[0]}', end '{DAYS[-1]}'"
        )
        self.write_model(RESULT, properties, jobs.daily_sql("dt = @start_date"))
        self.context.load()
        self.apply(empty_backfill=True)

    def prepare(self, step: int) -> None:
        self.execute(f"{YEAR_OF_ORDERS.load(self.inputs)}; CHECKPOINT")

    def run(self, step: int) -> None:
        self.apply(restate_models=[_RESULT_MODEL], start=str(DAYS[0]), end=str(DAYS[-1]))
