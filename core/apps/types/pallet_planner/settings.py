"""The pallet, the rules of stacking, and how long to search."""

from typing import Literal

from pydantic import BaseModel, Field

LONGEST_MM = 20_000
HEAVIEST_KG = 1_000_000
PRESETS = {"EUR": (1200, 800), "industrial": (1200, 1000), "GMA": (1219, 1016)}


class Settings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    preset: Literal["EUR", "industrial", "GMA"] = Field(
        "EUR",
        description="A standard pallet: EUR is 1200 x 800 mm, industrial 1200 x 1000 and GMA "
        "1219 x 1016. A length or width that is given overrides it.",
    )
    length_mm: float | None = Field(
        None, ge=1, le=LONGEST_MM, description="The pallet's length. By default, the preset's."
    )
    width_mm: float | None = Field(
        None, ge=1, le=LONGEST_MM, description="The pallet's width. By default, the preset's."
    )
    max_height_mm: float = Field(
        2000, ge=1, le=LONGEST_MM, description="The load's greatest height, without the pallet."
    )
    max_weight_kg: float | None = Field(
        None, gt=0, le=HEAVIEST_KG, description="The most that one pallet's cases may weigh."
    )
    min_support: float = Field(
        0.7, ge=0, le=1, description="The share of each case's base that must be supported."
    )
    support_tolerance_mm: float = Field(
        5, ge=0, le=50, description="A top that lies this far below a case still supports it."
    )
    max_pallets: int | None = Field(
        None, ge=1, description="Load the most volume on this many pallets, and list the rest."
    )
    time_limit_seconds: float = Field(
        2, gt=0, le=300, description="How long to search for a better plan."
    )

    @property
    def deck_mm(self) -> tuple[float, float]:
        """The length and width in force. Not stored, so that a change of preset takes effect."""
        length, width = PRESETS[self.preset]
        return self.length_mm or length, self.width_mm or width
