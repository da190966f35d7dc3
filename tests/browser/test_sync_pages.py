import re

from playwright.sync_api import expect

from tests.harness import ORDERS
from tests.syncs.syncing import ITEMS, Syncing

ODD = "<img src=x>"


def shows_state(screen, state):
    expect(screen.work.locator("#sync-state")).to_have_text(state)


def stop(screen, choice):
    screen.press("Stop", screen.work)
    screen.page.get_by_role("radio", name=choice).check()
    screen.press("Stop the sync")
    shows_state(screen, "Stopped")


def test_a_sync_is_created_run_edited_recovered_and_deleted(screen, server, postgres):
    page, work = screen.page, screen.work
    postgres.execute(f'{ITEMS} CREATE TABLE "{ODD}" (line text)')
    server.call("create_connection", **postgres.connection())
    screen.visit("/syncs")
    expect(work).to_contain_text("No syncs yet")
    screen.follow("New sync")
    work.get_by_role("link", name="shop").click()
    screen.press("Create sync")
    expect(work.get_by_role("alert")).to_contain_text("Choose at least one table")
    expect(work.get_by_role("row", name=ODD)).to_contain_text("None: cannot upsert")
    page.get_by_label("Choose all").check()
    page.get_by_label("Dataset for items").fill("stock")
    server.upload("orders", ORDERS)  # the live refresh must leave the form as it is
    screen.press("Create sync")
    expect(work.get_by_role("alert")).to_contain_text(re.compile(f"{ODD}.* has no primary key"))
    expect(work.get_by_role("alert")).to_contain_text("use “Write: Append” if")
    screen.forgive("status of 4")
    screen.check_accessibility()
    page.get_by_role("checkbox", name=ODD).uncheck()
    screen.press("Create sync")

    shows_state(screen, "New")
    expect(screen.button("Pause")).to_have_attribute("title", re.compile("Only a running sync"))
    screen.press("Start")
    expect(work.get_by_role("row", name="stock")).to_contain_text("Following changes")
    postgres.execute("INSERT INTO items VALUES (4, 'washer', 0.01, 30)")
    expect(work.locator("#sync-metrics")).to_contain_text("4 Rows delivered")
    expect(work.locator("#sync-metrics")).to_contain_text(re.compile(r"(B|Bytes?) Retained log"))
    expect(screen.button("Delete")).to_be_disabled()
    screen.press("Pause")
    shows_state(screen, "Paused")
    screen.follow("Edit")
    screen.press("Save")  # with nothing changed, it can still be resumed
    screen.press("Resume")
    shows_state(screen, "Running")

    postgres.execute("ALTER TABLE items DROP COLUMN name; UPDATE items SET seen = 40")
    expect(work.locator("#sync-attention")).to_contain_text("name was dropped or renamed")
    expect(screen.button("Start")).to_be_disabled()
    screen.check_accessibility()
    screen.press("Ask the assistant", work)
    expect(screen.log).to_contain_text("Why is the sync from_shop failing")
    stop(screen, "Keep its position")
    expect(work.locator("#sync-metrics")).to_contain_text("4 Rows delivered")
    screen.press("Start")
    shows_state(screen, "Failed")
    stop(screen, "Clear its position")
    expect(work.locator("#sync-log")).to_contain_text("cleared its position")

    screen.follow("Edit")
    page.get_by_role("radio", name="Snapshots").check()
    page.get_by_label("Cursor of items").select_option("seen")
    page.get_by_label("Cron expression").fill("0 0 1 1 *")
    expect(work.locator("#next-times time")).to_have_count(5)
    page.get_by_label("Partition by Sync time").check()
    screen.press("Save")
    screen.press("Start")
    expect(work.get_by_role("row", name="stock")).to_contain_text("Copied")
    saved = server.call("get_sync", name="from_shop")["definition"]
    assert (saved["tables"][0]["cursor"], saved["schedule"]["cron"]) == ("seen", "0 0 1 1 *")
    assert server.call("get_dataset", name="stock")["partition_by"] == ["dt"]
    screen.follow("Syncs")
    expect(work.get_by_role("row", name="from_shop")).to_contain_text("Next at")
    screen.check_accessibility()
    screen.follow("from_shop")
    stop(screen, "Keep its position")
    screen.press("Delete")
    screen.press("Delete the sync")
    expect(work).to_contain_text("No syncs yet")
    screen.forgive("status of 404")  # a live refresh may still have asked for its page
    assert server.rows("SELECT count(*) FROM stock") == [[4]]


def test_datasets_go_to_a_target_and_an_unlisted_table_survives_an_edit(screen, server, postgres):
    page = screen.page
    postgres.execute(ITEMS)
    sync = Syncing(server, postgres, read_mode="snapshot_only")
    sync.once()
    screen.visit("/syncs?datasets&new")
    page.get_by_label("Key columns of items").fill("id")
    page.get_by_label("Target table for items").fill("sent")
    screen.check_accessibility()
    screen.press("Create sync")
    screen.press("Start")
    shows_state(screen, "Completed")
    assert sync.original("sent") == sync.original()

    postgres.execute("DROP TABLE items")
    screen.visit("/syncs/copy/edit")
    expect(screen.work.get_by_role("row", name="items")).to_contain_text("Not listed")
    expect(page.get_by_role("checkbox", name="items")).to_be_checked()
