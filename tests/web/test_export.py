"""Downloads: what the files hold, who may have them, and what a slow or vanished reader costs."""

import csv
import io
import itertools
import json
import re
import socket
import threading
import zipfile
from contextlib import ExitStack, contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import httpx
import polars
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from core.datasets.lookup import require_dataset
from core.exports import download
from tests.harness import ADMIN_KEY, ORDERS, SLOW_SQL, Served, eventually, pipeline
from web import export

FORMATS = ("csv", "parquet", "xlsx")
NAMES = (f"made_{at}" for at in itertools.count())


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("export")) as server:
        server.upload("orders", ORDERS)
        server.reader = server.call("create_key", name="excel", scope="read")["key"]
        yield server


def made(server, sql):
    name = next(NAMES)
    run = server.deploy(pipeline(name, sql))
    assert run["state"] == "Completed", run
    return name


def fetch(server, file, **options):
    return server.http.get(f"/export/{file}", params=options).raise_for_status().content


def refusal(response):
    assert "content-disposition" not in response.headers
    return response.status_code, response.json()["error"]["code"]


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def sheet_rows(content):
    with zipfile.ZipFile(io.BytesIO(content)) as workbook:
        for part in workbook.namelist():
            assert not ElementTree.fromstring(workbook.read(part)).findall(".//{*}f")
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()


def literal(value):
    if isinstance(value, str):
        return f"decode(from_hex('{value.encode().hex()}'))"
    return (
        "NULL" if value is None else f"'{value:f}'" if isinstance(value, Decimal) else f"'{value}'"
    )


def select(types, rows):
    cells = (
        ", ".join(
            f"{literal(value)}::{kind}" for value, kind in zip(row, types.values(), strict=True)
        )
        for row in rows
    )
    return f"FROM (VALUES ({'), ('.join(cells)})) t({', '.join(types)})"


def test_csv_runs_no_formula_and_keeps_negative_numbers(shop):
    formulas = ["=1+1", "+49", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "\uff1d1"]
    rows = [(text, -5, Decimal("-1.50"), -2.5) for text in [*formulas, "é=", "", None]]
    types = {'"=name"': "VARCHAR", "n": "BIGINT", "d": "DECIMAL(9,2)", "f": "DOUBLE"}
    name = made(shop, select(types, rows))
    content = fetch(shop, f"{name}.csv")
    assert content.startswith(b"\xef\xbb\xbf'=name,n,d,f\r\n")
    assert csv_rows(content)[1:] == [
        [text, "-5", "-1.50", "-2.5"] for text in [*(f"'{each}" for each in formulas), "é=", "", ""]
    ]
    exact = fetch(shop, f"{name}.csv", exact="true")
    assert exact.startswith(b"=name,n,d,f\r\n=1+1,")
    assert [row[0] for row in csv_rows(exact)[1:8]] == formulas
    assert exact.endswith(b'"",-5,-1.50,-2.5\r\n,-5,-1.50,-2.5\r\n')


EXCEL_CELLS = {
    "'=1+1'": "=1+1",
    "'<r><t>a & b</t></r>'": "<r><t>a & b</t></r>",
    "' a' || chr(0) || chr(27) || chr(13) || chr(10) || '😀 '": " a\0\x1b\r\n😀 ",
    "'_x0041_x0042_'": "_x0041_x0042_",
    "'007'": "007",
    "true": True,
    "NULL::INTEGER": "",
    "-999999999999999": -999999999999999,
    "1000000000000001": "1000000000000001",
    "(-9223372036854775808)::BIGINT": "-9223372036854775808",
    "18446744073709551615::UBIGINT": "18446744073709551615",
    "12.5::DECIMAL(38,20)": 12.5,
    "(-0.5)::DECIMAL(2,2)": -0.5,
    "12345678901234.56": "12345678901234.56",
    "0.1::DOUBLE + 0.2": 0.30000000000000004,
    "1.1::FLOAT": 1.1,
    "'nan'::DOUBLE": "nan",
    "'-inf'::FLOAT": "-inf",
    "5e-324": "5e-324",
    "DATE '1900-03-01'": date(1900, 3, 1),
    "DATE '9999-12-31'": date(9999, 12, 31),
    "DATE '1899-12-31'": "1899-12-31",
    "DATE 'infinity'": "infinity",
    "TIMESTAMP '2026-10-03 23:59:59.999'": datetime.fromisoformat("2026-10-03 23:59:59.999"),
    "TIMESTAMP '2026-10-03 10:00:00.123456'": "2026-10-03 10:00:00.123456",
    "TIMESTAMP '-infinity'": "-infinity",
    "TIMESTAMP_NS '2026-10-03 10:00:00.123456789'": "2026-10-03 10:00:00.123456789",
    "TIMESTAMPTZ '2026-10-03 12:00:00+02'": "2026-10-03 10:00:00+00",
    "TIME '10:30:15'": time(10, 30, 15),
    "TIME '24:00:00'": "24:00:00",
    "'\\xFF<'::BLOB": "\\xFF<",
    "{'a': [9007199254740993, NULL], 'b': MAP {'<': 1.5}}": '{"a":[9007199254740993,null],"b":{"<":1.5}}',
}


def test_excel_keeps_what_it_would_damage_as_text(shop):
    names = ["=A1", "c", "#", "<&>", *(f"c{at}" for at in range(4, len(EXCEL_CELLS)))]
    cells = (f'{sql} AS "{name}"' for sql, name in zip(EXCEL_CELLS, names, strict=True))
    name = made(shop, f"SELECT {', '.join(cells)}")
    header, row = sheet_rows(fetch(shop, f"{name}.xlsx"))
    assert header == names
    assert dict(zip(EXCEL_CELLS, row, strict=True)) == EXCEL_CELLS
    assert json.loads(csv_rows(fetch(shop, f"{name}.csv"))[1][-1]) == json.loads(row[-1])


@settings(max_examples=8)
@given(
    st.lists(
        st.text(st.sampled_from("_x0041F<&\"',=\r\n\t \0\1é😀") | st.characters(codec="utf-8")),
        min_size=10,
    )
)
def test_any_text_comes_out_as_it_went_in(shop, texts):
    name = made(shop, select({"n": "INTEGER", "t": "VARCHAR"}, enumerate(texts)))
    assert [text for _, text in sheet_rows(fetch(shop, f"{name}.xlsx"))[1:]] == texts
    assert [text for _, text in csv_rows(fetch(shop, f"{name}.csv", exact=True))[1:]] == texts
    assert polars.read_parquet(fetch(shop, f"{name}.parquet"))["t"].to_list() == texts
    for (_, shown), text in zip(csv_rows(fetch(shop, f"{name}.csv"))[1:], texts, strict=True):
        assert shown in (text, f"'{text}")
        assert not re.match(r"[-=+@\t\r]", shown)


COLUMNS = {
    "id": ("BIGINT", st.integers(-(2**63) + 1, 2**63 - 1)),
    "amount": ("DECIMAL(18,2)", st.decimals(-(10**15), 10**15, places=2)),
    "ratio": (
        "DOUBLE",
        st.floats().map(lambda value: float(f"{value:.12g}")),
    ),  # as typed
    "day": ("DATE", st.dates(date(1000, 1, 1))),
    "moment": ("TIMESTAMP", st.datetimes(datetime.fromisoformat("1000-01-01"))),
    "paid": ("BOOLEAN", st.booleans()),
    "note": ("VARCHAR", st.text("=+@'\",;\n<&_ax01 é😀", min_size=1).map(lambda text: f"={text}.")),
}
# CSV and Excel carry no exact types, so the first and last rows show each column's.
TELLING = (1, Decimal("0.25"), float("nan"), date(2026, 4, 25), "2026-04-25 10:00:01", True, "text")


@settings(max_examples=8)
@given(st.lists(st.tuples(*(st.none() | each for _, each in COLUMNS.values())), min_size=3))
def test_export_then_upload_gives_the_same_table(shop, rows):
    types = {name: kind for name, (kind, _) in COLUMNS.items()}
    name = made(
        shop, select(types, [TELLING, *filter(any, rows), (*TELLING[:2], 1.5, *TELLING[3:])])
    )
    expected = shop.call("query", sql=f"FROM {name}")
    for extension in FORMATS:
        copy, content = next(NAMES), fetch(shop, f"{name}.{extension}", exact=True)
        shop.send_file(copy, f"data.{extension}", content)
        found = shop.call("query", sql=f"FROM {copy}")
        assert found["columns"] == expected["columns"], extension
        assert found["rows"] == expected["rows"], extension


@pytest.mark.parametrize(
    ("sql", "saying"),
    [
        ("SELECT true AS b FROM range(1048576)", "1,048,575 rows"),
        ("SELECT repeat('x', 32768) AS note", "`note`"),
        ("SELECT repeat('😀', 16384) AS note", "32,768"),
        ("SELECT range(10000) AS items", "`items`"),
    ],
)
def test_what_excel_cannot_hold_is_refused_and_never_cut(shop, sql, saying):
    response = shop.http.get(f"/export/{made(shop, sql)}.xlsx")
    assert refusal(response) == (413, "LIMIT_EXCEEDED")
    assert saying in response.json()["error"]["message"]


def test_the_longest_cell_and_an_empty_dataset_fit(shop):
    longest = made(shop, "SELECT repeat('é', 32767) AS note")
    assert sheet_rows(fetch(shop, f"{longest}.xlsx")) == [["note"], ["é" * 32767]]
    empty = made(shop, "FROM orders WHERE false")
    header = ["id", "dt", "amount"]
    assert sheet_rows(fetch(shop, f"{empty}.xlsx")) == [header]
    assert csv_rows(fetch(shop, f"{empty}.csv")) == [header]
    assert polars.read_parquet(fetch(shop, f"{empty}.parquet")).columns == header


def test_rows_keep_their_order(shop):
    name = made(shop, "SELECT range AS n FROM range(600000) ORDER BY n DESC")
    for read, extension in ((polars.read_csv, "csv"), (polars.read_parquet, "parquet")):
        assert read(fetch(shop, f"{name}.{extension}"))["n"].to_list() == [*range(600000)][::-1]


def test_the_address_follows_the_dataset_and_old_versions_stay(shop):
    shop.upload("growing", "n\n1\n")
    first = shop.http.get("/export/growing.csv")
    assert first.headers["content-disposition"] == 'attachment; filename="growing.csv"'
    assert int(first.headers["content-length"]) == len(first.content)
    known = {"If-None-Match": first.headers["etag"]}
    assert shop.http.head("/export/growing.csv").headers["etag"] == first.headers["etag"]
    assert shop.http.get("/export/growing.csv", headers=known).status_code == 304
    assert shop.http.get("/export/growing.csv?exact=true", headers=known).status_code == 200
    shop.upload("growing", "n\n2.5\n", mode="append")
    second = shop.http.get("/export/growing.csv", headers=known)
    assert csv_rows(second.content) == [["n"], ["1.00"], ["2.50"]]
    assert fetch(shop, "growing.csv", version=1) == first.content


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("nothing.csv", (404, "DATASET_NOT_FOUND")),
        ("orders.csv?version=9", (404, "VERSION_NOT_KEPT")),
        ("orders.csv?version=" + "9" * 30, (404, "VERSION_NOT_KEPT")),
        ("orders.csv?version=new", (400, "INVALID_ARGUMENTS")),
        ("orders.csv?verison=1", (400, "INVALID_ARGUMENTS")),
        ("orders.pdf", (400, "INVALID_ARGUMENTS")),
        ("orders", (400, "INVALID_ARGUMENTS")),
        ("a%22%0d%0ab.csv", (400, "INVALID_ARGUMENTS")),
    ],
)
def test_a_bad_address_is_refused(shop, file, expected):
    assert refusal(shop.http.get(f"/export/{file}")) == expected


def test_excel_signs_in_with_a_key_as_its_password_and_only_here(shop):
    address = f"{shop.url}/export/orders.csv"
    for accept in ("*/*", "text/html"):
        asked = httpx.get(address, headers={"Accept": accept})
        assert asked.status_code == 401
        assert asked.headers["www-authenticate"].startswith("Basic realm=")
    for credentials in (("anyone", shop.reader), ("", shop.reader), ("admin", ADMIN_KEY)):
        assert httpx.get(address, auth=credentials).content == fetch(shop, "orders.csv")
    signed_in = httpx.get(f"{shop.url}/login?token={ADMIN_KEY}").cookies
    [session] = signed_in.values()
    for credentials in ((shop.reader, ""), ("a", "wrong"), ("admin", session)):
        assert httpx.get(address, auth=credentials).status_code == 401
    assert httpx.get(address, auth=("a", "proxy's own"), cookies=signed_in).status_code == 200
    for header in (b"Basic", b"Basic a", b"Basic \xe9", b"Basic Ov8="):
        assert httpx.get(address, headers={"Authorization": header}).status_code == 401
    for path in ("/api/list_datasets", "/mcp"):
        assert httpx.post(shop.url + path, auth=("a", shop.reader)).status_code == 401


def test_only_people_export_a_restricted_dataset(shop):
    shop.upload("salaries", ORDERS)
    shop.deploy(pipeline("payroll", "FROM salaries", ["salaries"]))
    shop.call("set_dataset_restricted", name="salaries", restricted=True)
    for file in ("salaries.csv", "payroll.xlsx", "salaries.parquet?version=1"):
        by_key = httpx.get(f"{shop.url}/export/{file}", auth=("a", shop.reader))
        assert refusal(by_key) == (403, "FORBIDDEN")
        assert shop.http.get(f"/export/{file}").status_code == 200


def test_a_failure_part_way_sends_nothing_of_the_file(shop):
    shop.upload("damaged", "n\n1\n")
    shop.upload("damaged", "n\n2\n", mode="append")
    with shop.workspace.catalog.read() as session:
        last = shop.workspace.table(require_dataset(session, "damaged")).files[-1]
    (shop.workspace.store.files.path / last.name).write_bytes(b"damaged")
    for extension in FORMATS:
        assert shop.http.get(f"/export/damaged.{extension}").is_client_error
    eventually(lambda: not any(map(Path.is_file, shop.workspace.store.scratch.iterdir())))


@contextmanager
def asking(server, file):
    """A client that asks for a file, and reads only what the test tells it to."""
    with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), 20) as client:
        head = (
            f"GET /export/{file} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {ADMIN_KEY}"
        )
        client.sendall(f"{head}\r\n\r\n".encode())
        yield client


def test_a_client_that_hangs_up_stops_the_work(shop, monkeypatch):
    started, ended = threading.Event(), threading.Event()

    def endless(connection, *_):
        started.set()
        try:
            connection.execute(SLOW_SQL).fetchall()
        finally:
            ended.set()

    monkeypatch.setattr(download, "write_csv_rows", endless)
    with asking(shop, "orders.csv"):
        assert started.wait(20)
    assert ended.wait(20)


def test_slow_readers_hold_no_slot_and_are_bounded(shop, monkeypatch):
    large = made(shop, "SELECT repeat('x', 1000) AS t FROM range(12000)")
    monkeypatch.setattr(export, "MAX_OPEN", 5)
    with ExitStack() as stack:
        for _ in range(5):  # more than there are slots
            assert stack.enter_context(asking(shop, f"{large}.csv")).recv(12) == b"HTTP/1.1 200"
        assert refusal(shop.http.get("/export/orders.csv")) == (429, "TOO_MANY_EXPORTS")
        assert shop.upload("meanwhile", ORDERS)["rows"] == 4
    eventually(lambda: shop.http.get("/export/orders.csv").is_success)

    monkeypatch.setattr(export, "MAX_OPEN", 1)
    monkeypatch.setattr(export, "MAX_STALL_SECONDS", 0.2)
    eventually(lambda: shop.http.get("/export/orders.csv").is_success)
    with asking(shop, f"{large}.csv") as stalled:
        assert stalled.recv(12) == b"HTTP/1.1 200"
        eventually(lambda: shop.http.get("/export/orders.csv").is_success)
        head, _, body = stalled.makefile("rb").read().partition(b"\r\n\r\n")
    assert len(body) < int(re.search(rb"content-length: (\d+)", head)[1])
