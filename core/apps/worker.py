"""The process in which an app type runs: `python -m core.apps.worker TYPE`.

It takes one job a line on its input, answers each with a line, and ends with its input.
"""

import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

import duckdb
from pydantic import BaseModel

from core.apps.app_type import AppType, InputRows, require_type
from core.errors import Problem, Refusal
from core.sql.errors import StorageUnavailable


class AppFailed(Refusal):
    """The app hit a fault of its own. The server's log has the details."""


class WorkerJob(BaseModel):
    settings: dict[str, Any]
    inputs: dict[str, Path]  # Parquet files
    outputs: dict[str, Path]  # JSON Lines files, to write


class WorkerAnswer(BaseModel):
    problem: Problem | None = None


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1, encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what an app prints goes to the log
    kind = require_type(sys.argv[1])
    with duckdb.connect(config={"threads": 1}) as connection:
        kind.warm_up()
        for line in sys.stdin.buffer:
            answer = WorkerAnswer()
            try:
                _run(kind, connection, WorkerJob.model_validate_json(line))
            except Refusal as refusal:
                answer.problem = refusal.problem
            except Exception as error:
                traceback.print_exc()
                answer.problem = AppFailed(f"{type(error).__name__}: {error}"[:2000]).problem
            print(answer.model_dump_json(), file=answers)


def _run(kind: AppType, connection: duckdb.DuckDBPyConnection, job: WorkerJob) -> None:
    inputs = {}
    for name, path in job.inputs.items():
        rows = connection.read_parquet(str(path), hive_partitioning=False)
        kind.check_columns(name, rows.columns)
        inputs[name] = InputRows(rows.columns, rows.fetchall())
    results = kind.run(kind.Settings.model_validate(job.settings), inputs)
    try:
        for name, path in job.outputs.items():
            with path.open("w", encoding="utf-8") as file:
                for row in results[name]:
                    record = dict(zip(kind.outputs[name], row, strict=True))
                    print(json.dumps(record, default=str), file=file)
    except OSError as error:
        raise StorageUnavailable(f"An output could not be written: {error.strerror}.") from error


if __name__ == "__main__":
    main()
