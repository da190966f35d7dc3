import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import Refusal
from core.sources.connectors.connector import Since
from core.sources.connectors.http import fetching
from tests.connections.service import Service
from tests.connections.test_postgresql import AWKWARD, HUGE, rows_for
from tests.harness import eventually, refused

ITEMS = [{"id": number} for number in range(5)]


def from_item(start):
    return ITEMS[int(start) : int(start) + 2]


def after(start, spelled="{}"):
    return spelled.format(int(start) + 2) if int(start) < 3 else None


def linked(p=0):
    return from_item(p), 200, {"Link": after(p, '<?p={}>; rel="next"') or ""}


def by_last_record(starting_after=-1):
    start = int(starting_after) + 1
    return {"data": from_item(start), "has_more": bool(after(start))}


STYLES = [
    ({}, linked),
    ({}, lambda p=0: {"count": 5, "next": after(p, "/items?p={}"), "results": from_item(p)}),
    ({}, lambda p=0: {"value": from_item(p), "@odata.nextLink": after(p, "?p={}")}),
    (
        {"records": "x.b", "next_field": "x.on"},
        lambda p=0: {"data": [{}], "x": {"b": from_item(p), "on": after(p, "items?p={}")}},
    ),
    (
        {"paging": "cursor", "next_field": "meta.next_cursor"},
        lambda cursor=0: {"users": from_item(cursor), "meta": {"next_cursor": after(cursor)}},
    ),
    ({"paging": "cursor", "next_field": "id", "page_parameter": "starting_after"}, by_last_record),
    ({"paging": "page"}, lambda page=1: from_item(2 * int(page) - 2)),
    ({"paging": "page", "first_page": 0}, lambda page=0: from_item(2 * int(page)) or ({}, 404, {})),
    ({"paging": "offset", "page_parameter": "skip"}, lambda skip=0: {"items": from_item(skip)}),
]
# The type that a field gets, and its values: as JSON, and as they come out where that differs.
CASES = [
    ("", "VARCHAR", [(json.dumps(each), each) for each in AWKWARD]),
    ("", "VARCHAR", [('"007"', "007"), ('"1.50"', "1.50")]),
    ("", "BIGINT", ["9007199254740993", "-9223372036854775808"]),
    ("", "DECIMAL(38,9)", [("1", "1.000000000"), ("19.99", "19.990000000")]),
    ("", "DECIMAL(38,9)", [("1E20", "1" + "0" * 20 + ".000000000")]),
    ("", "DECIMAL(38,20)", [("0.30000000000000004", "0.30000000000000004000")]),
    ("", "DOUBLE", ["1e-300", "1.5"]),
    ("", "VARCHAR", [HUGE, "1e999999999999999999999"]),
    ("", "VARCHAR", ["1", ('"a"', "a"), "true"]),
    ("", "BOOLEAN", ["true", "false"]),
    ("", "VARCHAR", ['{"a":[1.10,12345678901234567890123,null]}', "[]"]),
    ("", "DATE", [('"2026-02-03"', "2026-02-03")]),
    ("", "VARCHAR", [('"2026-02-30"', "2026-02-30")]),
    ("", "TIMESTAMP WITH TIME ZONE", [('"2026-02-03T05:30:00+05:30"', "2026-02-03 00:00:00+00")]),
    ("", "VARCHAR", [('"2026-02-03T00:00:00.123456789Z"', "2026-02-03T00:00:00.123456789Z")]),
]


def test_every_style_of_paging_gives_every_record_once(service, source):
    for number, (config, answer) in enumerate(STYLES):
        service.answer = lambda parameters, answer=answer: answer(**parameters)
        api = source(service.connection(f"api{number}", **config))
        assert api.read("items") == (["BIGINT"], [[str(each)] for each in range(5)]), config
    assert api.read("items", Since("id", "3"))[1] == [["3"], ["4"]]


def test_every_value_is_exact_whichever_page_it_is_on(service, source):
    rows = rows_for(CASES)
    records = [",".join(f'"c{at}":{v}' for at, (v, _) in enumerate(row) if v) for row in rows]
    pages = [f"[{{{each}}}]".encode() for each in records]
    service.answer = lambda parameters: [*pages, []][int(parameters.get("offset", 0))]
    types, found = source(service.connection(paging="offset")).read("items")
    assert types == [case[1] for case in CASES]
    assert found == [[expected for _, expected in row] for row in rows]


def test_any_numbers_and_any_text_come_back_as_they_were_sent(service, source):
    api = source(service.connection())
    numbers = st.builds("{}e{}".format, st.integers(-(10**25), 10**25), st.integers(-30, 30))
    texts = st.lists(st.sampled_from('\\N\t\n\r\0"é0')).map("".join)

    @settings(max_examples=20)
    @given(st.lists(st.tuples(numbers, texts), min_size=1, max_size=3))
    def check(rows):
        records = (f'{{"n":{number},"s":{json.dumps(text)}}}' for number, text in rows)
        service.answer = lambda _: f"[{','.join(records)}]".encode()
        found = api.read("items")[1]
        assert [(Decimal(n), s) for n, s in found] == [(Decimal(n), s) for n, s in rows]

    check()


def test_paths_are_tables_and_the_token_is_a_header(service, source):
    config = {"url": f"{service.url}/v1?limit=9", "paths": ["orders?all=1", "/crm/people.json"]}
    tables = source(service.connection(**config, token="t0ken\n")).tables()
    assert {name: each["key"] for name, each in tables.items()} == {
        "orders": ["id"],
        "crm_people": ["id"],
    }
    assert [(path, headers["Authorization"]) for path, headers in service.requests] == [
        ("/v1/orders?limit=9&all=1", "Bearer t0ken"),
        ("/v1/crm/people.json?limit=9", "Bearer t0ken"),
    ]
    source(service.connection("keyed", token="t0ken", token_header="X-Key", key=["no"])).tables()
    assert service.requests[-1][1]["X-Key"] == "t0ken"
    for bad in ({"url": "file:///x"}, {"url": "http://u:p@127.0.0.1"}, {"paths": ["//127.0.0.1"]}):
        with refused("INVALID_ARGUMENTS"):
            source(service.connection("bad", **bad))


def test_no_link_or_redirect_leads_to_another_host(service, source):
    api = source(service.connection(token="t0ken"))
    with Service() as other:
        for answer in (
            ({}, 302, {"Location": other.url}),
            (ITEMS, 200, {"Link": f'<{other.url}>; rel="next"'}),
            {"data": ITEMS, "next": other.url.removeprefix("http:")},
        ):
            service.answer = lambda _, answer=answer: answer
            with pytest.raises(Refusal, match="was not contacted"):
                api.read("items")
        assert other.requests == []
    service.answer = lambda moved: ITEMS if moved else ({}, 301, {"Location": "/items/?moved=1"})
    assert len(api.read("items")[1]) == 5


def test_part_of_a_table_never_passes_for_the_whole(service, source, monkeypatch):
    monkeypatch.setattr(fetching, "MAX_PAGE_MB", 1)
    api = source(service.connection(max_pages=3))
    for answer, code in [
        ({"data": ITEMS, "total": 6}, "PAGING_UNCLEAR"),
        ({"data": ITEMS, "meta": {"next_cursor": "abc"}}, "PAGING_UNCLEAR"),
        ({"data": ITEMS, "next": "?again"}, "PAGING_UNCLEAR"),
        ({"a": ITEMS, "b": ITEMS}, "PAGING_UNCLEAR"),
        ({"error": "no"}, "PAGING_UNCLEAR"),
        ({"data": [], "next": "?again"}, "LIMIT_EXCEEDED"),
        ([{"a": "x" * 10**6}], "LIMIT_EXCEEDED"),
        ([{"a": "\ud800"}], "MALFORMED_JSON"),
        ([{"id": 1, "ID": 2}], "DUPLICATE_COLUMN"),
        (b"<html>", "SOURCE_REFUSED"),
        (({}, 302, {"Location": "/items"}), "SOURCE_REFUSED"),
        (({}, 503, {"Retry-After": "0"}), "SOURCE_UNAVAILABLE"),
    ]:
        service.answer = lambda _, answer=answer: answer
        with pytest.raises(Refusal) as caught:
            api.read("items")
        assert caught.value.code() == code, answer
    answers = [ITEMS, ({}, 429, {"Retry-After": "0"})]
    service.answer = lambda _: answers.pop()
    assert len(api.read("items")[1]) == 5


def test_a_synced_dataset_keeps_its_columns_when_records_lack_them(service, engine):
    engine.call("create_connection", **service.connection())
    engine.call(
        "create_sync", name="s", connection="api", tables=[{"name": "items", "dataset": "t"}]
    )
    for records in ([{"id": 1, "note": "a"}], [{"id": 2}], []):
        service.answer = lambda _, records=records: records
        engine.call("start_sync", name="s")
        eventually(lambda: engine.call("get_sync", name="s")["observed_state"] == "COMPLETED")
        assert engine.rows("SELECT id, note FROM t") == [
            [each["id"], each.get("note")] for each in records
        ]
