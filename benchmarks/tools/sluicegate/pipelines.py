"""Deploying and running pipelines."""

import time
from datetime import datetime
from typing import Any

from benchmarks import jobs
from benchmarks.jobs import DAYS, LINEITEM, ORDERS, RESULT, SALES, YEAR_OF_ORDERS
from benchmarks.tools.sluicegate.served import Served, digest_of, same
from benchmarks.trial import COMPARED, BenchmarkFailed, Seconds

_ONE_ORDER = "FROM {} WHERE l_orderkey = 1 ORDER BY l_linenumber"


def _pipeline(name: str, sql: str, *sources: str, **destination: Any) -> dict[str, Any]:
    return {
        "name": name,
        "sources": [{"dataset": source} for source in sources],
        "stages": [{"name": "selected", "sql": sql}],
        "destination": {"dataset": name, "mode": "overwrite", **destination},
    }


class _Deploying(Served):
    def add_pipeline(self, pipeline: dict[str, Any], **arguments: Any) -> None:
        self.api.call("create_pipeline", **pipeline)
        self.deploy(pipeline["name"], **arguments)

    def deploy(self, name: str, **arguments: Any) -> None:
        self.api.wait(self.api.call("deploy_pipeline", name=name, **arguments)["run_id"])

    def wait_for_result(self) -> None:
        """A write queues its runs as it commits, so the newest run is always the one to await."""
        while True:
            [newest] = self.api.call("list_runs", limit=1)["runs"]
            if newest["state"] != "Completed":
                self.api.wait(newest["id"])
            elif newest["pipeline"] != RESULT:
                raise BenchmarkFailed(f"This run triggered nothing: {newest}")
            if newest["pipeline"] == RESULT:
                return


class Edit(_Deploying):
    def set_up(self) -> None:
        super().set_up()
        self.add_source(SALES)
        self.add_pipeline(self.pipeline(0))

    def run(self, step: int) -> None:
        result = self.api.call("deploy_changes", pipelines=[self.pipeline(step)])
        if (deployed := result["pipelines"][RESULT])["run_state"] != "Completed":
            self.api.wait(deployed["run_id"])

    def pipeline(self, step: int) -> dict[str, Any]:
        return _pipeline(RESULT, jobs.edited_sql(step), SALES.name)


class Chain(_Deploying):
    def set_up(self) -> None:
        super().set_up()
        self.add_source(SALES)
        for link in jobs.CHAIN:
            self.add_pipeline(_pipeline(link.name, link.sql(), link.source))
        self.version = self.api.version(RESULT)

    def run(self, step: int) -> None:
        self.upload(SALES)
        written = self.api.call("await_dataset", name=RESULT, after_version=self.version)
        self.version = written["version"]


class Partitions(_Deploying):
    def set_up(self) -> None:
        super().set_up()
        self.add_source(YEAR_OF_ORDERS, partition_by="dt")
        pipeline = _pipeline(
            RESULT,
            jobs.daily_sql("dt = DATE '{{ run.dt }}'"),
            YEAR_OF_ORDERS.name,
            predicate="dt = '{{ run.dt }}'",
            partition_by=["dt"],
        )
        self.add_pipeline(pipeline, initial_run_context={"run": {"dt": str(DAYS[0])}})

    def run(self, step: int) -> None:
        self.upload(YEAR_OF_ORDERS)
        self.uploaded_at = time.time()
        self.wait_for_result()

    def measure(self, step: int) -> Seconds:
        started_at = time.time()
        self.run(step)
        ended_at = time.time()
        # Runs begin before the upload's reply arrives, so the clock starts at the server's stamp.
        source = self.api.call("get_dataset", name=YEAR_OF_ORDERS.name)
        committed_at = datetime.fromisoformat(source["updated_at"]).timestamp()
        if not started_at < committed_at < self.uploaded_at:
            raise BenchmarkFailed("The commit's time is not within the upload's.")
        return {COMPARED: ended_at - committed_at, "upload": self.uploaded_at - started_at}


class Join(_Deploying):
    def set_up(self) -> None:
        super().set_up()
        self.add_source(ORDERS)
        self.add_source(LINEITEM)
        self.api.call("create_pipeline", **self.pipeline(0))

    def prepare(self, step: int) -> None:
        self.api.call("update_pipeline", **self.pipeline(step))

    def run(self, step: int) -> None:
        self.deploy(RESULT)

    def pipeline(self, step: int) -> dict[str, Any]:
        return _pipeline(RESULT, jobs.join_sql(step), LINEITEM.name, ORDERS.name)


class Confirm(Join):
    """Each step deploys its SQL twice: as a new pipeline, and over the rows of the step before."""

    def set_up(self) -> None:
        super().set_up()
        self.deploy(RESULT)

    def prepare(self, step: int) -> None:
        super().prepare(step)
        self.new = f"first_{step}"
        sources = (LINEITEM.name, ORDERS.name)
        self.api.call("create_pipeline", **_pipeline(self.new, jobs.join_sql(step), *sources))
        self.new_rows = self.api.rows(_ONE_ORDER.format(f"({jobs.join_sql(step)})"))

    def measure(self, step: int) -> Seconds:
        first_card, first = self.deploy_in_chat(self.new)
        later_card, later = self.deploy_in_chat(RESULT)
        return {
            COMPARED: max(first, later),
            "first deploy's card": first_card,
            "first deploy's Confirm": first,
            "redeploy's card": later_card,
            "redeploy's Confirm": later,
        }

    def deploy_in_chat(self, name: str) -> tuple[float, float]:
        """The times until the card, and from Confirm until the rows."""
        with self.api.chat() as chat:
            asked_at = time.perf_counter()
            chat.send("message", text=f"/deploy {name}")
            card = chat.until("proposal")
            drawn_at = time.perf_counter()
            chat.until("turn_end")
            confirmed_at = time.perf_counter()
            chat.send("confirm", proposal_id=card["proposal_id"])
            chat.until("run")
            rows = self.api.rows(_ONE_ORDER.format(name))
            queried_at = time.perf_counter()
        same(rows, self.new_rows)
        return drawn_at - asked_at, queried_at - confirmed_at

    def digest(self) -> str:
        return same(digest_of(self.api, self.new), super().digest())
