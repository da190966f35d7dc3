"""Runs that pass to another server, because theirs was told to stop or has lost its lease."""

import time
from collections.abc import Container

from sqlmodel import col, select

from core.apps.queue import WORKING
from core.catalog.database import Catalog, Transaction
from core.catalog.tables import Run, RunState
from core.events import Topic
from core.runs.queue import ACTIVE, requeue

_LOOK_SECONDS = 0.05
_COMPUTING = col(Run.state).in_((*ACTIVE, *WORKING))
_UNDER_WAY = col(Run.state).in_((*ACTIVE, *WORKING, RunState.AWAITING_PUBLICATION))


def leases_with_runs(catalog: Catalog) -> dict[int | None, bool]:
    """Those under which runs are under way, and whether each has ended."""
    with catalog.read() as session:
        leases = session.exec(select(Run.lease_id).where(_UNDER_WAY).distinct()).all()
        return {each: catalog.has_ended(session, each) for each in leases}


def take_over(catalog: Catalog, ended: Container[int | None]) -> list[int]:
    """An interrupted run committed nothing, so it starts again. That is, unless it is an app's
    whose result was stored: gives those, which are now this server's to publish."""
    unpublished = []
    with catalog.write() as transaction:
        runs = transaction.exec(select(Run).where(_UNDER_WAY).order_by(col(Run.id))).all()
        for run in (each for each in runs if each.lease_id in ended):
            if run.state == RunState.AWAITING_PUBLICATION:
                run.lease_id = catalog.lease_id
                unpublished.append(run.id)
            else:
                _queue_again(transaction, run)
        transaction.announce(Topic.LEASE_MOVED)  # its server may also have led
    return unpublished


def await_runs(catalog: Catalog, deadline: float) -> None:
    own = select(Run.id).where(_UNDER_WAY, Run.lease_id == catalog.lease_id)
    while time.monotonic() < deadline:
        with catalog.read() as session:
            if not session.exec(own).first():
                return
        time.sleep(_LOOK_SECONDS)


def hand_back(catalog: Catalog) -> None:
    """The runs did nothing wrong, so this attempt is not counted. Their threads must have ended."""
    own = select(Run).where(_COMPUTING, Run.lease_id == catalog.lease_id)
    with catalog.write() as transaction:
        for run in transaction.exec(own).all():
            run.attempt -= 1
            _queue_again(transaction, run)
            if run.first_run:  # the cancelled attempt may yet discard its dry run's files
                run.first_run = run.first_run | {"result": None}
            transaction.record("run_requeued", run=run.id)
        # Other servers take up what this one's threads were woken for.
        transaction.announce(Topic.RUN_QUEUED, 0)
        transaction.announce(Topic.APPS_CHANGED)


def _queue_again(transaction: Transaction, run: Run) -> None:
    if run.app_id:
        run.state, run.started_at = RunState.PENDING, None
        transaction.announce(Topic.APPS_CHANGED)
    else:
        requeue(transaction, run)
    transaction.announce(Topic.WORKSPACE_CHANGED)
