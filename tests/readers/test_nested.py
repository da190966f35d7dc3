"""Later files of each format, for a dataset that has lists, structs, maps or JSON."""

import pytest

from core.datasets.readers.errors import ValueDoesNotFit
from tests.readers.conftest import column_of

POINT = "STRUCT(x DECIMAL(18,2), tag VARCHAR)"


def append(read, kind, *cells, **options):
    content = column_of(*(cell.replace('"', '""') for cell in cells))
    return read(content, {"k": "VARCHAR", "v": kind}, **options)


@pytest.mark.parametrize(
    ("kind", "cell", "wider", "expected"),
    [
        ("BIGINT[]", "[1, 2.7]", "DECIMAL(38,2)[]", "[1.00, 2.70]"),
        ("BIGINT[][]", "[[1e-3], NULL]", "DECIMAL(38,3)[][]", "[[0.001], NULL]"),
        (POINT, '{"x": 1.265}', POINT.replace("18,2", "38,3"), "{'x': 1.265, 'tag': NULL}"),
        (POINT, "{'x': 1.265, 'tag': a}", POINT.replace("18,2", "38,3"), "{'x': 1.265, 'tag': a}"),
        ("STRUCT(a BIGINT)", '{"b": 2}', "STRUCT(a BIGINT, b BIGINT)", "{'a': NULL, 'b': 2}"),
        ("MAP(VARCHAR, BIGINT)", '{"a": 1.5}', "MAP(VARCHAR, DECIMAL(38,2))", "{a=1.50}"),
        ("MAP(BIGINT, BIGINT)", "{1=1.5, 2=3}", "MAP(BIGINT, DECIMAL(38,2))", "{1=1.50, 2=3.00}"),
    ],
)
def test_a_cell_widens_its_column_and_is_never_rounded(read, kind, cell, wider, expected):
    result = append(read, kind, "", cell, decimal_separator=",")
    assert (result.types["v"], result.values) == (wider, [None, expected])
    assert "widened" in result.note or "new keys" in result.note


@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        ("VARCHAR[]", r'["a\tb", "\u00e9", null, "null"]', "[a\tb, é, NULL, 'null']"),
        ("VARCHAR[]", "['a', 'b, c']", "[a, 'b, c']"),
        ("DATE[]", '["25/04/2026"]', "[2026-04-25]"),
        ("BIGINT[]", " [] ", "[]"),
    ],
)
def test_a_cell_is_json_or_a_printed_list(read, kind, cell, expected):
    result = append(read, kind, cell, "n/a")
    assert (result.types["v"], result.values) == (kind, [expected, None])
    assert "`n/a` became NULL, first on line 3" in result.notes[-1]


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("DATE[]", '["2026-01-31 10:00"]'),
        ("DOUBLE[]", "[9007199254740993]"),
        ("BIGINT[]", "[1] [2]"),
        ("BIGINT[]", "7"),
        ("BIGINT[]", '{"a": 1}'),
        ("VARCHAR[]", r"['a\nb']"),
        ("VARCHAR[]", r'["\ud83d"]'),
    ],
)
def test_a_cell_that_would_change_is_refused(read, kind, cell):
    with pytest.raises(ValueDoesNotFit, match="line 3"):
        append(read, kind, "[]", cell)


def test_a_late_cell_of_a_large_file_is_judged_too(read):
    content = "k,v\n" + f"{'k' * 500},[1]\n" * 1200 + "k,[2.5]\n"
    assert read(content, {"k": "VARCHAR", "v": "BIGINT[]"}).values[-2:] == ["[1.00]", "[2.50]"]


def test_json_records_fill_maps_and_json_columns(read):
    content = '{"m": {"a": 1}, "j": {"n": 1.10}}\n{"m": {}, "j": "12"}\n{"m": null, "j": null}'
    result = read(content, {"m": "MAP(VARCHAR, BIGINT)", "j": "JSON"})
    assert result.rows == [("{a=1}", '{"n":1.10}'), ("{}", '"12"'), (None, None)]


@pytest.mark.parametrize("keys", ['{"n/a": 1}', '{"1": 1, "1e0": 2}'])
def test_a_map_loses_no_entry(read, keys):
    with pytest.raises(ValueDoesNotFit, match="missing or repeated key"):
        read(f'{{"m": {keys}}}', {"m": "MAP(BIGINT, BIGINT)"})
