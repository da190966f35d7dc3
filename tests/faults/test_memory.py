"""Work that is larger than the memory limit."""

import threading
from contextlib import suppress

from tests.harness import Engine, pipeline


def test_a_join_larger_than_the_memory_limit_spills_and_finishes(folder, long):
    rows, memory = (20_000_000, 1200) if long else (3_000_000, 400)
    with Engine(folder, memory_mb=memory, parallel_runs=1) as engine:  # a run gets 3/8 of it
        engine.upload("one", "n\n1\n")
        text = "repeat('x', 40) || range"
        engine.deploy(
            pipeline("big", f"SELECT range AS id, {text} AS text FROM range({rows}), one", ["one"])
        )
        spilled, ended = [0], threading.Event()

        def watch():
            while not ended.wait(0.02):
                with suppress(FileNotFoundError):
                    files = engine.workspace.store.scratch.glob("*/duckdb_temp_*")
                    spilled.append(sum(file.stat().st_size for file in files))

        (watcher := threading.Thread(target=watch, daemon=True)).start()
        join = f"""SELECT count(*) AS n, sum(length(a.text || b.text))::BIGINT AS letters
                   FROM big a JOIN big b ON a.text = b.text AND a.id + b.id < {2 * rows}"""
        run = engine.deploy(pipeline("joined", join, ["big"]))
        ended.set()
        watcher.join()
        assert run["state"] == "Completed", run["error"]
        digits = sum(rows - 10**power for power in range(1, 9) if 10**power < rows) + rows
        assert engine.rows("FROM joined") == [[rows, 2 * (40 * rows + digits)]]
        assert max(spilled) > 0
    print(f"A join of {rows:,} rows with themselves spilled {max(spilled) // 10**6:,} MB")
