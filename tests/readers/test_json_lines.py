"""The single pass over large JSON Lines gives just what the careful way does."""

import pytest

from core.datasets.readers import json_table

LINE = '{"id": %s, "Name": %s, "paid": %s, "day": %s, "ok": %s, "a/b~": %s}'
USUAL = ("7", '"Ann"', "12.50", '"2026-10-03"', "true", "null")
ODD = [
    (0, "null"), (0, "2.7"), (0, "1.0"), (0, "-0"), (0, '"7"'), (0, "1e3"), (0, "9007199254740993"),
    (0, "12345678901234567890123"), (1, '""'), (1, r'"é\n\"x\\"'), (1, "5"), (1, '{"a": 1}'),
    (1, '" n/a "'), (1, '"null"'), (2, "3"), (2, "0.01"), (2, "2.500"), (2, "9999999999999.99"),
    (2, "1234567890123456.78"), (2, "-1.1"), (3, '""'), (3, '"2026-02-30"'), (3, "null"),
    (3, '"2026-10-03T10:00:00"'), (4, "false"), (4, "1"), (5, "1"), (5, 'null, "new": 1'),
]  # fmt: skip


def lines(last):
    return "\n".join([LINE % USUAL] * 30 + ["", last, ""])


@pytest.fixture
def both_ways(engine, monkeypatch):
    monkeypatch.setattr("core.datasets.readers.json_records._BATCH_CHARACTERS", 500)
    careful = []
    copy = json_table.shaped_copy
    monkeypatch.setattr(json_table, "shaped_copy", lambda *all_: careful.append(1) or copy(*all_))

    def read(text, **fields):
        results = []
        for small_bytes in (10**9, 0):
            monkeypatch.setattr(json_table, "_SMALL_BYTES", small_bytes)
            careful.clear()
            done = engine.upload("t", text, **fields)
            results.append((done["columns"], done["notes"], engine.rows("FROM t")))
        assert results[0] == results[1], text.splitlines()[-1]
        return not careful

    return read


def test_one_odd_value_changes_the_result_alike_in_both_ways(both_ways):
    quick = [
        both_ways(lines(LINE % (*USUAL[:at], value, *USUAL[at + 1 :])), mode="replace")
        for at, value in ODD
    ]
    assert 10 < sum(quick) < len(ODD) - 10


def test_a_later_file_with_windows_line_ends_takes_the_single_pass(engine, both_ways):
    engine.upload("t", lines(LINE % USUAL))
    assert both_ways("\ufeff" + lines(LINE % USUAL).replace("\n", "\r\n"), mode="overwrite")
    assert not both_ways(lines('{"id": 8}'), mode="overwrite")
