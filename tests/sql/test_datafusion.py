"""Expected values are DataFusion 55's, except for the approx_ functions, which are exact here."""

import re
from pathlib import Path

import pytest

from core.errors import Refusal
from core.sql.datafusion import MACROS
from core.sql.sandbox import Pool

PAGE = Path(__file__).parents[2] / "docs" / "datafusion.md"

RESULTS = {
    "nvl(NULL, 'x')": "x",
    "[nvl2(0, 1, 2), nvl2(NULL, 1, 2)]": "[1, 2]",
    "[nanvl('nan'::DOUBLE, 2), nanvl(1, NULL), nanvl(NULL, 2)]": "[2.0, 1.0, NULL]",
    "[iszero(0.0), iszero(2)]": "[true, false]",
    "[signum(-2), signum(0), signum('nan'::DOUBLE)]": "[-1.0, 0.0, nan]",
    "btrim('xyhixx', 'xy')": "hi",
    "btrim(' \u00a0a\t ')": "\u00a0a\t",
    "initcap('hello wORLD-x_y 1st éCOLE')": "Hello World-X_Y 1st École",
    "initcap('')": "",
    "initcap(NULL)": None,
    "[find_in_set('a', 'b,a'), find_in_set('z', 'b,a'), find_in_set(NULL, 'a')]": "[2, 0, NULL]",
    "[substr_index('a.b.c', '.', 2), substr_index('a.b.c', '.', -9)]": "[a.b, a.b.c]",
    "substr_index('aaa', 'aa', -1)": "",
    "[regexp_like('abc1', '[0-9]'), regexp_like('A', 'a'), regexp_like('A', 'a', 'i')]": (
        "[true, false, true]"
    ),
    "regexp_match('abc123', '([a-z]+)([0-9]+)')": "[abc, 123]",
    "regexp_match('b', '(a)?(b)')": "[b]",
    "regexp_match('Ab', 'a', 'i')": "[A]",
    "regexp_match('ab', 'z')": None,
    "regexp_match('ab', NULL::TEXT)": None,
    r"regexp_count('é1b22', '\d+')": "2",
    "to_char(TIMESTAMP '2024-03-05 10:00:00.5', '%F %T%.3f %f %%F')": (
        "2024-03-05 10:00:00.500 500000000 %F"
    ),
    "to_char(DATE '2024-03-10', '%Y-%m')": "2024-03",
    "to_date('10/03/2024', '%d/%m/%Y')": "2024-03-10",
    "to_date('2024-03-10T23:30:00-05:00')": "2024-03-11",
    "to_date(19000)": "2022-01-08",
    "to_date(NULL)": None,
    "to_unixtime(DATE '2024-01-01')": "1704067200",
    "[to_unixtime(TIMESTAMP '1969-12-31 23:59:59.5'), to_unixtime(1.9)]": "[0, 1]",
    "to_timestamp_seconds('2024-01-01T10:00:00.9+02:00')": "2024-01-01 08:00:00",
    "to_timestamp_millis(1700000000001)": "2023-11-14 22:13:20.001",
    "to_timestamp_millis('2024-03-10 23:05:06.25 -05:00', '%F %T%.f %:z')": (
        "2024-03-11 04:05:06.25"
    ),
    "to_timestamp_micros(1)": "1970-01-01 00:00:00.000001",
    "to_timestamp_nanos(1)": "1970-01-01 00:00:00.000000001",
    "to_timestamp_nanos('2024-01-01T10:00:00.123456789+02:00')": "2024-01-01 08:00:00.123456789",
    "from_unixtime(1700000000)": "2023-11-14 22:13:20",
    "date_bin(INTERVAL '7 days', TIMESTAMP '2024-03-10 10:37:00')": "2024-03-07 00:00:00",
    "date_bin('1 hour', TIMESTAMP '2024-03-10 10:03:00', '2001-01-01T00:05:00')": (
        "2024-03-10 09:05:00"
    ),
    "make_array(make_array(), make_array(1, NULL, 3))": "[[], [1, NULL, 3]]",
    "get_field({'a': 1}, 'a')": "1",
    "[array_element([1, 2], -1), array_element([1, 2], 0)]": "[2, NULL]",
    "[array_empty([]), array_empty([NULL])]": "[true, false]",
    "list_length([1, NULL])": "2",
    "[array_min([2, NULL, 1]), array_max([2, 1]), array_any_value([NULL, 3])]": "[1, 2, 3]",
    "array_sum([1, NULL, 2])": "3.0",
    "array_avg([1, NULL, 2])": "1.5",
    "array_compact([1, NULL])": "[1]",
    "array_join([1, NULL, 2], '-')": "1-2",
    "array_join(['a'], NULL)": None,
    "array_positions([1, NULL, 1], 1)": "[1, 3]",
    "array_remove([1, NULL, 1], 1)": "[NULL, 1]",
    "array_remove([1, NULL], NULL)": None,
    "array_remove_all([1, NULL, 1], 1)": "[NULL]",
    "array_replace([1, NULL, 1], 1, 5)": "[5, NULL, 1]",
    "array_replace_all([1, NULL, NULL], NULL, 5)": "[1, 5, 5]",
    "[array_repeat(7, 2), array_repeat(7, -1)]": "[[7, 7], []]",
    "array_union([2, NULL, 2], [1, NULL])": "[2, NULL, 1]",
    "array_union([2], NULL::INT[])": None,
    "array_except([2, NULL, 2, 3], [3])": "[2, NULL]",
    "approx_distinct(item)": "3",
    "approx_median(item)": "2.0",
    "approx_percentile_cont(item, 1)": "7.0",
    "[round(var(item), 2), round(covar(item, item), 2), var_population(item)]": "[7.33, 7.33, 5.5]",
    "approx_distinct(item) OVER ()": "3",
    "array_remove_all([1, 2], item)": "[2]",  # the macro's own `item` does not capture the column
}

ERRORS = {
    "to_char(DATE '2024-03-10', '%c')": "Use strftime",
    "to_date('69-01-01', '%y-%m-%d')": "Use strptime",
    "to_date('junk')": "junk",
    r"regexp_like('é', '\w')": "outside ASCII",
    "regexp_like('a', 'a', NULL)": "flags are NULL",
    "regexp_count('aaa', 'a*')": "matches empty text",
    f"regexp_match('a', '{'(a)?' * 10}')": "at most 9 groups",
    "initcap('ßa')": "case of a letter",
    "date_bin(INTERVAL '1 month', DATE '2024-03-10', DATE '2020-01-15')": "start of a month",
    "array_join([1.0], ',')": "explicit type casts",
}


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sandbox")
    pool = Pool(size=1, memory_bytes=2**28, seconds=30, folders=[folder], spill=folder)
    yield pool
    pool.close()


def called(sql):
    return MACROS.keys() & re.findall(r"(\w+)\(", sql)


def evaluate(pool, expression):
    with pool.connection() as connection:
        for name in called(expression):
            connection.execute(MACROS[name])
        return connection.execute(
            f"SELECT ({expression})::TEXT FROM (VALUES (1), (2), (2), (7), (NULL)) AS items(item)"
        ).fetchone()[0]


def overloads(name):
    return MACROS[name].removeprefix(f"CREATE OR REPLACE TEMP MACRO {name}")


@pytest.mark.parametrize(("expression", "expected"), RESULTS.items())
def test_gives_datafusions_result(pool, expression, expected):
    assert evaluate(pool, expression) == expected


@pytest.mark.parametrize(("expression", "message"), ERRORS.items())
def test_refuses_rather_than_differs(pool, expression, message):
    with pytest.raises(Refusal, match=message):
        evaluate(pool, expression)


def test_every_macro_is_tested():
    tested = {overloads(name) for name in called(" ".join(RESULTS))}
    assert [name for name in MACROS if overloads(name) not in tested] == []


def test_every_macro_is_documented():
    assert MACROS.keys() - re.findall(r"`(\w+)[`(]", PAGE.read_text(encoding="utf-8")) == set()


def test_no_macro_hides_a_duckdb_function(pool):
    with pool.connection() as connection:
        rows = connection.execute("SELECT function_name FROM duckdb_functions()").fetchall()
    assert MACROS.keys() & {name for (name,) in rows} == set()


@pytest.mark.parametrize("name", MACROS)
def test_each_macro_stands_alone(pool, name):
    with pool.connection() as connection:
        connection.execute(MACROS[name])
    assert called(re.sub(r"'[^']*'", "", overloads(name))) == set()
