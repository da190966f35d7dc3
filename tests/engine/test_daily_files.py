import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets import upload
from core.datasets.loading import turns
from core.datasets.loading.name_dates import dataset_name_for, dates_in
from tests.harness import ORDERS, Engine, pipeline, refused, workbook

HEADER = "id,dt,amount\n"


@pytest.fixture
def shop(engine):
    engine.upload("orders", ORDERS, partition_by="dt")
    return engine


def append(client, text, name="orders.csv", **fields):
    return client.send_file("orders", name, text, mode="append", **fields)


def saved(client, name):
    return client.call("get_saved_options", name=name)["options"]


def test_only_the_files_partitions_are_replaced_and_trigger(shop):
    day = "dt = '{{ run.dt }}'"
    shop.deploy(pipeline("copy", f"FROM orders WHERE {day}", predicate=day), dt="2026-10-03")
    text = HEADER + "7,2026-10-01,1\n8,2026-10-09,1\n"
    assert shop.upload("orders", text, mode="overwrite_partitions")["rows_replaced"] == 2
    assert shop.rows("SELECT id FROM orders ORDER BY id") == [[3], [4], [7], [8]]
    days = [run["run_context"]["run"]["dt"] for run in shop.runs("copy")[1:]]
    assert days == ["2026-10-01", "2026-10-09"]


def test_a_partition_is_found_after_its_column_was_widened(engine):
    engine.upload("t", "k,v\n5,old\n6,old\n", partition_by="k")
    engine.upload("t", "k,v\n5,new\n5.5,new\n", mode="overwrite_partitions")
    assert engine.rows("FROM t ORDER BY k") == [["5.00", "new"], ["5.50", "new"], ["6.00", "old"]]


@pytest.mark.parametrize(
    ("text", "fields", "code"),
    [
        (ORDERS, {"mode": "upsert"}, "UPSERT_NEEDS_KEY"),
        (ORDERS, {"mode": "upsert", "keys": "nope"}, "COLUMN_NOT_FOUND"),
        (ORDERS, {"mode": "upsert", "keys": "dt"}, "DUPLICATE_KEYS"),
        (ORDERS, {"mode": "append", "keys": "id"}, "INVALID_ARGUMENTS"),
        (ORDERS, {"mode": "overwrite_partitions"}, "NOT_PARTITIONED"),
        (ORDERS, {"mode": "append"}, "DUPLICATE_FILE"),
        (ORDERS, {"mode": "append", "date_from_name": "id"}, "INVALID_ARGUMENTS"),
        (ORDERS, {"mode": "replace", "date_from_name": "DT"}, "INVALID_ARGUMENTS"),
        ("id,dt,sum\n", {"mode": "append", "remember": True, "delimiter": ","}, "COLUMN_MISMATCH"),
    ],
)
def test_a_refused_file_leaves_no_trace(engine, text, fields, code):
    engine.upload("orders", ORDERS)
    files = engine.files()
    with refused(code):
        engine.send_file("orders", "orders_20261003.csv", text, **fields)
    assert (engine.files(), saved(engine, "orders")) == (files, {})
    assert engine.call("get_dataset", name="orders")["version"] == 1


def test_an_upsert_keeps_its_keys_and_can_move_a_row_to_another_partition(shop):
    shop.upload("orders", HEADER + "1,2026-10-05,0\n", mode="upsert", keys="ID")
    result = shop.upload("orders", HEADER + "3,2026-10-02,0.125\n9,2026-10-02,0\n", mode="upsert")
    assert (result["rows"], result["rows_replaced"]) == (2, 1)
    assert shop.rows("SELECT id, day(dt), amount::DOUBLE FROM orders ORDER BY id") == [
        [1, 5, 0],
        [2, 1, 5.5],
        [3, 2, 0.125],
        [4, 3, 1],
        [9, 2, 0],
    ]


def test_concurrent_uploads_all_land_and_a_repeat_lands_once(server):
    def send(text, **fields):
        files = {"file": ("t.csv", text)}
        return server.http.post("/api/upload", data={"dataset": "t", **fields}, files=files)

    with ThreadPoolExecutor(6) as pool:
        upserts = pool.map(
            lambda n: send(f"k,v\n0,{n}\n{n},{n}\n", mode="upsert", keys="k"), range(1, 9)
        )
        assert [each.status_code for each in upserts] == [200] * 8
        repeats = pool.map(lambda _: send("k,v\n99,1\n", mode="append"), range(6))
        assert sorted(each.status_code for each in repeats) == [200] + [409] * 5
    assert server.rows("SELECT count(*), count(DISTINCT k) FROM t") == [[10, 10]]


@pytest.fixture
def overtaken(server, monkeypatch):
    """Arranges for another write to commit between an upload's plan and its transaction."""
    server.upload("orders", ORDERS)
    monkeypatch.setattr(turns, "_turns", type("NoTurns", (), {"setdefault": lambda *a: a[2]})())
    plan_load, writes = upload.plan_load, []

    def slow(*arguments):
        plan = plan_load(*arguments)
        if writes:
            writes.pop()()
        return plan

    monkeypatch.setattr(upload, "plan_load", slow)
    return writes.append


def test_an_overtaken_upsert_is_computed_again(server, overtaken):
    overtaken(lambda: append(server, HEADER + "9,2026-10-01,1\n"))
    server.upload("orders", HEADER + "9,2026-10-01,2\n", mode="upsert", keys="id")
    assert server.rows("SELECT amount FROM orders WHERE id = 9") == [["2.00"]]
    assert len(list(server.workspace.store.files.path.iterdir())) == 3


def test_a_repeat_is_also_noticed_in_the_transaction(server, overtaken):
    overtaken(lambda: append(server, HEADER + "9,2026-10-01,1\n"))
    with refused("DUPLICATE_FILE", "version 2"):
        append(server, HEADER + "9,2026-10-01,1\n")


def test_an_undone_upload_can_be_sent_again(shop):
    day = HEADER + "5,2026-10-09,1\n"
    append(shop, day)
    [entry, *_] = shop.call("list_audit_log")["changes"]
    shop.call("undo", change_id=entry["change_id"])
    assert shop.call("get_dataset", name="orders")["rows"] == 4
    append(shop, day)


def test_a_repeat_is_refused_for_as_long_as_its_rows_are_there(shop):
    day = HEADER + "5,2026-10-01,1\n5,2026-10-01,1\n6,,\n"
    assert append(shop, day)["notes"] == []
    shop.call("compact_dataset", name="orders")
    shop.restart()
    with refused("DUPLICATE_FILE", "as version 2, at 20"):
        append(shop, day, "another name.csv")

    shop.call("restore_version", name="orders", version=1)
    assert "as version 2" in append(shop, day)["notes"][0]
    shop.upload("orders", HEADER + "5,2026-10-01,1\n", mode="overwrite")
    assert "already had 1 row" in append(shop, day)["notes"][0]

    shop.call("restore_version", name="orders", version=1)
    with refused("DUPLICATE_FILE", "as version 1"):
        append(shop, ORDERS)
    append(shop, ORDERS, allow_duplicate=True)
    assert shop.call("get_dataset", name="orders")["rows"] == 8


@pytest.mark.parametrize(
    ("name", "days"),
    [
        ("orders_2026-10-03.csv", ["2026-10-03"]),
        ("20261003.csv", ["2026-10-03"]),
        ("store12_2026_10_03T0930 (1).csv.gz", ["2026-10-03"]),
        ("orders20261003235959.csv", ["2026-10-03"]),
        ("orders 25.10.2026.xlsx", ["2026-10-25"]),
        ("10252026.csv", ["2026-10-25"]),
        ("03-10-2026.csv", ["2026-03-10", "2026-10-03"]),
        ("2026-10-03_to_2026-10-04.csv", ["2026-10-03", "2026-10-04"]),
        ("2026-10-03_20261003.csv", ["2026-10-03"]),
        ("store_12_2026-10-03_09-30-00.csv", ["2026-10-03"]),
        ("2026-02-30.csv", []),
        ("invoice_120261003.csv", []),
        ("2026-10.csv", []),
    ],
)
def test_the_dates_in_a_name(name, days):
    assert list(map(str, dates_in(name, None))) == days


def test_each_days_file_is_offered_to_one_dataset():
    names = ["Orders 2026-10-03.csv", "20261004_orders.csv.gz", "20261003.csv", "run_20269999.csv"]
    assert list(map(dataset_name_for, names)) == ["orders", "orders", "_20261003", "run_20269999"]


def test_a_dataset_keeps_taking_its_date_from_the_name(engine):
    def load(name, text, mode="overwrite_partitions", **fields):
        return engine.send_file("stock", name, text, mode=mode, **fields)

    load("stock_2026-10-01.csv", "n\n1\n", "create", date_from_name="day")
    load("stock_20261002.csv", "n\n1\n", "append")
    load("stock_2026-10-01 fixed.csv", "n\n7\n")
    assert engine.rows("FROM stock ORDER BY day") == [[7, "2026-10-01"], [1, "2026-10-02"]]
    with refused("NO_DATE_IN_NAME"):
        load("stock.csv", "n\n1\n")
    with refused("AMBIGUOUS_DATE_IN_NAME", "`2026-03-10` or `2026-10-03`"):
        load("stock 03.10.2026.csv", "n\n3\n")

    load("stock 03.10.2026.csv", "n\n3\n", date_order="dmy")
    load("stock_2026-10-01.csv", "n\n")
    load("with its own dates.csv", "day,n\n2026-10-02,2\n")
    assert engine.rows("FROM stock ORDER BY day") == [[2, "2026-10-02"], [3, "2026-10-03"]]


def test_what_settled_the_first_file_settles_later_ones(engine):
    first = "Łódź;due;kg\nżółć;25/04/2026;1,5\n".encode("cp1250")
    engine.upload("t", first, encoding="cp1250", decimal_separator=",", last_line=2)
    assert saved(engine, "t") == {
        "encoding": "cp1250",
        "decimal_separator": ",",
        "date_order": "dmy",
    }
    later = "Łódź,due,kg\nżółć,03/04/2026,1.613\nżółć,04/04/2026,2\n"
    assert (
        "saved `encoding`" in engine.upload("t", later.encode("cp1250"), mode="append")["notes"][-1]
    )
    for encoding in ("utf-8", "utf-16"):
        text = "Łódź,due,kg\nżółć,04/26/2026,2.50\n".encode(encoding)
        assert "did not fit" in engine.upload("t", text, mode="append")["notes"][-1]
    engine.upload("t", "Łódź,due,kg\nżółć,05/06/2026,3\n", mode="append", date_order="mdy")
    assert engine.rows("SELECT DISTINCT * REPLACE (kg::DOUBLE AS kg) FROM t ORDER BY due") == [
        ["żółć", "2026-04-03", 1613],
        ["żółć", "2026-04-04", 2],
        ["żółć", "2026-04-25", 1.5],
        ["żółć", "2026-04-26", 2.5],
        ["żółć", "2026-05-06", 3],
    ]
    assert saved(engine, "t")["date_order"] == "dmy"
    engine.upload("t", "x\n1\n", mode="replace")
    assert saved(engine, "t") == {}


@pytest.mark.parametrize("fields", [{}, {"date_from_name": "day"}])
def test_a_file_with_its_own_date_keeps_it_or_is_told_its_real_fault(engine, fields):
    def load(text):
        return engine.send_file("t", "t_20261002.csv", text, mode="append", **fields)

    engine.send_file("t", "t_20261001.csv", "qty\n1\n", date_from_name="day")
    load("qty,day\n2,2026-05-05\n")
    assert engine.rows("FROM t") == [[1, "2026-10-01"], [2, "2026-05-05"]]
    with refused("VALUE_DOES_NOT_FIT", "`many`"):
        load("qty,day\nmany,2026-05-05\n")
    with refused("COLUMN_MISMATCH", "The dataset has no column `n`."):
        load("n,day\n3,2026-05-05\n")


def test_a_header_line_past_any_file_is_refused(engine):
    with refused("INVALID_ARGUMENTS", "header_line"):
        engine.upload("t", "n\n1\n", header_line=10**30)


def test_a_header_is_no_row_of_a_dataset_whose_first_file_had_none(engine):
    engine.upload("t", "a,b\n", header_line=0)
    engine.upload("t", "column_1,column_2\nc,d\n", mode="append")
    assert engine.rows("FROM t") == [["a", "b"], ["c", "d"]]


def test_later_workbooks_are_read_at_the_saved_sheet(engine):
    def load(content, **fields):
        return engine.send_file("t", "t_2026-10-03.xlsx", content, mode="append", **fields)

    book = workbook(Returns="n\n1", Sales="n\n2")
    load(book, sheet="Sales", date_from_name="day")
    with refused("DUPLICATE_FILE"):
        load(book)
    load(book, sheet="Returns")
    assert "`sheet` (Sales)" in load(workbook(Returns="n\n9", Sales="n\n3"))["notes"][-1]
    with refused("INVALID_ARGUMENTS", "no sheet `Sales`"):
        load(workbook(Returns="n\n9"))
    load(gzip.compress(b'{"n": 4}\n'))
    assert engine.rows("SELECT n FROM t WHERE day = '2026-10-03' ORDER BY n") == [
        [1],
        [2],
        [3],
        [4],
    ]


def test_a_rename_is_saved_only_when_asked_and_can_be_forgotten(shop):
    def load(header, **fields):
        return shop.upload("orders", f"{header}\n9,2026-10-09,1\n", mode="append", **fields)

    load("id,dt,amt", renames={"amt": "amount"})
    with refused("COLUMN_MISMATCH", '{"amt": "amount"}'):
        load("id,dt,amt")
    load("id,dt,amt", renames='{"amt": "amount"}', remember=True)
    shop.call("save_options", name="orders", renames={"no": "id"}, keys=["id"])
    for header in ("no,dt,AMT", "id,dt,amount"):
        load(header)
    assert saved(shop, "orders") == {"renames": {"amt": "amount", "no": "id"}, "keys": ["id"]}

    assert shop.call("forget_saved_options", name="orders", options=["renames"]) == {
        "options": {"keys": ["id"]}
    }
    with refused("COLUMN_MISMATCH"):
        load("id,dt,amt")
    with refused("INVALID_ARGUMENTS", "`last_line`"):
        shop.call("save_options", name="orders", last_line=3)
    assert shop.call("forget_saved_options", name="orders") == {"options": {}}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("modes")) as engine:
        yield engine


FILES = st.dictionaries(st.sampled_from([None, 1, 2, 3]), st.sampled_from([None, "a", "NULL"]))
MODES = st.sampled_from(["append", "overwrite", "overwrite_partitions", "upsert"])


@settings(max_examples=20)
@given(st.lists(st.tuples(MODES, FILES), min_size=2, max_size=5))
def test_every_mode_does_what_a_list_would(shared, steps):
    shared.upload("t", "k,p,step\n1,a,0\n", mode="replace", partition_by="p", keys="k")
    expected = [[1, "a", 0]]
    for step, (mode, file) in enumerate(steps, 1):
        text = "".join(f"{k or ''},{p or ''},{step}\n" for k, p in file.items())
        shared.upload("t", f"k,p,step\n{text}", mode=mode)
        expected = [
            row
            for row in expected
            if mode == "append"
            or (mode == "upsert" and row[0] not in file)
            or (mode == "overwrite_partitions" and row[1] not in file.values())
        ] + [[k, p, step] for k, p in file.items()]
    assert sorted(shared.rows("FROM t"), key=repr) == sorted(expected, key=repr)
