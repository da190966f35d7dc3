from playwright.sync_api import expect

from tests.browser.editor import Editor
from tests.harness import ORDERS, pipeline


def daily(total="sum(amount)"):
    return pipeline(
        "daily",
        f"SELECT dt, {total} AS total FROM orders WHERE dt = '{{{{ run.dt }}}}' GROUP BY dt",
        predicate="dt = '{{ run.dt }}'",
        partition_by=["dt"],
        checks=[{"type": "row_count", "min": 1}],
    )


def test_deploy_run_and_dismiss_an_alert(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    server.save(daily())
    screen.visit("/pipelines/daily")
    editor = Editor(screen)
    screen.press("Deployed")
    editor.expect_unavailable("Run", "Deploy this pipeline before running it")
    screen.button("More actions").press("Shift+Tab")
    screen.page.keyboard.press("Enter")
    expect(screen.page.get_by_role("tooltip")).to_have_text(
        "Deploy this pipeline before running it"
    )
    expect(editor.values).to_be_hidden()

    editor.choose("Review the deploy in chat")
    screen.work.get_by_label("run.dt").fill("2026-10-01")
    screen.button("Show the card").click()
    expect(screen.card("Deploy daily")).to_contain_text("dt = 2026-10-01")
    screen.confirm("Deploy daily")

    screen.button("Run").click()
    editor.provide("Run", dt="2030-01-01")
    newest = screen.work.locator("#runs details").first
    expect(newest).to_contain_text("Failed")
    newest.locator("summary").click()
    expect(newest.get_by_text("The check row_count")).to_be_visible()

    editor.choose("Disable")
    editor.expect_unavailable("Run", "Enable this pipeline before running it")
    screen.page.get_by_role("link", name="Home").click()
    expect(screen.work).to_contain_text("1 open alert")
    screen.button("Dismiss").click()
    expect(screen.work).to_contain_text("no open alerts")


def test_a_deploy_onto_uploaded_rows_waits_for_its_card(server, screen):
    server.upload("orders", ORDERS)
    server.upload("budget", ORDERS)
    server.save(pipeline("first", "FROM orders LIMIT 1", dataset="budget"))
    screen.visit("/pipelines/first")
    screen.press("Deploy")
    expect(screen.card("Deploy first")).to_contain_text("budget already holds 4 rows")
    assert server.call("get_pipeline", name="first")["deployed_version"] is None
    screen.confirm("Deploy first")
    expect(screen.work).to_contain_text("Deployed v1")
    expect(screen.work).not_to_contain_text("confirm its card")


def test_backfill_rebuild_and_roll_back(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    server.deploy(daily(), dt="2026-10-01")
    screen.visit("/pipelines/daily?view=deployed")

    screen.button("Backfill").click()
    screen.work.get_by_label("First partition").fill("soon")
    screen.button("Start").click()
    expect(screen.work.get_by_role("alert")).to_contain_text("must be a date like")
    screen.forgive("status of 400")
    screen.work.get_by_label("First partition").fill("2026-10-02")
    screen.button("Start").click()
    expect(screen.work).to_contain_text("Last backfill: 2 Completed")

    server.deploy(daily("sum(-amount)"), dt="2026-10-01")
    expect(screen.work).to_contain_text("2 partitions hold the old logic")
    screen.button("Rebuild").click()
    expect(screen.work).not_to_contain_text("the old logic")
    server.settle()
    assert server.rows("SELECT sum(total) FROM daily") == [["-23.75"]]

    screen.press("Versions")
    screen.button("Roll back").click()
    expect(screen.card("back to version 1").get_by_role("deletion")).to_contain_text("-amount")
    screen.confirm("back to version 1")
    expect(screen.work).to_contain_text("Deployed v3")

    editor = Editor(screen)
    editor.work.locator("#version-2 summary").first.click()
    screen.press("Edit from this version")
    expect(editor.sql()).to_contain_text("-amount")
    editor.answer(agrees=True)
    screen.press("Discard")
    expect(editor.sql()).to_contain_text("sum(amount)")
    editor.choose("Delete")
    screen.press("Delete the pipeline")
    expect(screen.page).to_have_url(f"{server.url}/")
    screen.forgive("status of 404")  # a refresh may come before Home does
    assert server.call("list_pipelines")["pipelines"] == []


def test_a_refresh_keeps_an_open_form_and_an_expanded_row(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    server.deploy(daily(), dt="2026-10-01")
    screen.visit("/pipelines/daily?view=runs")
    screen.work.locator("#runs summary").click()
    screen.button("Run").click()
    day = screen.work.get_by_label("run.dt")
    day.fill("half typ")

    server.run("daily", dt="2026-10-02")

    expect(screen.work.locator("#runs details")).to_have_count(2)
    expect(screen.work.locator("#runs details[open]")).to_contain_text("System")
    expect(day).to_have_value("half typ")
    expect(day).to_be_focused()


def test_cancelling_a_run_and_a_backfill(server, screen):
    server.upload("sizes", "n,x\n1000000000000,1\n2000000000000,1\n", partition_by="n")
    sql = "SELECT count(*) AS found FROM range({{ run.n }}) WHERE hash(range) = 1"
    server.deploy(pipeline("slow", sql, ["sizes"]), n=1)
    screen.visit("/pipelines/slow?view=runs")

    screen.button("Backfill").click()
    screen.button("Start").click()
    expect(screen.work).to_contain_text("0 of 2 runs ended")
    screen.button("Cancel").first.click()
    expect(screen.work).to_contain_text("1 of 2 runs ended")
    screen.button("Cancel backfill").click()
    expect(screen.work).to_contain_text("Last backfill: 2 Cancelled")
