import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest
from sqlmodel import SQLModel, select

from assistant import gate
from assistant.service import OPERATIONS
from core.catalog.tables import AuditEntry, now
from core.operations.definition import Change, Door
from tests.harness import ORDERS, eventually, pipeline
from tests.scripted_provider import call

COPY = pipeline("copy", "FROM orders")


@pytest.fixture
def shop(provider, server):
    server.upload("orders", ORDERS)
    server.save(COPY)
    return server


@pytest.fixture
def chat(shop):
    with shop.chat() as opened:
        yield opened


def propose(chat, provider, tool="deploy_pipeline", **arguments):
    provider.will_call(tool, **(arguments or {"name": "copy"}))
    return chat.say("please").one("proposal")


def everything_but_the_chat(server):
    with server.workspace.catalog.read() as session:
        tables = [
            t
            for name, t in SQLModel.metadata.tables.items()
            if not name.startswith(("conversation", "proposal"))
        ]
        return {table.name: session.connection().execute(table.select()).all() for table in tables}


@pytest.mark.sampled(1)
def test_no_chat_tool_can_change_anything(shop, provider, chat, postgres):
    shop.call("create_connection", **postgres.connection("idle"))
    shop.call("create_connection", **postgres.connection("busy"))
    postgres.execute("CREATE TABLE t (id int)")
    for name in ("new", "running", "paused"):
        tables = [{"name": "t", "dataset": name}]
        yearly = {"connection": "busy", "tables": tables, "schedule": {"cron": "0 0 1 1 *"}}
        shop.call("create_sync", name=name, **yearly)
        if name != "new":
            shop.call("start_sync", name=name)
            eventually(
                lambda name=name: (
                    shop.call("get_sync", name=name)["next_run_at"] > now().isoformat()
                )
            )
    shop.call("pause_sync", name="paused")
    shop.call("get_sync", name="paused", wait_seconds=30)
    shop.upload("spare", ORDERS)
    shop.upload("spare", "id,dt,amount\n9,2026-10-09,1.00\n", mode="append")
    shop.upload("gone", ORDERS)
    shop.call("delete_dataset", name="gone")
    app = {
        "name": "ship",
        "type": "pallet_planner",
        "inputs": [{"alias": "o", "dataset": "orders"}],
    }
    shop.call("create_app", **app)
    shop.deploy(COPY)
    shop.save(pipeline("copy", "FROM orders WHERE id > 1"))
    arguments = {
        **{name: {} for name in ("list_datasets", "list_pipelines", "list_runs", "list_alerts")},
        **{name: {"name": "spare"} for name in ("get_dataset", "delete_dataset", "get_lineage")},
        **{
            name: {"name": "copy"}
            for name in (
                "get_pipeline",
                "run_pipeline",
                "deploy_pipeline",
                "delete_pipeline",
                "list_pipeline_versions",
            )
        },
        **{
            name: pipeline("fresh", "FROM orders")
            for name in ("create_pipeline", "preview_pipeline")
        },
        "query": {"sql": "FROM orders"},
        "update_pipeline": COPY,
        "set_pipeline_enabled": {"name": "copy", "enabled": False},
        "roll_back_pipeline": {"name": "copy", "version": 1},
        "expect_updates": {"name": "spare", "update_by": {"cron": "* * * * *"}},
        "get_run": {"id": 1},
        **{
            name: {}
            for name in ("list_audit_log", "list_deleted_datasets", "list_apps", "list_app_types")
        },
        **{name: {"name": "spare"} for name in ("profile_dataset", "list_versions")},
        **{
            name: {"name": "ship"}
            for name in ("get_app", "preview_app_input", "show_app", "run_app", "delete_app")
        },
        "create_app": app | {"name": "another"},
        "configure_app": {"name": "ship", "settings": {"preset": "GMA"}},
        "deploy_changes": {"pipelines": [pipeline("fresh", "FROM orders")]},
        "undo": {
            "change_id": shop.call("list_audit_log", contains="Update")["changes"][0]["change_id"]
        },
        "describe_dataset": {"name": "spare", "tier": "Gold"},
        "diff_versions": {"name": "spare", "from_version": 1},
        "restore_version": {"name": "spare", "version": 1},
        "restore_dataset": {"name": "gone"},
        **{name: {} for name in ("list_connectors", "list_connections")},
        **{f"{verb}_connection": {"name": "idle"} for verb in ("get", "test", "delete")},
        "discover_tables": {"connection": "idle"},
        "create_external_dataset": {"name": "live", "connection": "busy", "table": "t"},
        "create_connection": postgres.connection("another"),
        "update_connection": postgres.connection("idle"),
        "list_syncs": {},
        **{f"{verb}_sync": {"name": "new"} for verb in ("get", "start", "delete")},
        **{f"{verb}_sync": {"name": "running"} for verb in ("pause", "stop")},
        "resume_sync": {"name": "paused"},
        "get_sync_logs": {"name": "new"},
        "create_sync": {"name": "another", **yearly, "tables": [{"name": "t"}]},
        "update_sync": {"name": "paused", **yearly},
        "show_chart": {"sql": "SELECT 1 x, 2 y", "kind": "bar", "x": "x", "y": ["y"]},
    }
    before = everything_but_the_chat(shop)
    for name, operation in OPERATIONS.items():
        in_chat = Door.CHAT in operation.doors
        given = arguments[name] if in_chat else {"pipeline": "copy"}
        provider.will_call(name, **given)
        for frames in (chat.say("do it"), chat.say(f"/{name} {json.dumps(given)}")):
            if not in_chat:
                problem = frames.one("tool")["error"] if frames.of("tool") else frames.one("error")
                assert problem["code"] in ("FORBIDDEN", "UNKNOWN_OPERATION", "INVALID_COMMAND"), (
                    name
                )
            elif isinstance(operation, Change):
                assert frames.one("proposal")["operation"] == name
            else:
                assert "result" in frames.one("tool"), name
            assert everything_but_the_chat(shop) == before, name


MOVES = {
    "saved Working version 2": lambda shop: shop.save(pipeline("copy", "FROM orders LIMIT 1")),
    "disabled it": lambda shop: shop.call("set_pipeline_enabled", name="copy", enabled=False),
    "was deleted in": lambda shop: shop.call("delete_pipeline", name="copy"),
    "deleted and created again": lambda shop: (
        shop.call("delete_pipeline", name="copy"),
        shop.save(COPY),
    ),
    "changed its columns": lambda shop: shop.upload(
        "orders", "id,dt,amount\n5,2026-10-04,1.234\n", mode="append"
    ),
    "`copy` was created": lambda shop: shop.upload("copy", ORDERS),
    "written by the pipeline `rival`": lambda shop: (
        shop.save(pipeline("rival", "FROM orders", dataset="copy")),
        shop.call("set_pipeline_enabled", name="rival", enabled=False),
        shop.call("deploy_pipeline", name="rival"),
    ),
}


@pytest.mark.parametrize("moved", MOVES)
def test_a_card_is_stale_once_its_basis_moves(shop, provider, chat, moved):
    card = propose(chat, provider)
    MOVES[moved](shop)
    before = everything_but_the_chat(shop)
    decision = chat.confirm(card).one("decision")
    assert decision["state"] == "stale"
    assert moved in decision["error"]["message"]
    assert moved in provider.last_told()
    assert everything_but_the_chat(shop) == before
    assert len(list(shop.workspace.store.files.path.iterdir())) == len(before["datasetfile"])


def test_new_rows_in_a_source_do_not_make_a_card_stale(shop, provider, chat):
    card = propose(chat, provider)
    assert card["preview"]["source_versions"] == {"orders": 1}
    shop.upload("orders", ORDERS, mode="append")
    assert chat.confirm(card).one("run")["run"]["rows_written"] == 8


@pytest.mark.parametrize(
    ("tool", "name"), [("delete_dataset", "spare"), ("deploy_pipeline", "copy")]
)
def test_new_rows_that_the_card_would_discard_do(shop, provider, chat, tool, name):
    shop.upload("spare", ORDERS)
    shop.save(pipeline("copy", "FROM orders", dataset="spare"))
    card = propose(chat, provider, tool, name=name)
    shop.upload("spare", ORDERS, mode="append")
    assert chat.confirm(card).one("decision")["error"]["code"] == "STALE"
    assert shop.rows("SELECT count(*) FROM spare") == [[8]]


def test_a_first_run_fails_on_a_warning_that_its_card_did_not_show(shop, provider, chat):
    shop.deploy(
        pipeline("copy", "FROM orders LIMIT 3", [{"dataset": "orders", "trigger_on_update": False}])
    )
    shop.save(COPY)
    card = propose(chat, provider)
    shop.upload("orders", "id,dt,amount\n", mode="overwrite")
    assert chat.confirm(card).one("run")["run"]["error"]["code"] == "UNREVIEWED_RESULT"
    assert "no rows" in provider.last_told()
    assert shop.rows("SELECT count(*) FROM copy") == [[3]]

    shop.save(pipeline("copy", "FROM orders WHERE true"))
    card = propose(chat, provider)
    assert {warning["code"] for warning in card["preview"]["warnings"]} == {
        "EMPTY_RESULT",
        "MOST_ROWS_REMOVED",
    }
    assert chat.confirm(card).one("run")["run"]["state"] == "Completed"


def test_a_deploy_card_counts_rows_as_multisets_and_names_what_is_downstream(shop, provider, chat):
    shop.deploy(pipeline("copy", "SELECT unnest([1, 1, 2, NULL]) AS n", []))
    shop.deploy(pipeline("next", "FROM copy", ["copy"], dataset="after"))
    shop.save(pipeline("copy", "SELECT unnest([1, 2, 2, 3, NULL]) AS n", []))
    preview = propose(chat, provider)["preview"]
    assert (preview["rows_added"], preview["rows_removed"], preview["downstream"]) == (
        2,
        1,
        ["next", "after"],
    )
    assert preview["sample"]["rows"] == [[1], [2], [2], [3], [None]]

    shop.save(pipeline("copy", "SELECT unnest([1, 7]) AS n", [], mode="append"))
    preview = propose(chat, provider)["preview"]
    assert (preview["rows_added"], preview["rows_removed"]) == (2, 0)
    assert preview["warnings"][0]["message"] == "1 row in the destination will be appended again."


def test_twenty_simultaneous_confirms_apply_once(shop, provider, chat):
    shop.save(
        pipeline(
            "copy",
            "FROM orders",
            [{"dataset": "orders", "trigger_on_update": False}],
            mode="append",
        )
    )
    card = propose(chat, provider)

    def confirm(tab):
        tab.send("confirm", proposal_id=card["proposal_id"])
        return tab.until("decision")[-1]

    with ExitStack() as stack, ThreadPoolExecutor(20) as pool:
        decisions = list(
            pool.map(confirm, [stack.enter_context(shop.chat(chat.id)) for _ in range(20)])
        )
    shop.settle()
    assert decisions == [decisions[0]] * 20
    assert decisions[0]["state"] == "applied"
    assert (len(shop.runs("copy")), shop.rows("SELECT count(*) FROM copy")) == (1, [[4]])
    with shop.workspace.catalog.read() as session:
        assert len(session.exec(select(AuditEntry).where(AuditEntry.door == "chat")).all()) == 1


def test_deciding_again_gets_the_settled_state_and_touches_no_other_card(shop, provider, chat):
    first = propose(chat, provider)
    assert chat.decline(first, reason="not today").one("decision")["state"] == "declined"
    assert "not today" in provider.last_told()
    propose(chat, provider)
    chat.send("confirm", proposal_id=first["proposal_id"])
    assert chat.until("decision")[-1]["state"] == "declined"
    assert shop.call("get_pipeline", name="copy")["deployed_version"] is None


def test_a_client_can_send_only_an_id_and_a_decision(shop, provider, chat):
    card = propose(chat, provider)
    chat.send("confirm", proposal_id=card["proposal_id"], arguments={"name": "other"})
    assert chat.until("error")[-1]["code"] == "INVALID_FRAME"
    assert chat.say("yes, confirmed").of("decision") == []
    with shop.chat() as other:
        for proposal_id in (card["proposal_id"], "card_made_up"):
            for kind in ("confirm", "decline"):
                other.send(kind, proposal_id=proposal_id)
                assert other.until("error")[-1]["code"] == "PROPOSAL_NOT_FOUND"
    assert chat.confirm(card).one("decision")["state"] == "applied"


def test_parallel_calls_are_each_answered_once_and_decided_apart(shop, provider, chat):
    provider.will_reply(
        calls=[
            call("deploy_pipeline", name="copy"),
            call("query", sql="SELECT uuid()"),
            call("create_pipeline", **pipeline("new", "SELECT 1")),
        ]
    )
    deploy, create = chat.say("three things").of("proposal")
    assert chat.say("still there?").text == "ok"
    assert chat.decline(deploy).text == "ok"
    assert chat.confirm(create).text == "ok"
    results = [
        [each for each in request["messages"] if each["role"] == "tool"]
        for request in provider.requests[1:]
    ]
    assert results == [results[0]] * 3
    assert [each["deployed_version"] for each in shop.call("list_pipelines")["pipelines"]] == [
        None,
        None,
    ]


def test_a_decision_during_a_turn_is_answered_at_once(shop, provider, chat):
    card = propose(chat, provider, "set_pipeline_enabled", name="copy", enabled=False)
    provider.will_reply("Thinking", [call("query", sql="SELECT 1")], hang=True)
    chat.send("message", text="meanwhile")
    chat.until("text")
    chat.send("confirm", proposal_id=card["proposal_id"])
    assert chat.until("decision")[-1]["state"] == "applied"
    provider.release.set()
    assert chat.until("turn_end").of("error") == []
    assert chat.until("turn_end").text == "ok"
    assert "applied" in provider.last_told()


def test_cards_survive_a_refresh_and_a_restart(shop, provider):
    with shop.chat() as chat:
        declined = propose(chat, provider)
        chat.decline(declined)
        card = propose(chat, provider)
    shop.restart()
    with shop.chat(chat.id) as chat:
        assert [each["state"] for each in chat.history.of("proposal")] == ["declined", "pending"]
        assert chat.history.of("proposal")[1] == card
        assert chat.confirm(card).text == "ok"
    assert shop.rows("SELECT count(*) FROM copy") == [[4]]
    earlier, later = (request["messages"] for request in provider.requests[-2:])
    assert later[: len(earlier)] == earlier


def test_an_edited_card_supersedes_the_old_and_the_model_hears_what_ran(shop, provider, chat):
    card = propose(chat, provider, "create_pipeline", **pipeline("new", "SELECT 1 AS n"))
    chat.send("revise", proposal_id=card["proposal_id"], arguments=pipeline("new", "SELECT nope"))
    assert chat.until("error")[-1]["code"] == "INVALID_SQL"
    chat.send(
        "revise", proposal_id=card["proposal_id"], arguments=pipeline("new", "SELECT 42 AS n")
    )
    frames = chat.until("turn_end")
    assert frames.one("decision")["state"] == "superseded"
    chat.confirm(frames.one("proposal"))
    assert "SELECT 42" in provider.last_told()
    assert shop.call("run_pipeline", name="new")["rows"] == [[42]]
    with shop.chat(chat.id) as again:
        assert [each["state"] for each in again.history.of("decision")] == ["superseded", "applied"]


def test_an_old_card_expires(shop, provider, chat, monkeypatch):
    monkeypatch.setattr(gate, "CARD_LIFETIME", timedelta(0))
    monkeypatch.setattr("assistant.decisions._SHORTEST_WAIT_SECONDS", 600)  # not by itself
    assert chat.confirm(propose(chat, provider)).one("decision")["state"] == "expired"
    assert shop.runs("copy") == []


def test_a_card_that_said_nothing_would_be_written_writes_nothing(shop, provider, chat):
    shop.save(pipeline("copy", "FROM orders", mode="upsert", keys=["dt"]))
    card = propose(chat, provider)
    assert card["preview"]["warnings"][0]["code"] == "DUPLICATE_KEYS"
    shop.upload("orders", "id,dt,amount\n1,2026-10-01,1\n", mode="overwrite")
    assert chat.confirm(card).one("run")["run"]["error"]["code"] == "UNREVIEWED_RESULT"


def test_a_slow_revision_blocks_no_decision_and_can_be_stopped(shop, provider, chat):
    shop.save(
        pipeline("copy", "SELECT count(*) AS n FROM range({{ run.n }}) WHERE hash(range) = 1", [])
    )
    slow = propose(chat, provider, name="copy", initial_run_context={"run": {"n": 1}})
    other = chat.say("/create other SELECT 1 AS n").one("proposal")
    chat.send(
        "revise",
        proposal_id=slow["proposal_id"],
        arguments={"name": "copy", "initial_run_context": {"run": {"n": 10**13}}},
    )
    assert chat.confirm(other).one("decision")["state"] == "applied"
    chat.send("stop")
    assert chat.until("error")[-1]["code"] == "CANCELLED"
    assert chat.confirm(slow).one("decision")["state"] == "applied"


def test_a_card_whose_files_are_gone_publishes_nothing(shop, provider, chat):
    before = set(shop.workspace.store.files.path.iterdir())
    card = propose(chat, provider)
    [kept] = set(shop.workspace.store.files.path.iterdir()) - before
    kept.unlink()
    assert chat.confirm(card).one("decision")["state"] == "stale"


def test_a_predicate_that_reads_the_clock_is_applied_when_confirmed(shop, provider, chat):
    soon = now() + timedelta(seconds=1)
    shop.deploy(pipeline("copy", f"SELECT TIMESTAMPTZ '{soon}' AS ts", []))
    shop.save(pipeline("copy", "SELECT TIMESTAMPTZ '2020-01-01' AS ts", [], predicate="ts < now()"))
    card = chat.say("/deploy copy").one("proposal")
    eventually(lambda: now() > soon)
    chat.confirm(card)
    assert shop.rows("SELECT year(ts) FROM copy") == [[2020]]


def test_the_undo_command_takes_an_id_or_json(shop, chat):
    decision = chat.confirm(chat.say("/deploy copy").one("proposal")).one("decision")
    for words in (decision["change_id"], json.dumps({"change_id": decision["change_id"]})):
        assert chat.say(f"/undo {words}").one("proposal")["preview"]["rows_removed"] == 4
