import pytest
from playwright.sync_api import expect

from tests.harness import ORDERS, pipeline

pytestmark = pytest.mark.usefixtures("provider")

TOTALS = pipeline("totals", "SELECT dt, sum(amount) AS total FROM orders GROUP BY dt")


def test_attach_ask_confirm_both_cards_and_see_the_data(provider, server, screen):
    provider.will_call("preview_pipeline", **TOTALS)
    provider.will_call("create_pipeline", **TOTALS)
    provider.will_call("deploy_pipeline", name="totals")
    provider.will_reply("It is **there**.")

    screen.attach("Orders.csv", ORDERS)
    screen.say("Totals by day, please")
    expect(screen.card("Create pipeline totals")).to_contain_text("sum(amount) AS total")
    expect(screen.log.locator(".said").get_by_role("link")).to_have_text("orders")
    expect(screen.log.locator(".tool").get_by_role("cell", name="15.50")).to_be_visible()
    assert server.call("list_pipelines")["pipelines"] == []

    screen.confirm("Create pipeline totals")
    expect(screen.card("Deploy totals")).to_contain_text("+3 rows added")
    expect(screen.card("Deploy totals")).to_contain_text("orders version 1")
    screen.confirm("Deploy totals")
    expect(screen.log.locator(".reply strong")).to_have_text("there")
    expect(screen.work.locator(".node.pipeline")).to_contain_text("Completed")

    screen.box.fill("still typing")
    screen.cards.last.get_by_role("link", name="totals").click()
    expect(screen.work.get_by_role("cell", name="15.50")).to_be_visible()
    screen.page.go_back()
    expect(screen.work.get_by_role("heading", level=1)).to_have_text("Home")
    expect(screen.box).to_have_value("still typing")


def test_a_reload_keeps_the_card_which_can_be_declined_with_a_reason(provider, server, screen):
    server.upload("orders", ORDERS)
    provider.will_call("delete_dataset", name="orders")
    provider.will_reply("I will keep it.")
    screen.say("Tidy up")
    expect(screen.card("Delete dataset orders")).to_contain_text("Destructive")
    screen.box.fill("a draft")

    screen.page.reload()
    screen.card("Delete dataset orders").get_by_label("Reason").fill("Finance needs it")
    screen.button("Decline").click()

    expect(screen.log).to_contain_text("I will keep it.")
    expect(screen.cards).to_contain_text("Declined")
    expect(screen.button("Confirm")).to_have_count(0)
    expect(screen.box).to_have_value("a draft")
    assert "Finance needs it" in provider.last_told()
    assert server.call("get_dataset", name="orders")["rows"] == 4


def test_a_stale_card_says_what_moved(server, screen):
    server.upload("orders", ORDERS)
    server.save(TOTALS)
    screen.say("/deploy totals")
    expect(screen.card("Deploy totals")).to_be_visible()
    server.save(pipeline("totals", "FROM orders"))

    screen.confirm("Deploy totals")

    expect(screen.cards).to_contain_text("Stale")
    expect(screen.cards.get_by_text("saved Working version 2")).to_be_visible()
    assert server.call("get_pipeline", name="totals")["deployed_version"] is None


def test_the_second_half_of_a_double_click_confirms_nothing(server, screen):
    server.upload("orders", ORDERS)
    screen.say("/delete dataset orders")
    screen.button("Confirm").hover()
    screen.page.mouse.down(click_count=2)
    screen.page.mouse.up(click_count=2)
    screen.button("Decline").click()
    expect(screen.cards).to_contain_text("Declined")


def test_stop_ends_the_turn_and_keeps_what_was_said(provider, screen):
    provider.will_reply("Let me think at length", hang=True)
    screen.say("Go")
    expect(screen.log).to_contain_text("Let me think at length")

    screen.button("Stop").click()

    expect(screen.button("Stop")).to_be_hidden()
    screen.say("Again")
    expect(screen.log.locator(".reply")).to_have_text(["Let me think at length", "ok"])


def test_hostile_text_runs_no_script_and_makes_no_request(provider, server, screen):
    image = "<img src=/leak onerror=window.ran=1>"
    fetcher = "<p hx-get=/leak hx-trigger=load>"
    server.upload("odd", f"{image},b\n<script>window.ran=1</script>,{fetcher}\n")
    provider.will_call("query", sql=f"FROM odd -- {image}")
    provider.will_call("query", sql=f'SELECT "`{fetcher}`" FROM odd')
    provider.will_call("create_pipeline", **pipeline("p", "FROM odd", ["odd"], description=image))
    provider.will_reply(
        f"{image} ![a](/leak) [b](/leak) <{server.url}/leak> [c][d]\n\n[d]: /leak\n\n"
        f"| e |\n|--:|\n| {fetcher} |\n\nThe end"
    )
    asked = []
    screen.page.on("request", lambda request: asked.append(request.url))

    screen.say(image)
    screen.confirm("Create pipeline p")
    expect(screen.log).to_contain_text("The end")
    screen.page.get_by_role("link", name="Datasets").click()
    screen.work.get_by_role("link", name="odd").click()

    expect(screen.work.get_by_role("cell", name="<script>window.ran=1</script>")).to_be_visible()
    expect(screen.work.get_by_role("columnheader", name=image)).to_be_visible()
    expect(screen.log.locator(".reply")).to_contain_text("![a](/leak) [b](/leak)")
    expect(screen.log.locator(".reply td.number")).to_have_text(fetcher)
    assert screen.log.locator("a, img, script, [hx-get]").count() == 0
    assert screen.work.locator("img, script, [hx-get*=leak]").count() == 0
    assert screen.page.evaluate("window.ran") is None
    assert [url for url in asked if "leak" in url] == []
