"""What this process counts as it works. Every label comes from a fixed set."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

from core.errors import Refusal

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_CALLS = Counter(
    "sluicegate_operations",
    "Calls of operations, through any door.",
    ["operation", "outcome"],
    registry=REGISTRY,
)
_SECONDS = Histogram(
    "sluicegate_operation_seconds",
    "How long calls of operations took.",
    ["operation"],
    buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
    registry=REGISTRY,
)


@contextmanager
def measured(operation: str) -> Iterator[None]:
    started, outcome = time.perf_counter(), "cancelled"
    try:
        yield
        outcome = "ok"
    except Exception as error:
        outcome = "refused" if isinstance(error, Refusal) and error.status < 500 else "failed"
        raise
    finally:
        _CALLS.labels(operation, outcome).inc()
        _SECONDS.labels(operation).observe(time.perf_counter() - started)
