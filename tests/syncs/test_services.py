"""Syncs from a web API, whose columns only its records tell."""

import pytest

from tests.connections.service import Service
from tests.harness import refused
from tests.syncs.syncing import Syncing


@pytest.fixture
def service(engine):
    with Service() as running:
        engine.call("create_connection", **running.connection("shop"))
        yield running


@pytest.mark.parametrize("cursor", [None, "id"])
def test_a_table_without_records_waits_for_its_first(engine, service, cursor):
    service.answer = lambda _: []
    copy = Syncing(engine, None, tables=[{"name": "items", "cursor": cursor}])
    assert copy.once()["metrics"]["errors"] == 0
    assert "`items` has no records, so nothing was written." in copy.log()
    with refused("DATASET_NOT_FOUND"):
        engine.call("get_dataset", name="items")
    service.answer = lambda _: [{"id": 1}]
    copy.once()
    assert engine.rows("FROM items") == [[1]]


@pytest.mark.parametrize("afresh", [False, True])
@pytest.mark.parametrize("by_day", [False, True])
def test_an_empty_snapshot_replaces_the_rows(engine, service, afresh, by_day):
    copy = Syncing(engine, None, partition_by_sync_time=by_day)
    copy.once()
    service.answer = lambda _: []
    copy.command("start", afresh=afresh)
    copy.reaches("COMPLETED")
    assert engine.rows("SELECT id FROM items") == []
