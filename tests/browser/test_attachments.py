from playwright.sync_api import expect

from tests.harness import ORDERS, workbook


def test_a_repeated_file_is_appended_only_on_request(server, screen):
    server.upload("orders", ORDERS)
    screen.attach("orders.csv", ORDERS)
    screen.button("Append").click()
    expect(screen.chat).to_contain_text("loaded as version 1")
    expect(screen.button("Replace partitions")).to_have_count(0)
    screen.button("Append it again").click()
    expect(screen.chat).to_contain_text("4 rows added to orders")
    screen.forgive("409")


def test_a_suggested_rename_can_be_remembered(server, screen):
    server.upload("orders", ORDERS, partition_by="dt")
    screen.attach("orders.csv", "id,dt,<i>amount</i>\n9,2026-10-01,1\n")
    screen.button("Replace partitions").click()
    expect(screen.button("Rename this once")).to_be_visible()
    screen.button("Rename and remember").click()
    expect(screen.chat).to_contain_text("1 row put in orders")
    assert server.rows("SELECT id FROM orders ORDER BY id") == [[3], [4], [9]]
    saved = server.call("get_saved_options", name="orders")["options"]
    assert saved == {"renames": {"<i>amount</i>": "amount"}}
    screen.forgive("400")


def test_an_upsert_asks_for_its_keys(server, screen):
    server.upload("orders", ORDERS)
    screen.attach("orders.csv", "id,dt,amount\n1,2026-10-01,0\n")
    screen.button("Upsert").click()
    screen.button("keys").click()
    screen.page.keyboard.type("id")
    screen.page.keyboard.press("Enter")
    expect(screen.chat).to_contain_text("1 row merged into orders")
    assert server.rows("SELECT count(*), sum(amount) FROM orders") == [[4, "13.75"]]
    screen.forgive("400")


def test_a_sheet_is_chosen_with_one_click(server, screen):
    book = workbook(North="n\n1", South="n\n2\n3", Prices="sku\na")
    file = {"name": "sales.xlsx", "mimeType": "application/octet-stream", "buffer": book}
    screen.page.locator("input[type=file]").set_input_files(file)
    expect(screen.button("Prices")).to_be_visible()
    screen.button("South").last.click()
    expect(screen.chat).to_contain_text("2 rows in sales")
    assert server.rows("FROM sales") == [[2], [3]]
    screen.forgive("400")
