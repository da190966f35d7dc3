"""What users call, on a small workspace, on a large one, and there during a large run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import duckdb

from benchmarks.rows import Row, Samples, medians, slowest
from benchmarks.scale.calls import Call, Kind, calls, reopen
from benchmarks.scale.workspaces import LARGE, SMALL, Built, build, pipeline
from benchmarks.scenario import Bench
from benchmarks.scenarios.commands import environment_for, seconds_of_verb
from benchmarks.server import Api, serving
from benchmarks.trial import BenchmarkFailed, timed

_TARGETS = {Kind.SMALL: 0.01, Kind.LARGER: 0.1, Kind.PAGE: 0.1}
_VERBS = {"ls": ("leaf",), "get": ("rows:", "tall"), "query": ("JP", "FROM few LIMIT 20")}
_TOTALS = "SELECT country, sum(amount)::VARCHAR FROM {} GROUP BY ALL ORDER BY ALL"
_FILTERED = "SELECT id, country, amount * {times} AS amount FROM {table} WHERE country != 'US'"
_ENDLESS = """SELECT customer, sum(amount * copy) AS total
    FROM tall, range({{ run.copies }}) copies(copy) GROUP BY ALL"""


def scale(bench: Bench) -> Iterator[Row]:
    small = build(bench.folder / "small", SMALL)
    with serving(small.data) as api:
        yield from _sweep(bench, api, small, "small workspace")
    large = build(folder := bench.folder / "large", LARGE)
    with serving(large.data) as api:
        yield from _first_times(api, large)
        yield from _sweep(bench, api, large, "large workspace")
        with _large_run(api):
            yield from _sweep(bench, api, large, "during a large run")
        run_verb = partial(seconds_of_verb, folder, environment_for(api))
        verbs = {
            f"`{verb}`": bench.sample(partial(run_verb, verb, *rest), repeats=7)
            for verb, rest in _VERBS.items()
        }
        yield slowest(f"{', '.join(verbs)}, large workspace", verbs, at_most=0.3)
        yield from _beside_duckdb(bench, api, folder)


def _first_times(api: Api, built: Built) -> Iterator[Row]:
    """What the sweeps find in a cache."""
    yield Row("first opening of 500 messages", [timed(reopen, api, built)], at_most=0.1)
    lineage = timed(api.call, "get_lineage", name="everything")
    yield Row("first lineage of a dataset that reads 20 others", [lineage], at_most=0.1)
    for figure, name in (("500 columns", "wide"), ("60M rows", "tall")):
        yield Row(f"first profile of {figure}", [timed(api.call, "profile_dataset", name=name)])


def _sweep(bench: Bench, api: Api, built: Built, setting: str) -> Iterator[Row]:
    found: dict[Kind, dict[str, Samples]] = {kind: {} for kind in Kind}
    with api.chat(built.conversations[1]) as chat:
        for call in calls(api, chat, built):
            samples = bench.sample(partial(_seconds, call), repeats=7)
            found[call.kind][f"{call.door} `{call.name}`"] = samples
    for kind, cases in found.items():
        times, target = medians(cases).values(), _TARGETS[kind]
        within = f"{sum(each <= target for each in times)} of {len(times)} in time"
        typical = f"median {median(times) * 1000:.1f} ms"
        yield slowest(f"{kind.value}, {setting}: {within}, {typical}", cases, at_most=target)


def _seconds(call: Call) -> float:
    started = time.perf_counter()
    answer = call.make()
    seconds = time.perf_counter() - started
    call.check(answer)
    return seconds


@contextmanager
def _large_run(api: Api) -> Iterator[None]:
    """One that would keep every core busy for far longer than the sweep takes."""
    source = {"dataset": "tall", "trigger_on_update": False}
    deployed = api.call(
        "deploy_changes",
        pipelines=[pipeline("endless", _ENDLESS) | {"sources": [source]}],
        initial_run_context={"run": {"copies": 1}},
    )
    api.wait(deployed["run_ids"][0])
    run = api.call("start_run", pipeline="endless", run_context={"run": {"copies": 2000}})["run_id"]
    yield
    if (state := api.call("get_run", id=run)["state"]) != "Running":
        raise BenchmarkFailed(f"The large run was {state} before the sweep had ended.")
    api.call("cancel_run", id=run)


def _beside_duckdb(bench: Bench, api: Api, folder: Path) -> Iterator[Row]:
    source, written = f"'{folder / 'tall.parquet'}'", f"'{folder / 'written.parquet'}'"
    bare, factors = duckdb.connect(), count(2)

    def total(dataset: str, file: str) -> tuple[float, float]:
        started = time.perf_counter()
        ours = api.rows(_TOTALS.format(dataset))
        between = time.perf_counter()
        theirs = bare.execute(_TOTALS.format(file)).fetchall()
        if ours != list(map(list, theirs)):
            raise BenchmarkFailed(f"`{dataset}` has the totals {ours}, and not {theirs}.")
        return between - started, time.perf_counter() - between

    def deploy() -> tuple[float, float]:
        sql = partial(_FILTERED.format, times=next(factors))
        filtered = pipeline("filtered", sql(table="tall"), "tall")
        ours = timed(
            lambda: api.wait(api.call("deploy_changes", pipelines=[filtered])["run_ids"][0])
        )
        theirs = timed(bare.execute, f"COPY ({sql(table=source)}) TO {written}")
        total("filtered", written)
        return ours, theirs

    for figure, take, repeats in (
        ("a query over 60M rows", partial(total, "tall", source), 5),
        ("a deploy that writes 48M of them", deploy, 3),
    ):
        _, *pairs = (take() for _ in range(bench.repeats(repeats) + 1))
        ours, theirs = zip(*pairs, strict=True)
        yield Row(figure, ours, against={"DuckDB": theirs})
