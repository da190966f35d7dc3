"""Random writes, restores, deploys, upkeep and restarts, compared with a plain in-memory model."""

import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from core.catalog.tables import now
from tests.engine.upkeep import compact_by_itself, let_time_pass, listed_files
from tests.harness import Engine, pipeline, refused

DAYS = st.integers(1, 3)
ROWS = st.lists(st.tuples(st.integers(1, 4), DAYS, st.integers(1, 9)), max_size=4)
NAMES = st.sampled_from(["daily", "total", "log", "latest"])


def definition(name, factor):
    rows = f"SELECT k, day, v * {factor} AS v FROM src"
    new_rows = [{"dataset": "src", "only_new_rows": True}]
    return {
        "daily": pipeline(
            name,
            rows + " WHERE day = {{ run.day }}",
            ["src"],
            predicate="day = {{ run.day }}",
            partition_by=["day"],
        ),
        "total": pipeline(
            name,
            f"SELECT k, 0 AS day, (sum(v) * {factor})::BIGINT AS v FROM daily GROUP BY k",
            ["daily"],
        ),
        "log": pipeline(name, rows, new_rows, mode="append"),
        "latest": pipeline(
            name,
            f"SELECT k, max(day) AS day, max(v) * {factor} AS v FROM src GROUP BY k",
            ["src"],
            mode="upsert",
            keys=["k"],
            partition_by=["day"],
        ),
    }[name]


def rows_in(batches):
    return [row for _, _, rows in batches for row in rows]


def by_day(rows):
    """Within a day, the order is that of arrival."""
    return sorted(map(tuple, rows), key=lambda row: row[1])


class Model:
    def __init__(self):
        self.data = {"src": [(1, 1, 1)]}
        self.factor, self.disabled = {}, set()
        # A batch is what one upload brought to one day: its version, the day, and the rows.
        self.batches, self.consumed = [(1, 1, ((1, 1, 1),))], []
        self.history, self.version = {1: self.batches}, 1

    @property
    def log_is_stuck(self):
        return not set(self.consumed) <= set(self.batches)

    def write(self, rows, overwrite):
        days = sorted({day for _, day, _ in rows})
        new = [(self.version + 1, d, tuple(row for row in rows if row[1] == d)) for d in days]
        self.become(new if overwrite else self.batches + new)

    def become(self, batches):
        changed = {day for _, day, _ in set(batches) ^ set(self.batches)}
        self.keep(batches)
        self.data["src"] = rows_in(batches)
        for day in changed:
            self.run("daily", day)
        self.run("log")
        self.run("latest")

    def keep(self, batches):
        self.version += 1
        self.batches = self.history[self.version] = batches

    def run(self, name, day=None, rebuild=False):
        if name not in self.factor or name in self.disabled:
            return
        factor, source, old = self.factor[name], self.data["src"], self.data.get(name, [])
        scaled = [(k, d, v * factor) for k, d, v in source]
        if name == "daily":
            self.data[name] = [row for row in old if row[1] != day] + [
                row for row in scaled if row[1] == day
            ]
            self.run("total")
        elif name == "total":
            daily = self.data["daily"]
            self.data[name] = [
                (key, 0, factor * sum(v for k, _, v in daily if k == key))
                for key in {k for k, _, _ in daily}
            ]
        elif name == "latest":
            groups = {key: [row for row in scaled if row[0] == key] for key, _, _ in scaled}
            newest = [
                (key, max(d for _, d, _ in rows), max(v for _, _, v in rows))
                for key, rows in groups.items()
            ]
            self.data[name] = [row for row in old if row[0] not in groups] + newest
        elif rebuild or not self.log_is_stuck:
            unread = [each for each in self.batches if each not in self.consumed]
            added = [(k, d, v * factor) for k, d, v in rows_in(unread)]
            self.data[name], self.consumed = scaled if rebuild else old + added, self.batches


class Workspace(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.engine, self.model = Engine(self.folder).__enter__(), Model()
        self.compacted_at = 0
        self.engine.upload("src", "k,day,v\n1,1,1\n", partition_by="day")
        for name in ("daily", "total", "log", "latest"):
            self.deploy(name, 1, 1)

    def teardown(self):
        self.engine.__exit__()
        shutil.rmtree(self.folder)

    @rule(rows=ROWS, overwrite=st.sampled_from([False, False, True]), restart=st.booleans())
    def write(self, rows, overwrite, restart):
        text = "k,day,v\n" + "".join(f"{k},{day},{v}\n" for k, day, v in rows)
        self.engine.upload("src", text, mode="overwrite" if overwrite else "append")
        self.model.write(rows, overwrite)
        if restart:  # with the runs that the write started still under way
            self.engine.restart()

    @rule(name=NAMES, factor=st.integers(1, 3), day=DAYS)
    def deploy(self, name, factor, day):
        if name == "log" and self.model.log_is_stuck:
            return
        self.engine.save(definition(name, factor))
        self.engine.call("deploy_pipeline", name=name, initial_run_context={"run": {"day": day}})
        if self.model.factor.get(name) != factor:
            self.model.factor[name] = factor
            self.model.run(name, day)
        self.engine.settle()

    @rule(name=NAMES, enabled=st.booleans())
    def switch(self, name, enabled):
        self.engine.call("set_pipeline_enabled", name=name, enabled=enabled)
        self.model.disabled = (
            self.model.disabled - {name} if enabled else self.model.disabled | {name}
        )

    @rule(name=NAMES, day=DAYS, rebuild=st.booleans())
    def run(self, name, day, rebuild):
        if name not in self.model.disabled:
            self.engine.run(name, rebuild, day=day)
            self.model.run(name, day, rebuild)

    @rule(name=st.sampled_from(["src", "log", "latest"]), by_itself=st.booleans())
    def compact(self, name, by_itself):
        if by_itself:
            compact_by_itself(self.engine, name)
        else:
            self.engine.call("compact_dataset", name=name)
        if self.engine.call("get_dataset", name="src")["version"] > self.model.version:
            self.model.keep(self.model.batches)
            self.compacted_at = self.model.version

    @rule(day=DAYS)
    def trickle(self, day):
        with self.engine.paused():
            for v in range(10):
                self.engine.upload("src", f"k,day,v\n1,{day},{v}\n", mode="append")
                self.model.write([(1, day, v)], overwrite=False)

    @rule(back=st.integers(0, 4))
    def restore(self, back):
        version = max(1, self.model.version - back)
        if version < self.oldest():
            with refused("VERSION_NOT_KEPT"):
                self.engine.call("restore_version", name="src", version=version)
            return
        self.engine.call("restore_version", name="src", version=version)
        self.model.become(self.model.history[version])
        if version < self.compacted_at:  # a cursor may then stop, though it need not
            self.engine.settle()
            self.switch("log", True)
            self.run("log", 1, rebuild=True)

    @rule(name=st.sampled_from(["total", "latest"]), expire=st.booleans())
    def delete_and_restore(self, name, expire):
        self.engine.call("delete_pipeline", name=name)
        self.engine.call("delete_dataset", name=name)
        if expire:
            self.expire(15)
            del self.model.data[name]
            with refused("DATASET_NOT_FOUND"):
                self.engine.call("restore_dataset", name=name)
        else:
            self.engine.call("restore_dataset", name=name)
        self.model.disabled.discard(name)
        self.deploy(name, self.model.factor.pop(name), 1)

    @rule(days=st.sampled_from([13, 15, 16]))
    def expire(self, days):
        oldest = self.oldest()
        let_time_pass(self.engine, now() + timedelta(days=days))
        assert self.engine.files() == listed_files(self.engine)
        assert days > 14 or self.oldest() == oldest

    def oldest(self):
        return self.engine.call("list_versions", name="src", limit=1)["oldest_version"]

    @invariant()
    def keeps_its_history(self):
        for version in {self.oldest(), max(self.oldest(), self.model.version - 1)}:
            rows = self.engine.call("query", sql="FROM src", versions={"src": version})["rows"]
            assert by_day(rows) == by_day(rows_in(self.model.history[version]))
        assert by_day(self.engine.rows("FROM src")) == by_day(self.model.data["src"])

    @invariant()
    def agrees(self):
        self.engine.settle()
        for name, rows in self.model.data.items():
            assert sorted(map(tuple, self.engine.rows(f"SELECT k, day, v FROM {name}"))) == sorted(
                rows
            ), name
            assert self.engine.call("get_dataset", name=name)["rows"] == len(rows)


def test_any_sequence_of_changes_agrees_with_the_model(long):
    limits = settings(max_examples=30 if long else 3, stateful_step_count=20)
    run_state_machine_as_test(Workspace, settings=limits)
