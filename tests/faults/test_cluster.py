"""Servers and Dask workers that die, with the catalog in PostgreSQL and the files in S3."""

import threading
import time

import pytest

from tests.faults.load import interrupted_runs
from tests.faults.processes import serving
from tests.harness import Engine, eventually, pipeline
from tests.services import DaskCluster

DAYS = 24
SALES = "day,amount\n" + "".join(f"{day},{day * n}\n" for day in range(DAYS) for n in range(10))
# The last condition makes a run long enough to be killed in.
DAILY = """SELECT day, sum(amount)::BIGINT AS total FROM sales WHERE day = {{ run.day }}
           AND (SELECT count(*) FROM range(30000000) WHERE hash(range) > 0) > 0 GROUP BY day"""

pytestmark = pytest.mark.long


@pytest.fixture
def dask(s3):
    with DaskCluster(s3.environment) as started:
        yield started


@pytest.mark.parametrize("killed", ["the server with the run", "the other server"])
def test_chat_and_a_backfill_are_exact_though_a_server_and_a_worker_die(
    killed, tmp_path, shared, s3, dask, provider
):
    settings = shared | {"storage_url": s3.new_url(), "cluster": dask.address}
    with (
        serving(tmp_path / "a", **settings) as first,
        serving(tmp_path / "b", **settings) as second,
    ):
        first.upload("sales", SALES, partition_by="day")
        deploy = {"name": "daily", "initial_run_context": {"run": {"day": 0}}}
        conversation = first.call("create_conversation")["id"]
        for tool, arguments in (
            ("create_pipeline", pipeline("daily", DAILY, ["sales"], mode="append")),
            ("deploy_pipeline", deploy),
        ):
            provider.will_call(tool, **arguments)
            with first.chat(conversation, seconds=300) as chat:
                card = chat.say("Total the sales by day").one("proposal")
            with second.chat(conversation, seconds=300) as chat:
                assert chat.confirm(card).one("decision")["state"] == "applied"
        assert first.wait(first.runs("daily")[0]["id"])["state"] == "Completed"
        servers = [first, second]
        # Whichever has the run, the other one is stalled while it is taken.
        with second.stalled():
            first.call("start_backfill", pipeline="daily", start=1, end=DAYS - 1)
            eventually(dask.busy_workers, 60)[0].kill()
        eventually(lambda: len(dask.client.nthreads()) == 1, 60)
        eventually(dask.busy_workers, 60)
        servers.pop(killed == "the other server").kill()
        [survivor] = servers
        eventually(lambda: all(run["finished_at"] for run in survivor.runs("daily")), 300)
        assert [run["state"] for run in survivor.runs("daily")] == ["Completed"] * DAYS
        assert survivor.rows("FROM daily") == [[day, 45 * day] for day in range(DAYS)]
        with survivor.chat(conversation, seconds=300) as chat:
            assert chat.say("Is it done?").text == "ok"
    restarted, _ = interrupted_runs(None, **shared)
    assert restarted or killed == "the other server"


def test_a_run_outlasts_a_scheduler_that_restarts(folder, dask):
    with Engine(folder, cluster=dask.address) as engine:
        engine.upload("sales", SALES, partition_by="day")
        engine.deploy(pipeline("daily", DAILY, ["sales"], mode="append"), day=0)
        engine.call("start_backfill", pipeline="daily", start=1, end=DAYS - 1)
        eventually(dask.busy_workers, 60)
        with dask.down():
            [error] = eventually(
                lambda: [run["error"] for run in engine.runs("daily") if run["error"]], 60
            )
            assert error["code"] == "CLUSTER_UNAVAILABLE"
            threads = threading.active_count()
            time.sleep(40)
            assert threading.active_count() <= threads + 2
        eventually(lambda: all(run["finished_at"] for run in engine.runs("daily")), 300)
        assert [run["error"] for run in engine.runs("daily")] == [None] * DAYS
        assert engine.rows("FROM daily") == [[day, 45 * day] for day in range(DAYS)]
