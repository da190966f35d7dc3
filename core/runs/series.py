"""Many small runs of one pipeline, as a backfill queues them, computed on several cores.

A small query cannot use more than one core, and its commit costs as much as it does. So behind a
quick run, the next ones are computed ahead while they are still Queued, merged in order, and
committed with it. Any that fails or takes long is dropped, and then runs in the usual way.
"""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from core.catalog.tables import DatasetKind, Run
from core.datasets.table import Table, parse_values
from core.errors import Refusal
from core.runs.job import Job
from core.runs.lifecycle import Claim, Product
from core.runs.queue import queued_behind
from core.sql.sandbox import Cancellation
from core.workspace import Workspace

QUICK_SECONDS = 0.05
_MAX_RUNS = 64
_MAX_SECONDS = 0.5


def compute_next(workspace: Workspace, claim: Claim, destination: Table) -> list[Product]:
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
    cancellation = Cancellation()

    def compute(run: Run) -> tuple[Job, Table] | None:
        with (
            suppress(Refusal, OSError),
            cancellation.applied(),
            workspace.heavy.connection() as connection,
        ):
            job, _ = claim.pinned.job(workspace, parse_values(run.run_values), run.rebuild)
            job = replace(job, current=destination)
            return job, job.result(connection, workspace.store)
        cancellation.cancel()
        return None

    deadline = threading.Timer(_MAX_SECONDS, cancellation.cancel)
    deadline.start()
    try:
        with ThreadPoolExecutor(
            min(os.cpu_count() or 1, workspace.settings.parallel_runs)
        ) as threads:
            computed = list(threads.map(compute, runs))
    finally:
        deadline.cancel()
    products = _merge_in_order(workspace, runs, computed, destination)
    for _, result in filter(None, computed[len(products) :]):
        workspace.store.discard(result.file_names)
    return products


def _merge_in_order(
    workspace: Workspace, runs: list[Run], computed: list[tuple[Job, Table] | None], current: Table
) -> list[Product]:
    products: list[Product] = []
    stop_at = time.monotonic() + _MAX_SECONDS
    with suppress(Refusal, OSError), workspace.heavy.connection() as connection:
        for run, each in zip(runs, computed, strict=True):
            if each is None or each[1].columns != current.columns or time.monotonic() > stop_at:
                break
            job, result = each
            write = replace(job, current=current).merge(connection, workspace.store, result)
            products.append(Product(run.id, write, result.rows))
            current = write.applied_to(current)
    return products
