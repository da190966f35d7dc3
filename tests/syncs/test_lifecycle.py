import pytest

from core.sources.syncs import worker
from tests.harness import eventually, refused
from tests.syncs.syncing import YEARLY

LEGAL = {
    "NEW": {"start"},
    "RUNNING": {"pause", "stop"},
    "PAUSED": {"resume", "stop"},
    "STOPPED": {"start"},
    "COMPLETED": {"start"},
    "FAILED": {"stop"},
}


def test_each_state_takes_only_its_commands(engine, shop, snapshot):
    copy, seen = snapshot(schedule=YEARLY), set()

    def check(state):
        status = copy.reaches(state)
        assert set(status["commands"]) - {"delete"} == LEGAL[state]
        for verb in {"start", "pause", "resume", "stop"} - LEGAL[state]:
            with refused("LIFECYCLE_ILLEGAL_TRANSITION", state):
                copy.command(verb)
        seen.add(state)

    check("NEW")
    for verb, state in [
        ("start", "RUNNING"),
        ("pause", "PAUSED"),
        ("resume", "RUNNING"),
        ("stop", "STOPPED"),
    ]:
        assert copy.command(verb)["desired_state"] == state
        check(state)
    copy.change(schedule=None)
    copy.once()
    check("COMPLETED")
    shop.execute("DROP TABLE items")
    copy.command("start")
    check("FAILED")
    assert copy.status()["metrics"]["errors"] == 1
    assert seen == LEGAL.keys()


def test_a_change_neither_restarts_a_run_nor_lets_it_resume(shop, snapshot):
    shop.execute("CREATE TABLE more (id int); INSERT INTO more VALUES (1)")
    copy = snapshot(schedule=YEARLY)
    copy.command("start")
    copy.catches_up()
    revision = copy.status()["revision"]
    copy.change(tables=[{"name": "items"}, {"name": "more"}], expected_revision=revision)
    with refused("STALE", "changed its definition"):
        copy.change(tables=[{"name": "more"}])
    status = copy.command("pause")
    assert (status["changed_since_start"], len(status["tables"])) == (True, 1)
    with refused("LIFECYCLE_INCOMPATIBLE_REVISION"):
        copy.command("resume")
    with refused("LIFECYCLE_ILLEGAL_TRANSITION"):
        copy.command("delete")
    copy.command("stop", keep_state=True)
    copy.command("start")
    copy.catches_up("more")


@pytest.mark.parametrize(("keep_state", "name"), [(True, "bolt"), (False, "unannounced")])
def test_only_a_plain_stop_clears_the_cursor_and_neither_deletes_rows(
    shop, snapshot, keep_state, name
):
    copy = snapshot(tables=[{"name": "items", "cursor": "seen"}], schedule=YEARLY)
    copy.command("start")
    copy.catches_up()
    copy.command("stop", keep_state=keep_state)
    assert len(copy.copied()) == 3
    shop.execute("UPDATE items SET name = 'unannounced' WHERE id = 1")
    copy.change(schedule=None)
    copy.once()
    assert copy.copied()[0][1] == name
    copy.command("start", afresh=True)
    copy.catches_up()


def test_a_source_that_never_answers_fails_the_sync_with_the_cause(
    engine, shop, snapshot, monkeypatch
):
    monkeypatch.setattr(worker, "FIRST_PATIENCE_SECONDS", 0.1)
    copy = snapshot()
    shop.server.stop()
    try:
        copy.command("start")
        assert copy.failure()["code"] == "SOURCE_UNAVAILABLE"
    finally:
        shop.server.start()


def test_a_pause_ends_a_snapshot_that_is_under_way(engine, shop, snapshot):
    shop.execute("CREATE VIEW slow AS SELECT id FROM items, pg_sleep(600)")
    sleeping = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    copy = snapshot(tables=["items", "slow"])
    copy.command("start")
    eventually(lambda: shop.execute(sleeping))
    assert copy.command("pause")["observed_state"] == "PAUSED"
    eventually(lambda: not shop.execute(sleeping))
    shop.execute("CREATE OR REPLACE VIEW slow AS SELECT id FROM items")
    copy.command("resume")
    copy.reaches("COMPLETED")
    assert [line for line in copy.log() if line.startswith("Copied")] == [
        "Copied 3 rows of `items` to `items`.",
        "Copied 3 rows of `slow` to `slow`.",
    ]
    assert len(engine.files()) == 2


def test_logs_can_be_followed(engine, snapshot):
    copy = snapshot()
    [created] = engine.call("get_sync_logs", name="copy")["entries"]
    after = {"name": "copy", "after_id": created["id"]}
    assert engine.call("get_sync_logs", **after, wait_seconds=0.01)["entries"] == []
    copy.once()
    assert [
        each["message"] for each in engine.call("get_sync_logs", **after, limit=2)["entries"]
    ] == [
        "admin started it.",
        "Running.",
    ]


def test_an_undo_brings_no_rows_back_for_a_sync_to_replace(engine, sync):
    engine.upload("items", "id\n1\n")
    engine.call("delete_dataset", name="items")
    [deletion] = engine.call("list_audit_log", limit=1)["changes"]
    sync()
    with refused("DATASET_HAS_PRODUCER", "`copy`"):
        engine.call("undo", change_id=deletion["change_id"])
