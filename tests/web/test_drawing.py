"""The figures, diffs and charts that pages and cards draw."""

import json
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.harness import ORDERS, pipeline
from tests.web.test_pages import drawn, words_of
from web import cards
from web.chart_axes import number_axis
from web.chart_layout import lay_out
from web.definition_diff import blocks, yaml_lines
from web.formatting import total_change


@pytest.mark.parametrize(
    ("before", "after", "percent", "reads"),
    [
        ("100", "107", 7.0, "+7.0%"),
        ("1000000", "1000004", 0.0004, "+0.0004%"),
        ("1000000000000", "1000000000001", 1e-10, "+<0.000001%"),
        ("10000", "3", -99.97, "-99.97%"),
        ("10", "0", -100.0, "-100.0%"),
        ("1.50", "1.5", 0.0, ""),
        ("nan", "nan", None, ""),
        ("0", "5", None, "from 0"),
        (None, "5", None, "new"),
    ],
)
def test_a_total_never_reads_as_unchanged_or_gone_unless_it_is(before, after, percent, reads):
    total = {"before": before, "after": after, "percent": percent}
    assert total_change(total).replace("\N{MINUS SIGN}", "-") == reads


_SQL = st.lists(st.sampled_from(["SELECT a", "SELECT a, b", "FROM t", "", "+x", "-- c", "@@"]))


@given(_SQL, _SQL)
def test_a_diff_holds_every_line_of_both_definitions(old, new):
    before, after = ({"name": "p", "sql": "\n".join(lines)} for lines in (old, new))
    found = blocks(before, after)
    for side, other in ((before, "added"), (after, "removed")):
        lines = (words for block in found if block.kind != other for words in block.lines)
        shown = ["".join(text for text, _ in words) for words in lines]
        assert shown == (yaml_lines(side) if before != after else [])


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.booleans())
def test_every_number_has_its_place_on_a_short_axis(numbers, from_zero):
    axis = number_axis(numbers, from_zero)
    places = [axis.place(number) for number in sorted(numbers)]
    assert places == sorted(places)
    assert 0 <= places[0] <= places[-1] <= 100
    assert 2 <= len({tick.label for tick in axis.ticks}) == len(axis.ticks) <= 7


def test_a_line_goes_by_time_and_breaks_at_a_null():
    rows = [["2026-01-05", "4"], ["2026-01-01", "0"], ["2026-01-02", None], [None, "1"]]
    chart = {"kind": "line", "x": "dt", "y": ["n"], "series": None}
    layout = lay_out({"chart": chart, "columns": [{"type": "DATE"}], "rows": rows})
    stretches = [[(each.x, each.y) for each in part] for part in layout.series[0].stretches]
    assert stretches == [[(0, 0)], [(100, 100)]]
    assert layout.not_drawn == 2


def test_charts_of_odd_values_are_drawn_as_text_and_within_bounds(server, caplog):
    odd_x = {
        "bar": ["'<img src=x>'", "NULL::DATE", "[1]", "true", "repeat('w', 90)"],
        "line": ["'infinity'::DATE", "'nan'::DOUBLE", "now()", "''", "INTERVAL 1 DAY"],
        "scatter": ["NULL::INT", "1e308", "DATE '2026-01-01'"],
    }
    with server.chat() as chat:
        for kind, x in ((kind, x) for kind, each in odd_x.items() for x in each):
            sql = f"SELECT {x} AS x, * FROM (VALUES ('<b>', -1e308), (NULL, 1e308)) t(s, y)"
            asked = {"kind": kind, "x": "x", "y": "y", "series": "s", "sql": sql}
            [html] = drawn(chat.say(f"/show_chart {json.dumps(asked)}").one("tool"))
            assert 'role="img"' in html, x
            assert not re.search(r"<(img|b)\b| style=", html)
            assert all(0 <= Decimal(each) <= 100 for each in re.findall(r'="([^"]*)%"', html))
    assert not caplog.records


def test_a_key_that_repeats_gives_no_negative_count():
    assert cards.row_counts({"rows_added": 3, "rows_removed": 1, "rows_changed": 3}) == (3, 1, 0)
    assert cards.row_counts({"rows_added": 3, "rows_removed": 2, "rows_changed": 2}) == (1, 0, 2)


def test_a_card_says_what_breaks_and_why(server):
    server.upload("orders", ORDERS)
    checks = [{"type": "unique", "columns": ["id"]}]
    server.deploy(pipeline("clean", "FROM orders", checks=checks))
    server.deploy(pipeline("total", "SELECT sum(amount) AS total FROM clean", ["clean"]))
    renamed = pipeline("clean", "SELECT id, dt, amount AS net FROM orders", checks=checks)
    with server.chat() as chat:
        card = chat.say(f"/deploy_changes {json.dumps({'pipelines': [renamed]})}").one("proposal")
    shown = words_of(drawn(card)[0])
    assert re.search(r'Breaks total: [^.]*"amount" not found', shown)
    for expected in ("Column removed amount", "New column net", "4 rows changed", "unique(id)"):
        assert expected in shown


def card_frame(operation, **preview):
    fields = {"operation": operation, "arguments": {"name": "a"}, "preview": preview}
    return {"type": "proposal", "proposal_id": "card_1", "state": "pending", **fields}


def test_a_card_from_the_first_release_is_drawn(caplog):
    card = card_frame("deploy_pipeline", summary="Deploy", rows_added=2, rows_removed=0)
    decided = {"type": "decision", "proposal_id": "card_1", "state": "applied"}
    waiting, applied = drawn(card), drawn(card, decided | {"result": {"run_id": 4}})
    assert "+2 rows added" in words_of(waiting[0])
    assert "Run 4 has started" in applied[1]
    assert not caplog.records


def test_the_card_and_the_run_of_an_app_are_drawn(caplog):
    app = {"name": "ship", "type": "pallet_planner", "settings": {"length_mm": 1200}}
    card = card_frame("run_app", summary="Run", definition=app, restricted=True)
    run = {"id": 4, "pipeline": None, "app": "ship", "state": "Succeeded", "error": None}
    run |= {"rows_written": 9, "started_at": None, "finished_at": "2026-10-01T06:00:00Z"}
    waiting, outcome = drawn(card, {"type": "run", "proposal_id": "card_1", "run": run})
    assert "length_mm: 1200" in waiting
    assert "the model was told none" in waiting
    assert "Run 4 of ship wrote 9 rows" in words_of(outcome)
    assert not caplog.records
