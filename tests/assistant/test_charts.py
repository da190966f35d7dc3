import pytest

from tests.harness import ORDERS, Refused

DAILY = "SELECT dt, 'x' AS spare, sum(amount) AS Revenue FROM orders GROUP BY ALL ORDER BY dt"


def test_the_person_gets_the_points_and_the_model_a_summary(provider, chat):
    provider.will_call("show_chart", sql=DAILY, kind="bar", x="dt", y="revenue", title="By day")
    result = chat.say("Chart it").one("tool")["result"]
    assert result["rows"] == [
        ["2026-10-01", "15.50"],
        ["2026-10-02", "7.25"],
        ["2026-10-03", "1.00"],
    ]
    assert result["chart"] == {
        "kind": "bar",
        "x": "dt",
        "y": ["Revenue"],
        "series": None,
        "title": "By day",
    }
    assert '["2026-10-02","7.25"]' in provider.last_told()

    sql = "SELECT range AS n, repeat('s', 90) || n % 3 AS part, sqrt(n) AS root FROM range(1000)"
    provider.will_call("show_chart", sql=sql, kind="line", x="n", y=["root"], series="part")
    assert len(chat.say("More").one("tool")["result"]["rows"]) == 1000
    assert len(provider.last_told()) < 800
    assert '"highest root":[999,' in provider.last_told()


def test_a_chart_that_the_result_cannot_give_is_refused(engine):
    engine.upload("orders", ORDERS)
    for sql, options, saying in [
        ("SELECT 1 AS x, 2 AS why", {}, "no column `y`"),
        ("SELECT 1 AS x, 'two' AS y", {}, "must be a number"),
        ("SELECT 1 AS x, [1.5] AS y", {}, "must be a number"),
        ("SELECT 'one' AS x, 2 AS y", {"kind": "scatter"}, "must be a number"),
        ("SELECT 1 AS x, 2 AS y WHERE false", {}, "no values"),
        ("SELECT 1 AS x, 1 / 0 AS y", {}, "infinite"),
        ("SELECT dt AS x, amount AS y FROM orders", {}, "same `x`"),
        ("SELECT range AS x, 1 AS y FROM range(1001)", {"kind": "line"}, "1,000 rows"),
        ("SELECT range AS x, 1 AS y FROM range(101)", {}, "100 values"),
        ("SELECT 1 AS x, 1 AS y, range AS s FROM range(13)", {"series": "s"}, "12 series"),
        ("SELECT 1 AS x, 1 AS y", {"series": "x"}, "different columns"),
        ("SELECT repeat('x', 101) AS x, 1 AS y", {}, "100 characters"),
        ("DROP TABLE orders", {}, "SQL_NOT_ALLOWED"),
    ]:
        with pytest.raises(Refused, match=saying):
            engine.call("show_chart", sql=sql, **{"kind": "bar", "x": "x", "y": ["y"]} | options)
