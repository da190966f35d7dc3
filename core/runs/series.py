"""Many runs of one pipeline, as a backfill queues them, computed on several cores or workers.

A small query cannot use more than one core, and no query more than one worker. So behind a run,
the next ones are computed ahead while they are still Queued, merged in order, and committed with
it. Any that fails or takes too long is dropped, and then runs in the usual way.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy.exc import OperationalError

from core.catalog.tables import DatasetKind, Run
from core.datasets.table import Table, parse_values
from core.errors import Refusal
from core.runs.executor import Executor
from core.runs.job import Job
from core.runs.lifecycle import Claim, Product
from core.runs.queue import queued_behind
from core.sql.errors import Cancelled
from core.sql.sandbox import Cancellation, interruptible
from core.workspace import Workspace

QUICK_SECONDS = 0.05
_MAX_RUNS = 64
_MAX_SECONDS = 0.5


class Pace(NamedTuple):
    start_within: float  # seconds, after which no other run is begun
    end_within: float


def pace_behind(executor: Executor, seconds: float) -> Pace | None:
    """After a run that took this long. On one machine, a slow query has used all of the cores."""
    if executor.is_remote:
        return Pace(max(4 * seconds, 1), max(16 * seconds, 30))
    return Pace(_MAX_SECONDS, _MAX_SECONDS) if seconds < QUICK_SECONDS else None


def compute_next(
    workspace: Workspace, executor: Executor, pace: Pace, claim: Claim, destination: Table
) -> list[Product]:
    """`destination` is as the claimed run leaves it."""
    definition = claim.pinned.definition
    # Without values there is nothing behind, and a cursor moves only when its run commits.
    if not definition.value_names or definition.incremental_datasets:
        return []
    if any(each.kind != DatasetKind.MATERIALIZED for each in claim.pinned.sources.values()):
        return []  # no version would tell that their files had changed
    with workspace.catalog.read() as session:
        runs = queued_behind(session, claim.run, _MAX_RUNS)
    if not runs:
        return []
    cancellation, last_start = Cancellation(), time.monotonic() + pace.start_within

    def compute(run: Run) -> tuple[Job, Table] | None:
        nonlocal last_start
        if time.monotonic() < last_start:
            with suppress(Refusal, OSError, OperationalError), cancellation.applied():
                job, _ = claim.pinned.job(workspace, parse_values(run.run_values), run.rebuild)
                job = replace(job, current=destination)
                return job, executor.compute(job.result_at, job.inputs)
            last_start = 0  # none behind it can be committed
        return None

    deadline = threading.Timer(pace.end_within, cancellation.cancel)
    deadline.start()
    try:
        with interruptible(cancellation), ThreadPoolExecutor(executor.width()) as threads:
            computed = list(threads.map(compute, runs))
    except Cancelled:
        return []
    finally:
        deadline.cancel()
    products = _merge_in_order(workspace, runs, computed, destination, pace.end_within)
    for _, result in filter(None, computed[len(products) :]):
        workspace.store.discard(result.file_names)
    return products


def _merge_in_order(
    workspace: Workspace,
    runs: list[Run],
    computed: list[tuple[Job, Table] | None],
    current: Table,
    seconds: float,
) -> list[Product]:
    products: list[Product] = []
    stop_at = time.monotonic() + seconds
    with suppress(Refusal, OSError), workspace.heavy.connection() as connection:
        for run, each in zip(runs, computed, strict=True):
            if each is None or each[1].columns != current.columns or time.monotonic() > stop_at:
                break
            job, result = each
            write = replace(job, current=current).merge(connection, workspace.store, result)
            products.append(Product(run.id, write, result.rows))
            current = write.applied_to(current)
    return products
