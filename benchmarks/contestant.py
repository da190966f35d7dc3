"""Starting a tool's worker process, and talking to it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.environments import programs
from benchmarks.trial import BenchmarkFailed, Seconds

SLUICEGATE, BARE = "sluicegate", "duckdb"
PEERS = ("dbt", "sqlmesh", "dagster")
LOADER = "dlt"
TOOLS = (SLUICEGATE, *PEERS, LOADER, BARE)

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
}
_SETTINGS = ("SLUICEGATE_", "DBT_", "SQLMESH_", "DAGSTER_", "DLT_", "DESTINATION__")


class Contestant:
    def __init__(self, tool: str, process: subprocess.Popen[str], log: Path) -> None:
        self.tool, self._process, self._log = tool, process, log
        self.versions: dict[str, str] = self._answer()

    def take(self, step: int) -> tuple[Seconds, str]:
        """The step's times, and the digest of what it wrote."""
        print(step, file=self._process.stdin, flush=True)
        answer = self._answer()
        return answer["seconds"], answer["digest"]

    def _answer(self) -> Any:
        assert self._process.stdout
        if line := self._process.stdout.readline():
            return json.loads(line)
        self._process.wait()  # it closes its answers before it prints its traceback
        raise BenchmarkFailed(f"{self.tool} stopped:\n{self._log.read_text()[-4000:]}")


@contextmanager
def started(tool: str, scenario: str, folder: Path, inputs: Path) -> Iterator[Contestant]:
    """The worker ends when its input is closed."""
    folder.mkdir()
    log = folder / "output.log"
    python = sys.executable if tool in (SLUICEGATE, BARE) else programs(tool) / "python"
    # The caller's own settings could point a tool at a real project.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(_SETTINGS)}
    homes = dict.fromkeys(["SQLMESH_HOME", "DLT_DATA_DIR"], str(folder / "home"))
    places = {"PYTHONPATH": str(Path(__file__).parents[1]), **homes}
    with (
        log.open("w") as output,
        subprocess.Popen(
            [
                python,
                "-m",
                "benchmarks.worker",
                f"benchmarks.tools.{tool}",
                scenario,
                folder,
                inputs,
            ],
            cwd=folder,
            env=inherited | _NO_TELEMETRY | places,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            text=True,
        ) as process,
    ):
        yield Contestant(tool, process, log)
