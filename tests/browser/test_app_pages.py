import re

from playwright.sync_api import expect

from tests.browser.app_types import create, example_types, page_types, run  # noqa: F401
from tests.browser.editor import rewrite

TEXTS = "text\nto be or not\nto be\n"


def definition(server, name):
    return server.call("get_app", name=name)["definition"]


def save(screen, button):
    screen.button(button).click()
    form = screen.work.locator("form", has=screen.button(button))
    expect(form.get_by_role("status")).to_have_text("Saved.")


def test_an_app_is_created_configured_run_and_deleted_by_hand(server, screen):
    server.upload("texts", TEXTS)
    page, work = screen.page, screen.work
    expect(work.locator(".node")).to_have_count(1)
    work.locator(".viewport").click(button="right", position={"x": 30, "y": 120})
    page.get_by_role("menuitem", name="New app").click()
    expect(work.get_by_role("heading", level=2)).to_have_text(["Logistics", "Testing", "Text"])
    screen.button("New Word Count app").click()
    form = page.get_by_role("dialog", name="New Word Count app")
    form.get_by_label("Name").fill("Words")
    form.get_by_label("Dataset").fill("texts")
    screen.check_accessibility()
    screen.button("Create").click()
    expect(page).to_have_url(re.compile("/apps/words/settings$"))
    rows = work.get_by_role("group", name="Preview of texts")
    expect(rows).to_contain_text("to be or not")

    sql = work.locator("sql-editor [contenteditable]")
    rewrite(sql, "SELECT nope FROM inputs.texts")
    screen.button("Preview").click()
    expect(work.locator("#query-1-rows")).to_contain_text("nope")
    rewrite(sql, "SELECT upper(text) AS text FROM inputs.texts")
    sql.press("Control+Enter")
    expect(rows).to_contain_text("TO BE OR NOT")
    work.get_by_label("Top").fill("2")
    save(screen, "Save settings")  # its refresh must leave the draft alone
    work.get_by_label("Cron expression").fill("never")
    screen.button("Save schedule").click()
    expect(work.locator("#schedule").get_by_role("alert")).to_contain_text("cron")
    screen.forgive("400|422")
    work.get_by_label("Cron expression").fill("0 6 * * *")
    expect(work.locator("#next-times time")).to_have_text([re.compile("06:00$")] * 5)
    screen.check_accessibility()
    save(screen, "Save schedule")
    expect(work).to_contain_text("next run")
    save(screen, "Save query")
    work.get_by_label("Trigger on update").first.uncheck()
    save(screen, "Save inputs")
    assert definition(server, "words") == {
        "name": "words",
        "type": "word_count",
        "inputs": [{"alias": "texts", "dataset": "texts", "trigger_on_update": False}],
        "input_queries": [{"name": "texts", "sql": "SELECT upper(text) AS text FROM inputs.texts"}],
        "settings": {"top": 2},
        "schedule": {"cron": "0 6 * * *", "time_zone": "UTC"},
        "enabled": True,
    }
    expect(work.get_by_label("Trigger on update").first).not_to_be_checked()
    server.upload("more", TEXTS)
    work.get_by_text("Bind another dataset").click()
    work.get_by_label("Dataset", exact=True).last.fill("more")
    save(screen, "Save inputs")
    screen.press("Remove more")
    expect(screen.button("Remove texts")).to_have_count(0)
    assert [each["dataset"] for each in definition(server, "words")["inputs"]] == ["texts"]
    server.upload("texts", "text\nbe quick\n", mode="append")
    expect(rows).to_contain_text("BE QUICK")

    screen.button("Run").click()
    screen.follow("Result")
    work.get_by_label("Word", exact=True).fill("be")  # the manual's screen
    expect(work.locator("output")).to_have_text("3 times")
    expect(page).to_have_url(re.compile(r"\?word=be$"))
    screen.check_accessibility()
    work.get_by_role("link", name="app_words_words").click()
    work.get_by_role("link", name="words", exact=True).first.click()

    screen.button("Disable").click()
    expect(screen.button("Run")).to_be_disabled()
    screen.button("Delete").click()
    screen.button("Delete the app").click()
    expect(page).to_have_url(re.compile("/apps$"))
    expect(work).to_contain_text("Ready-made applications")
    page.go_back()
    expect(work).to_contain_text("App not found")
    screen.forgive("404")
    assert server.call("list_apps")["apps"] == []


def test_settings_of_every_kind_keep_their_types(server, screen):
    server.upload("texts", TEXTS)
    screen.visit("/apps")
    screen.button("New Varied app").click()
    form = screen.page.get_by_role("dialog", name="New Varied app")
    for label, value in {"Name": "v", "Dataset": "texts", "Owner": "007"}.items():
        form.get_by_label(label).fill(value)
    screen.button("Create").click()
    settings = screen.work.locator("#settings")
    settings.get_by_label("Loud").select_option("Yes")
    settings.get_by_label("Shade").select_option("blue")
    settings.get_by_label("Ratio").fill("")
    settings.get_by_label("Tags").fill("x, y")
    screen.button("Save settings").click()
    expect(settings.get_by_role("alert")).to_contain_text("Tags must be JSON")
    settings.get_by_label("Tags").fill('["x", "<y>"]')
    server.call("configure_app", name="v", settings={"owner": "someone else"})
    save(screen, "Save settings")

    expected = {"loud": True, "shade": "blue", "ratio": None, "tags": ["x", "<y>"]}
    assert definition(server, "v")["settings"] == expected | {"owner": "someone else"}
    expect(settings.get_by_label("Owner")).to_have_value("someone else")
    expect(settings.get_by_label("Shade")).to_have_value('"blue"')
    expect(settings.get_by_label("Tags")).to_have_value('["x", "<y>"]')


def test_a_paused_run_is_found_from_its_alert_and_abandoned_or_resumed(server, screen):
    server.upload("texts", TEXTS)
    server.upload("app_words_words", "a\n1\n")
    create(server, "words", "word_count", "texts")
    assert run(server, "words")["state"] == "Paused"
    expect(screen.work.locator(".node.app")).to_contain_text("Paused")
    screen.work.locator("#alerts").get_by_role("link", name="words").click()
    expect(screen.work.locator("#outputs")).to_contain_text("Not published yet")
    screen.work.get_by_role("link", name="Runs").click()
    expect(screen.work.locator("#runs .badge")).to_have_text(["Paused"])
    screen.check_accessibility()
    screen.button("Abandon publication").click()
    expect(screen.work.locator("#attention")).to_contain_text("Run 1 failed")

    screen.button("Run").click()
    expect(screen.work.locator("#attention")).to_contain_text("Another dataset is called")
    server.call("delete_dataset", name="app_words_words")
    screen.button("Resume publication").click()
    expect(screen.work.locator("#runs .badge")).to_have_text(["Succeeded", "Failed"])
    screen.follow("Result")
    expect(screen.work.get_by_label("Word", exact=True)).to_be_visible()


def test_only_a_screens_own_files_are_served_and_only_after_sign_in(server):
    folder = "/app-types/pallet_planner/screen"
    assert "javascript" in server.http.get(f"{folder}/screen.js").headers["content-type"]
    assert server.http.get(f"{folder}/screen.js", headers={"Authorization": ""}).status_code == 401
    for path in (f"{folder}/..%2Fapp.py", f"{folder}/", "/app-types/echo/screen/screen.js"):
        assert server.http.get(path).status_code == 404
