"""The server's start, and what it costs while nobody calls it."""

import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.rows import Row
from benchmarks.scenario import Bench
from benchmarks.server import serving
from benchmarks.trial import BenchmarkFailed

_READY_SECONDS = 1.5
_SETTLING_SECONDS, _IDLE_SECONDS = 5, 20
_NO_USE = 0.001  # of one core: two ticks of the clock that counts it


def server(bench: Bench) -> Iterator[Row]:
    folders = (bench.folder / f"new_{number}" for number in count())
    new = bench.sample(lambda: _until_it_answers(next(folders), []), repeats=5)
    yield Row("from its start until it answers, in a new folder", new, at_most=_READY_SECONDS)

    used = _used_folder(bench.folder)
    again = bench.sample(lambda: _until_it_answers(used, ["orders", "totals"]), repeats=5)
    yield Row("the same, in an existing folder", again, at_most=_READY_SECONDS)

    with serving(used) as api:
        time.sleep(_SETTLING_SECONDS)
        before = api.processor_seconds()
        time.sleep(_IDLE_SECONDS)
        spent = round(api.processor_seconds() - before, 3)
    yield Row(f"CPU time in {_IDLE_SECONDS} idle seconds", [spent], at_most=_NO_USE * _IDLE_SECONDS)


def _used_folder(folder: Path) -> Path:
    (orders := folder / "orders.csv").write_text("id,amount\n1,4200\n2,42\n")
    with serving(folder / "used") as api:
        api.upload(orders, dataset="orders")
        api.add_pipeline("totals", "SELECT sum(amount) AS amount FROM orders", ["orders"])
    return folder / "used"


def _until_it_answers(data: Path, datasets: list[str]) -> float:
    started = time.perf_counter()
    with serving(data) as api:
        listed = api.call("list_datasets")["datasets"]
        seconds = time.perf_counter() - started
    if sorted(each["name"] for each in listed) != datasets:
        raise BenchmarkFailed(f"The server listed {listed}.")
    return seconds
