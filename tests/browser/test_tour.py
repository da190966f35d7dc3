import pytest
from playwright.sync_api import expect

from tests.harness import Served


@pytest.fixture
def server(tmp_path):
    with Served(tmp_path / "data", demo=True) as served:
        yield served


def test_the_whole_tour(server, screen):
    screen.button("Start the guided tour").click()
    expect(screen.chat.get_by_text("This tour is a replay of a recording")).to_be_visible()

    screen.box.fill("Something off the script")
    screen.box.press("Enter")
    expect(screen.log).to_contain_text("cannot answer that")
    expect(screen.box).to_have_value("Something off the script")

    screen.page.get_by_role("button", name="Which product categories").click()
    expect(screen.log.get_by_role("cell", name="Camping")).to_be_visible()
    screen.page.get_by_role("button", name="Keep a table of daily revenue").click()
    screen.confirm("Create pipeline daily_revenue")
    screen.confirm("Deploy daily_revenue")
    screen.page.get_by_role("button", name="Refunded orders").click()
    expect(screen.card("Update pipeline").get_by_role("insertion")).to_contain_text("refunded")
    screen.confirm("Update pipeline daily_revenue")
    screen.confirm("Deploy daily_revenue")

    expect(screen.chat.get_by_text("The tour is over")).to_be_visible()
    [[total]] = server.rows("SELECT sum(amount) FROM orders WHERE status <> 'refunded'")
    expect(screen.log.get_by_role("cell", name=total)).to_be_visible()
