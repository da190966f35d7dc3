"""Building a workspace of a given size."""

import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb

from benchmarks.server import Api, serving

SMALL_ROWS = 1000


@dataclass(frozen=True)
class Size:
    datasets: int
    runs: int
    rows: int  # of the dataset `tall`
    columns: int  # of the dataset `wide`
    messages: int


SMALL = Size(datasets=10, runs=100, rows=SMALL_ROWS, columns=5, messages=2)
LARGE = Size(datasets=1000, runs=100_000, rows=60_000_000, columns=500, messages=500)

_SALES = """SELECT range AS id, (hash(range, 1) % 100000)::INTEGER AS customer,
    DATE '2020-01-01' + (hash(range, 2) % 2000)::INTEGER AS day,
    ['DE', 'FR', 'JP', 'US', 'BR'][1 + (hash(range, 3) % 5)::INTEGER] AS country,
    ((hash(range, 4) % 100000) / 100)::DECIMAL(18, 2) AS amount FROM range({rows})"""
_CELLS = ("{} % 1000", "'v' || {} % 50", "({} % 100000 / 100)::DECIMAL(18, 2)")


def pipeline(name: str, sql: str, *sources: str) -> dict[str, Any]:
    return {
        "name": name,
        "sources": [{"dataset": each} for each in sources],
        "stages": [{"name": "result", "sql": sql}],
        "destination": {"dataset": name},
    }


@dataclass(frozen=True)
class Built:
    data: Path
    few_rows: Path  # a file to upload again
    conversations: tuple[str, str]  # one is only opened, since talking makes the other longer


def build(folder: Path, size: Size) -> Built:
    folder.mkdir()
    cells = (
        f"{_CELLS[at % 3].format(f'hash(range, {at})')} AS c{at}" for at in range(size.columns)
    )
    files = {
        "few.csv": _SALES.format(rows=SMALL_ROWS),
        "tall.parquet": _SALES.format(rows=size.rows),
        "wide.csv": f"SELECT {', '.join(cells)} FROM range({SMALL_ROWS})",
    }
    with serving(folder / "data") as api, duckdb.connect() as generator:
        generator.execute("SET enable_progress_bar = false")
        for name, sql in files.items():
            generator.execute(f"COPY ({sql}) TO '{folder / name}'")
            api.upload(folder / name, dataset=Path(name).stem)
        _deploy(api, pipeline("wide_copy", "FROM wide", "wide"))
        _deploy(api, pipeline("leaf", "FROM few WHERE amount > 1", "few"))
        _add_warehouse(api, folder / "few.csv", size.datasets - len(files) - 3)
        conversations = _converse(api, size.messages, 0), _converse(api, size.messages, 1)
    _copy_runs(folder / "data" / "catalog.db", size.runs)
    return Built(folder / "data", folder / "few.csv", conversations)


def _converse(api: Api, messages: int, first: int) -> str:
    with api.chat() as chat:
        for number in range(first, messages, 2):
            chat.send("message", text=f"/sql FROM few WHERE id >= {number} LIMIT 5")
            chat.until("turn_end")
    return chat.id


def _deploy(api: Api, definition: dict[str, Any]) -> None:
    api.wait(api.call("deploy_changes", pipelines=[definition])["run_ids"][0])


def _add_warehouse(api: Api, file: Path, count: int) -> None:
    """A third are uploads, and the rest each join two earlier ones. One more reads the last 20."""
    chance, names = random.Random(1), []
    for number in range(max(2, count // 3)):
        names.append(f"raw_{number}")
        api.upload(file, dataset=names[-1])
    for number in range(count - len(names)):
        left, right = chance.sample(names, 2)
        sql = (
            "SELECT id, a.customer, a.day, b.country, greatest(a.amount, b.amount) AS amount "
            f"FROM {left} a JOIN {right} b USING (id)"
        )
        names.append(f"model_{number}")
        _deploy(api, pipeline(names[-1], sql, left, right))
    last = ["raw_0", *names[1:][-19:]]
    _deploy(api, pipeline("everything", " UNION ALL ".join(f"FROM {each}" for each in last), *last))


def _copy_runs(catalog: Path, wanted: int) -> None:
    """Really making 100,000 runs would take most of the benchmark's time."""
    with closing(sqlite3.connect(catalog)) as connection, connection:
        names = connection.execute("SELECT name FROM pragma_table_info('run') WHERE name != 'id'")
        columns = ", ".join(f'"{name}"' for (name,) in names)
        while missing := wanted - connection.execute("SELECT count(*) FROM run").fetchone()[0]:
            copies = f"SELECT {columns} FROM run ORDER BY id LIMIT {missing}"
            connection.execute(f"INSERT INTO run ({columns}) {copies}")
