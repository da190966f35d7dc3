"""App types for the pages' tests, installed as another package's would be."""

import re
from pathlib import Path

import pytest

from tests.apps.conftest import example_types  # noqa: F401

SOURCE = '''
from enum import StrEnum
from pydantic import BaseModel
from core.apps.app_type import AppType
from core.apps.types.pallet_planner.app import PalletPlanner

class GivenPlan(PalletPlanner):
    """The planner's screen and outputs, with the placements that a test chose."""

    title = "Given Plan"

    def warm_up(self): pass
    def check_columns(self, query, columns): pass

    def run(self, settings, inputs):
        rows = [dict(zip(self.outputs["placements"], row)) for row in inputs["order_lines"].rows]
        same = dict(height_mm=900, weight_kg=42, fill=0.45, density=0.9, length_mm=1200, width_mm=800)
        same |= dict(cog_x_mm=580, cog_y_mm=400, cog_z_mm=333)
        pallets = [same | {"pallet": number} for number in {row["pallet"] for row in rows}]
        unplaced = [dict(sku="<i>canoe</i>", quantity=2, reason="Too large", line=9)]
        tables = {"placements": rows, "pallets": pallets, "unplaced": unplaced}
        return {
            name: [[row.get(column) for column in self.outputs[name]] for row in table]
            for name, table in tables.items()
        }

class Shade(StrEnum):
    RED = "red"
    BLUE = "blue"

class Varied(AppType):
    title, category, input_queries, outputs = "Varied", "Testing", {"rows": ""}, {"none": {"n": "BIGINT"}}

    class Settings(BaseModel):
        owner: str
        loud: bool = False
        shade: Shade | None = None
        tags: list[str] = ["a"]
        ratio: float | None = 0.5

    def run(self, settings, inputs):
        return {"none": []}
'''


@pytest.fixture(autouse=True)
def page_types(example_types, tmp_path):  # noqa: F811
    manual = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
    site = tmp_path / "site"
    (screen := site / "word_count_screen").mkdir()
    (screen / "screen.js").write_text(re.search(r"```js\n(.*?)```", manual, re.S)[1])
    (site / "for_pages.py").write_text(SOURCE)
    with (site / "examples-1.dist-info" / "entry_points.txt").open("a") as entries:
        entries.write("given_plan = for_pages:GivenPlan\nvaried = for_pages:Varied\n")


def create(server, name, kind, dataset, **fields):
    inputs = [{"alias": "source", "dataset": dataset}]
    server.call("create_app", name=name, type=kind, inputs=inputs, **fields)


def run(server, name):
    return server.wait(server.call("run_app", name=name)["run_id"])
