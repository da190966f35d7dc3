from playwright.sync_api import expect

from tests.harness import ORDERS
from tests.scripted_provider import ScriptedProvider


def test_slash_commands_work_with_no_model(server, screen):
    server.upload("orders", ORDERS)
    expect(screen.chat).to_contain_text("Slash commands work without one")

    screen.box.press_sequentially("/d")
    expect(screen.chat.get_by_role("option")).to_have_count(5)
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        screen.box.press(key)
    expect(screen.box).to_have_value("/datasets ")
    screen.box.press("Enter")
    expect(screen.log.get_by_role("row", name="orders 4 1 Bronze")).to_be_visible()

    screen.box.fill("/create big SELECT id")
    screen.box.press("Shift+Enter")
    screen.box.press_sequentially("FROM orders")
    screen.box.press("Enter")
    screen.confirm("Create pipeline big")
    screen.say("/deploy big")
    screen.confirm("Deploy big")
    expect(screen.log).to_contain_text("wrote 4 rows to big")

    screen.say("hello")
    screen.button("Choose a provider").click()
    expect(screen.page.get_by_role("dialog")).to_contain_text("sample rows")


def test_choosing_a_model(screen):
    with ScriptedProvider() as provider:
        screen.button("Model none").click()
        menu = screen.page.get_by_role("dialog")
        menu.get_by_text("Another model").click()
        menu.get_by_label("litellm name").fill("openai/scripted")
        menu.get_by_label("Endpoint").fill(provider.url)
        menu.get_by_label("Key (optional)").fill("sk-unused-in-tests")
        screen.button("Use this one").click()
        expect(screen.button("Model openai/scripted")).to_be_visible()
        expect(screen.chat.get_by_text("Choose a model")).to_have_count(0)
        assert provider.requests == []

        screen.say("hello")
        expect(screen.log.locator(".reply")).to_have_text("ok")


def test_earlier_conversations_reopen_and_an_unknown_one_starts_afresh(screen):
    screen.say("/sql SELECT 'first' AS word")
    expect(screen.log.get_by_role("cell")).to_have_text("first")
    screen.button("New conversation").click()
    screen.say("/sql SELECT 'second' AS word")
    expect(screen.log.get_by_role("cell")).to_have_text("second")

    screen.button("Earlier").click()
    screen.page.get_by_role("button", name="SELECT 'first'").click()
    expect(screen.log.get_by_role("cell")).to_have_text("first")

    screen.page.evaluate("sessionStorage.setItem('conversation', 'unknown')")
    screen.page.reload()
    screen.say("/sql SELECT 'third' AS word")
    expect(screen.log.get_by_role("cell")).to_have_text("third")


def test_a_lost_connection_shows_heals_and_loses_no_text(screen):
    sockets, line = [], {"up": True}

    def carry(socket):
        upstream = socket.connect_to_server()
        socket.on_message(lambda frame: line["up"] and upstream.send(frame))
        sockets.append(socket)

    screen.page.route_web_socket("**/ws/chat/**", carry)
    screen.visit("/")
    line["up"] = False
    screen.say("/sql SELECT 'swallowed' AS word")
    screen.page.route("**/api/*", lambda route: route.abort())
    sockets[-1].close()  # an earlier one may be of the page that signing in opened
    expect(screen.page.get_by_text("The connection is lost")).to_be_visible()
    screen.box.fill("typed meanwhile")

    line["up"] = True
    screen.page.unroute("**/api/*")
    expect(screen.box).to_have_value("/sql SELECT 'swallowed' AS word\ntyped meanwhile")
    expect(screen.page.get_by_text("The connection is lost")).to_be_hidden()
    screen.say("/sql SELECT 'healed' AS word")
    expect(screen.log.get_by_role("cell")).to_have_text("healed")
    screen.forgive("ERR_FAILED")


def test_an_edit_on_a_card_outlasts_a_lost_connection(server, screen):
    sockets = []
    screen.page.route_web_socket(
        "**/ws/chat/**", lambda socket: (socket.connect_to_server(), sockets.append(socket))
    )
    screen.visit("/")
    screen.say("/create one SELECT 1 AS n")
    screen.press("Edit")
    screen.log.get_by_label("SQL of").fill("SELECT 2 AS n")

    screen.page.route("**/api/*", lambda route: route.abort())  # or it may heal unseen
    sockets[-1].close()
    expect(screen.page.get_by_text("The connection is lost")).to_be_visible()
    screen.page.unroute("**/api/*")
    expect(screen.page.get_by_text("The connection is lost")).to_be_hidden()
    screen.forgive("ERR_FAILED")

    expect(screen.log.get_by_label("SQL of")).to_have_value("SELECT 2 AS n")
    expect(screen.button("Confirm")).to_be_disabled()


def test_a_taken_name_asks_before_anything_is_written(server, screen):
    server.upload("orders", ORDERS)
    screen.attach("orders.csv", ORDERS.replace("2026-10", "2026-11"))
    expect(screen.button("Replace")).to_be_visible()
    assert server.call("get_dataset", name="orders")["version"] == 1
    screen.button("Append").click()
    expect(screen.chat).to_contain_text("4 rows added to orders")
    assert server.call("get_dataset", name="orders")["rows"] == 8

    screen.attach("orders.csv", ORDERS)
    screen.button("Replace").click()
    expect(screen.chat).to_contain_text("4 rows now in orders")
    assert server.call("get_dataset", name="orders")["rows"] == 4

    screen.attach("orders.csv", ORDERS)
    name = screen.chat.get_by_role("textbox", name="Dataset name")
    name.fill("more_orders")
    expect(screen.button("Replace")).to_have_count(0)
    name.press("Enter")
    expect(screen.work.get_by_role("button", name="Dataset more_orders")).to_be_visible()


def test_a_dropped_file_can_be_read_again_with_the_option_that_a_note_names(server, screen):
    screen.drop("Due dates.csv", "id,due\n1,03/04/2026\n2,05/06/2026\n", onto=screen.chat)

    screen.button("date_order").click()
    screen.chat.get_by_label("Date order").select_option("dmy")
    screen.button("Read again").click()

    expect(screen.button("date_order")).to_have_count(0)
    expect(screen.chat.get_by_text("2 rows in")).to_be_visible()
    assert server.rows("SELECT due FROM due_dates ORDER BY id") == [["2026-04-03"], ["2026-06-05"]]


def test_signing_out_and_in_again(server, screen):
    screen.page.get_by_role("button", name="Account and theme").click()
    screen.button("Sign out").click()
    screen.page.get_by_text("First time, or locked out?").click()
    screen.page.get_by_label("admin key").fill(server.key)
    screen.button("Use the token").click()
    expect(screen.work).to_contain_text("No datasets yet")
