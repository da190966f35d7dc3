"""An order's lines, read from a query's result and checked."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, field_validator

from core.errors import InvalidArguments, LimitExceeded, Refusal, listed

MOST_LINES = 10_000
MOST_CASES = 20_000

Size = Annotated[float, Field(ge=0.001, le=1e6)]
Weight = Annotated[float, Field(ge=0, le=1e9)]


class InvalidOrder(Refusal):
    """The order lacks a column, or one of its lines cannot be planned."""


class Line(BaseModel, frozen=True, allow_inf_nan=False):
    sku: str
    quantity: int = Field(ge=0)
    length_mm: Size
    width_mm: Size
    height_mm: Size
    weight_kg: Weight = 0
    max_load_kg: Weight | None = None
    vertical_sides: str = "h"

    @field_validator("vertical_sides")
    @classmethod
    def _known_sides(cls, value: str) -> str:
        sides = value.strip().lower()
        if not sides or set(sides) - set("lwh"):
            raise ValueError("Input should be letters among l, w and h, as in `lwh` or `h`")
        return sides


REQUIRED = [name for name, field in Line.model_fields.items() if field.is_required()]


def parse_order(columns: list[str], rows: Sequence[Sequence[Any]]) -> list[Line]:
    """One line for each row. Column names match in any case, and other columns are ignored."""
    names = [column.lower() for column in columns]
    if missing := [name for name in REQUIRED if name not in names]:
        raise InvalidOrder(
            f"The order has no column {listed(missing, 'or')}.",
            hint=f"Its query must give {listed(REQUIRED)}.",
        )
    if repeated := [name for name in Line.model_fields if names.count(name) > 1]:
        raise InvalidOrder(f"The order has {listed(repeated)} more than once.")
    if len(rows) > MOST_LINES:
        raise LimitExceeded(f"An order may have up to {MOST_LINES:,} lines.")
    lines = [_line(n, dict(zip(names, row, strict=True))) for n, row in enumerate(rows, 1)]
    if (cases := sum(line.quantity for line in lines)) > MOST_CASES:
        raise LimitExceeded(f"The order has {cases:,} cases, and may have up to {MOST_CASES:,}.")
    return lines


def _line(number: int, cells: dict[str, Any]) -> Line:
    # As text, every type of number reads alike, and a boolean does not pass for one.
    given = {
        name: str(cell) for name, cell in cells.items() if cell is not None and str(cell).strip()
    }
    try:
        return Line.model_validate(given)
    except ValidationError as error:
        sku = f" (`{given['sku']}`)" if "sku" in given else ""
        cause = InvalidArguments.explaining(error).message
        raise InvalidOrder(f"Line {number}{sku} of the order: {cause}.") from None
