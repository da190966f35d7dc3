import json

from playwright.sync_api import expect

from tests.databases import PASSWORD
from tests.syncs.syncing import Syncing


def test_from_the_empty_page_to_an_external_dataset(screen, server, postgres):
    postgres.execute("""CREATE TABLE "Order <b>lines" (id int PRIMARY KEY, price numeric(6,2));
                        INSERT INTO "Order <b>lines" VALUES (1, 9.99); CREATE TABLE notes (body text)""")
    work = screen.work
    screen.visit("/connections")
    screen.check_accessibility()
    screen.follow("PostgreSQL")
    typed = postgres.config | {"name": "shop", "password": "not the one"}
    for label, value in typed.items():
        work.get_by_label(label.capitalize(), exact=True).fill(str(value))
    work.get_by_text("More settings").click()
    work.get_by_label("Text columns").fill("notes.body\n")
    screen.check_accessibility()
    screen.press("Create", work)
    expect(work).to_contain_text("password authentication failed")

    screen.follow("Edit")
    work.get_by_label("Password").fill(PASSWORD)
    screen.press("Save", work)
    screen.press("Test", work)
    expect(work).to_contain_text("It answered: PostgreSQL 1")
    assert server.call("get_connection", name="shop")["config"]["text_columns"] == ["notes.body"]
    work.get_by_text("Order <b>lines").click()
    expect(work.get_by_role("row", name="price")).to_contain_text("DECIMAL(6,2)")
    expect(work.get_by_role("link", name="New sync")).to_have_attribute(
        "href", "/syncs?connection=shop&new"
    )
    screen.check_accessibility()
    work.get_by_label("Table name contains").fill("ORDER")
    screen.press("Discover", work)
    expect(work.get_by_text("No key")).to_have_count(0)
    screen.press("Query live: Order <b>lines")
    screen.press("Create", work)
    expect(work.get_by_role("heading", level=1)).to_contain_text("order_b_lines")
    postgres.execute('ALTER TABLE "Order <b>lines" ADD note text')
    screen.press("Refresh columns", work)
    expect(work).to_contain_text("3 columns")
    assert server.rows("FROM order_b_lines") == [[1, "9.99", None]]
    screen.check_accessibility()

    screen.visit("/connections")
    expect(work.get_by_role("row", name="shop")).to_contain_text("order_b_lines")
    screen.check_accessibility()

    bare = postgres.connection("second") | {"config": postgres.config | {"password": "wrong one"}}
    screen.say(f"/create_connection {json.dumps(bare)}")
    card = screen.card("Create the PostgreSQL connection")
    card.get_by_label("Password").fill(PASSWORD)
    screen.check_accessibility()
    screen.press("Confirm", card)
    expect(work.get_by_role("row", name="second")).to_be_visible()
    assert server.call("test_connection", name="second")["answer"]
    expect(screen.box).to_have_value("")
    expect(screen.log).not_to_contain_text("wrong one")

    Syncing(server, postgres, tables=["notes"], write_mode="append").command("start")
    screen.visit("/connections/shop/edit")
    work.get_by_label("Host", exact=True).fill("localhost")
    work.get_by_label("Password", exact=True).fill(PASSWORD)
    work.get_by_label("The same database has moved here").check()
    screen.check_accessibility()
    screen.press("Save", work)
    expect(work).to_contain_text(f"localhost:{postgres.server.port}")

    screen.follow("second")
    assert screen.faults == []
    screen.press("Delete", work)
    screen.press("Delete the connection", work)
    expect(work.get_by_role("row")).to_have_count(2)
    screen.forgive("404")  # a live refresh may ask once more for the deleted page
