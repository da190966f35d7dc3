"""Taking in files and events."""

import asyncio
from statistics import median, quantiles

from benchmarks import jobs
from benchmarks.jobs import MANY_PURCHASES, PURCHASES, RESULT
from benchmarks.senders import post_all
from benchmarks.tools.sluicegate.served import Served, digest_of
from benchmarks.trial import Seconds, timed


class Load(Served):
    def prepare(self, step: int) -> None:
        """A dataset that exists would spare the upload from finding the types."""
        self.dataset = f"{PURCHASES.name}_{step}"

    def run(self, step: int) -> None:
        self.add_source(PURCHASES, dataset=self.dataset)

    def digest(self) -> str:
        return digest_of(self.api, self.dataset)


class LoadLarge(Load):
    def measure(self, step: int) -> Seconds:
        return {
            "1M rows": timed(self.run, step),
            "10M rows": timed(self.add_source, MANY_PURCHASES, dataset=f"many_{self.dataset}"),
            "peak memory": self.api.peak_memory_bytes(),
        }

    def digest(self) -> str:
        return f"{super().digest()} and {digest_of(self.api, f'many_{self.dataset}')}"


class Webhooks(Served):
    def set_up(self) -> None:
        super().set_up()
        self.path = self.api.call("create_webhook", name="shop", dataset=RESULT)["path_with_secret"]

    def measure(self, step: int) -> Seconds:
        events = (self.inputs / jobs.EVENTS_FILE).read_bytes().splitlines()
        return {
            f"{connections} connections: {name}": value
            for at, connections in enumerate(jobs.CONNECTIONS)
            for name, value in self.burst(events[at :: len(jobs.CONNECTIONS)], connections).items()
        }

    def burst(self, events: list[bytes], connections: int) -> dict[str, float]:
        before = self.api.version(RESULT)
        seconds, latencies = asyncio.run(post_all(self.api.address, self.path, events, connections))
        return {
            "requests": len(latencies) / seconds,
            "median latency": median(latencies),
            "99th percentile": quantiles(latencies, n=100)[-1],
            "versions": (self.api.version(RESULT) - before) / seconds,
        }

    def digest(self) -> str:
        return digest_of(self.api, f"(SELECT {', '.join(PURCHASES.columns)} FROM {RESULT})")
