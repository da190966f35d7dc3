from decimal import Decimal

import pytest
from pydantic import ValidationError

from core.apps.types.pallet_planner.order import MOST_CASES, MOST_LINES, InvalidOrder, parse_order
from core.apps.types.pallet_planner.settings import Settings
from core.errors import LimitExceeded
from tests.pallets.orders import line

GOOD = {"sku": "A", "quantity": 2, "length_mm": 400, "width_mm": 300, "height_mm": 200}


def parse(*rows):
    return parse_order(list(rows[0]), [tuple(row.values()) for row in rows])


def test_values_may_be_of_any_numeric_type_or_text():
    row = {
        "SKU": 17,
        "Quantity": Decimal("2.0"),
        "length_mm": " 400.5",
        "width_mm": Decimal("300.25"),
        "height_mm": 200.0,
        "vertical_sides": "WH",
        "note": "x",
    }
    assert parse(row) == [line(2, 400.5, 300.25, 200, "17", vertical_sides="wh")]


@pytest.mark.parametrize("nothing", [None, "", " "])
def test_optional_cells_may_be_empty(nothing):
    empty = dict.fromkeys(["weight_kg", "max_load_kg", "vertical_sides"], nothing)
    assert parse(GOOD | empty) == parse(GOOD) == [line(2, 400, 300, 200)]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("quantity", -1),
        ("quantity", 1.5),
        ("quantity", None),
        ("quantity", True),
        ("length_mm", 0),
        ("width_mm", "wide"),
        ("height_mm", float("nan")),
        ("height_mm", float("inf")),
        ("weight_kg", -2),
        ("max_load_kg", -2),
        ("vertical_sides", "up"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(column, value):
    good = GOOD | {"weight_kg": 1, "max_load_kg": 9, "vertical_sides": "h"}
    with pytest.raises(InvalidOrder, match=rf"Line 2 \(`B`\) of the order: {column}: "):
        parse(good, good | {"sku": "B", column: value})


def test_a_missing_or_repeated_column_is_named():
    with pytest.raises(InvalidOrder, match="no column `height_mm`"):
        parse_order(list(GOOD)[:-1], [])
    with pytest.raises(InvalidOrder, match="`sku` more than once"):
        parse_order([*GOOD, "SKU"], [])


def test_an_order_past_a_limit_is_refused():
    with pytest.raises(LimitExceeded, match="cases"):
        parse(GOOD | {"quantity": MOST_CASES + 1})
    with pytest.raises(LimitExceeded, match="lines"):
        parse(*[GOOD] * (MOST_LINES + 1))


def test_a_size_that_is_given_overrides_the_preset():
    assert Settings().deck_mm == (1200, 800)
    assert Settings(preset="GMA").deck_mm == (1219, 1016)
    assert Settings(preset="industrial", length_mm=1100).deck_mm == (1100, 1000)


@pytest.mark.parametrize(
    "bad", [{"min_support": 70}, {"max_pallets": 0}, {"length_mm": 0}, {"lenght_mm": 1}]
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValidationError):
        Settings(**bad)
