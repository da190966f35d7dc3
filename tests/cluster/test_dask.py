"""Runs on a Dask cluster."""

import threading

import pytest

from tests.harness import ORDERS, Engine, eventually, pipeline
from tests.ports import free_port

# It takes as long as the number in `work` says.
PACED = "SELECT max(n) AS n FROM work, range(n) r WHERE hash(r.range) <> 1"


@pytest.fixture
def engine(tmp_path, dask):
    with Engine(tmp_path / "data", cluster=dask.address) as opened:
        yield opened


def test_a_backfill_is_computed_on_all_workers_and_committed_in_order(engine, dask):
    engine.upload("t", "n\n" + "".join(f"{n}\n" for n in range(24)), partition_by="n")
    slow = "SELECT n, (SELECT count(*) FROM range(3000000) WHERE hash(range) > 0) > 0 AS ok FROM t"
    engine.deploy(pipeline("p", slow + " WHERE n = {{ run.n }}", ["t"], mode="append"), n=0)
    before = dask.computed()
    engine.call("start_backfill", pipeline="p", start=1, end=23)
    engine.settle()
    assert engine.rows("SELECT n FROM p") == [[n] for n in range(24)]
    done = [count - before[worker] for worker, count in dask.computed().items()]
    assert min(done) > 0
    assert sum(done) >= 23


def test_a_run_fails_and_is_cancelled_as_a_local_one_is(engine, dask):
    engine.upload("work", "n\n1\n")
    engine.deploy(pipeline("p", PACED, ["work"], checks=[{"type": "condition", "sql": "n <> 2"}]))
    engine.upload("work", "n\n2\n", mode="overwrite")
    assert engine.wait(engine.runs("p")[-1]["id"])["error"]["code"] == "CHECK_FAILED"
    engine.upload("work", f"n\n{10**13}\n", mode="overwrite")
    eventually(dask.busy_workers)
    engine.call("cancel_run", id=engine.runs("p")[-1]["id"])
    eventually(lambda: not dask.busy_workers())
    assert engine.rows("FROM p") == [[1]]


def test_an_app_runs_on_a_worker(engine, dask):
    engine.upload("lines", "sku,quantity,length_mm,width_mm,height_mm\nbox,3,400,300,200\n")
    engine.call(
        "create_app",
        name="ship",
        type="pallet_planner",
        inputs=[{"alias": "lines", "dataset": "lines"}],
        input_queries=[{"name": "order_lines", "sql": "FROM inputs.lines"}],
        settings={"time_limit_seconds": 0.1},
    )
    before = sum(dask.computed().values())
    run = engine.call("get_run", id=engine.call("run_app", name="ship")["run_id"], wait_seconds=300)
    assert run["state"] == "Succeeded", run
    assert engine.rows("SELECT count(*) FROM app_ship_placements") == [[3]]
    assert sum(dask.computed().values()) == before + 1


def test_files_that_only_the_server_has_are_read_there(tmp_path, dask):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "orders.csv").write_text(ORDERS)
    with Engine(
        tmp_path / "data", cluster=dask.address, allowed_folders=str(tmp_path / "in")
    ) as engine:
        engine.call("register_dataset", name="orders", path=str(tmp_path / "in" / "orders.csv"))
        engine.deploy(pipeline("p", "FROM orders"))
        assert engine.run("p")["rows_written"] == 4


def test_a_scheduler_that_does_not_answer_fails_the_run_with_its_address(tmp_path, monkeypatch):
    monkeypatch.setattr("core.runs.cluster.executor._CONNECT_SECONDS", 0.1)
    address = f"tcp://127.0.0.1:{free_port()}"
    with Engine(tmp_path / "data", cluster=address, outage_seconds=0) as engine:
        engine.upload("orders", ORDERS)
        engine.deploy(pipeline("p", "FROM orders"))
        error = engine.run("p")["error"]
        assert (error["code"], address in error["message"]) == ("CLUSTER_UNAVAILABLE", True)
        loops = [each for each in threading.enumerate() if each.name == "IO loop"]
        engine.run("p")
        eventually(
            lambda: {each for each in threading.enumerate() if each.name == "IO loop"} <= {*loops}
        )
