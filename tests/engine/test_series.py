"""Runs that are computed ahead must leave just what running them one by one would."""

import pytest

from assistant.service import OPERATIONS
from core.datasets.upload import ReceivedFile
from core.runs import series
from tests.harness import pipeline

NUMBERS = "n,v\n" + "".join(f"{n},1\n" for n in range(1, 21))
PART = "FROM t WHERE n = {{ run.n }}"


@pytest.fixture
def ahead(engine, monkeypatch):
    """The number of runs computed behind each dispatched one, and a hook for just after."""
    monkeypatch.setattr(series, "QUICK_SECONDS", 60)
    monkeypatch.setattr(series, "_MAX_SECONDS", 60)
    engine.upload("t", NUMBERS, partition_by="n")
    compute_next = series.compute_next

    class Ahead(list):
        meanwhile = None

    def counting(*arguments):
        products = compute_next(*arguments)
        seen.append(len(products))
        if products and seen.meanwhile:
            seen.meanwhile, act = None, seen.meanwhile
            act()
        return products

    seen = Ahead()
    monkeypatch.setattr(series, "compute_next", counting)
    return seen


def backfill(engine, definition):
    engine.deploy(definition, n=0)
    engine.call("start_backfill", pipeline="p")
    engine.settle()
    return engine.runs("p")[1:]


def performing(engine, name, /, **arguments):
    return lambda: OPERATIONS[name].plan_and_apply(
        engine.context, OPERATIONS[name].parse(arguments)
    )


def test_they_commit_in_order_one_at_a_time(engine, ahead):
    runs = backfill(
        engine, pipeline("p", f"SELECT n % 3 AS k, n {PART}", ["t"], mode="upsert", keys=["k"])
    )
    assert max(ahead) == 19
    assert engine.rows("FROM p ORDER BY k") == [[0, 18], [1, 19], [2, 20]]
    assert engine.call("get_dataset", name="p")["version"] == 21
    times = [run[moment] for run in runs for moment in ("started_at", "finished_at")]
    assert times == sorted(times)


def test_one_that_fails_fails_alone(engine, ahead):
    checks = [{"type": "condition", "sql": "n <> 7"}, {"type": "unique", "columns": ["k"]}]
    runs = backfill(
        engine, pipeline("p", f"SELECT n, n % 19 AS k {PART}", ["t"], mode="append", checks=checks)
    )
    assert [run["run_context"]["run"]["n"] for run in runs if run["error"]] == [7, 20]
    assert (engine.rows("SELECT count(*) FROM p"), len(engine.files())) == ([[18]], 20 + 18)


def test_one_that_is_cancelled_meanwhile_writes_nothing(engine, ahead):
    ahead.meanwhile = performing(engine, "cancel_run", id=6)
    backfill(engine, pipeline("p", PART, ["t"], mode="append"))
    assert engine.rows("SELECT count(*), count(*) FILTER (n = 5) FROM p") == [[19, 0]]
    assert len(engine.files()) == 20 + 19


def test_a_write_to_the_source_meanwhile_is_not_missed(engine, ahead):
    def write():
        with engine.workspace.store.draft() as path:
            path.write_text("n,v\n9,5\n")
            performing(engine, "upload", file=ReceivedFile(path), dataset="t", mode="append")()

    ahead.meanwhile = write
    backfill(engine, pipeline("p", PART, ["t"], predicate="n = {{ run.n }}"))
    assert engine.rows("SELECT sum(v) FROM p") == [[25]]


def test_a_deploy_meanwhile_takes_over_the_queued_ones(engine, ahead):
    def deploy():
        performing(
            engine,
            "update_pipeline",
            **pipeline("p", f"SELECT n, v * 2 AS v {PART}", ["t"], predicate="n = {{ run.n }}"),
        )()
        performing(engine, "deploy_pipeline", name="p", initial_run_context={"run": {"n": 1}})()

    ahead.meanwhile = deploy
    backfill(engine, pipeline("p", PART, ["t"], predicate="n = {{ run.n }}"))
    assert engine.rows("SELECT count(*), min(v) FROM p") == [[20, 2]]


def test_a_source_that_is_dropped_meanwhile_fails_no_run(engine, ahead):
    def move():
        performing(
            engine,
            "update_pipeline",
            **pipeline(
                "p", "FROM other WHERE n = {{ run.n }}", ["other"], predicate="n = {{ run.n }}"
            ),
        )()
        performing(engine, "deploy_pipeline", name="p", initial_run_context={"run": {"n": 1}})()
        performing(engine, "delete_dataset", name="t")()

    engine.upload("other", NUMBERS, partition_by="n")
    ahead.meanwhile = move
    runs = backfill(engine, pipeline("p", PART, ["t"], predicate="n = {{ run.n }}"))
    assert ({run["state"] for run in runs}, runs[-1]["pipeline_version"]) == ({"Completed"}, 2)
