"""Client verbs as whole processes, from start to exit, against a running server."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.environments import plain_environment
from benchmarks.rows import Row, slowest
from benchmarks.scenario import Bench
from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed

_PROGRAM = Path(sys.executable).with_name("sluicegate")
_TARGET_SECONDS = 0.3
_MANY_PIPELINES = 200
# Each verb with what it must print, so that a quick failure cannot pass for a quick answer.
_READS = {
    "ls": ("d0",),
    "get": ("rows: 2", "d0"),
    "status": ("State",),
    "query": ("4242", "SELECT sum(amount) FROM d0"),
    "connectors": ("postgresql", "-o", "json"),
}
_ON_APPLIED_FILES = {
    "validate": "No faults",
    "apply": "UNCHANGED",
    "diff": "Nothing differs",
    "export": "UNCHANGED",
}
_PIPELINE = """kind: pipeline
name: p{number}
sources: [{{dataset: d{source}}}]
stages: [{{name: result, sql_file: p{number}.sql}}]
destination: {{dataset: d{number}}}
"""


def commands(bench: Bench) -> Iterator[Row]:
    with _workspace(bench.folder, pipelines=3) as seconds_of:
        reads = {
            f"`{verb}`": bench.sample(partial(seconds_of, verb, *rest), repeats=21)
            for verb, rest in _READS.items()
        }
        yield slowest(", ".join(reads), reads, at_most=_TARGET_SECONDS)
        validating = bench.sample(partial(seconds_of, "validate", "No faults"), repeats=21)
        yield Row("`validate` on three pipelines", validating, at_most=_TARGET_SECONDS)


def workspace_files(bench: Bench) -> Iterator[Row]:
    with _workspace(bench.folder, _MANY_PIPELINES) as seconds_of:
        yield Row(f"`apply` {_MANY_PIPELINES} new pipelines", [seconds_of("apply", "CREATED")])
        unchanged = {
            f"`{verb}`": [seconds_of(verb, expected) for _ in range(bench.repeats(5))]
            for verb, expected in _ON_APPLIED_FILES.items()
        }
        yield slowest(f"{', '.join(unchanged)} with none changed", unchanged)


@contextmanager
def _workspace(folder: Path, pipelines: int) -> Iterator[Callable[..., float]]:
    """The files of a chain of pipelines, and a server that holds only their first dataset."""
    (files := folder / "files").mkdir()
    (files / "d0.yml").write_text("kind: dataset\nname: d0\n")
    for number in range(1, pipelines + 1):
        (files / f"p{number}.yml").write_text(_PIPELINE.format(number=number, source=number - 1))
        (files / f"p{number}.sql").write_text(f"SELECT id, amount + 1 AS amount FROM d{number - 1}")
    (rows := folder / "rows.csv").write_text("id,amount\n1,4200\n2,42\n")
    with serving(folder / "data") as api:
        api.upload(rows, dataset="d0")
        yield partial(seconds_of_verb, files, environment_for(api))


def environment_for(api: Api) -> dict[str, str]:
    return plain_environment() | {
        "SLUICEGATE_URL": "http://{}:{}".format(*api.address),
        "SLUICEGATE_KEY": api.call("create_key", name="timing", scope="write")["key"],
    }


def seconds_of_verb(
    files: Path, environment: dict[str, str], verb: str, expected: str, *arguments: str
) -> float:
    command = [_PROGRAM, "-w", files, verb, *arguments]
    started = time.perf_counter()
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    if ended.returncode or expected not in ended.stdout:
        raise BenchmarkFailed(f"`{verb}` printed: {ended.stdout}{ended.stderr}")
    return seconds
