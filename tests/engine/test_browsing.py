import json
import random
from datetime import datetime, timedelta

import pytest

from core.datasets.upload import ReceivedFile
from tests.harness import ORDERS, pipeline, refused


@pytest.mark.parametrize("descending", [False, True])
def test_sorted_pages_hold_each_row_once_however_many_tie(engine, descending):
    pick = random.Random(7).choice
    rows = [[n, pick([None, 1, 2, 3]), pick([None, "a", "b"])] for n in range(47)]
    named = [dict(zip(("n", 'ti"e', "part"), row, strict=True)) for row in rows]
    engine.upload("t", json.dumps(named), partition_by="part")
    engine.upload("t", json.dumps(named[:5]), mode="append")
    asked = {"name": "t", "version": 1, "sort": 'ti"e', "descending": descending, "page_size": 10}

    pages = [engine.call("browse_dataset", page=page, **asked) for page in range(1, 6)]

    sign = -1 if descending else 1
    expected = sorted(rows, key=lambda row: (row[1] is None, sign * (row[1] or 0), row[0]))
    assert [row for page in pages for row in page["rows"]] == expected
    assert engine.call("browse_dataset", page=99, **asked) == pages[-1]


def test_each_partition_leads_to_just_its_rows(engine):
    values = [None, "", "NULL", "a/b", "it's", "{{ run.x }}"]
    rows = [{"text": text, "n": n} for text in values for n in (9, 10, 10)]
    engine.upload("t", json.dumps(rows), partition_by="n,text")

    partitions = engine.call("list_partitions", name="t")["partitions"]

    assert [each["values"]["n"] for each in partitions] == [10] * 6 + [9] * 6
    for each in partitions:
        found = engine.call("browse_dataset", name="t", partition=each["values"])["rows"]
        assert found == [[each["values"]["text"], each["values"]["n"]]] * each["rows"]


def test_a_preview_shows_the_files_own_rows_and_stores_nothing(engine):
    engine.upload("orders", ORDERS)
    files = engine.files()

    def preview(**options):
        with engine.workspace.store.draft() as path:
            path.write_text("id,dt,amount\n1,2026-10-01,3\n")
            file = ReceivedFile(path)
            return engine.call("preview_upload", file=file, dataset="orders", **options)

    found = preview(mode="upsert", keys="id")
    assert (found["rows"], found["total_rows"]) == ([[1, "2026-10-01", "3.00"]], 1)
    with refused("NAME_TAKEN"):
        preview()
    assert engine.files() == files
    assert engine.call("get_dataset", name="orders")["version"] == 1


def test_a_schedules_next_times_are_in_its_own_zone(engine):
    found = engine.call("preview_schedule", cron="30 6 * * 1", time_zone="Asia/Kolkata")["times"]
    times = list(map(datetime.fromisoformat, found))
    assert {f"{time:%a %H:%M%z}" for time in times} == {"Mon 06:30+0530"}
    assert times[-1] - times[0] == timedelta(weeks=4)


def test_a_page_deep_in_large_files_holds_the_rows_at_its_place(engine):
    engine.deploy(
        pipeline("t", "SELECT range AS file_row_number FROM range(130020)", [], mode="append")
    )
    engine.call("start_run", pipeline="t")
    engine.settle()
    stored = [[n] for n in range(130_020)] * 2
    for page in (1, 1230, 1301, 1302, 2560, 2601):
        found = engine.call("browse_dataset", name="t", page=page, page_size=100)
        assert found["rows"] == stored[(page - 1) * 100 : page * 100]


def test_pages_run_on_from_file_to_file(engine):
    chance = random.Random(3)
    rows = [{"n": n, "part": chance.randrange(9)} for n in range(40)]
    engine.upload("t", json.dumps(rows), partition_by="part")
    stored = engine.rows("FROM t")
    for size in (1, 7, 40):
        numbers = range(1, -(-len(rows) // size) + 1)
        pages = [engine.call("browse_dataset", name="t", page=n, page_size=size) for n in numbers]
        assert [row for page in pages for row in page["rows"]] == stored


def test_some_columns_are_shown_in_the_order_of_one_that_is_not(engine):
    engine.upload("t", "a,b,c,d\n2,x,5,p\n1,y,6,q\n")
    found = engine.call("browse_dataset", name="t", sort="a", from_column=2, column_count=2)
    assert (found["rows"], len(found["all_columns"])) == ([["y", 6], ["x", 5]], 4)
    assert engine.call("browse_dataset", name="t", from_column=9)["rows"] == [["p"], ["q"]]
