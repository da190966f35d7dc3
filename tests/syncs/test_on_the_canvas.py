from dataclasses import replace

from core.catalog.tables import Role
from tests.engine.test_landscape import edges_of, nodes_of, states_of
from tests.harness import eventually
from tests.syncs.syncing import YEARLY, Syncing
from tests.web.test_ghosts import ghosts_of, propose
from tests.web.test_pages import words_of


def test_a_sync_joins_its_connection_to_its_datasets_and_follows_its_state(engine, snapshot):
    def standing():
        node = nodes_of(engine)["sync:copy"]
        return node["status"], node["commands"]

    sync = snapshot(schedule=YEARLY)
    assert standing() == ("Not started", ["start", "delete"])
    joined = {"connection:shop Reads sync:copy", "sync:copy Produces dataset:items"}
    assert edges_of(engine) == joined
    with engine.paused():
        engine.call("start_sync", name="copy")
        assert standing() == ("Starting", ["pause", "stop"])
    eventually(lambda: standing()[0] == "Scheduled")
    assert states_of(engine)["dataset:items"] == "3 rows"

    sync.command("pause")
    sync.change(tables=[{"name": "items", "dataset": "renamed"}])
    assert (standing()[0], edges_of(engine)) == ("Paused", joined)
    sync.command("stop")
    assert "sync:copy Produces dataset:renamed" in edges_of(engine)

    engine.context = replace(
        engine.context, caller=replace(engine.context.caller, role=Role.VIEWER)
    )
    assert states_of(engine)["connection:shop"] == "PostgreSQL"


def test_a_syncs_pane_and_the_ghost_of_a_proposed_one(server, shop):
    Syncing(server, shop, read_mode="snapshot_only").once()
    told = {"details": "3 rows of 1 table", "config": "snapshot_only", "runs": "started it"}
    for tab, expected in told.items():
        assert expected in words_of(server.http.get(f"/?node=sync:copy&tab={tab}").text)
    with server.chat() as chat:
        tables = [{"name": "items", "dataset": "again"}]
        propose(chat, "create_sync", name="second", connection="shop", tables=tables)
    assert ghosts_of(server) == {"sync:second", "dataset:again"}


def test_an_external_dataset_reads_its_connection(server, shop):
    server.call("create_connection", **shop.connection())
    with server.chat() as chat:
        card = propose(
            chat, "create_external_dataset", name="live", connection="shop", table="items"
        )
        assert ghosts_of(server) == {"dataset:live"}
        chat.confirm(card)
    assert edges_of(server) == {"connection:shop Reads dataset:live"}
    told = {"details": "External, read in place", "config": "items of shop", "runs": "No runs"}
    for tab, expected in told.items():
        assert expected in words_of(server.http.get(f"/?node=dataset:live&tab={tab}").text)
