import json

from core.accounts.credentials import new_session
from core.catalog.tables import Role, User
from tests.engine.test_landscape import LINES, SERVER, edges_of, nodes_of
from tests.harness import ORDERS, HttpClient, pipeline


def add_user(server, role):
    with server.workspace.catalog.write() as transaction:
        transaction.add(user := User(name=f"another_{role}", role=role))
    return user.id


def ghosts_of(client):
    return {key for key, node in nodes_of(client).items() if node["presence"] == "ghost"}


def propose(chat, operation, **arguments):
    return chat.say(f"/{operation} {json.dumps(arguments)}").one("proposal")


def test_a_waiting_card_is_a_ghost_for_its_owner_alone_until_it_is_settled(server):
    server.upload("orders", ORDERS)
    server.upload("lines", LINES)
    token = new_session(server.workspace.catalog, add_user(server, Role.ADMIN))
    other = HttpClient(server.url, token)
    chain = [pipeline("a", "FROM orders"), pipeline("b", "FROM a", ["a"])]
    with server.chat() as chat, other.http:
        card = propose(chat, "deploy_changes", pipelines=chain)
        assert ghosts_of(server) == {"pipeline:a", "dataset:a", "pipeline:b", "dataset:b"}
        assert nodes_of(server)["dataset:b"]["card"]["proposal_id"] == card["proposal_id"]
        assert len(proposed := edges_of(server, "ghost")) == 4
        assert set(nodes_of(other)) == {"dataset:orders", "dataset:lines"}
        assert other.call("get_landscape")["edges"] == []
        assert "pipeline:a" not in other.http.get("/?node=pipeline:a").raise_for_status().text

        chat.confirm(card)
        server.settle()
        assert (ghosts_of(server), edges_of(server)) == (set(), proposed)

        card = propose(chat, "deploy_changes", pipelines=[pipeline("b", "FROM orders")])
        assert edges_of(server, "ghost") == {"dataset:orders Reads pipeline:b"}
        chat.decline(card)
        assert edges_of(server, "ghost") == set()

        # Neither of these changes what runs.
        propose(chat, "update_pipeline", **pipeline("b", "FROM lines", ["lines"]))
        propose(chat, "delete_pipeline", name="b")
        assert (ghosts_of(server), edges_of(server, "ghost")) == (set(), set())

        inputs = [{"alias": "lines", "dataset": "lines"}]
        propose(chat, "create_app", name="ship", type="pallet_planner", inputs=inputs)
        assert {"app:ship", "dataset:app_ship_pallets"} < ghosts_of(server)

        propose(chat, "create_connection", name="DB", connector="postgresql", config=SERVER)
        server.call("delete_pipeline", name="b")
        server.call("delete_dataset", name="b")
        propose(chat, "restore_dataset", name="b")
        assert {"connection:db", "dataset:b"} < ghosts_of(server)
