from playwright.sync_api import expect

from tests.browser.app_types import create
from tests.harness import ORDERS, HttpClient, refused
from tests.people.team import PASSWORD


def test_the_model_keys_notifications_and_the_audit_log(provider, server, screen):
    work = screen.work
    screen.follow("Settings")
    provider.will_fail(401, "The key is wrong")
    screen.press("Test the connection")
    expect(work.get_by_role("alert")).to_contain_text("key")
    provider.will_reply("OK")
    screen.press("Test the connection")
    expect(work).to_contain_text("The model answered in")
    screen.check_accessibility()

    screen.follow("Keys")
    screen.press("Create a key")
    work.get_by_label("Name").fill("<b>bot</b>")
    screen.page.keyboard.press("Enter")
    secret = work.get_by_role("dialog", name="The new key").locator("code")
    bot = HttpClient(server.url, secret.inner_text())
    screen.press("Done")
    with bot.http:
        assert bot.rows("SELECT 1") == [[1]]
        screen.press("Revoke <b>bot</b>")
        screen.check_accessibility()
        screen.press("Revoke")
        expect(work).to_contain_text("No keys yet")
        with refused("UNAUTHENTICATED"):
            bot.rows("SELECT 1")

    screen.follow("Notifications")
    hook = server.call("create_webhook", name="inbox", dataset="told")
    work.get_by_label("Webhook URL").fill(server.url + hook["path_with_secret"])
    screen.press("Save")
    screen.press("Send a test message")
    expect(work).to_contain_text("The URL took the message")
    assert server.rows("SELECT count(*) FROM told") == [[1]]
    assert hook["secret"] not in screen.page.content()
    screen.check_accessibility()

    screen.follow("Audit log")
    work.get_by_label("Text to find").fill("revoke")
    screen.press("Find")
    expect(work.get_by_role("listitem")).to_contain_text(["<b>bot</b>"])
    expect(work.get_by_role("listitem")).to_have_count(1)
    screen.check_accessibility()
    screen.forgive(r"status of [45]0\d")


def test_the_chat_follows_along_and_a_page_catches_up_after_an_outage(provider, server, screen):
    page, sockets, line = screen.page, [], {"up": True}

    def carry(socket):
        sockets.append(socket)
        socket.connect_to_server() if line["up"] else socket.close()

    server.upload("orders", ORDERS)
    page.route_web_socket("**/ws/changes", carry)
    screen.visit("/apps")
    screen.say("/sql SELECT 'earlier' AS word")
    page.keyboard.press("Control+k")
    page.keyboard.type("orders\n")
    expect(screen.work).to_contain_text("Rows 1 to 4 of 4")
    expect(screen.log.get_by_role("cell")).to_have_text("earlier")
    provider.will_reply("Some orders.")
    screen.say("What is this?")
    expect(screen.log).to_contain_text("Some orders.")
    assert "orders" in provider.last_told()

    line["up"] = False
    sockets[-1].close()
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    server.upload("orders", "id,dt,amount\n5,2026-10-04,1\n", mode="append")
    line["up"] = True
    expect(screen.work).to_contain_text("Rows 1 to 5 of 5")
    expect(page.get_by_text("The connection is lost")).to_be_hidden()

    page.get_by_role("button", name="Account and theme").click()
    page.get_by_label("Dark").check()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(screen.work).to_contain_text("Rows 1 to 5 of 5")
    screen.check_accessibility()


def test_a_viewer_is_told_which_role_a_control_needs(server, screen):
    server.upload("lines", "sku,quantity,length_mm,width_mm,height_mm\na,1,100,100,100\n")
    create(server, "ship", "pallet_planner", "lines")
    viewer = {"name": "reader", "password": PASSWORD}
    server.call("create_user", role="viewer", **viewer)
    assert screen.page.request.post(
        f"{server.url}/login", form=viewer, headers={"Origin": server.url}
    ).ok
    needs = {
        "/datasets/lines/describe": ("editor", ["Upload", "Delete", "Save"]),
        "/settings/keys": ("admin", ["Create a key"]),
        "/apps/ship/settings": ("editor", ["Disable", "Delete", "Save query", "Save schedule"]),
    }
    for path, (role, labels) in needs.items():
        screen.visit(path)
        for button in map(screen.button, labels):
            expect(button).to_be_disabled()
            assert f"needs the {role} role" in button.get_attribute("title")
    expect(screen.button("Run")).to_be_enabled()
    screen.drop("orders.csv", ORDERS, onto=screen.work)
    expect(screen.page.get_by_text("Uploading needs the editor role.")).to_be_visible()
