"""What a server that was told to stop does with the runs that it has under way."""

import time

from sqlmodel import col, select
from sqlmodel.sql.expression import SelectOfScalar

from core.apps.queue import WORKING
from core.catalog.database import Catalog
from core.catalog.tables import Run, RunState
from core.events import Topic
from core.runs.queue import ACTIVE, requeue

_LOOK_SECONDS = 0.05


def _own(catalog: Catalog, *states: RunState) -> SelectOfScalar[Run]:
    return select(Run).where(Run.lease_id == catalog.lease_id, col(Run.state).in_(states))


def await_runs(catalog: Catalog, deadline: float) -> None:
    under_way = _own(catalog, *ACTIVE, *WORKING, RunState.AWAITING_PUBLICATION)
    while time.monotonic() < deadline:
        with catalog.read() as session:
            if not session.exec(under_way).first():
                return
        time.sleep(_LOOK_SECONDS)


def hand_back(catalog: Catalog) -> None:
    """The runs did nothing wrong, so this attempt is not counted. Their threads must have ended."""
    with catalog.write() as transaction:
        for run in transaction.exec(_own(catalog, *ACTIVE, *WORKING)).all():
            run.attempt -= 1
            if run.app_id:
                run.state, run.started_at = RunState.PENDING, None
            else:
                requeue(transaction, run)
            if run.first_run:  # the cancelled attempt may yet discard its dry run's files
                run.first_run = run.first_run | {"result": None}
            transaction.record("run_requeued", run=run.id)
        # Other servers take up what this one's threads were woken for.
        transaction.announce(Topic.RUN_QUEUED, 0)
        transaction.announce(Topic.APPS_CHANGED)
        transaction.announce(Topic.WORKSPACE_CHANGED)
