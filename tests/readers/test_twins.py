"""However a table is saved, it reads back as the same table."""

import csv
import io
from datetime import date
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

TYPES = {"name": "VARCHAR", "units": "BIGINT", "price": "DECIMAL(18,2)", "day": "DATE"}
# This row shows the decimal mark and the order of dates.
TELLING_ROW = ("Café", 1, Decimal("2.50"), date(2024, 1, 31))

rows = st.tuples(
    st.text("ab é,;|\t\"'\n", max_size=8).map("x{}".format),
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.decimals(-(10**9), 10**9, places=2).map(lambda price: price + 0),
    st.dates(date(1900, 1, 1)),
)
habits = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")]),
        "dates": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "above": st.sampled_from([[], [["Sales report"], []], [["Sales", "", "", ""]]]),
        "below": st.sampled_from([[], [[""] * 4], [[], ["Source: the till"]]]),
        "trailing": st.sampled_from([[], [""]]),
    }
)


def saved(table, habit):
    marks = str.maketrans(dict(zip(",.", habit["marks"], strict=True)))
    spelled = [
        [name, units, f"{price:,}".translate(marks), day.strftime(habit["dates"])]
        for name, units, price, day in table
    ]
    lines = [cells + habit["trailing"] for cells in [list(TYPES), *spelled]]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=habit["delimiter"],
        lineterminator=habit["line_end"],
        quoting=habit["quoting"],
    ).writerows(habit["above"] + lines + habit["below"])
    return text.getvalue().encode(habit["encoding"])


@settings(max_examples=120, derandomize=True, database=None, deadline=None)
@given(table=st.lists(rows, max_size=6).map(lambda some: [*some, TELLING_ROW]), habit=habits)
def test_a_table_saved_in_any_way_reads_back_the_same(read, table, habit):
    result = read(saved(table, habit))
    assert result.types == TYPES
    assert result.rows == [tuple(None if v is None else str(v) for v in row) for row in table]
