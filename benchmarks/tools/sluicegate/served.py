"""What Sluicegate's trials share."""

from typing import Any, TypeVar

from benchmarks import jobs
from benchmarks.jobs import RESULT, Source
from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed, Trial

PACKAGES = ("sluicegate", "duckdb")
T = TypeVar("T")


def digest_of(api: Api, table: str) -> str:
    return str(api.rows(jobs.digest_sql(table))[0][0])


def same(found: T, expected: T) -> T:
    if found != expected:
        raise BenchmarkFailed(f"Sluicegate gave {found}, where {expected} was expected.")
    return found


def check_types(dataset: Any, source: Source) -> None:
    same({each["name"]: each["type"] for each in dataset["columns"]}, source.columns)


class Served(Trial):
    packages = PACKAGES

    def set_up(self) -> None:
        self.api = self.cleanup.enter_context(serving(self.folder / "data"))

    def digest(self) -> str:
        return digest_of(self.api, RESULT)

    def upload(self, source: Source, **fields: str) -> Any:
        fields = {"dataset": source.name, "mode": "overwrite"} | fields
        return self.api.upload(source.csv(self.inputs), **fields)

    def add_source(self, source: Source, **fields: str) -> None:
        check_types(self.upload(source, **fields), source)
