"""Connections and syncs in files, against PostgreSQL."""

import json

import pytest

from core.catalog.tables import Role
from tests.databases import PASSWORD
from tests.harness import eventually, refused
from tests.resources.files import act_as, apply, as_files, document, export, faults, pipeline_file

SECRET = {"variables": {"SHOP_PASSWORD": PASSWORD}}


def connection_file(postgres, **config):
    config = postgres.config | {"password": "${SHOP_PASSWORD}"} | config
    return document("connection", postgres.connection() | {"config": config})


def sync_file(table, **fields):
    return document(
        "sync", {"name": "copy", "connection": "shop", "tables": [{"name": table}]} | fields
    )


@pytest.fixture
def shop(postgres):
    postgres.execute("CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2)")
    postgres.execute("CREATE TABLE log (id int UNIQUE)")
    return connection_file(postgres)


def finished(engine, name):
    engine.call("start_sync", name=name)
    eventually(lambda: engine.call("get_sync", name=name)["observed_state"] == "COMPLETED")


def test_one_batch_from_a_database_through_a_pipeline_and_back(engine, postgres, shop):
    back = {"name": "back", "target": "shop", "tables": [{"name": "total", "keys": ["n"]}]}
    total = pipeline_file("total", "SELECT count(*) AS n FROM orders")
    texts = [document("sync", back), total, sync_file("orders", read_mode="snapshot_only"), shop]
    assert list(apply(engine, texts, **SECRET).values()) == ["CREATED"] * 4
    assert engine.call("get_sync", name="copy")["observed_state"] == "NEW"
    with refused("DATASET_NOT_FOUND", "Start the sync `copy` first"):
        engine.call("deploy_changed")
    finished(engine, "copy")
    engine.wait(*engine.call("deploy_changed")["run_ids"])
    finished(engine, "back")
    assert postgres.execute("SELECT n FROM total") == [[2]]
    assert set(apply(engine, texts, **SECRET).values()) == {"UNCHANGED"}
    assert list(apply(engine, export(engine)).values()) == ["UNCHANGED"] * 4


def test_an_external_dataset_through_a_connection_of_the_batch(engine, shop):
    live = {"name": "live", "connection": "shop", "table": "log", "tier": "Gold"}
    apply(engine, [shop, document("dataset", live)], **SECRET)
    assert (engine.rows("FROM live"), engine.call("get_dataset", name="live")["tier"]) == (
        [],
        "Gold",
    )
    changed = document("dataset", live | {"table": "orders", "cache_seconds": 5})
    assert apply(engine, [changed]) == {"dataset/live": "UPDATED"}
    assert engine.rows("FROM live ORDER BY id") == [[1], [2]]
    assert list(apply(engine, export(engine)).values()) == ["UNCHANGED"] * 2
    engine.upload("kept", "id\n1\n")
    with refused("NAME_TAKEN"):
        apply(engine, [document("dataset", live | {"name": "kept"})])


def test_upsert_needs_a_key_and_nothing_is_stored(engine, shop):
    snapshots = {"tables": [{"name": "log", "cursor": "id"}]}
    with refused("UPSERT_NEEDS_KEY", "1.yml:5: `log` has no primary key"):
        apply(engine, [shop, sync_file("log", **snapshots)], **SECRET)
    assert engine.call("list_connections")["connections"] == []
    with refused("CONNECTION_NOT_FOUND", "Did you mean `shop`?"):
        apply(engine, [shop, sync_file("log", connection="shopp")], **SECRET)
    texts = [shop, sync_file("log", write_mode="append", **snapshots)]
    assert list(apply(engine, texts, **SECRET).values()) == ["CREATED"] * 2


def test_a_running_sync_is_not_restarted(engine, shop):
    apply(engine, [shop, sync_file("orders", schedule={"cron": "0 6 1 1 *"})], **SECRET)
    engine.call("start_sync", name="copy")
    eventually(lambda: engine.call("get_sync", name="copy")["observed_state"] == "RUNNING")
    files = as_files([sync_file("orders", schedule={"cron": "0 7 1 1 *"})])
    [outcome] = engine.call("apply", files=files)["resources"]
    assert (outcome["status"], outcome["remark"][-11:]) == ("UPDATED", "next start.")
    engine.call("pause_sync", name="copy")
    with refused("LIFECYCLE_INCOMPATIBLE_REVISION"):  # so it still ran the old definition
        engine.call("resume_sync", name="copy")


def test_a_secret_counts_as_a_change_but_is_never_shown(engine, postgres, shop, caplog):
    with refused("VARIABLE_NOT_SET", "SHOP_PASSWORD"):
        apply(engine, [shop], variables={"SHOP_PASSWORD": ""})
    apply(engine, [shop], variables={"SHOP_PASSWORD": "the-old-one"})
    found = engine.call("diff_workspace", files=as_files([shop]), **SECRET)
    assert found["resources"][0]["changed_secrets"] == ["password"]
    assert apply(engine, [shop], **SECRET) == {"connection/shop": "UPDATED"}
    assert apply(engine, [shop]) == {"connection/shop": "UNCHANGED"}
    engine.call("test_connection", name="shop")
    with refused("VARIABLE_NOT_SET"):  # the stored one is not for another user
        apply(engine, [connection_file(postgres, user="other")])
    assert "password: ${SHOP_PASSWORD}" in export(engine)["connections/shop.yml"]
    shown = json.dumps([found, export(engine), engine.call("list_audit_log"), caplog.text])
    assert json.dumps(PASSWORD)[1:-1] not in shown
    assert "the-old-one" not in shown


def test_an_old_environment_does_not_put_the_old_password_back(engine, postgres, shop):
    old = {"variables": {"SHOP_PASSWORD": "the-old-one"}}
    apply(engine, [shop], **old)
    engine.call("update_connection", **postgres.connection())
    with refused("STALE", "another `password`"):
        apply(engine, [shop], **old)
    assert apply(engine, [shop], **SECRET) == {"connection/shop": "UNCHANGED"}
    assert apply(engine, [shop], **old) == {"connection/shop": "UPDATED"}


def test_export_keeps_variables_and_escapes_what_looks_like_one(engine, postgres):
    texts = {"c.yml": connection_file(postgres, user="${WHO}", password="${PW}")}
    variables = {"WHO": "tester", "PW": PASSWORD}
    apply(engine, texts, variables=variables)
    config = postgres.config | {"database": "a${b}"}
    engine.call("update_connection", **postgres.connection() | {"config": config})
    texts = export(engine, texts, variables=variables)
    assert "a$${b}\n  user: ${WHO}\n  password: ${PW}" in texts["c.yml"]
    assert apply(engine, texts, variables=variables) == {"connection/shop": "UNCHANGED"}


def test_an_editor_can_neither_guess_a_password_nor_reach_a_new_host(engine, postgres, shop):
    apply(engine, [shop], **SECRET)
    act_as(engine, role=Role.EDITOR)
    assert apply(engine, [shop], variables={"SHOP_PASSWORD": "a"}) == apply(
        engine, [shop], **SECRET
    )
    texts = [connection_file(postgres, database="missing"), sync_file("orders")]
    assert [each.code for each in faults(engine, texts, **SECRET)] == ["FORBIDDEN"]
    act_as(engine, role=Role.VIEWER)
    assert export(engine) == {}
