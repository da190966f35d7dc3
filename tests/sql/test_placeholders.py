import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.sql.placeholders import InvalidPlaceholder, MissingRunValues, fill, placeholder_names
from core.sql.statement import parse_condition, parse_query
from core.sql.templates import condition_with, query_with

DATABASE = duckdb.connect()
HOSTILE = st.lists(
    st.sampled_from(
        [
            "'",
            '"',
            "\\",
            "--",
            "/*",
            "*/",
            ";",
            "\n",
            "$$",
            "é",
            "{{ run.x }}",
            "\\1",
            ")",
            " OR 1=1",
        ]
    )
    | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=3)
).map("".join)


@given(HOSTILE)
def test_any_text_comes_back_as_itself(value):
    sql = fill(
        "SELECT {{ run.x }}, 'é<{{run.x}}>''' /* {{ run.y }} */ -- {{ run.z }}", {"x": value}
    )
    assert DATABASE.execute(sql).fetchall() == [(value, f"é<{value}>'")]


@pytest.mark.parametrize(
    ("sql", "value", "result"),
    [
        ("SELECT 1-{{ run.x }}", -2, 3),
        ("SELECT {{ run.x }} * 2", 1.5, 3),
        ("SELECT NOT {{ run.x }}", True, False),
        ("SELECT '{{ run.x }}'", True, "true"),
        ("SELECT {{ run.x }} IS NULL", None, True),
        ("SELECT '{{ run.x }}' IS NULL", None, True),
        ("SELECT DATE '{{ run.x }}' IS NULL", None, True),
        ("SELECT year(DATE {{ run.x }})", "2026-10-03", 2026),
        ("SELECT count(*) FROM (FROM range(9) LIMIT {{ run.x }})", 4, 4),
    ],
)
def test_values_keep_their_kind(sql, value, result):
    assert DATABASE.execute(fill(sql, {"x": value})).fetchall() == [(result,)]


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT "{{ run.x }}"',
        "SELECT E'{{ run.x }}'",
        "SELECT E'a'\n'{{ run.x }}'",
        "SELECT $${{ run.x }}$$",
        "SELECT '{{ run.x | upper }}'",
        "SELECT {{ source.partition.values.dt }}",
    ],
)
def test_a_placeholder_that_could_become_syntax_is_refused(sql):
    with pytest.raises(InvalidPlaceholder):
        fill(sql, {"x": "1"})


VALUES = (
    HOSTILE
    | st.integers(-5, 10**19)
    | st.sampled_from([None, True, 1.5, "2026-10-03", "731590428600000001"])
)


@given(VALUES, VALUES)
def test_parsing_once_gives_what_parsing_each_time_would(x, y):
    values = {"x": x, "y": y}
    where = "a = {{ run.x }} AND b IN ('1{{ run.y }}0', {{ run.y }}) AND c > DATE '{{ run.x }}' AND d < -{{ run.y }}"
    sql = f"FROM t WHERE {where};"
    assert query_with(sql, values).reads == parse_query(fill(sql, values)).reads
    assert query_with(sql, values).text == parse_query(fill(sql, values)).text
    assert condition_with(where, values) == parse_condition(fill(where, values))


def test_a_value_cannot_name_a_table():
    with pytest.raises(InvalidPlaceholder):
        query_with("FROM {{ run.x }}", {"x": "orders"})


def test_missing_values_are_named():
    assert placeholder_names("SELECT {{ run.a }}, '{{ run.b }}', '{{1,2}}' -- {{ run.c }}") == {
        "a",
        "b",
    }
    with pytest.raises(MissingRunValues, match=r"run\.b"):
        fill("SELECT {{ run.a }}, {{ run.b }}", {"a": 1})


@pytest.mark.parametrize(
    ("expression", "repeatable"),
    [
        ("year(d) + 1, date_trunc('month', d), age(d, d), error('x') FROM t", True),
        ("now()", False),
        ("current_date", False),
        ("random()", False),
        ("age(d) FROM t", False),
        ("ago(INTERVAL 1 DAY)", False),
        ("* FROM t USING SAMPLE 5", False),
        ("* FROM t TABLESAMPLE 5%", False),
    ],
)
def test_what_counts_as_repeatable(expression, repeatable):
    assert parse_query(f"SELECT {expression}").repeatable == repeatable
