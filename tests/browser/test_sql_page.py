import threading

from playwright.sync_api import expect

from core.datasets import query
from tests.browser.editor import Editor, rewrite, sql_box
from tests.harness import ORDERS, SLOW_SQL

BY_DAY = "SELECT dt, sum(amount) AS total, '<b>' AS tag FROM orders GROUP BY dt ORDER BY dt;"


def test_query_chart_download_cancel_and_save_as_pipeline(server, screen, monkeypatch):
    screen.visit("/sql")
    box = sql_box(screen.work, "SQL")
    result = screen.work.get_by_role("region", name="Result")
    rewrite(box, "SELECT nope FROM orders")
    expect(screen.work.locator(".cm-lintRange-error")).to_have_text("orders")
    server.upload("orders", ORDERS)
    expect(screen.work.get_by_role("region", name="Datasets")).to_contain_text("orders")
    expect(screen.work.locator(".cm-lintRange-error")).to_have_text("nope")

    server.upload("rates", "n\n1\n")
    expect(names := screen.work.locator("#schemas summary")).to_have_text(["orders", "rates"])
    screen.work.get_by_label("Find datasets").fill("amount")
    expect(names).to_have_text(["orders"])
    rewrite(box, "")
    names.click()
    screen.work.get_by_role("button", name="amount").click()
    expect(box).to_have_text("amount")

    started, stopped, fetch = threading.Event(), threading.Event(), query.fetch

    def watched(*arguments):
        started.set()
        try:
            return fetch(*arguments)
        finally:
            stopped.set()

    monkeypatch.setattr(query, "fetch", watched)
    rewrite(box, SLOW_SQL)
    screen.press("Run")
    assert started.wait(20)
    assert not stopped.is_set()
    screen.press("Cancel")
    expect(result).to_contain_text("Cancelled")
    assert stopped.wait(server.settings.query_seconds / 2)

    rewrite(box, BY_DAY)
    box.press("ControlOrMeta+Enter")
    expect(result.get_by_role("row").nth(1)).to_have_text("2026-10-0115.50<b>")
    screen.check_accessibility()
    screen.press("Chart")
    expect(result.get_by_role("img", name="Line chart of total by dt")).to_be_visible()
    result.get_by_label("Kind").select_option("bar")
    expect(result.locator("rect")).to_have_count(3)
    screen.check_accessibility()

    screen.press("Download")
    with screen.page.expect_download() as download:
        screen.press("CSV")
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert lines[:2] == ["dt,total,tag", "2026-10-01,15.50,<b>"]

    screen.page.reload()
    expect(box).to_have_text(BY_DAY)
    screen.visit("/datasets/orders")
    screen.follow("Query")
    expect(result).to_contain_text("4 rows")
    rewrite(box, BY_DAY)
    screen.press("Save as pipeline")
    editor = Editor(screen)
    editor.field("Name").fill("by_day")
    editor.save(1)
    assert server.call("get_pipeline", name="by_day")["working"] == {
        "name": "by_day",
        "sources": [{"dataset": "orders"}],
        "stages": [{"name": "stage_1", "sql": BY_DAY}],
    }
    screen.press("Deploy")
    expect(screen.button("Add destination")).to_be_focused()
    rewrite(editor.sql(), "FROM orders, rates")
    screen.press("Add rates as a source")
    expect(editor.part("Stage 1")).to_contain_text("4 columns")
