"""A lease is a lock that one session holds.

PostgreSQL ends a session that has died or fallen silent, so no two clocks need agree.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Executable, func, literal, select
from sqlalchemy.exc import OperationalError

from core.catalog.database import Lease
from core.events import Event, Events, Topic

_RENEWALS_PER_LEASE = 4

log = logging.getLogger(__name__)


class Keeper:
    """Keeps the session, and takes the lead when that is free. `lead` is the query that tries."""

    def __init__(
        self, connection: Connection, lease: Lease, events: Events, lead: Executable | None
    ) -> None:
        self._connection, self._lease, self._events, self._lead = connection, lease, events, lead
        self._woken = threading.Event()

    @contextmanager
    def keeping(self, seconds: float) -> Iterator[None]:
        run, limit = self._connection.execute, str(int(seconds * 1000))
        run(select(func.set_config("idle_session_timeout", limit, False)))
        run(select(func.pg_advisory_lock(self._lease.catalog.lease_id)))
        self._renew()
        with self._events.served_by("lease", self._notice, lambda: self._work(seconds), self._stop):
            yield

    def _notice(self, event: Event) -> None:
        if event.topic == Topic.LEASE_MOVED:
            self._woken.set()

    def _stop(self) -> None:
        self._lease.is_lost = True
        self._woken.set()

    def _work(self, seconds: float) -> None:
        while True:
            self._woken.wait(seconds / _RENEWALS_PER_LEASE)
            self._woken.clear()
            if self._lease.is_lost:
                return
            led = self._lease.leads
            try:
                self._renew()
            except OperationalError as error:
                log.warning("This server's lease has ended: %s", error.orig)
                self._lease.is_lost = True
            if self._lease.is_lost or self._lease.leads != led:
                self._events.publish(Event(Topic.LEASE_MOVED))

    def _renew(self) -> None:
        """Any statement keeps the session."""
        if self._lead is None or self._lease.leads:
            self._connection.execute(select(literal(1)))
        else:
            self._lease.leads = self._connection.execute(self._lead).scalar_one()
