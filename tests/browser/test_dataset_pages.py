import json

import httpx
import pytest
from playwright.sync_api import expect

from tests.harness import ORDERS, Served, eventually


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


@pytest.fixture
def server(tmp_path, folder):
    with Served(tmp_path / "data", allowed_folders=str(folder)) as served:
        yield served


def test_describe_profile_export_and_restrict(server, screen):
    server.upload("orders", ORDERS)
    server.call("describe_dataset", name="orders", description="To be removed")
    screen.visit("/datasets/orders/describe")
    screen.work.get_by_label("Tier").select_option("Gold")
    screen.work.get_by_label("Description").fill("")
    screen.work.get_by_label("amount").fill("<b>Net</b> of tax")
    server.call("describe_dataset", name="orders", columns=[{"name": "id", "description": "Ours"}])
    screen.check_accessibility()
    screen.press("Save")
    expect(screen.work.get_by_text("<b>Net</b> of tax")).to_be_visible()
    dataset = server.call("get_dataset", name="orders")
    assert (dataset["tier"], dataset["description"]) == ("Gold", "")
    assert dataset["column_descriptions"]["id"] == "Ours"

    screen.follow("Profile")
    expect(screen.work).to_contain_text("Unique by id")
    server.upload("orders", "id,dt,amount\n5,2026-10-04,1\n", mode="append")
    expect(screen.work).to_contain_text("5 rows in version 2")
    screen.check_accessibility()
    screen.follow("Lineage")
    expect(screen.work).to_contain_text("built from no other dataset")
    screen.check_accessibility()

    screen.follow("Sharing")
    expect(screen.work).to_contain_text("Stable URL")
    screen.check_accessibility()
    screen.press("Export")
    with screen.page.expect_download() as download:
        screen.follow("CSV")
    screen.page.keyboard.press("Escape")
    assert "2026-10-02,7.25" in download.value.path().read_text()
    screen.press("Restrict")
    screen.press("Restrict", within=screen.page.get_by_role("dialog"))
    expect(screen.button("Lift the restriction")).to_be_visible()
    assert server.call("get_dataset", name="orders")["restricted"]


def test_compare_view_and_restore_a_version_and_a_deleted_dataset(server, screen):
    server.upload("orders", ORDERS)
    server.upload("orders", ORDERS.replace("7.25", "7.26"), mode="overwrite")
    screen.visit("/datasets/orders/versions")
    screen.follow("Changes in version 2")
    expect(screen.work.get_by_role("row", name="23.75 23.76")).to_contain_text("+0.04%")
    screen.work.get_by_label("Key columns").fill("id")
    screen.press("Compare")
    expect(screen.work).to_contain_text("1 row changed")
    screen.check_accessibility()

    screen.follow("Versions")
    screen.follow("Version 1")
    expect(screen.work.get_by_role("cell", name="7.25")).to_be_visible()
    screen.press("Restore version 1")
    expect(screen.card("Restore orders to version 1")).to_contain_text("1 row removed")
    assert server.call("get_dataset", name="orders")["version"] == 2
    screen.confirm("Restore orders")
    assert server.rows("SELECT sum(amount) FROM orders") == [["23.75"]]

    screen.follow("Datasets")
    server.call("delete_dataset", name="orders")
    screen.follow("Deleted 1")
    screen.press("Restore orders")
    screen.confirm("Restore the deleted dataset")
    screen.follow("All 1")
    expect(screen.work.get_by_role("link", name="orders")).to_be_visible()


def test_rows_are_found_paged_sorted_and_narrowed_to_a_partition(server, screen):
    page, work = screen.page, screen.work
    notes = [None, "", "  ", "<img src=x>"]
    rows = [{"n": n, "part": f"p/{n % 2}", "<b>note</b>": notes[n % 4]} for n in range(120)]
    server.upload("items", json.dumps(rows), partition_by="part")
    server.upload("wide", json.dumps([{f"c{n}": n for n in range(120)}]))
    screen.follow("Datasets")
    work.get_by_label("Find datasets").press_sequentially("note")
    expect(work.get_by_role("link", name="wide")).to_have_count(0)
    expect(work.get_by_label("Find datasets")).to_be_focused()
    screen.check_accessibility()

    screen.follow("items")
    first = work.locator("#rows tbody td:first-child").first
    screen.follow("n")
    expect(work.locator("[aria-sort=ascending]")).to_contain_text("n")
    shown = work.locator("#rows tbody tr:nth-child(-n+4) td:last-child")
    expect(shown).to_have_text(["NULL", "empty", "blank (2)", "<img src=x>"])
    expect(first).to_have_css("text-align", "right")
    screen.check_accessibility()
    page.keyboard.press("Enter")  # the heading keeps the focus
    expect(first).to_have_text("119")
    screen.follow("Next page")
    expect(first).to_have_text("69")
    work.get_by_role("spinbutton", name="Page").fill("3")
    page.keyboard.press("Enter")
    expect(work).to_contain_text("Rows 101 to 120 of 120")
    server.upload("items", json.dumps([rows[0] | {"n": 500}]), mode="append")
    expect(work).to_contain_text("Rows 101 to 121 of 121")
    page.go_back()
    expect(first).to_have_text("70")
    expect(work.get_by_role("spinbutton", name="Page")).to_have_value("2")

    screen.follow("Partitions")
    expect(work.locator(".listing").get_by_role("row", name="p/0")).to_contain_text("61")
    screen.check_accessibility()
    screen.follow("Rows of part = p/1")
    expect(work).to_contain_text("Rows 1 to 50 of 60")

    screen.visit("/datasets/wide")
    screen.follow("Later columns")
    expect(first).to_have_text("50")
    work.get_by_label("Start at").select_option(label="c110")
    screen.press("Go")
    expect(work).to_contain_text("Columns 111 to 120 of 120")


def test_an_upload_is_corrected_before_and_after_it_is_stored(server, screen):
    dialog = screen.page.get_by_role("dialog", name="Upload a file")
    text = "zip;due\n10115;03/04/2026\n"
    screen.follow("Datasets")
    with screen.page.expect_file_chooser() as chooser:
        screen.press("Upload a file", within=screen.work.locator("header:has(form)"))
    chooser.value.set_files({"name": "Due.csv", "mimeType": "text/csv", "buffer": text.encode()})
    screen.press("date_order")
    screen.check_accessibility()
    expect(dialog.get_by_label("Date order")).to_be_focused()
    dialog.get_by_label("Date order").select_option("dmy")
    expect(dialog.get_by_role("cell", name="2026-04-03")).to_be_visible()
    assert server.call("list_datasets")["datasets"] == []
    screen.press("Upload", within=dialog)
    expect(dialog).to_contain_text("1 row in due, version 1")
    assert server.rows("FROM due") == [[10115, "2026-04-03"]]

    screen.press("As text: zip")
    expect(dialog.get_by_role("columnheader", name="zip")).to_contain_text("VARCHAR")
    screen.press("Upload", within=dialog)
    screen.press("Open the dataset")
    expect(screen.work.get_by_role("cell", name="10115")).to_be_visible()
    assert server.rows("FROM due") == [["10115", "2026-04-03"]]

    screen.drop("due.csv", "zip;due_on\n20095;05/06/2026\n", onto=screen.work)
    screen.press("Rename them")
    expect(dialog.get_by_role("cell", name="2026-06-05")).to_be_visible()
    screen.press("Upload", within=dialog)
    expect(dialog).to_contain_text("1 row added to due")
    screen.press("Done")
    expect(screen.work).to_contain_text("Rows 1 to 2 of 2")
    screen.forgive("400")


def test_upload_all_stops_at_a_taken_name_and_cancel_drops_the_rest(server, screen):
    dialog = screen.page.get_by_role("dialog", name="Upload a file")
    server.upload("c", "n\n1\n")
    with screen.page.expect_file_chooser() as chooser:
        screen.press("Upload", within=screen.work)
    chooser.value.set_files(
        [
            {"name": f"{name}.csv", "mimeType": "text/csv", "buffer": b"n\n2\n"}
            for name in ("skipped", "a", "b", "c", "dropped")
        ]
    )
    screen.press("Skip")
    expect(dialog.get_by_label("Dataset name")).to_have_value("a")
    screen.press("Upload all 4")
    expect(dialog.get_by_label("That dataset exists")).to_be_visible()
    dropped = screen.page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("(each) => each.items.add(new File(['n\\n2\\n'], 'later.csv'))")
    dialog.dispatch_event("drop", {"dataTransfer": dropped})
    screen.press("Skip")  # a file that came after "Upload all" was not asked for
    expect(dialog.get_by_role("cell", name="2")).to_be_visible()
    screen.press("Cancel")
    expect(dialog).to_be_hidden()
    stored = server.call("list_datasets")["datasets"]
    assert {each["name"]: each["rows"] for each in stored} == {"a": 1, "b": 1, "c": 1}


def fill(screen, **fields):
    for label, value in fields.items():
        screen.page.get_by_role("dialog").get_by_role("textbox", name=label).fill(value)


def test_a_webhook_shows_its_secret_once(server, screen):
    screen.visit("/settings/webhooks")
    screen.press("Create a webhook")
    fill(screen, Name="shop", Dataset="events")
    screen.press("Create")
    expect(screen.work.get_by_role("link", name="events")).to_be_visible()
    address = screen.page.get_by_role("dialog").locator("code").last.inner_text()
    httpx.post(address, json={"n": 1}).raise_for_status()
    assert server.rows("SELECT n FROM events") == [[1]]

    screen.check_accessibility()
    screen.press("Done")
    expect(screen.work).not_to_contain_text(address.rpartition("/")[2])
    screen.press("Remove shop")
    screen.press("Remove")
    expect(screen.work).to_contain_text("A webhook is a URL")


def test_a_file_that_was_set_aside_is_retried_and_files_are_registered(server, screen, folder):
    server.upload("orders", ORDERS)
    (folder / "again.csv").write_text(ORDERS)
    screen.visit("/sources")
    screen.press("Register files")
    fill(screen, Name="archive", File=str(folder / "*.csv"))
    screen.press("Register")
    screen.press("Done")
    screen.press("Watch a folder")
    fill(screen, Name="later", Folder=str(folder), Dataset="other", pattern="*.tsv")
    screen.press("Watch")
    expect(screen.work).to_contain_text("later feeds other")

    watched = {"folder": str(folder), "dataset": "orders", "settle_seconds": 0.1}
    server.call("create_file_processor", name="drop", **watched)
    expect(screen.work).to_contain_text("1 set aside")
    screen.visit("/settings/file-processors")
    screen.check_accessibility()
    screen.press("Load it anyway")
    eventually(lambda: server.call("get_dataset", name="orders")["rows"] == 8)
    screen.follow("orders")
    expect(screen.work).to_contain_text("File processor drop")
    screen.visit("/datasets/archive")
    expect(screen.work).to_contain_text("read in place")
