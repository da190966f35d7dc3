"""A plan, as the rows of its three tables. Pallets and sequences count from 1."""

from typing import NamedTuple


class Placement(NamedTuple):
    pallet: int
    sequence: int
    sku: str
    x_mm: float
    y_mm: float
    z_mm: float
    dx_mm: float
    dy_mm: float
    dz_mm: float
    weight_kg: float
    line: int
    """The order's line, from 1, since two lines may share a SKU."""


class Pallet(NamedTuple):
    pallet: int
    cases: int
    height_mm: float
    weight_kg: float
    fill: float
    """The cases' share of the room up to `max_height_mm`."""
    density: float
    """The cases' share of the room up to the load's own height."""
    cog_x_mm: float
    cog_y_mm: float
    cog_z_mm: float
    length_mm: float
    width_mm: float


class Unplaced(NamedTuple):
    sku: str
    quantity: int
    reason: str
    line: int


class Plan(NamedTuple):
    placements: list[Placement]
    pallets: list[Pallet]
    unplaced: list[Unplaced]
