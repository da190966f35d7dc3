from playwright.sync_api import expect

from tests.people.team import PASSWORD


def test_an_admin_adds_a_reader_who_signs_in_and_is_later_disabled(server, screen):
    page = screen.page
    server.upload("salaries", "badge,salary\nzebra,10\n")
    screen.visit("/settings/users")
    screen.press("Add a user")
    form = page.get_by_role("dialog", name="Add a user")
    form.get_by_label("Name", exact=True).fill("sam")
    form.get_by_label("First password").fill(PASSWORD)
    server.call("create_user", name="zoe", role="viewer", password=PASSWORD)
    expect(screen.button("Change role: zoe")).to_be_attached()
    expect(form.get_by_label("First password")).to_be_focused()  # a refresh leaves the cursor
    screen.check_accessibility()
    screen.press("Add", form)
    screen.press("Change role: sam")
    form = page.get_by_role("dialog", name="Change role: sam")
    form.get_by_role("combobox").select_option("editor")
    screen.press("Save", form)
    expect(page.get_by_role("cell", name="Editor", exact=True)).to_be_visible()

    server.call("set_dataset_restricted", name="salaries", restricted=True)
    screen.visit("/datasets/salaries/sharing")
    screen.press("Name a reader")
    screen.press("Name as reader")
    expect(screen.button("Remove sam")).to_be_visible()
    screen.check_accessibility()

    page.context.clear_cookies()
    page.goto(f"{server.url}/datasets/salaries")
    page.get_by_label("Name", exact=True).fill("sam")
    for password in ("not the password", PASSWORD):
        page.get_by_label("Password").fill(password)
        screen.press("Sign in")
        if password != PASSWORD:
            expect(page.get_by_role("alert")).to_contain_text("name or the password is wrong")
            screen.check_accessibility()
    expect(screen.work).to_contain_text("zebra")
    server.call("set_dataset_reader", name="salaries", user="sam", reader=False)
    page.reload()
    expect(screen.work).to_contain_text("not one of its readers")
    expect(screen.work).not_to_contain_text("zebra")

    screen.visit("/account")
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("a password of my own")
    screen.press("Change password")
    expect(screen.work).to_contain_text("Your password is saved.")
    screen.check_accessibility()
    server.call("update_user", name="sam", enabled=False)
    expect(screen.button("Sign in")).to_be_visible()
    screen.forgive("401")
