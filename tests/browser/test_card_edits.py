import json

import pytest
from playwright.sync_api import expect

from tests.harness import ORDERS, pipeline

pytestmark = pytest.mark.usefixtures("provider")


def totals(amount="amount"):
    return pipeline("totals", f"SELECT dt, sum({amount}) AS revenue\nFROM orders\nGROUP BY dt")


def deploying(*pipelines):
    return "/deploy_changes " + json.dumps({"pipelines": pipelines})


def test_sql_is_edited_on_the_card_refused_mended_confirmed_and_undone(server, screen):
    server.upload("orders", ORDERS)
    server.deploy(totals())
    screen.say(deploying(totals("amount * 1.07")))
    card = screen.card("Deploy totals")
    expect(card.get_by_role("row", name="revenue")).to_contain_text("+7.0%")

    screen.press("Edit")
    sql = card.get_by_label("SQL of totals")
    expect(sql).to_have_value(totals("amount * 1.07")["stages"][0]["sql"])
    sql.fill("SELECT dt, sum(amont) AS revenue\nFROM orders GROUP BY dt")
    expect(screen.button("Confirm")).to_be_disabled()
    screen.press("Update the card")
    expect(card.get_by_role("alert")).to_contain_text("amont")
    expect(screen.button("Stop")).to_be_hidden()

    sql.fill(sql.input_value().replace("amont", "amount * 2"))
    sql.press("Control+Enter")
    expect(screen.cards.first).to_contain_text("Superseded")
    expect(card.get_by_role("row", name="revenue")).to_contain_text("+100.0%")
    screen.confirm("Deploy totals")
    expect(screen.log).to_contain_text("wrote 3 rows to totals")
    assert server.rows("SELECT sum(revenue) FROM totals") == [["47.50"]]

    screen.press("Undo")
    expect(screen.card("Undo change")).to_contain_text("\N{MINUS SIGN}50.0%")
    screen.confirm("Undo change")
    assert server.rows("SELECT sum(revenue) FROM totals") == [["23.75"]]


def test_run_values_are_asked_for_and_changed_on_the_card(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    server.save(pipeline("daily", "FROM orders WHERE dt = '{{ run.dt }}'", mode="append"))
    screen.say("/deploy daily")
    screen.log.get_by_label("run.dt").fill("2026-10-01")
    screen.press("Go on")
    card = screen.card("Deploy daily")
    expect(card).to_contain_text("+2 rows added")

    card.get_by_label("run.dt").fill("never")
    screen.press("Discard edits")
    expect(screen.button("Confirm")).to_be_enabled()
    card.get_by_label("run.dt").fill("2026-10-02")
    card.get_by_label("run.dt").press("Enter")
    expect(card).to_contain_text("+1 row added")
    screen.confirm("Deploy daily")
    expect(screen.log).to_contain_text("wrote 1 row to daily")
    assert server.rows("SELECT id FROM daily") == [[3]]


def test_an_edit_keeps_exact_numbers_and_can_bring_a_new_run_value(server, screen):
    exact = pipeline("exact", "SELECT '{{ run.id }}' AS id, '{{ run.code }}' AS code", [])
    values = {"run": {"id": 9007199254740993, "code": "10"}}
    asked = {"pipelines": [exact], "initial_run_context": values}
    screen.say(f"/deploy_changes {json.dumps(asked)}")
    screen.press("Edit")
    screen.log.get_by_label("SQL of").fill(
        "SELECT '{{ run.id }}' AS id, typeof({{ run.code }}) AS code, {{ run.n }} AS n"
    )
    screen.press("Update the card")
    screen.log.get_by_label("run.n").fill("7")
    screen.press("Update the card")
    expect(screen.cards).to_have_count(2)
    screen.confirm("deploy exact")
    expect(screen.log).to_contain_text("wrote 1 row")
    assert server.rows("FROM exact") == [["9007199254740993", "VARCHAR", 7]]


def test_several_pipelines_take_a_line_each_and_a_stale_card_comes_again(server, screen):
    server.upload("orders", ORDERS)
    server.deploy(totals())
    screen.say(deploying(totals("-amount"), pipeline("best", "FROM totals LIMIT 1", ["totals"])))
    card = screen.card("Deploy totals and best")
    expect(card.locator(".parts > * > summary")).to_contain_text(["200.0%", "+1 row"])
    expect(card.get_by_role("insertion")).to_have_count(0)
    card.locator(".parts summary").first.press("Enter")
    expect(card.get_by_role("insertion")).to_contain_text("sum(-amount)")

    server.save(totals("amount + 1"))
    screen.confirm("Deploy totals and best")
    expect(screen.cards).to_contain_text("admin saved Working version 2")
    screen.press("Propose again")
    screen.confirm("Deploy totals and best")
    expect(screen.log.locator(".outcome")).to_contain_text(["3 rows to totals", "1 row to best"])


def test_an_undo_that_cannot_restore_data_offers_the_rebuild(server, screen):
    server.upload("orders", ORDERS)
    server.deploy(totals())
    server.call("deploy_changes", pipelines=[totals("amount * 2")])
    server.settle()
    server.upload("orders", "id,dt,amount\n5,2026-10-04,1.25\n", mode="append")
    server.settle()

    screen.visit("/audit?contains=Deploy+`totals")
    screen.work.get_by_role("button", name="Undo change").first.click()
    expect(screen.card("Undo change")).to_contain_text("The data stays as it is")
    screen.press("Rebuild too")
    expect(screen.cards).to_have_count(2)
    screen.confirm("Undo change")
    expect(screen.log).to_contain_text("wrote 4 rows to totals")
    assert server.rows("SELECT sum(revenue) FROM totals") == [["25.00"]]


def test_a_chart_usage_and_what_is_open(provider, server, screen):
    server.upload("orders", ORDERS)
    provider.usage = {"prompt_tokens": 1200, "completion_tokens": 50, "total_tokens": 1250}
    provider.will_call("show_chart", kind="bar", x="id", y="amount", sql="FROM orders")
    screen.visit("/datasets/orders/versions")
    screen.say("Draw this")

    chart = screen.log.get_by_role("img", name="Bar chart of amount by id")
    expect(chart.locator("rect")).to_have_count(4)
    screen.log.get_by_text("Table", exact=True).click()
    expect(screen.log.get_by_role("cell", name="7.25")).to_be_visible()
    expect(screen.chat).to_contain_text("This turn: 2.5K tokens")
    assert "has open: dataset orders" in provider.last_sent()
