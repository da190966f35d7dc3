import os
import random
import time
from unittest.mock import Mock

import pytest

from core.sources.folders import arrival, watcher
from core.sources.folders.tables import feeding
from tests.faults.processes import serving
from tests.harness import Engine, HttpClient, Served, eventually, pipeline, refused


class Inbox:
    """A watched folder, and the processor `feed` that loads it into `t`."""

    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    def watch(self, **fields):
        wanted = {"name": "feed", "folder": str(self.folder), "dataset": "t", "settle_seconds": 0.1}
        self.client.call("create_file_processor", **wanted | fields)

    def put(self, name, text):
        """In one step, or a pause between opening and writing would pass for an empty file."""
        (whole := self.folder.parent / "being-written").write_text(text)
        whole.replace(self.folder / name)

    def details(self):
        return self.client.call("get_file_processor", name="feed")

    def settled(self):
        """The error code of each file that was set aside."""
        eventually(lambda: not self.details()["waiting"])
        return {
            each["name"]: each["error"]["code"] for each in self.details()["files"] if each["error"]
        }

    def values(self):
        return [n for [n] in self.client.rows("SELECT n FROM t ORDER BY n")]

    def alerts(self):
        return self.client.call("list_alerts")["alerts"]


@pytest.fixture
def inbox(tmp_path):
    """The data folder lies inside the allowed one."""
    (folder := tmp_path / "allowed" / "inbox").mkdir(parents=True)
    with Engine(folder.parent / "data", allowed_folders=str(folder.parent), upload_mb=1) as engine:
        yield Inbox(engine, folder)


def test_files_load_once_in_the_order_of_their_dates_and_stay_untouched(inbox):
    for day in (3, 1, 2):
        inbox.put(f"Stock_2026-10-0{day}.CSV", f"k,n\n0,{day}\n{day},{day}\n")
    for name in (".stock_1.csv", "~$stock_1.csv", "stock_1.csv.part", "other.csv"):
        inbox.put(name, "k,n\n9,9\n")
    (inbox.folder / "stock_folder").mkdir()
    os.mkfifo(inbox.folder / "stock_pipe")
    before = {path: path.stat().st_ctime_ns for path in inbox.folder.iterdir()}
    inbox.watch(pattern="*stock_*", mode="upsert", keys=["k"])
    assert (inbox.settled(), inbox.values()) == ({}, [1, 2, 3, 3])
    assert {path: path.stat().st_ctime_ns for path in inbox.folder.iterdir()} == before

    inbox.client.deploy(pipeline("copy", "FROM t", ["t"]))
    inbox.client.restart()
    (inbox.folder / "Stock_2026-10-01.CSV").touch()
    inbox.put("stock_2026-10-04.csv", "k,n\n4,4\n")
    assert (inbox.settled(), inbox.values()) == ({}, [1, 2, 3, 3, 4])
    dataset = inbox.client.call("get_dataset", name="t")
    assert (dataset["version"], dataset["updated_by"]) == (4, "file processor feed")
    assert len(inbox.client.runs("copy")) == 2


def test_a_file_that_is_being_written_waits_and_holds_back_later_ones(inbox, monkeypatch):
    inbox.put("a_20261001.csv", "n\n")
    inbox.put("a_20261002.csv", "n\n-1\n")
    clock = Mock(return_value=0)
    with monkeypatch.context() as slowed, (inbox.folder / "a_20261001.csv").open("a") as file:
        slowed.setattr(watcher, "time", Mock(monotonic=clock))
        inbox.watch(settle_seconds=0.1)
        for n in range(6):
            print(n, file=file, flush=True)
            clock.return_value += 0.04
            eventually(lambda looks=clock.call_count: clock.call_count >= looks + 2)
    assert inbox.settled() == {}
    loads = [(each["version"], each["rows"]) for each in inbox.details()["files"]]
    assert loads == [(2, 1), (1, 6)]


def test_a_bad_file_is_set_aside_and_can_be_retried_or_corrected(inbox):
    inbox.client.upload("t", "n\n0\n")
    inbox.put("1.csv", "n\nprivate\n")
    inbox.put("2.csv", "number\n2\n")
    inbox.put("3.csv", "n\n" + "3\n" * 10**6)
    inbox.put(os.fsdecode(b"\xff.csv"), "n\n4\n")
    inbox.watch()
    aside = {"1.csv": "VALUE_DOES_NOT_FIT", "2.csv": "COLUMN_MISMATCH", "3.csv": "LIMIT_EXCEEDED"}
    assert (inbox.settled(), inbox.values()) == (aside, [0, 4])
    [alert] = [each for each in inbox.alerts() if "private" in each["detail"]]
    assert alert["headline"] == "File processor feed set a file aside: VALUE_DOES_NOT_FIT."

    inbox.put("1.csv", "n\n1\n")
    inbox.client.call("save_options", name="t", renames={"number": "n"})
    inbox.client.call("retry_files", name="feed", file_name="2.csv")
    assert (inbox.settled(), inbox.values()) == ({"3.csv": "LIMIT_EXCEEDED"}, [0, 1, 2, 4])
    with refused("FILE_NOT_SET_ASIDE"):
        inbox.client.call("retry_files", name="feed", file_name="2.csv")

    (inbox.folder / "3.csv").unlink()
    assert inbox.client.call("retry_files", name="feed") == {"retrying": [], "forgotten": ["3.csv"]}
    assert (inbox.settled(), inbox.alerts()) == ({}, [])


def test_an_append_takes_a_new_export_of_the_same_name_but_doubles_no_row(inbox):
    inbox.watch()
    for text, aside, values in [
        ("n\n1\n", {}, [1]),
        ("n\n2\n", {}, [1, 2]),
        ("n\n2\n3\n", {"export.csv": "FILE_REWRITTEN"}, [1, 2]),
        ("n\n2\n", {}, [1, 2]),
    ]:
        inbox.put("export.csv", text)
        assert (inbox.settled(), inbox.values()) == (aside, values)
    inbox.put("copy.csv", "n\n1\n")
    assert inbox.settled() == {"copy.csv": "DUPLICATE_FILE"}
    inbox.client.call("retry_files", name="feed", allow_duplicate=True)
    assert (inbox.settled(), inbox.values(), inbox.alerts()) == ({}, [1, 1, 2], [])
    assert len(inbox.client.files()) == 3


def test_the_copy_of_an_old_file_does_not_overwrite_a_newer_one(inbox):
    inbox.watch(mode="overwrite")
    copy = {"a_20261001 (1).csv": "DUPLICATE_FILE"}
    for name, n, aside, value in [
        ("a_20261001.csv", 1, {}, 1),
        ("a_20261002.csv", 2, {}, 2),
        ("a_20261001 (1).csv", 1, copy, 2),
        ("a_20261003.csv", 1, copy, 1),
        ("a_20261003.csv", 3, copy, 3),
    ]:
        inbox.put(name, f"n\n{n}\n")
        assert (inbox.settled(), inbox.values()) == (aside, [value])


def test_no_link_leads_out_or_into_the_data_folder(inbox, tmp_path):
    (tmp_path / "outside.csv").write_text("n\n1\n")
    (inbox.folder.parent / "inside.csv").write_text("n\n2\n")
    data = inbox.client.settings.data
    for target in (tmp_path / "outside.csv", data / "secret.key", inbox.folder / "../inside.csv"):
        (inbox.folder / target.name).symlink_to(target)
    (inbox.folder / "out").symlink_to(tmp_path)
    for folder in (tmp_path, data, inbox.folder / "out", inbox.folder / "../.."):
        with refused("PATH_NOT_ALLOWED"):
            inbox.watch(folder=str(folder))
    inbox.watch()
    aside = dict.fromkeys(["outside.csv", "secret.key"], "PATH_NOT_ALLOWED")
    assert (inbox.settled(), inbox.values()) == (aside, [2])

    inbox.folder.rename(inbox.folder.with_name("old"))
    inbox.folder.symlink_to(tmp_path)
    eventually(lambda: (inbox.details()["problem"] or {}).get("code") == "PATH_NOT_ALLOWED")


def test_a_missing_folder_alerts_once_and_recovers(inbox):
    inbox.watch()
    inbox.folder.rmdir()
    [alert] = eventually(inbox.alerts)
    time.sleep(0.2)
    assert (inbox.alerts(), inbox.details()["problem"]["code"]) == ([alert], "FILES_UNAVAILABLE")
    inbox.folder.mkdir()
    inbox.put("a.csv", "n\n1\n")
    assert (inbox.settled(), inbox.values(), inbox.alerts()) == ({}, [1], [])


def test_a_pause_stops_even_a_load_under_way_and_all_polling(inbox, monkeypatch):
    plan_load, look, looks = arrival.plan_load, watcher._Watcher.look, []

    def paused_meanwhile(*arguments):
        monkeypatch.setattr(arrival, "plan_load", plan_load)
        with inbox.client.workspace.catalog.write() as transaction:
            transaction.get(arrival.FileProcessor, 1).enabled = False
        return plan_load(*arguments)

    def looking(*arguments):
        looks.append(look(*arguments))
        return looks[-1]

    monkeypatch.setattr(arrival, "plan_load", paused_meanwhile)
    monkeypatch.setattr(watcher._Watcher, "look", looking)
    inbox.client.restart()
    inbox.put("a.csv", "n\n1\n")
    inbox.watch()
    eventually(lambda: any(looks) and looks[-1] is None)
    assert (inbox.details()["waiting"], inbox.client.files()) == (["a.csv"], set())

    inbox.client.call("set_file_processor_enabled", name="feed", enabled=True)
    assert (inbox.settled(), inbox.values()) == ({}, [1])
    with inbox.client.workspace.catalog.read() as session:
        assert (feeding(session, "t"), feeding(session, "other")) == (["feed"], [])
    inbox.client.call("delete_file_processor", name="feed")
    assert inbox.client.call("list_file_processors") == {"file_processors": []}
    eventually(lambda: looks[-1] is None)


def test_a_processor_that_could_not_work_is_refused(inbox):
    inbox.client.deploy(pipeline("made", "SELECT 1 AS n", []))
    inbox.watch(name="taken")
    for fields, code in [
        ({"name": "taken"}, "NAME_TAKEN"),
        ({"mode": "create"}, "INVALID_ARGUMENTS"),
        ({"mode": "upsert"}, "UPSERT_NEEDS_KEY"),
        ({"mode": "overwrite_partitions"}, "NOT_PARTITIONED"),
        ({"pattern": "../*"}, "INVALID_ARGUMENTS"),
        ({"folder": "inbox"}, "INVALID_ARGUMENTS"),
        ({"folder": str(inbox.folder / "nope")}, "FILES_UNAVAILABLE"),
        ({"dataset": "made"}, "DATASET_HAS_PRODUCER"),
    ]:
        with refused(code):
            inbox.watch(**fields)
    with refused("FILE_PROCESSOR_NOT_FOUND"):
        inbox.details()


def test_a_bad_files_values_are_as_restricted_as_its_dataset(tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    with Served(tmp_path / "data", allowed_folders=str(folder)) as server:
        server.upload("t", "n\n0\n")
        server.call("set_dataset_restricted", name="t", restricted=True)
        inbox = Inbox(server, folder)
        inbox.put("a.csv", "n\nprivate\n")
        inbox.watch()
        assert "private" in str(eventually(inbox.alerts))
        agent = HttpClient(server.url, server.call("create_key", name="k", scope="read")["key"])
        [told] = agent.call("list_alerts")["alerts"]
        assert "private" not in str(told)
        server.call("delete_file_processor", name="feed")
        assert inbox.alerts() == []


def test_each_file_loads_once_across_kills(tmp_path, monkeypatch):
    (folder := tmp_path / "inbox").mkdir()
    monkeypatch.setenv("SLUICEGATE_ALLOWED_FOLDERS", str(folder))
    chance = random.Random(5)
    for n in range(40):
        (folder / f"{n}.csv").write_text(f"n\n{n}\n")
    for wanted in (5, 15, 40):
        with serving(tmp_path / "data") as server:
            inbox = Inbox(server, folder)
            if wanted == 5:
                inbox.watch(allow_duplicate=True)  # so that only its own record stops a repeat
            eventually(lambda: inbox.details()["loaded"] >= wanted)  # noqa: B023
            time.sleep(chance.uniform(0, 0.02))
            if wanted == 40:
                assert (inbox.settled(), inbox.values()) == ({}, list(range(40)))
