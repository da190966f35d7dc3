"""Carries a transaction's events to the other servers, by LISTEN and NOTIFY."""

import json
import logging
import select
import socket
import threading
from collections.abc import Iterable
from contextlib import closing
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Engine, text

from core.events import ANY, Event, Events, Topic

_NOTIFY = text("SELECT pg_notify(:channel, each) FROM unnest(:payloads) each")
_AGAIN_SECONDS = 0.5

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, engine: Engine, channel: str, events: Events) -> None:
        self._engine, self._channel, self._events = engine, channel, events
        self._sender = uuid4().hex
        self._stopping, (self._alarm, self._bell) = threading.Event(), socket.socketpair()
        self._thread = threading.Thread(
            target=self._work, args=(self._listen(),), name="relay", daemon=True
        )
        self._thread.start()

    def send(self, connection: Connection, events: Iterable[Event]) -> None:
        """They go out if the transaction commits. An event's detail stays in its own process."""
        payloads = [json.dumps([self._sender, each.topic.name, each.subject]) for each in events]
        if payloads:
            connection.execute(_NOTIFY, {"channel": self._channel, "payloads": payloads})

    def close(self) -> None:
        self._stopping.set()
        self._bell.close()
        self._thread.join()
        self._alarm.close()

    def _listen(self) -> Connection:
        connection = self._engine.connect()
        connection.exec_driver_sql(f"SET idle_session_timeout = 0; LISTEN {self._channel}")
        return connection

    def _work(self, connection: Connection | None) -> None:
        while not self._stopping.is_set():
            try:
                has_missed, connection = connection is None, connection or self._listen()
                with closing(connection.connection) as pooled:
                    for topic in Topic if has_missed else ():
                        self._events.publish(Event(topic, ANY))
                    self._pass_on(pooled.dbapi_connection)
            except Exception as error:
                if connection:
                    log.warning("Other servers cannot be heard just now: %s", error)
                connection = None
                self._stopping.wait(_AGAIN_SECONDS)
        if connection:
            connection.close()

    def _pass_on(self, driver: Any) -> None:
        waiting = select.poll()
        for each in (driver, self._alarm):
            waiting.register(each, select.POLLIN)
        while not self._stopping.is_set():
            driver.poll()
            arrived, driver.notifies = driver.notifies, []
            for payload in dict.fromkeys(each.payload for each in arrived):
                sender, topic, subject = json.loads(payload)
                if sender != self._sender:
                    self._events.publish(Event(Topic[topic], subject))
            waiting.poll()
