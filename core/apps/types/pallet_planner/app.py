"""The Pallet Planner as an app type."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_type_hints

from pydantic import Field

from core.apps.app_type import AppType, InputRows
from core.apps.types.pallet_planner import result, settings
from core.apps.types.pallet_planner.order import parse_order
from core.names import Strict

_QUERY = "order_lines"
_COLUMN_TYPES = {int: "BIGINT", float: "DOUBLE", str: "VARCHAR"}


def _columns(row: type) -> dict[str, str]:
    return {name: _COLUMN_TYPES[kind] for name, kind in get_type_hints(row).items()}


class PalletView(Strict):
    pallet: int = Field(1, ge=1)
    step: int | None = Field(None, ge=0, description="How many cases are stacked. By default, all.")
    mode: Literal["3d", "layers", "sheet"] = Field("3d", description="`sheet` is for the packer.")


class PalletPlanner(AppType):
    """Turns one order into a pallet plan that a person can stack."""

    title = "Pallet Planner"
    category = "Logistics"
    Settings = settings.Settings
    View = PalletView
    screen = Path(__file__).with_name("screen")
    input_queries = {
        _QUERY: "One order's lines: sku, quantity, length_mm, width_mm, height_mm, and optionally "
        "weight_kg, max_load_kg and vertical_sides (which of l, w and h may point up; default h)."
    }
    outputs = {
        "placements": _columns(result.Placement),
        "pallets": _columns(result.Pallet),
        "unplaced": _columns(result.Unplaced),
    }

    def warm_up(self) -> None:
        from core.apps.types.pallet_planner.planner import warm_up

        warm_up()

    def check_columns(self, query: str, columns: Sequence[str]) -> None:
        parse_order(list(columns), [])

    def run(
        self, settings: Any, inputs: Mapping[str, InputRows]
    ) -> Mapping[str, Iterable[Sequence[Any]]]:
        from core.apps.types.pallet_planner.planner import plan

        return plan(parse_order(inputs[_QUERY].columns, inputs[_QUERY].rows), settings)._asdict()
