"""Every operation, by role and by door, and what a change of role does to what is open."""

import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from assistant.service import OPERATIONS
from core.operations.definition import Change, Door
from tests.harness import ORDERS, HttpClient, pipeline, refused
from tests.people.team import PASSWORD, attempt, join, mcp, page, sign_in

# Stated here as well as on the operations, so that a slip in one of the two shows.
ADMINS_ONLY = {
    *("create_user", "update_user", "delete_user", "set_password", "list_users"),
    *("create_key", "revoke_key", "list_keys", "set_model", "test_model"),
    *("create_connection", "update_connection", "delete_connection"),
    *("set_dataset_restricted", "set_dataset_reader", "register_dataset", "create_file_processor"),
    *("set_alert_url", "get_alert_url", "test_alert_url"),
}
VIEWERS_CHANGE = {"run_app", "create_conversation", "change_password"}
EDITORS_READ = {
    "preview_upload",
    "list_connections",
    "get_connection",
    "test_connection",
    "discover_tables",
}
UNFIT = {"no_such_argument": 1}  # so that a call that is let in does nothing


def barred_for(role):
    changes = {name for name, each in OPERATIONS.items() if isinstance(each, Change)}
    return {
        "admin": set(),
        "editor": ADMINS_ONLY,
        "viewer": ADMINS_ONLY | EDITORS_READ | changes - VIEWERS_CHANGE,
    }[role]


def open_to(door):
    return {name for name, each in OPERATIONS.items() if door in each.doors}


@pytest.mark.parametrize("role", ["viewer", "editor", "admin"])
def test_each_door_admits_a_role_to_just_its_operations(server, role):
    person = join(server, "sam", "admin")
    key = HttpClient(server.url, person.call("create_key", name="bot", scope="write")["key"])
    server.call("update_user", name="sam", role=role)
    barred, everything = barred_for(role), set(OPERATIONS)

    def refused_over_http(client):
        answers = {name: client.http.post(f"/api/{name}", json=UNFIT) for name in OPERATIONS}
        assert {each.status_code for each in answers.values()} <= {400, 403}
        return {name for name, each in answers.items() if each.status_code == 403}

    assert refused_over_http(person) == barred
    assert refused_over_http(key) == barred | everything - open_to(Door.AGENT)
    offered = {each["name"] for each in mcp(person, "tools/list")["tools"]}
    assert offered == open_to(Door.AGENT) - barred
    for name in open_to(Door.AGENT) & barred:
        assert "FORBIDDEN" in str(mcp(person, "tools/call", name=name, arguments=UNFIT))
    with person.chat() as chat:
        codes = {
            name: chat.say(f"/{name} {json.dumps(UNFIT)}").one("tool")["error"]["code"]
            for name in open_to(Door.CHAT)
        }
    assert {name for name in codes if codes[name] == "FORBIDDEN"} == barred & codes.keys()


def test_a_viewer_reads_and_downloads_and_their_model_cannot_propose(provider, server):
    server.upload("orders", ORDERS)
    viewer = join(server, "viewer", "viewer")
    assert viewer.rows("SELECT count(*) FROM orders") == [[4]]
    assert viewer.http.get("/export/orders.csv").status_code == 200
    with refused("FORBIDDEN", "editor role"):
        viewer.upload("more", ORDERS)
    assert "Only an admin" in page(viewer, "/settings/users").text
    with viewer.chat() as chat:
        provider.will_call("delete_dataset", name="orders")
        frames = chat.say("delete it")
    assert (frames.one("tool")["error"]["code"], frames.of("proposal")) == ("FORBIDDEN", [])


def test_a_new_role_holds_at_once_for_an_open_chat_and_its_cards(server):
    editor = join(server, "sam", "editor")
    with editor.chat() as chat:
        card = chat.say("/create p SELECT 1 AS n").one("proposal")
        server.call("update_user", name="sam", role="viewer")
        decision = chat.confirm(card).one("decision")
        assert (decision["state"], decision["error"]["code"]) == ("stale", "FORBIDDEN")
        assert chat.say("/create p SELECT 1 AS n").one("tool")["error"]["code"] == "FORBIDDEN"
        assert server.call("list_pipelines")["pipelines"] == []
        server.call("update_user", name="sam", role="editor")
        card = chat.say("/create p SELECT 1 AS n").one("proposal")
        assert chat.confirm(card).one("decision")["state"] == "applied"
    [change] = server.call("list_audit_log", limit=1)["changes"]
    assert (change["applied_by"], change["door"]) == ("sam", "chat")


@pytest.mark.parametrize(
    ("operation", "arguments", "keeps_keys"),
    [
        ("set_password", {"password": "another long one"}, True),
        ("update_user", {"enabled": False}, False),
        ("delete_user", {}, False),
    ],
)
def test_sessions_and_sockets_end_at_once(server, operation, arguments, keeps_keys):
    person = join(server, "sam", "admin")
    key = HttpClient(server.url, person.call("create_key", name="bot", scope="read")["key"])
    address = server.url.replace("http", "ws") + "/ws/changes"
    with person.chat() as chat, connect(address, additional_headers={"Authorization": f"Bearer {person.key}"}) as live:  # fmt: skip
        chat.say("/create p SELECT 1 AS n")
        server.call(operation, name="sam", **arguments)
        for socket in (chat.socket, live):
            with pytest.raises(ConnectionClosed, match="4401"):
                list(iter(lambda socket=socket: socket.recv(timeout=10), None))
    with refused("UNAUTHENTICATED"):
        person.call("who_am_i")
    assert attempt(server, "sam").status_code == 401
    assert key.http.post("/api/list_datasets").is_success == keeps_keys


def test_a_disabled_user_comes_back_with_their_keys_and_a_deleted_one_with_nothing(server):
    person = join(server, "Sam@Example.com", "admin")
    key = HttpClient(server.url, person.call("create_key", name="bot", scope="write")["key"])
    with person.chat() as chat:
        chat.say("/help")
    for enabled in (False, True):
        server.call("update_user", name="sam@example.com", enabled=enabled)
    key.save(pipeline("p", "SELECT 1", []))
    assert sign_in(server, "sam@example.com").call("list_conversations")["conversations"]
    server.call("delete_user", name="sam@example.com")
    assert not join(server, "sam@example.com", "admin").call("list_conversations")["conversations"]
    assert server.call("list_keys")["keys"] == []
    assert server.call("get_pipeline", name="p")["working_version"] == 1


def test_there_is_always_an_admin_and_bad_users_are_refused(engine):
    for arguments in ({"role": "editor"}, {"enabled": False}):
        with refused("ADMIN_STAYS"):
            engine.call("update_user", name="Admin", **arguments)
    with refused("ADMIN_STAYS"):
        engine.call("delete_user", name="admin")
    for name in ("ADMIN", "assistant"):
        with refused("NAME_TAKEN"):
            engine.call("create_user", name=name, password=PASSWORD)
    with refused("INVALID_ARGUMENTS", "user name"):
        engine.call("create_user", name="key deploy", password=PASSWORD)
    with refused("INVALID_ARGUMENTS", "10 to"):
        engine.call("create_user", name="sam", password="short")
    with refused("USER_NOT_FOUND", "`admin`"):
        engine.call("set_password", name="admn", password=PASSWORD)
    assert engine.call("create_user", name="sam", password=PASSWORD)["role"] == "viewer"


def test_a_conversation_is_private_even_from_an_admin(server):
    editor = join(server, "sam", "editor")
    with editor.chat() as theirs, server.chat() as ours:
        card = theirs.say("/create surprise SELECT 1 AS n").one("proposal")
        with pytest.raises(InvalidStatus, match="404"), server.chat(theirs.id):
            pass
        with refused("CONVERSATION_NOT_FOUND"):
            server.call("export_conversation", id=theirs.id)
        for kind in ("confirm", "decline"):
            ours.send(kind, proposal_id=card["proposal_id"])
            assert ours.until("error")[-1]["code"] == "PROPOSAL_NOT_FOUND"
        seen = [server.call("list_conversations"), server.call("list_audit_log"), page(server, "/").text]  # fmt: skip
        assert not any(word in str(seen) for word in ("surprise", theirs.id, card["proposal_id"]))
        assert theirs.confirm(card).one("decision")["state"] == "applied"
    audited = str(server.call("list_audit_log"))
    assert ("surprise" in audited, theirs.id in audited) == (True, False)
