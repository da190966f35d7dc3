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
    screen.press("Save")
    expect(screen.work.get_by_text("<b>Net</b> of tax")).to_be_visible()
    dataset = server.call("get_dataset", name="orders")
    assert (dataset["tier"], dataset["description"]) == ("Gold", "")
    assert dataset["column_descriptions"]["id"] == "Ours"

    screen.follow("Profile")
    expect(screen.work).to_contain_text("Unique by id")

    screen.follow("Sharing")
    with screen.page.expect_download() as download:
        screen.follow("CSV")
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

    screen.follow("Versions")
    screen.follow("Version 1")
    expect(screen.work.get_by_role("cell", name="7.25")).to_be_visible()
    screen.press("Restore version 1")
    expect(screen.card("Restore orders to version 1")).to_contain_text("1 row removed")
    assert server.call("get_dataset", name="orders")["version"] == 2
    screen.confirm("Restore orders")
    assert server.rows("SELECT sum(amount) FROM orders") == [["23.75"]]

    screen.follow("Home")
    server.call("delete_dataset", name="orders")
    screen.work.get_by_text("1 deleted dataset").click()
    screen.press("Restore orders")
    screen.confirm("Restore the deleted dataset")
    expect(screen.work.get_by_role("link", name="orders")).to_be_visible()


def fill(screen, **fields):
    for label, value in fields.items():
        screen.page.get_by_role("dialog").get_by_role("textbox", name=label).fill(value)


def test_a_webhook_shows_its_secret_once(server, screen):
    screen.visit("/sources")
    screen.press("Create a webhook")
    fill(screen, Name="shop", Dataset="events")
    screen.press("Create")
    expect(screen.work.get_by_role("link", name="events")).to_be_visible()
    address = screen.page.get_by_role("dialog").locator("code").last.inner_text()
    httpx.post(address, json={"n": 1}).raise_for_status()
    assert server.rows("SELECT n FROM events") == [[1]]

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
    screen.press("Load it anyway")
    eventually(lambda: server.call("get_dataset", name="orders")["rows"] == 8)
    screen.follow("orders")
    expect(screen.work).to_contain_text("File processor drop")
    screen.visit("/datasets/archive")
    expect(screen.work).to_contain_text("read in place")
