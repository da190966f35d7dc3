"""How events become columns."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.datasets.lookup import live_files, require_dataset
from core.sources.webhooks import staging
from tests.webhooks.conftest import Feed

BIG = "123456789012345678901234567890"
ZONED = "TIMESTAMP WITH TIME ZONE"


@pytest.mark.parametrize(
    ("sent", "column_type", "values", "aside"),
    [
        (["1", "-9223372036854775808"], "BIGINT", [1, "-9223372036854775808"], None),
        (["19.9", "5"], "DECIMAL(18,2)", ["19.90", "5.00"], None),
        (["3", "2.7", "0.125"], "DECIMAL(22,3)", ["3.000", "2.700", "0.125"], None),
        (["1", "1.0", "2e3"], "BIGINT", [1, 1, 2000], None),
        (["1", BIG], "DECIMAL(30,0)", ["1", BIG], None),
        (["1234567890123456.78"], "DECIMAL(18,2)", ["1234567890123456.78"], None),
        (
            ["0.5", "12345678901234567", "-0.001"],
            "DECIMAL(20,3)",
            ["0.500", "12345678901234567.000", "-0.001"],
            None,
        ),
        (["1", "9" * 19], "DECIMAL(19,0)", ["1", "9" * 19], None),
        ([BIG * 200], "VARCHAR", [BIG * 200], None),
        (["1e99999999999999999999"], "VARCHAR", ["1e99999999999999999999"], None),
        (["0.30000000000000004", "2", "NaN"], "DOUBLE", [0.30000000000000004, 2, "nan"], None),
        (["-Infinity", "9007199254740993"], "DOUBLE", ["-inf", None], [None, "9007199254740993"]),
        (["1.5", "NaN", "1e300"], "DECIMAL(18,2)", ["1.50", None, None], [None, "NaN", "1e300"]),
        (["null", "null", "7"], "BIGINT", [None, None, 7], None),
        (["null", '{"a": 1}'], "JSON", [None, '{"a":1}'], None),
        (['{"a": 1, "a": 2, "a__2": 3}'], "JSON", ['{"a":1,"a__3":2,"a__2":3}'], None),
        (["null"], "VARCHAR", [None], None),
        (["true", "0"], "BOOLEAN", [True, None], [None, "0"]),
        (["5", '"05"', "[1]", "6"], "BIGINT", [5, None, None, 6], [None, "05", "[1]", None]),
        (['""', "1.50", "true"], "VARCHAR", ["", "1.50", "true"], None),
        (['"2026-10-03"', '"soon"'], "DATE", ["2026-10-03", None], [None, "soon"]),
        (['"2026-02-30"'], "VARCHAR", ["2026-02-30"], None),
        (
            ['"2026-10-03"', '"2026-10-03T08:00:00.5"'],
            "TIMESTAMP",
            ["2026-10-03T00:00:00", "2026-10-03T08:00:00.5"],
            None,
        ),
        (
            ['"2026-10-03T08:00:00+02:00"', '"2026-10-03T08:00:00"'],
            ZONED,
            ["2026-10-03T06:00:00+00:00", None],
            [None, "2026-10-03T08:00:00"],
        ),
        (['"2026-10-03T08:00:00.123456789Z"'], "VARCHAR", ["2026-10-03T08:00:00.123456789Z"], None),
        ([r'"a\u0000b"', r'"\ud83d\ude00 \ud83d"'], "VARCHAR", ["a\0b", r"😀 \ud83d"], None),
        (
            [f'[1.10, {BIG}, NaN, 1e999, {{"\\ud83d": null}}]', '"x"'],
            "JSON",
            [f'[1.10,{BIG},NaN,1e999,{{"\\\\ud83d":null}}]', '"x"'],
            None,
        ),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_field_keeps_every_value(shared_engine, sent, column_type, values, aside):
    expected = {"v": (column_type, values)} | ({"v__text": ("VARCHAR", aside)} if aside else {})
    bodies = [f'{{"v": {each}}}' for each in sent]
    singly, together = Feed(shared_engine), Feed(shared_engine)
    singly.send(*bodies)
    together.batch(*bodies)
    assert singly.table() == together.table() == expected


def test_fields_come_and_go(feed):
    feed.send('{"a": 1, "late": null}', '{"b": "x"}', "{}", '{"late": 2.5}')
    assert feed.table() == {
        "a": ("BIGINT", [1, None, None, None]),
        "late": ("DECIMAL(18,2)", [None, None, None, "2.50"]),
        "b": ("VARCHAR", [None, "x", None, None]),
    }
    rows = feed.engine.rows(f"SELECT _received_at FROM {feed.dataset} WHERE late > 2.4")
    assert rows == [["2026-10-03T12:30:00"]]


def test_text_from_before_a_new_column_stays_text(feed):
    feed.send('{"a": "x"}', '{"b": 1}', '{"a": 2}')
    assert feed.table()["a"] == ("VARCHAR", ["x", None, "2"])


def test_keys_that_differ_by_case_share_a_column_until_an_event_has_both(feed):
    feed.send('{"id": 1}', '{"ID": 2}', '{"ID": 4, "id": 3}', '{"id": 5, "ID": 6}', '{"ID": 7}')
    assert feed.table() == {
        "id": ("BIGINT", [1, 2, 3, 5, None]),
        "ID__2": ("BIGINT", [None, None, 4, 6, 7]),
    }


def test_any_key_gets_a_column(shared_engine):
    feed = Feed(shared_engine, partition_by_day=True)
    keys = ["", "a", "a", "\"'; --", "\0", "\ud83d", "_received_at", "__sluicegate_file", "*", "é"]
    keys += ["É", "filename", "file_row_number", "file_index", "a.b", " a", "json", "{{ run.x }}"]
    event = ", ".join(f"{json.dumps(key)}: {at}" for at, key in enumerate(keys))
    feed.send(f"{{{event}}}", '{"more": null}')
    table = feed.table()
    del table["_received_date"], table["more"]
    assert sorted(values for _, values in table.values()) == [[at, None] for at in range(len(keys))]
    assert {"a__2", "_received_at__2"} < set(table)


def test_a_value_that_is_set_aside_is_noted_and_overwrites_nothing(feed):
    answer = feed.send('{"n": 1}', '{"n": "x", "n__text": "mine"}')
    assert answer["notes"] == ["A value that does not fit `n` was kept in `n__text__2`."]
    assert feed.table()["n__text"][1] == [None, "mine"]
    assert feed.table()["n__text__2"][1] == [None, "x"]


def test_nested_values_can_be_queried(feed):
    feed.send('{"user": {"name": "Ann"}, "lines": [{"sku": "a"}, {"sku": "b"}]}')
    sql = f"SELECT \"user\"->>'name', lines->>'$[*].sku' FROM {feed.dataset}"
    assert feed.engine.rows(sql) == [["Ann", ["a", "b"]]]


@pytest.mark.parametrize(
    ("body", "code", "saying"),
    [
        ("", "INVALID_EVENTS", "not JSON"),
        ('{"x": 1}\n{"x": ', "INVALID_EVENTS", "line 2"),
        ('[{"x": 1}, 2]', "INVALID_EVENTS", "Event 2"),
        ("{}\n" * 100_001, "LIMIT_EXCEEDED", "100,000 events"),
        ('{"a": 0.5, "deep": ' + "[" * 51 + "1" + "]" * 51 + "}", "LIMIT_EXCEEDED", "`deep`"),
        ("[" * 100_000, "LIMIT_EXCEEDED", "50 deep"),
        ('{"' + "k" * 256 + '": 1}', "LIMIT_EXCEEDED", "`kkk"),
        (json.dumps([{f"k{n}": 1} for n in range(2000)]), "LIMIT_EXCEEDED", "`k1998`"),
        ("{" + ",".join(['"x": 1'] * 11) + "}", "LIMIT_EXCEEDED", "share the name `x`"),
    ],
    ids=lambda each: each[:20],
)
def test_a_bad_request_leaves_no_trace_on_its_batch(feed, body, code, saying):
    first, refused, last = feed.batch('{"a": 1}', body, '{"a": 2}')
    assert (first["rows"], refused.code, last["rows"]) == (1, code, 1)
    assert saying in refused.message
    assert feed.table() == {"a": ("BIGINT", [1, 2])}


NUMBERS = st.one_of(
    st.integers(-(10**40), 10**40),
    st.integers(-5, 5),
    st.decimals(-1000, 1000, places=3),
    st.floats(allow_nan=False, allow_infinity=False),
).map(str)
VALUES = st.one_of(
    NUMBERS,
    st.sampled_from(["null", "true", "[1.0]", "NaN", '"2026-10-03"', '"2026-10-03 01:02:03"']),
    st.text(max_size=3).map(json.dumps),
)
EVENTS = st.lists(st.tuples(st.sampled_from(["a", "A", "b", "a__text"]), VALUES), min_size=1).map(
    lambda pairs: "{" + ", ".join(f'"{key}": {value}' for key, value in pairs[:4]) + "}"
)


@settings(max_examples=25)
@given(st.lists(EVENTS, min_size=2, max_size=6))
def test_batching_changes_nothing_and_no_value_is_lost(shared_engine, events):
    singly, together = Feed(shared_engine), Feed(shared_engine)
    singly.send(*events)
    together.send("\n".join(events))
    table = singly.table()
    assert list(table.items()) == list(together.table().items())
    for at, event in enumerate(events):
        sent = [value for _, value in json.loads(event, object_pairs_hook=list)]
        stored = [values[at] for _, values in table.values()]
        assert len(sent) - sent.count(None) == len(stored) - stored.count(None)


@settings(max_examples=25)
@given(st.lists(NUMBERS, min_size=1, max_size=6))
def test_no_number_is_rounded(shared_engine, numbers):
    feed = Feed(shared_engine)
    feed.send(*(f'{{"n": {each}}}' for each in numbers))
    rows = zip(*(values for _, values in feed.table().values()), strict=True)
    stored = [Decimal(str(value)) for row in rows for value in row if value is not None]
    assert stored == list(map(Decimal, numbers))


def test_a_large_batch_is_stored_as_a_small_one_is(shared_engine, monkeypatch):
    keys = ["it's", 'a"b', "a.b", "$1", "no\u00a0break", "K", "k"]
    texts = ["'); --", "$$", "\\", "a\0b", "\u00a0\u2028\r\n", "😀", ""]
    first = dict(zip(keys, texts, strict=True)) | {"n": 5, "day": "2026-10-03", "x": [{"y": 1.5}]}
    bodies = [json.dumps(each, ensure_ascii=False) for each in (first, {"n": -1}, {}, first)]

    def stored():
        (feed := Feed(shared_engine)).send(*bodies)
        with shared_engine.workspace.catalog.read() as session:
            files = live_files(session, require_dataset(session, feed.dataset))
        return feed.table(), [(file.rows, file.ranges, file.null_columns) for file in files]

    table, files = stored()
    assert [values[0] for _, values in table.values()][: len(texts)] == texts
    monkeypatch.setattr(staging, "SMALL_BATCH_BYTES", 0)
    assert stored() == (table, files)
