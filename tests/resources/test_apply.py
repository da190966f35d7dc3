import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.catalog.tables import Role
from core.operations.definition import Door
from tests.harness import ORDERS, Engine, eventually, pipeline, refused
from tests.resources.files import act_as, apply, as_files, document, export, faults, pipeline_file

SHIP = {"name": "ship", "type": "pallet_planner", "inputs": [{"alias": "o", "dataset": "orders"}]}
HOOK = document("webhook", {"name": "clicks", "dataset": "clicks"})


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "rates.csv").write_text("code;rate\n01;2\n")
    with Engine(tmp_path / "data", allowed_folders=str(tmp_path / "in")) as engine:
        engine.upload("orders", ORDERS)
        yield engine


def changes(engine):
    return engine.call("list_audit_log")


def test_only_canonical_content_counts_and_nothing_is_deployed(shop):
    assert apply(shop, [pipeline_file("copy")]) == {"pipeline/copy": "CREATED"}
    respelled = """\ufeff# The same.\r
destination: {mode: overwrite, dataset: Copy, keys: []}\r
stages: [{sql_file: copy.sql, name: result}]\r
sources: [{dataset: orders, alias: orders, trigger_on_update: true}]\r
description:\r
name: COPY\r
kind: pipeline\r
"""
    before = changes(shop)
    same = apply(shop, {"a.yml": respelled, "copy.sql": "FROM orders\r\n"})
    assert (same, changes(shop)) == ({"pipeline/copy": "UNCHANGED"}, before)
    assert apply(shop, [pipeline_file("copy", "FROM orders LIMIT 1")]) == {
        "pipeline/copy": "UPDATED"
    }
    stored = shop.call("get_pipeline", name="copy")
    assert (stored["working_version"], stored["deployed_version"], shop.runs("copy")) == (
        2,
        None,
        [],
    )


def test_deploy_changed_takes_what_differs_in_order(shop):
    texts = [pipeline_file("a", "SELECT count(*) AS n FROM z", ["z"]), pipeline_file("z")]
    apply(shop, texts)
    assert list(shop.call("deploy_changed")["pipelines"]) == ["z", "a"]
    shop.settle()
    logged = shop.call("list_audit_log")
    assert (shop.rows("FROM a"), shop.call("deploy_changed")["pipelines"]) == ([[4]], {})
    assert shop.call("list_audit_log") == logged
    apply(shop, [pipeline_file("a", "SELECT -count(*) AS n FROM z", ["z"]), texts[1]])
    assert shop.rows("FROM a") == [[4]]
    assert list(shop.call("deploy_changed")["pipelines"]) == ["a"]
    shop.settle()
    assert shop.rows("FROM a") == [[-4]]


def test_deploy_changed_takes_a_draft_only_by_name(shop):
    apply(shop, [pipeline_file("filed"), pipeline_file("edited")])
    shop.save(pipeline("edited", "FROM orders LIMIT 0"))
    shop.save(pipeline("draft", "FROM orders"))
    result = shop.call("deploy_changed")
    assert (list(result["pipelines"]), result["left_out"]) == (["filed"], ["draft", "edited"])
    assert list(shop.call("deploy_changed", names=["draft"])["pipelines"]) == ["draft"]
    apply(shop, export(shop))
    assert list(shop.call("deploy_changed")["pipelines"]) == ["edited"]


def test_a_batch_is_all_or_nothing_and_names_every_fault(shop):
    shop.call("create_app", **SHIP)
    before = export(shop), changes(shop)
    found = faults(shop, [HOOK, pipeline_file("a", "FROM ordres", ["ordres"]), "kind: app\n"])
    assert {each.path for each in found} == {"1.yml", "2.yml"}
    assert str(found[0]).startswith("1.yml:4: There is no dataset `ordres`")
    assert found[0].hint == "Did you mean `orders`?"
    # The second is refused only inside the transaction, once the first has made the dataset.
    by_day = document("webhook", {"name": "daily", "dataset": "clicks", "partition_by_day": True})
    assert [each.code for each in faults(shop, [HOOK, by_day])] == ["SCHEMA_MISMATCH"]
    assert (export(shop), changes(shop)) == before
    with refused("DATASET_NOT_FOUND"):
        shop.call("get_dataset", name="clicks")


def test_work_done_by_hand_exports_unchanged_and_rebuilds_another_server(shop, tmp_path):
    folder = str(tmp_path / "in")
    shop.deploy(pipeline("copy", "SELECT *\n\tFROM orders \n", schedule={"cron": "0 6 * * *"}))
    shop.call("create_app", **SHIP, settings={"min_support": 0.5})
    shop.call("create_webhook", name="clicks", dataset="clicks", partition_by_day=True)
    shop.call("create_file_processor", name="inbox", folder=folder, pattern="o*", dataset="mail")
    shop.call("register_dataset", name="rates", path=f"{folder}/rates.csv", delimiter=";")
    columns = [{"name": "amount", "description": "no"}]
    shop.call("describe_dataset", name="orders", tier="Gold", description="010", columns=columns)
    shop.call("expect_updates", name="copy", update_by={"cron": "0 7 * * *"})
    shop.call("publish_as_delta", name="copy")
    shop.call("set_dataset_restricted", name="orders", restricted=True)
    texts = export(shop)
    assert len(texts) == 7
    assert set(apply(shop, texts).values()) == {"UNCHANGED"}
    assert export(shop, texts) == {}

    with Engine(tmp_path / "other", allowed_folders=folder) as other:
        assert set(apply(other, texts).values()) == {"CREATED"}
        other.upload("orders", ORDERS)
        other.call("deploy_changed")
        other.settle()
        orders = other.call("get_dataset", name="orders")
        assert (orders["tier"], orders["restricted"]) == ("Gold", True)
        assert orders["column_descriptions"] == {"amount": "no"}
        assert other.call("get_delta_table", name="copy")["version"] == 1
        assert other.rows("FROM rates") == [["01", 2]]
        assert set(apply(other, texts).values()) == {"UNCHANGED"}


def test_each_kind_can_be_updated(shop, tmp_path):
    def texts(dataset, enabled):
        inbox = {"name": "inbox", "folder": str(tmp_path / "in"), "pattern": "o*"}
        return [
            document("webhook", {"name": "hook", "dataset": dataset}),
            document("file_processor", inbox | {"dataset": dataset}),
            document("app", SHIP | {"enabled": enabled}),
            document("dataset", {"name": "orders", "description": dataset, "restricted": enabled}),
        ]

    apply(shop, texts("one", True))
    assert list(apply(shop, texts("two", False)).values()) == ["UPDATED"] * 4
    assert shop.call("list_webhooks")["webhooks"][0]["dataset"] == "two"
    assert shop.call("get_file_processor", name="inbox")["dataset"] == "two"
    assert not shop.call("get_app", name="ship")["enabled"]
    orders = shop.call("get_dataset", name="orders")
    assert (orders["description"], orders["restricted"]) == ("two", False)


def test_a_restriction_that_is_inherited_may_be_spelled_out(shop):
    shop.deploy(pipeline("copy", "FROM orders"))
    shop.call("set_dataset_restricted", name="orders", restricted=True)
    texts = [document("dataset", {"name": "copy", "restricted": True})]
    assert apply(shop, texts) == {"dataset/copy": "UNCHANGED"}
    assert shop.call("get_dataset", name="copy")["restricted"]


def test_an_app_may_wait_for_a_pipeline_of_the_batch(shop):
    app = SHIP | {"inputs": [{"alias": "o", "dataset": "lines"}]}
    apply(shop, [document("app", app), pipeline_file("lines")])
    assert shop.call("get_app", name="ship")["name"] == shop.call("list_apps")["apps"][0]["name"]
    with refused("DATASET_NOT_FOUND"):
        shop.call("run_app", name="ship")
    shop.call("deploy_changed")
    [run] = eventually(lambda: shop.call("list_runs", app="ship")["runs"])
    assert run["trigger"] == "Event"


def test_each_change_needs_what_its_own_operation_needs(shop, tmp_path):
    inbox = {"name": "inbox", "folder": str(tmp_path / "in"), "pattern": "o*", "dataset": "mail"}
    apply(shop, [unchanged := document("file_processor", inbox)])
    act_as(shop, role=Role.EDITOR)
    assert list(apply(shop, [unchanged, pipeline_file("a")]).values()) == ["UNCHANGED", "CREATED"]
    for kind, definition in (
        ("file_processor", inbox | {"pattern": "*"}),
        ("dataset", {"name": "orders", "restricted": True}),
        ("dataset", {"name": "rates", "path": inbox["folder"]}),
    ):
        with refused("FORBIDDEN", "needs the admin role"):
            apply(shop, [document(kind, definition)], force=True)
    act_as(shop, door=Door.AGENT)
    assert apply(shop, [pipeline_file("b")]) == {"pipeline/b": "CREATED"}
    with refused("FORBIDDEN", "create_webhook"):
        apply(shop, [HOOK])
    act_as(shop, role=Role.VIEWER, door=Door.PERSON)
    [found] = shop.call("diff_workspace", files=as_files([pipeline_file("b", "SELECT 1")]))[
        "resources"
    ]
    assert "+  sql: SELECT 1" in found["diff"]
    with refused("FORBIDDEN"):
        apply(shop, [pipeline_file("c")])


TRAPS = [
    "no",
    "010",
    "1.10",
    "~",
    "null",
    "2026-10-03",
    "<<",
    "a: b",
    " #",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "${X}",
    "é😀",
    "---",
    "\n...\n",
    "'",
    "1e+3",
    "\x85",
    "\ufeff",
    " ",
]
TEXTS = st.lists(
    st.sampled_from(TRAPS) | st.text(st.characters(codec="utf-8"), max_size=3), max_size=4
).map("".join)


def test_export_then_apply_is_all_unchanged(shop):
    texts = {}

    @settings(max_examples=40)
    @given(TEXTS, TEXTS, st.sampled_from(["", " ", "\n\n", "\t", "\r\n"]), st.booleans())
    def round_trip(description, literal, padding, triggers):
        literal = literal.replace("'", "''").replace("\0", "")
        sql = f"{padding}SELECT{padding} '{literal}' AS a{padding}"
        sources = [{"dataset": "orders", "trigger_on_update": triggers}]
        shop.save(pipeline("p", sql, sources, description=description))
        columns = [{"name": "ID", "description": literal}]
        shop.call("describe_dataset", name="orders", description=description, columns=columns)
        assert set(apply(shop, export(shop)).values()) == {"UNCHANGED"}
        texts.update(export(shop, texts))  # and over the files of the example before
        assert list(apply(shop, texts).values()) == ["UNCHANGED"] * 2

    round_trip()


def test_export_keeps_layout_comments_and_sql_files(shop):
    mine = "kind: pipeline\n# Prüfung ✓\nname: a\nsources: [{dataset: orders}]  # raw\nstages:\n- {name: result, sql_file: a.sql}\n"
    texts = {"all.yml": f"# é😀\n{HOOK}---\n{mine}---\n{pipeline_file('b')}", "a.sql": "SELECT 1"}
    apply(shop, texts)
    shop.save(pipeline("a", "SELECT 2"))
    texts |= export(shop, texts, names=["a"])
    first, second, third = texts["all.yml"].split("---\n")
    assert (first, third, texts["a.sql"]) == (f"# é😀\n{HOOK}", pipeline_file("b"), "SELECT 2\n")
    assert "# Prüfung ✓\nname: a\n# raw\nsources:" in second
    assert set(apply(shop, texts).values()) == {"UNCHANGED"}
