import random
import re

from playwright.sync_api import expect

from core.accounts.credentials import new_link
from core.catalog.tables import Role
from tests.browser.editor import Editor, rewrite
from tests.harness import ORDERS, pipeline
from tests.web.test_ghosts import add_user

ONE_DAY = "SELECT * FROM orders WHERE dt = DATE '{{ run.day }}'"
RETYPED = """async (lists) => {
  const { readField, showField } = await import("/static/js/editor/fields.js");
  const input = document.createElement("input");
  input.dataset.as = "list";
  return lists.map((list) => (showField(input, list), readField(input)));
}"""
_chance = random.Random(1)
AWKWARD_LISTS = [
    ["".join(_chance.choices('a1 ,"é', k=_chance.randrange(5))) for _ in range(size % 4)]
    for size in range(300)
]


def test_build_save_preview_deploy_and_run(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    screen.visit("/new/pipeline?source=orders")
    editor, keys = Editor(screen), screen.page.keyboard
    source = editor.part("Source 1")
    expect(editor.sql()).to_contain_text("FROM orders")
    expect(source.get_by_label("Source event field")).to_have_value(
        "{{ source.partition.values.dt }}"
    )
    expect(source.get_by_label("Available as")).to_have_value("dt")
    editor.expect_unavailable("Deploy", "Save this pipeline before deploying it")

    rewrite(editor.sql(), "SELECT '😀', amont FROM orders")
    expect(editor.work.locator(".cm-lintRange-error")).to_have_text("amont")
    rewrite(editor.sql(), ONE_DAY)
    expect(editor.work.locator(".cm-lintRange-error")).to_have_count(0)
    warn = source.get_by_title(re.compile(r"missing required values: run\.day"))
    expect(warn).to_have_text("WARN")

    screen.press("Add stage")
    rewrite(editor.sql(2), "FROM stage_1 SELECT dt, ")
    expect(editor.part("Stage 2").locator(".cm-line")).to_contain_text("SELECT dt")
    expect(editor.part("Stage 2")).to_contain_text("1 column")
    keys.type("sum(amo")
    expect(screen.page.get_by_role("option", name="amount")).to_be_visible()
    rewrite(editor.sql(2), "SELECT dt, sum(amount) AS total FROM stage_1 GROUP BY dt")

    screen.press("Preview", within=editor.part("Stage 1"))
    editor.provide("Preview", day="2026-10-01")
    expect(editor.preview).to_contain_text("2 rows")
    editor.sql(2).press("ControlOrMeta+Enter")
    expect(editor.preview.get_by_role("cell")).to_have_text(["2026-10-01", "15.50"])

    editor.field("Name").fill("Daily")
    editor.save(1)
    expect(screen.page).to_have_url(f"{server.url}/pipelines/daily")
    screen.press("Deployed")
    editor.expect_unavailable("Run", "Add a destination before running this pipeline")

    screen.press("Working")
    screen.press("Add destination")
    editor.field("Destination dataset").fill("revenue")
    editor.field("Predicate").fill("dt = '{{ run.day }}'")
    editor.field("Partition by").fill("day")
    expect(editor.field("Partition by")).to_have_attribute("aria-invalid", "true")
    editor.field("Partition by").fill("dt")
    screen.press("Add check")
    editor.field("Columns").fill("dt, total")
    editor.expect_unavailable("Deploy", "Save your changes before deploying")
    screen.check_accessibility()
    editor.save(2)

    screen.press("Deploy")
    expect(editor.values.get_by_label("run.day")).to_have_value("2026-10-01")
    editor.provide("Deploy")
    expect(editor.values).to_contain_text("cannot satisfy run context")
    screen.forgive("status of 400")
    screen.press("Close", within=editor.values)
    source.get_by_label("Available as").fill("day")
    expect(warn).to_have_count(0)
    keys.press("ControlOrMeta+s")
    expect(editor.work).to_contain_text("Saved as Working version 3")
    assert [each["name"] for each in server.call("list_datasets")["datasets"]] == ["orders"]

    screen.press("Deploy")
    editor.provide("Deploy")
    expect(editor.work).to_contain_text("Last run Completed")
    screen.press("Deploy")
    expect(editor.work).to_contain_text("nothing changed and no run started")

    screen.press("Deployed")
    screen.check_accessibility()
    screen.press("Run")
    editor.provide("Run", day="2026-10-02")
    expect(editor.work.locator("#runs details").first).to_contain_text(
        re.compile(r"Completed.*Manual", re.DOTALL)
    )
    assert server.rows("FROM revenue ORDER BY dt") == [
        ["2026-10-01", "15.50"],
        ["2026-10-02", "7.25"],
    ]
    assert server.call("get_pipeline", name="daily")["deployed"]["checks"] == [
        {"type": "not_null", "columns": ["dt", "total"]}
    ]

    screen.press("Versions")
    editor.work.get_by_role("combobox", name="From").select_option("1")
    expect(editor.work.locator("#compared")).to_contain_text(re.compile(r"\+\s+dataset: revenue"))
    screen.check_accessibility()

    link = new_link(server.workspace.catalog, add_user(server, Role.VIEWER))
    screen.visit(f"/login?token={link}")
    screen.visit("/pipelines/daily")
    expect(editor.sql()).to_have_attribute("aria-readonly", "true")
    expect(source.get_by_label("Available as")).not_to_be_editable()
    editor.sql().press("ControlOrMeta+Enter")
    expect(editor.values.get_by_label("run.day")).to_have_value("")
    editor.provide("Preview", day="2026-10-03")
    expect(editor.preview).to_contain_text("1 row")
    for view, action in (("Working", "Save"), ("Working", "Deploy"), ("Deployed", "Run")):
        screen.press(view)
        editor.expect_unavailable(action, re.compile("needs the editor role"))


def everything(sql):
    """A definition that uses every field, with values that a careless form would alter."""
    mapping = {"z": "x-{{source.partition.values.dt}}", "a": "constant"}
    return pipeline(
        "whole",
        sql,
        [{"dataset": "orders", "alias": "o", "run_mapping": mapping, "only_new_rows": True}],
        description=' two\r\nlines <b>"',
        mode="upsert",
        keys=["id"],
        partition_by=["dt"],
        on_schema_change="add_columns",
        checks=[
            {"type": "accepted_values", "columns": ["id"], "values": [2**60 + 1, 1.0, "2", 3, 4]},
            {"type": "row_count", "min": 0, "max": 2**60 + 1},
        ],
        wait_for_all_sources=True,
        schedule={"cron": "0 6 * * *", "time_zone": "Europe/Oslo", "run_mapping": {"a": "b"}},
    )


def test_typed_text_outlives_conflicts_refreshes_and_slips(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    server.save(everything("FROM o"))
    screen.visit("/sql")
    screen.page.keyboard.press("ControlOrMeta+k")
    screen.page.get_by_role("option", name="whole").click()
    editor = Editor(screen)

    def working():
        return server.call("get_pipeline", name="whole")["working"]

    assert screen.page.evaluate(RETYPED, AWKWARD_LISTS) == AWKWARD_LISTS

    before = working()
    rewrite(editor.sql(), "FROM o -- mine")
    editor.save(2)
    assert repr(working()) == repr(before).replace("FROM o", "FROM o -- mine")

    editor.work.get_by_label("Write mode").select_option("append")
    expect(editor.work.get_by_text("Unsaved changes")).to_be_visible()
    editor.work.get_by_label("Write mode").select_option("upsert")
    expect(editor.work.get_by_text("Unsaved changes")).to_be_hidden()

    server.call("update_pipeline", **everything("FROM o -- followed"))
    expect(editor.sql()).to_have_text("FROM o -- followed")

    rewrite(editor.sql(), "FROM o -- typed")
    server.call("update_pipeline", **everything("FROM o -- theirs"))
    expect(editor.conflict).to_contain_text("saved version 4")
    expect(editor.conflict.get_by_role("deletion")).to_contain_text("theirs")
    screen.press("Save")
    expect(editor.work).to_contain_text("Nothing was saved")
    assert "theirs" in working()["stages"][0]["sql"]
    screen.check_accessibility()
    screen.say("/deploy whole")
    expect(screen.log).to_contain_text("unsaved changes")

    for leave in (lambda: screen.follow("Home"), lambda: screen.page.evaluate("history.back()")):
        with screen.page.expect_event("dialog"):
            asked = editor.answer(agrees=False)
            leave()
        expect(screen.page).to_have_url(f"{server.url}/pipelines/whole")
        assert "unsaved changes" in asked[0]
    expect(editor.sql()).to_have_text("FROM o -- typed")
    screen.press("Save mine anyway")
    expect(editor.conflict).to_be_hidden()
    assert repr(working()) == repr(before).replace("FROM o", "FROM o -- typed")

    rewrite(editor.sql(), "FROM o -- orphan")
    with screen.page.expect_response(lambda response: response.status == 404):
        server.call("delete_pipeline", name="whole")
    screen.press("Save")
    expect(editor.conflict).to_contain_text("deleted")
    screen.press("Save mine anyway")
    expect(editor.work).to_contain_text("Saved as Working version 1")
    assert "orphan" in working()["stages"][0]["sql"]
    screen.forgive("status of 404")

    rewrite(editor.sql(), "FROM o -- dropped")
    editor.answer(agrees=True)
    screen.follow("SQL")
    expect(screen.button("Save as pipeline")).to_be_visible()
    assert "orphan" in working()["stages"][0]["sql"]
