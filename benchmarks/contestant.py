"""Starting a tool's worker process, and talking to it."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.environments import plain_environment, programs
from benchmarks.trial import BenchmarkFailed, Seconds

SLUICEGATE, BARE = "sluicegate", "duckdb"
# Each as its module and `--only` name it, and as the table does.
TOOLS = {
    SLUICEGATE: "Sluicegate",
    BARE: "DuckDB",
    "dbt": "dbt",
    "sqlmesh": "SQLMesh",
    "dagster": "Dagster",
    "dlt": "dlt",
    "langgraph": "LangGraph",
    "langgraph_exit": "LangGraph storing less",
    "pydantic_ai": "Pydantic AI",
    "openai_agents": "OpenAI Agents",
}
_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SQLMESH__DISABLE_ANONYMIZED_ANALYTICS": "true",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
}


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
def started(package: str, tool: str, scenario: str, inputs: Path) -> Iterator[Contestant]:
    """The worker ends when its input is closed."""
    (folder := inputs / tool).mkdir()
    log = folder / "output.log"
    is_ours = tool in (SLUICEGATE, BARE)
    python = sys.executable if is_ours else programs(tool.removesuffix("_exit")) / "python"
    homes = dict.fromkeys(["SQLMESH_HOME", "DLT_DATA_DIR"], str(folder / "home"))
    places = {"PYTHONPATH": str(Path(__file__).parents[1]), **homes}
    with (
        log.open("w") as output,
        subprocess.Popen(
            [python, "-m", "benchmarks.worker", f"{package}.{tool}", scenario, folder, inputs],
            cwd=folder,
            env=plain_environment() | _NO_TELEMETRY | places,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=output,
            text=True,
        ) as process,
    ):
        yield Contestant(tool, process, log)
