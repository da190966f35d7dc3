"""A canary in a restricted dataset, and every way in which it might reach another user."""

import json
from dataclasses import replace

import pytest

from assistant.service import OPERATIONS
from core.accounts.credentials import identify, new_session
from core.accounts.lookup import require_user
from core.operations.definition import Change, Door
from tests.assistant.test_restricted import BY_DAY, CALLS, CHAT_CALLS, PEOPLE, leaked
from tests.harness import Engine, Refused, pipeline, refused
from tests.people.team import PASSWORD, join, page
from tests.resources.files import document
from tests.syncs.syncing import Syncing

APP = {
    "name": "ship",
    "type": "pallet_planner",
    "inputs": [{"alias": "lines", "dataset": "people", "trigger_on_update": False}],
    "input_queries": [{"name": "order_lines", "sql": "SELECT name AS sku, 1 AS quantity, 100 AS length_mm, 100 AS width_mm, 100 AS height_mm FROM inputs.lines"}],
}  # fmt: skip
BARRED = [
    ("query", {"sql": "SELECT count(*) FROM people"}),
    ("query", {"sql": "FROM people", "versions": {"people": 1}}),
    ("query", {"sql": "FROM copy"}),
    ("browse_dataset", {"name": "people"}),
    ("list_partitions", {"name": "people"}),
    ("profile_dataset", {"name": "people"}),
    ("diff_versions", {"name": "people", "from_version": 1}),
    ("preview_pipeline", pipeline("p", "FROM people", ["people"])),
    ("create_pipeline", pipeline("p", "FROM people", ["people"])),
    ("update_pipeline", pipeline("copy", "SELECT 1", [])),
    ("deploy_changes", {"pipelines": [pipeline("p", "FROM people", ["people"])]}),
    ("deploy_changes", {"pipelines": [pipeline("p", "SELECT 1 AS n", [], dataset="people")]}),
    ("deploy_pipeline", {"name": "draft"}),
    ("start_run", {"pipeline": "copy"}),
    ("start_backfill", {"pipeline": "by_day"}),
    ("set_pipeline_enabled", {"name": "copy", "enabled": False}),
    ("delete_pipeline", {"name": "copy"}),
    ("create_app", APP | {"name": "mine"}),
    ("configure_app", {"name": "ship", "enabled": False}),
    ("preview_app_input", {"name": "ship"}),
    ("run_app", {"name": "ship"}),
    ("restore_version", {"name": "people", "version": 1}),
    ("delete_dataset", {"name": "orphan"}),
    ("restore_dataset", {"name": "gone", "new_name": "mine"}),
    ("create_webhook", {"name": "hook", "dataset": "people"}),
    ("describe_dataset", {"name": "people", "description": "mine"}),
    (
        "apply",
        {
            "force": True,
            "files": [
                {"path": "a.yml", "text": document("pipeline", pipeline("copy", "SELECT 1", []))}
            ],
        },
    ),
    (
        "apply",
        {
            "force": True,
            "files": [{"path": "a.yml", "text": document("app", APP | {"enabled": False})}],
        },
    ),
]


def restrict(client, name, restricted=True):
    return client.call("set_dataset_restricted", name=name, restricted=restricted)


def every_read(client):
    """Each read that takes no more than a name, so that a new one is covered without care."""
    for name, operation in OPERATIONS.items():
        fields = operation.arguments.model_fields.items()
        needed = {field for field, each in fields if each.is_required()}
        if not isinstance(operation, Change) and needed <= {"name"}:
            for thing in ("people", "by_day", "ship") if needed else [None]:
                yield client.http.post(f"/api/{name}", json={"name": thing} if thing else {}).text


@pytest.fixture
def shop(provider, server):
    server.upload("people", PEOPLE, partition_by="born")
    server.deploy(pipeline("copy", "FROM people", ["people"]))
    for name in ("orphan", "gone"):
        server.deploy(pipeline(name, "FROM copy", ["copy"]))
        server.call("delete_pipeline", name=name)
    server.call("delete_dataset", name="gone")
    server.deploy(BY_DAY | {"sources": [{"dataset": "people"}]}, born="1987-06-05")
    server.save(pipeline("draft", "FROM people", ["people"]))
    server.call("create_app", **APP)
    server.upload("people", PEOPLE.replace("\n1,", "\n2,"), mode="append")
    server.settle()
    restrict(server, "people")
    return server


def test_an_editor_who_is_not_named_gets_no_value_through_any_door(shop):
    editor = join(shop, "sam", "editor")
    for name, arguments in BARRED:
        with refused("DATASET_RESTRICTED"):
            editor.call(name, **arguments)
    with refused("DATASET_RESTRICTED"):
        editor.upload("people", PEOPLE, mode="replace")
    with refused("FORBIDDEN"):
        restrict(editor, "people", False)
    for path in ("people.csv", "people.parquet?version=1", "copy.xlsx"):
        assert editor.http.get(f"/export/{path}").json()["error"]["code"] == "DATASET_RESTRICTED"
    changes = [("undo", {"change_id": each["change_id"]}) for each in editor.call("list_audit_log")["changes"] if each["undoable"]]  # fmt: skip
    assert leaked(json.dumps(list(every_read(editor)))) == []
    with editor.chat() as chat:
        for name, arguments in CALLS + CHAT_CALLS + changes:
            try:
                told = editor.call(name, **arguments)
            except Refused as refusal:
                told = str(refusal)
            frames = chat.say(f"/{name} {json.dumps(arguments)}")
            assert leaked(json.dumps([told, frames])) == [], (name, arguments)
    assert [each["name"] for each in editor.call("get_dataset", name="people")["columns"]][1] == "name"  # fmt: skip
    assert editor.runs("by_day")[-1]["error"]["code"] == shop.runs("by_day")[-1]["error"]["code"]


def test_pages_open_without_values_until_the_user_is_named(shop):
    viewer = join(shop, "sam", "viewer")
    tabs = ("", "/rows", "/lineage", "/profile/computed", "/versions", "/versions/1", "/diff/computed?from_version=1", "/sharing")  # fmt: skip
    paths = ["/", "/runs", "/?node=pipeline:by_day", "/?node=dataset:people", "/canvas/run-values?pipeline=by_day", "/pipelines/by_day", "/pipelines/copy", "/apps/ship", "/settings/notifications", "/settings/audit", *(f"/datasets/people{tab}" for tab in tabs)]  # fmt: skip

    def shown():
        pages = [page(viewer, path) for path in paths]
        assert [each.url for each in pages if not each.is_success] == []
        return leaked("".join(each.text for each in pages))

    assert shown() == []
    assert page(viewer, "/datasets/people/partitions").status_code == 403
    shop.call("set_dataset_reader", name="people", user="sam")
    assert len(shown()) == 3
    assert viewer.http.get("/export/copy.csv").is_success
    shop.call("set_dataset_reader", name="people", user="sam", reader=False)
    assert viewer.http.get("/export/copy.csv").status_code == 403


def test_a_card_cannot_be_confirmed_once_its_source_is_restricted(server):
    server.upload("people", PEOPLE)
    wanted = {"pipelines": [pipeline("mine", "FROM people", ["people"])]}
    with join(server, "sam", "editor").chat() as chat:
        card = chat.say(f"/deploy_changes {json.dumps(wanted)}").one("proposal")
        restrict(server, "people")
        assert chat.confirm(card).one("decision")["error"]["code"] == "DATASET_RESTRICTED"


class Editor(Engine):
    def __init__(self, engine, name):
        engine.call("create_user", name=name, role="editor", password=PASSWORD)
        catalog = engine.workspace.catalog
        with catalog.read() as session:
            token = new_session(catalog, require_user(session, name).id)
        vars(self).update(vars(engine), context=replace(engine.context, caller=identify(catalog, token)))  # fmt: skip

    def readable(self):
        names = [each["name"] for each in self.call("list_datasets")["datasets"]]
        return {name for name in names if self._reads(name)}

    def _reads(self, name):
        try:
            return bool(self.rows(f"FROM {name}"))
        except Refused as refusal:
            if refusal.code != "DATASET_RESTRICTED":
                raise
            return False


def test_what_is_built_can_be_read_by_those_who_may_read_all_its_sources(engine):
    one, both, late = (Editor(engine, name) for name in ("one", "both", "late"))
    for name in ("a", "b", "free"):
        engine.upload(name, "id\n1\n")
    late.deploy(pipeline("early", "FROM a JOIN free USING (id)", ["a", "free"]))
    late.deploy(pipeline("further", "FROM early", ["early"]))
    for name, users in {"a": ("one", "both"), "b": ("both",)}.items():
        restrict(engine, name)
        for user in users:
            engine.call("set_dataset_reader", name=name, user=user)
    both.deploy(pipeline("ab", "FROM a JOIN b USING (id)", ["a", "b"]))
    assert late.readable() == {"free"}
    assert one.readable() == {"free", "a", "early", "further"}
    assert both.readable() == one.readable() | {"b", "ab"}
    late.upload("free", "id\n1\n", mode="append")
    engine.settle()

    engine.call("set_dataset_reader", name="ab", user="late")
    late.deploy(pipeline("total", "SELECT count(*) AS n FROM ab", ["ab"]))
    assert late.readable() == {"free", "ab", "total"}
    with refused("DATASET_RESTRICTED"):
        late.call("deploy_changes", pipelines=[pipeline("ab", "FROM b", ["b"])])
    assert late.call("get_dataset_readers", name="ab") == {
        "may_read": True, "restricted_by": ["a", "b"], "named": ["late"], "inherited": ["both"],
    }  # fmt: skip

    both.call("deploy_changes", pipelines=[pipeline("further", "FROM b", ["b"])])
    engine.settle()
    assert "further" not in one.readable()
    restrict(engine, "a", False)
    assert one.readable() == {"free", "a", "early"}
    assert late.readable() == {"free", "a", "ab", "total"}


def test_an_alert_that_is_sent_out_names_no_restricted_partition(engine):
    engine.upload("people", PEOPLE, partition_by="born")
    restrict(engine, "people")
    engine.deploy(BY_DAY | {"sources": [{"dataset": "people"}]}, born="1987-06-05")
    engine.upload("people", PEOPLE.replace("\n1,", "\n2,"), mode="append")
    engine.settle()
    [alert] = engine.call("list_alerts")["alerts"]
    assert (leaked(alert["headline"]), "zebra" in alert["detail"]) == ([], True)


def test_no_sync_copies_a_restricted_dataset_out_or_tells_of_one(engine, postgres):
    editor = Editor(engine, "sam")
    postgres.execute("CREATE TABLE staff (name text PRIMARY KEY); INSERT INTO staff VALUES ('zebra')")  # fmt: skip
    inward = Syncing(engine, postgres, "inward", [{"name": "staff", "cursor": "name"}], read_mode="snapshot_only")  # fmt: skip
    inward.once()
    tables = [{"name": "staff", "target_table": "copied", "keys": ["name"]}]
    outward = Syncing(engine, postgres, "outward", tables, connection=None, target="shop")
    editor.call("update_sync", **outward.definition, schedule={"cron": "0 6 * * *"})
    for other in ({"write_mode": "overwrite"}, {"tables": [tables[0] | {"target_table": "staff"}]}):
        with refused("FORBIDDEN", "Only an admin"):
            editor.call("update_sync", **outward.definition | other)
    restrict(engine, "staff")
    for client in (editor, engine):
        with refused("DATASET_RESTRICTED"):
            client.call("create_sync", **outward.definition | {"name": "another"})
    for name, arguments in [
        ("start_sync", {"name": "outward"}),
        (
            "create_sync",
            inward.definition | {"name": "again", "tables": [{"name": "staff", "dataset": "mine"}]},
        ),
        ("create_external_dataset", {"name": "mine", "connection": "shop", "table": "staff"}),
        ("update_sync", inward.definition),
    ]:
        with refused("DATASET_RESTRICTED"):
            editor.call(name, **arguments)
    engine.call("start_sync", name="outward")
    assert outward.failure()["code"] == "DATASET_RESTRICTED"
    assert postgres.execute("SELECT to_regclass('copied')") == [[None]]
    assert len(set(inward.log())) > 1
    [said] = {each["message"] for each in editor.call("get_sync_logs", name="inward")["entries"]}
    assert "withheld" in said
    engine.context = replace(engine.context, caller=replace(engine.context.caller, door=Door.AGENT))
    assert engine.call("get_sync_logs", name="inward").keys() == {"sync", "withheld"}
    assert inward.status()["observed_state"] == "COMPLETED"
