from datetime import timedelta

import pytest
from sqlmodel import select, update

from core.catalog.tables import AuditEntry, DatasetVersion, Proposal, now
from core.datasets import retention
from core.sweep import Sweeper
from tests.engine.cards import Card
from tests.engine.upkeep import append, let_time_pass, numbers, retain
from tests.harness import SLOW_SQL, eventually, pipeline, refused

NEW_ROWS = [{"dataset": "t", "only_new_rows": True}]


def after(days):
    return now() + timedelta(days=days)


def backdate(engine, days):
    """As if all that has happened so far were that much longer ago."""
    with engine.workspace.catalog.write() as transaction:
        for version in transaction.exec(select(DatasetVersion)).all():
            version.written_at -= timedelta(days=days)
        for entry in transaction.exec(select(AuditEntry)).all():
            entry.at -= timedelta(days=days)


def overwrite(engine, *values):
    for value in values:
        engine.upload("t", f"n\n{value}\n", mode="overwrite")


def oldest(engine, name="t"):
    return engine.call("list_versions", name=name)["oldest_version"]


def test_a_version_is_kept_for_so_long_after_it_was_replaced(engine):
    overwrite(engine, 1, 2)
    backdate(engine, 100)
    overwrite(engine, 3)
    let_time_pass(engine, after(13))
    assert (oldest(engine), numbers(engine, version=2), len(engine.files())) == (2, [2], 2)
    with refused("VERSION_NOT_KEPT", "2 to 3"):
        numbers(engine, version=1)
    let_time_pass(engine, after(15))
    [only] = engine.call("list_versions", name="t")["versions"]
    assert (only["version"], only["rows_added"], only["rows_removed"]) == (3, 1, 1)
    assert (numbers(engine), len(engine.files())) == ([3], 1)


@pytest.mark.embedded
def test_retention_runs_by_itself_in_steps_and_triggers_nothing(engine, monkeypatch):
    monkeypatch.setattr(retention, "VERSIONS_PER_STEP", 2)
    overwrite(engine, *range(6))
    engine.deploy(pipeline("copy", "FROM t", ["t"]))
    backdate(engine, 15)
    engine.restart()
    eventually(lambda: oldest(engine) == 6)
    assert len(engine.runs("copy")) == 1
    engine.restart()  # as after a crash between the catalog and the files
    eventually(lambda: len(engine.files()) == 2)


def test_the_oldest_version_keeps_its_columns(engine):
    append(engine, 1, 2, 3)
    backdate(engine, 15)
    engine.upload("t", "word\nx\n", mode="replace")
    let_time_pass(engine, now())
    assert (oldest(engine), numbers(engine, version=3)) == (3, [1, 2, 3])


def test_a_file_that_a_restore_lists_again_stays(engine):
    overwrite(engine, 1, 2)
    engine.call("restore_version", name="t", version=1)
    let_time_pass(engine, after(15))
    assert (oldest(engine), numbers(engine), len(engine.files())) == (3, [1], 1)


def test_files_outlast_a_query_that_had_already_found_them(engine):
    overwrite(engine, 1, 2)
    sweeper = Sweeper(engine.workspace)
    sweeper.sweep_due(after(13.8))
    retain(sweeper, after(14.04))
    assert oldest(engine) == 2
    sweeper.sweep_due(after(14.07))  # the six-hourly sweep falls in between
    assert len(engine.files()) == 2
    sweeper.sweep_due(after(14.1))
    assert len(engine.files()) == 1


def test_a_deleted_dataset_is_kept_for_as_long(engine):
    append(engine, 1, 2)
    backdate(engine, 100)
    engine.call("delete_dataset", name="t")
    let_time_pass(engine, after(13))
    engine.call("restore_dataset", name="t")
    assert numbers(engine) == [1, 2]
    engine.call("delete_dataset", name="t")
    let_time_pass(engine, after(15))
    assert (engine.call("list_deleted_datasets")["datasets"], engine.files()) == ([], set())
    with refused("DATASET_NOT_FOUND"):
        engine.call("restore_dataset", name="t")


def test_a_run_under_way_keeps_what_it_reads(engine):
    overwrite(engine, 1)
    slow = f"SELECT n FROM t WHERE n = 1 UNION ALL {SLOW_SQL}".replace(
        "1000000000000", "{{ run.rows }}"
    )
    source = [{"dataset": "t", "trigger_on_update": False}]
    engine.deploy(pipeline("slow", slow, source), rows=1)
    run = engine.call("start_run", pipeline="slow", run_context={"run": {"rows": 10**12}})["run_id"]
    eventually(lambda: engine.call("get_run", id=run)["started_at"])
    overwrite(engine, 2)
    let_time_pass(engine, after(15))
    assert numbers(engine, version=1) == [1]
    engine.call("cancel_run", id=run)
    let_time_pass(engine, after(15))
    assert oldest(engine) == 2


def test_a_cursor_keeps_its_unread_rows_and_an_idle_one_keeps_nothing(engine):
    def write(day, *values):
        for value in values:
            engine.upload("t", f"day,n\n{day},{value}\n", mode="append", partition_by="day")
        engine.settle()

    write(1, 1, 2)
    engine.deploy(
        pipeline("log", "FROM t WHERE day = {{ run.day }}", NEW_ROWS, mode="append"), day=1
    )
    write(2, 3)
    engine.call("set_pipeline_enabled", name="log", enabled=False)
    write(2, 4, 5)
    engine.call("compact_dataset", name="t")
    let_time_pass(engine, after(30))
    assert oldest(engine) == 3
    engine.call("set_pipeline_enabled", name="log", enabled=True)
    write(2, 6)
    let_time_pass(engine, after(30))
    assert oldest(engine) == 7
    write(1, 7)
    assert sorted(numbers(engine, "log")) == list(range(1, 8))


def test_an_undo_finds_the_old_version_and_the_rows_that_its_cursor_reads_again(engine):
    append(engine, 1)
    source = [{**NEW_ROWS[0], "trigger_on_update": False}]
    engine.deploy(pipeline("log", "FROM t", source, mode="append"))
    append(engine, 2, 3)
    engine.call("compact_dataset", name="t")
    backdate(engine, 100)
    engine.deploy(pipeline("log", "SELECT -n AS n FROM t", source, mode="append"))
    deploy = engine.call("list_audit_log", limit=1)["changes"][0]["change_id"]
    engine.call("compact_dataset", name="log")
    let_time_pass(engine, after(13.9))
    assert engine.call("undo", change_id=deploy)["data_restored"]
    engine.run("log")
    assert numbers(engine, "log") == [1, 2, 3]


@pytest.mark.parametrize("operation", ["restore_version", "restore_dataset"])
def test_a_pending_card_keeps_its_version(provider, server, operation):
    overwrite(server, 5, 1)
    arguments = {"name": "t"}
    if operation == "restore_version":
        overwrite(server, 2)
        arguments["version"] = 2
    else:
        server.call("delete_dataset", name="t")
    provider.will_call(operation, **arguments)
    provider.will_reply("Done.")
    with server.chat() as chat:
        card = chat.say("Bring it back.").one("proposal")
        assert card["preview"]["rows_added"] == 1
        with server.workspace.catalog.write() as transaction:
            transaction.exec(update(Proposal).values(expires_at=after(16)))
        let_time_pass(server, after(15))
        assert chat.confirm(card).one("decision")["state"] == "applied"
    assert (numbers(server), oldest(server)) == ([1], 2)

    let_time_pass(server, after(31))
    with server.workspace.catalog.read() as session:
        assert session.exec(select(Proposal.plan)).all() == [""]
    with server.chat(chat.id) as again:
        assert again.history.one("proposal")["preview"] == card["preview"]


def test_the_first_sweep_spares_a_file_that_this_server_is_about_to_list(engine):
    card = Card(engine, "deploy_changes", pipelines=[pipeline("one", "SELECT 1 AS n", [])])
    Sweeper(engine.workspace).sweep_due(now())
    card.confirm()
    assert engine.rows("FROM one") == [[1]]
