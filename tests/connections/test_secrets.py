import json
import logging

from core.sources.connections.discretion import without_secrets
from tests.databases import PASSWORD
from tests.harness import Refused, eventually, refused

TOKEN = "t0ken-typed-on-the-card"


def with_config(arguments, **changed):
    return arguments | {"config": arguments["config"] | changed}


def revised(chat, card, **config):
    chat.send(
        "revise",
        proposal_id=card["proposal_id"],
        arguments=with_config(card["arguments"], **config),
    )
    return chat.until("turn_end").one("proposal")


def all_that_is_kept(server, caplog, *shown):
    files = (path for path in server.settings.data.rglob("*") if path.is_file())
    stored = [path.read_bytes().decode("latin-1") for path in files]
    return "\n".join([*stored, caplog.text, json.dumps(shown, default=str)])


def test_a_secret_typed_on_a_card_reaches_only_its_host_and_only_after_confirm(
    provider, server, service, caplog
):
    caplog.set_level(logging.INFO)
    provider.will_call("create_connection", **service.connection())
    with server.chat() as chat:
        first = chat.say("connect to the API").one("proposal")
        assert first["preview"]["asks"] == [{"name": "token", "label": "Token", "is_set": False}]
        typed = revised(chat, first, token=TOKEN)
        assert typed["preview"]["asks"][0]["is_set"]
        reference = typed["arguments"]["config"]["token"]
        provider.will_call("test_connection", name="api")
        provider.will_call(
            "create_connection", **service.connection("b", url=f"{service.url}/b", token=reference)
        )
        elsewhere = chat.say("try it").one("proposal")
        assert not elsewhere["preview"]["asks"][0]["is_set"]
        assert service.requests == []

        provider.will_call("test_connection", name="api")
        assert chat.confirm(typed).one("decision")["state"] == "applied"
        assert [headers["Authorization"] for _, headers in service.requests] == [f"Bearer {TOKEN}"]
    with server.chat(chat.id) as again:
        kept = all_that_is_kept(server, caplog, again.history, provider.requests)
    assert reference in kept
    assert TOKEN not in kept


def test_no_secret_is_shown_or_stored_in_the_clear(
    provider, server, postgres, mariadb, service, caplog
):
    caplog.set_level(logging.INFO)
    service.answer = lambda _: ({"error": f"bad token {PASSWORD}"}, 401, {})
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY)")
    good, shown = postgres.connection(), []

    def attempt(operation, **arguments):
        try:
            shown.append(server.call(operation, **arguments))
        except Refused as refusal:
            shown.append(str(refusal))

    faulty = [
        with_config(good, port="x"),
        with_config(good, pasword=PASSWORD),
        with_config(good, password=[PASSWORD]),
        with_config(good, host=f"postgresql://tester:{PASSWORD}@127.0.0.1"),
        good | {"connector": "postgres", "password": PASSWORD},
        service.connection(url=f"http://u:{PASSWORD}@127.0.0.1"),
    ]
    with server.chat() as chat:
        for arguments in faulty:
            attempt("create_connection", **arguments)
            frames = chat.say(f"/create_connection {json.dumps(arguments)}")
            assert frames.one("tool")["error"]["code"] == "INVALID_ARGUMENTS"
        chat.say(f"/create_connection {json.dumps(good)[:-1]}")
        chat.say(f"/create_conection {json.dumps(good)}")
        chat.confirm(chat.say(f"/create_connection {json.dumps(good)}").one("proposal"))
        provider.will_call(
            "call_operation", operation="update_connection", arguments=json.dumps(good)
        )
        chat.confirm(chat.say("set it again").one("proposal"))
    assert server.call("test_connection", name="shop")["answer"].startswith("PostgreSQL")

    server.call("create_sync", name="s", connection="shop", tables=[{"name": "t", "dataset": "t"}])
    server.call("update_connection", **with_config(good, user="nobody"))
    server.call("start_sync", name="s")
    eventually(lambda: server.call("get_sync", name="s")["observed_state"] == "FAILED")
    server.call("create_connection", **with_config(mariadb.connection("maria"), user="nobody"))
    server.call("create_connection", **service.connection(token=PASSWORD))
    for name in ("shop", "maria", "api"):
        with refused("SOURCE_REFUSED") as caught:
            server.call("test_connection", name=name)
        shown.append(str(caught.value))
        attempt("get_connection", name=name)
        attempt("create_external_dataset", name="live", connection=name, table="items")
        pages = (f"/connections/{name}{part}" for part in ("", "/edit", "/tables"))
        shown += [server.http.get(page).raise_for_status().text for page in pages]
    shown += [server.call(each, name="s") for each in ("get_sync", "get_sync_logs")]
    shown += [
        server.call(each) for each in ("list_connections", "list_audit_log", "list_conversations")
    ]
    with server.chat(chat.id) as again:
        kept = all_that_is_kept(server, caplog, shown, again.history, provider.requests)
    assert "nobody" in kept
    assert PASSWORD not in kept


def test_a_stored_secret_never_follows_a_connection_to_another_host(engine, service):
    def stored(**config):
        return engine.call("update_connection", **service.connection(**config))["secrets"]

    engine.call("create_connection", **service.connection(token=TOKEN))
    assert stored(paging="none") == ["token"]
    assert stored(url=f"{service.url}/other") == []
    assert stored(token=TOKEN) == ["token"]
    assert stored(token=None) == []
    with refused("INVALID_ARGUMENTS", "the server fills in none"):
        stored(token="${HOME}")


def test_a_short_secret_is_masked_only_where_it_stands_alone():
    said = "port 5432 refused p and xlongsecretx"
    assert without_secrets(said, ["p", "longsecret"]) == "port 5432 refused [secret] and x[secret]x"
