"""Two engines that share a catalog in PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy.exc import OperationalError
from sqlmodel import select

from core.background import working
from core.catalog.database import CatalogUnavailable
from core.catalog.shared.catalog import SharedCatalog
from core.catalog.tables import Run, User
from core.engine import open_workspace
from core.events import Events
from core.opening import CatalogMismatch, CatalogMissing
from core.runs.runner import Runner
from core.timer import timer
from tests.harness import ORDERS, Engine, eventually, pipeline
from tests.syncs.syncing import ITEMS, Syncing


@pytest.fixture
def pair(tmp_path, shared):
    with Engine(tmp_path / "data") as first, Engine(tmp_path / "data") as second:
        yield first, second


def end_sessions(engine, shared, which="true"):
    """As a restart of PostgreSQL would, or its limit for a silent session."""
    shared.databases[engine.settings.data].execute(f"""
        SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity a
        WHERE datname = current_database() AND application_name = 'sluicegate' AND {which}""")


def test_writes_from_both_land_once_and_each_hears_of_the_others(pair):
    first, second = pair
    first.upload("t", "n\n0\n", partition_by="n")
    once = pipeline("once", "FROM t WHERE n = {{ run.n }}", ["t"], mode="append")
    second.deploy(once, n=0)

    def append(engine, numbers):
        for n in numbers:
            engine.upload("t", f"n\n{n}\n", mode="append")

    with ThreadPoolExecutor() as threads:
        list(threads.map(append, pair, (range(1, 16), range(16, 31))))
    first.settle()
    assert second.rows("FROM once ORDER BY n") == [[n] for n in range(31)]
    with first.paused():
        assert first.run("once", n=99)["state"] == "Completed"


def test_a_server_that_stalls_and_comes_back_cannot_commit_again(pair, shared, monkeypatch):
    first, second = pair
    first.upload("t", "n\n0\n", partition_by="n")
    first.deploy(
        pipeline(
            "p",
            "SELECT {{ run.n }} AS n FROM t WHERE n = 0 OR n = {{ run.n }}",
            ["t"],
            mode="append",
        ),
        n=0,
    )
    execute, stalled, back = Runner._execute, [], threading.Event()

    def stall_once(runner, *attempt):
        products = execute(runner, *attempt)
        if not stalled:
            stalled.append(runner._workspace.catalog)
            back.wait(60)
        return products

    monkeypatch.setattr(Runner, "_execute", stall_once)
    run_id = first.call("start_run", pipeline="p", run_context={"run": {"n": 5}})["run_id"]
    [catalog] = eventually(lambda: stalled)
    holder = f"pid IN (SELECT pid FROM pg_locks WHERE objid = {catalog.lease_id % 2**32})"
    end_sessions(first, shared, holder)
    assert second.wait(run_id)["state"] == "Completed"
    with pytest.raises(OperationalError, match="lease"), catalog.write():
        pass
    back.set()
    for alone, other in (pair, pair[::-1]):
        with other.paused():
            assert alone.run("p", n=1 + pair.index(alone))["state"] == "Completed"
    assert first.rows("FROM p") == [[0], [5], [1], [2]]
    with first.workspace.catalog.read() as session:
        assert session.get_one(Run, run_id).attempt == 2


def test_a_sync_moves_to_the_other_server_and_outlasts_a_lost_catalog(pair, shared, postgres):
    first, second = pair
    postgres.execute(ITEMS)
    copy = Syncing(second, postgres, write_mode="append")
    copy.command("start")
    copy.catches_up()
    with first.paused():
        postgres.execute("INSERT INTO items (id) VALUES (4)")
        copy.catches_up()
    end_sessions(first, shared)
    postgres.execute("INSERT INTO items (id) VALUES (5)")
    copy.catches_up()
    assert copy.command("stop")["observed_state"] == "STOPPED"


def test_the_lead_passes_on_without_waiting_for_a_renewal(tmp_path, shared):
    with (
        Engine(tmp_path / "data", lease_seconds=3600) as first,
        open_workspace(first.settings) as workspace,
        working(workspace) as second,
    ):
        assert not second.leads
        with first.paused():
            eventually(lambda: second.leads)


def test_a_duty_that_has_lost_its_lease_logs_no_traceback(pair, caplog):
    with pair[0].workspace.catalog.leased() as lease:
        pass

    def duty(_):
        with lease.catalog.write():
            pass

    with timer(Events(), duty):
        [record, *_] = eventually(lambda: [r for r in caplog.records if r.name == "core.timer"])
    assert ("lease has ended" in record.getMessage(), record.exc_info) == (True, None)


def test_a_write_that_stalls_does_not_hold_up_the_others(tmp_path, shared):
    with Engine(tmp_path / "data") as other:
        url = shared.databases[other.settings.data].url
        with closing(SharedCatalog(url, Events(), lease_seconds=1)) as catalog:
            with pytest.raises(OperationalError), catalog.write() as stalled:  # noqa: PT012
                stalled.add(User(name="late"))
                other.upload("orders", ORDERS)
            with catalog.read() as session:
                assert session.exec(select(User.name)).all() == ["admin"]


def test_values_are_stored_as_sqlite_would(pair):
    first, second = pair
    first.upload("t", b'{"k": "a\\u0000b"}\n{"k": "B"}\n{"k": "a"}\n', partition_by="k")
    first.call("describe_dataset", name="t", description="one\0two")
    second.restart()
    assert sorted(second.rows("FROM t")) == [["B"], ["a"], ["a\0b"]]
    assert second.call("list_versions", name="t")["versions"][0]["rows_added"] == 3
    with first.workspace.catalog.write() as transaction:
        transaction.add(User(id=2**40, name="Zed"))
        assert transaction.exec(select(User.name).order_by(User.name)).all() == ["Zed", "admin"]


def test_a_catalog_is_opened_only_with_its_own_files(pair, tmp_path, postgres):
    first, _ = pair
    folder, url = first.settings.data, first.settings.catalog_url
    with (
        pytest.raises(CatalogMismatch, match="not in"),
        Engine(tmp_path / "empty", catalog_url=url),
    ):
        pass
    with pytest.raises(CatalogMismatch, match="another"), Engine(folder, catalog_url=postgres.url):
        pass
    with pytest.raises(CatalogMissing), Engine(folder, catalog_url=None):
        pass


def test_a_catalog_that_refuses_is_named_without_its_password(tmp_path, postgres):
    url = postgres.url.replace(postgres.config["password"], "wrong-pw")
    with (
        pytest.raises(CatalogUnavailable, match="authentication") as caught,
        Engine(tmp_path, catalog_url=url),
    ):
        pass
    assert "wrong-pw" not in str(caught.value)
