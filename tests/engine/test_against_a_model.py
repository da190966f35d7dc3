"""Random writes, deploys, switches and restarts, compared with a plain in-memory model."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.harness import Engine, pipeline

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


class Model:
    def __init__(self):
        self.data = {"src": [(1, 1, 1)]}
        self.factor, self.disabled = {}, set()
        self.consumed, self.consumed_days, self.log_is_stuck = 0, set(), False

    def write(self, rows, overwrite):
        replaced = self.data["src"] if overwrite else []
        self.data["src"] = rows if overwrite else self.data["src"] + rows
        if overwrite:
            self.log_is_stuck |= any(day in self.consumed_days for _, day, _ in replaced)
            self.consumed = 0
        for day in {day for _, day, _ in rows + replaced}:
            self.run("daily", day)
        self.run("log")
        self.run("latest")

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
            self.data[name] = scaled if rebuild else old + scaled[self.consumed :]
            self.consumed, self.log_is_stuck = len(source), False
            self.consumed_days |= {d for _, d, _ in source}


class Workspace(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.engine, self.model = Engine(self.folder).__enter__(), Model()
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

    @rule(name=st.sampled_from(["src", "log", "latest"]))
    def compact(self, name):
        self.engine.call("compact_dataset", name=name)

    @invariant()
    def agrees(self):
        self.engine.settle()
        for name, rows in self.model.data.items():
            assert sorted(map(tuple, self.engine.rows(f"SELECT k, day, v FROM {name}"))) == sorted(
                rows
            ), name
            assert self.engine.call("get_dataset", name=name)["rows"] == len(rows)


TestWorkspace = Workspace.TestCase
TestWorkspace.settings = settings(max_examples=10, stateful_step_count=25)
