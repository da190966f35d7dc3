"""Two app types, installed as another package would be: the manual's example, and a troublemaker."""

import re
import sys
from pathlib import Path

import pytest

from core.apps.app_type import installed_types

TROUBLE = """
import os, time
from pathlib import Path
from pydantic import BaseModel
from core.apps.app_type import AppType

class Echo(AppType):
    title, category = "Echo", "Testing"
    input_queries = {"rows": "n"}
    outputs = {"copy": {"n": "DECIMAL(38,2)"}, "count": {"n": "BIGINT", "pid": "BIGINT"}}

    class Settings(BaseModel):
        wait_for: str = ""
        die_unless: str = ""

    def run(self, settings, inputs):
        print("noise on the standard output")
        while settings.wait_for and not Path(settings.wait_for).exists():
            time.sleep(0.01)
        if settings.die_unless and not Path(settings.die_unless).exists():
            os._exit(1)
        rows = inputs["rows"].rows
        return {"copy": [(n + 0,) for (n,) in rows], "count": [(len(rows), os.getpid())]}
"""


@pytest.fixture(autouse=True)
def example_types(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
    site = tmp_path / "site"
    (metadata := site / "examples-1.dist-info").mkdir(parents=True)
    (site / "word_count.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    (site / "trouble.py").write_text(TROUBLE)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: examples\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[sluicegate.apps]\nword_count = word_count:WordCount\necho = trouble:Echo\nbroken = nowhere:App\n"
    )
    monkeypatch.syspath_prepend(site)
    installed_types.cache_clear()
    yield
    sys.modules.pop("word_count", None)  # it knows the folder that it was imported from
    installed_types.cache_clear()
