"""Changes by key hide rows of large files. Every reader and all upkeep must honour that."""

import random
from datetime import timedelta

import pytest

from core.catalog.tables import now
from core.datasets import keyed
from core.datasets.lookup import require_dataset
from core.datasets.versions import Action, publish
from tests.engine.upkeep import compact_by_itself, dataset_of, files_of, let_time_pass
from tests.harness import pipeline

# DuckDB has a column of its own by this name.
HEADER = "id,file_index\n"


@pytest.fixture(autouse=True)
def _every_file_is_large(monkeypatch):
    monkeypatch.setattr(keyed, "REWRITTEN_BYTES", 0)


def load(engine, rows, **fields):
    engine.upload(
        "t", HEADER + "".join(f"{key},{value}\n" for key, value in rows.items()), **fields
    )


def change(engine, changes):
    """A value of None deletes."""
    workspace = engine.workspace
    current = workspace.snapshots.table(dataset_of(engine, "t"))
    listed = ", ".join(
        f"({key}, {'NULL' if value is None else value})" for key, value in changes.items()
    )
    rows = f"SELECT id::BIGINT AS id, v::BIGINT AS file_index FROM (VALUES {listed}) t(id, v)"
    with workspace.heavy.connection() as connection:
        new = workspace.store.write(connection, f"{rows} WHERE v IS NOT NULL", current)
        step = keyed.replace_keys(connection, workspace.store, current, ["id"], rows, new)
    with workspace.catalog.write("test") as transaction:
        dataset = require_dataset(transaction, "t")
        publish(transaction, dataset, step.write, Action.UPSERT, None, step.in_place_of)


def contents(engine, version=None, where="true"):
    versions = {"t": version} if version else {}
    sql = f"FROM t WHERE {where} ORDER BY id"
    return engine.call("query", sql=sql, versions=versions, limit=10_000)["rows"]


def listed(rows):
    return [list(row) for row in sorted(rows.items())]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.sampled(2)
def test_random_changes_leave_every_version_right_through_upkeep(engine, seed):
    chance, rows, history = random.Random(seed), dict.fromkeys(range(300), 0), {}
    load(engine, rows)
    for step in range(1, 25):
        keys = chance.sample(range(320), chance.choice([1, 2, 5, 40]))
        changes = {key: chance.choice([step, step, None]) for key in keys}
        with engine.paused():
            change(engine, changes)
            rows = {key: value for key, value in (rows | changes).items() if value is not None}
            history[dataset_of(engine, "t").version] = rows
            if step % 6 == 0:
                compact_by_itself(engine, "t")
        assert engine.call("get_dataset", name="t")["rows"] == len(rows)
    assert max(len(file.masks) for file in files_of(engine, "t")) <= 5
    engine.restart()
    for version, then in history.items():
        assert contents(engine, version) == listed(then)
    let_time_pass(engine, now() + timedelta(days=30))
    assert contents(engine) == listed(rows)
    assert contents(engine, where="id < 9") == [row for row in listed(rows) if row[0] < 9]
    engine.call("compact_dataset", name="t")
    let_time_pass(engine, now() + timedelta(days=60))
    assert contents(engine) == listed(rows)
    assert engine.files() == {file.name for file in files_of(engine, "t")}


def test_diffs_restores_upserts_and_new_row_cursors_see_through_masks(engine):
    load(engine, dict.fromkeys(range(50), 0))
    new_rows = [{"dataset": "t", "only_new_rows": True}]
    engine.deploy(pipeline("mirror", "FROM t", new_rows, mode="upsert", keys=["id"]))
    change(engine, {3: 1, 4: None})
    assert files_of(engine, "t")[0].masked
    assert engine.rows("SELECT id FROM t LIMIT 4") == [[0], [1], [2], [5]]
    difference = engine.call("diff_versions", name="t", from_version=1)
    assert (difference["rows_added"], difference["rows_removed"]) == (1, 2)
    masked = contents(engine)
    assert engine.run("mirror")["error"]["code"] == "SOURCE_NOT_APPEND_ONLY"
    engine.call("delete_pipeline", name="mirror")

    load(engine, {5: 9}, mode="upsert", keys="id")
    assert contents(engine) == listed(dict(masked) | {5: 9})
    engine.call("restore_version", name="t", version=2)
    let_time_pass(engine, now() + timedelta(days=30))
    assert contents(engine) == masked
