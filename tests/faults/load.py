"""All kinds of work at once, on whichever server is up."""

import threading
import traceback
from collections import Counter

import httpx
import psycopg2
from sqlalchemy import create_engine, make_url, text
from websockets.exceptions import InvalidStatus, WebSocketException

from tests.faults import work
from tests.harness import Refused, eventually

_GONE = (httpx.TransportError, WebSocketException, ConnectionError, psycopg2.OperationalError)
_REST_SECONDS = 0.05


class Load:
    """A refusal with one of the `allowed` codes is counted. Any other error fails the test."""

    def __init__(self, server, postgres, allowed=()):
        self.server, self.allowed = server, (*allowed, "TURN_INTERRUPTED")
        kinds = (work.Uploads, work.Runs, work.Publications, work.Confirms, work.Webhooks)
        self.kinds = [*(kind(server) for kind in kinds), work.Syncs(server, postgres)]
        self.progress, self.refusals, self.faults = Counter(), Counter(), []
        self._ending = threading.Event()

    def __enter__(self):
        self._threads = [
            threading.Thread(target=self._work, args=[kind], daemon=True) for kind in self.kinds
        ]
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        for thread in self._threads:
            thread.join()

    def goes_on(self, *kinds, steps=2):
        """Waits until these kinds of work, or all, have got further."""
        before = self.progress.copy()

        def behind():
            assert not self.faults, self.faults[0]
            return [
                kind for kind in kinds or self.kinds if self.progress[kind] < before[kind] + steps
            ]

        try:
            eventually(lambda: not behind(), 120)
        except AssertionError as error:
            error.add_note(f"Waited for {behind()}. Refused: {self.refusals}")
            raise

    def is_refused(self, code):
        before = self.refusals[code]
        eventually(lambda: self.faults or self.refusals[code] > before, 120)

    def verify(self):
        """Gives how much of each kind was done."""
        assert not self.faults, self.faults[0]
        eventually(self._is_quiet, 300)
        return {type(kind).__name__: kind.verify(self.server) for kind in self.kinds}

    def _is_quiet(self):
        runs = self.server.call("list_runs", limit=1000)["runs"]
        stopped = [run for run in runs if run["state"] in ("Failed", "Paused", "Cancelled")]
        assert not stopped, stopped[0]
        return all(run["finished_at"] for run in runs)

    def _work(self, kind):
        while not self._ending.wait(_REST_SECONDS):
            try:
                if not (server := self.server).is_killed:
                    self.progress[kind] += _step(kind, server)
            except Refused as refusal:
                self.refusals[refusal.code] += 1
                if refusal.code not in self.allowed:
                    self.faults.append(traceback.format_exc())
            except _GONE:
                pass
            except Exception:
                self.faults.append(traceback.format_exc())


def _step(kind, server):
    try:
        return kind.step(server)
    except InvalidStatus as denial:
        server.result(
            httpx.Response(denial.response.status_code, content=bytes(denial.response.body))
        )
        raise


def interrupted_runs(folder, catalog_url=None):
    """How many runs of pipelines, and of apps, had to be started again."""
    url = (
        make_url(catalog_url).set(drivername="postgresql+psycopg2")
        if catalog_url
        else f"sqlite:///{folder}/catalog.db"
    )
    engine = create_engine(url)
    with engine.connect() as connection:
        found = connection.execute(
            text("SELECT count(pipeline_id), count(app_id) FROM run WHERE attempt > 1")
        ).one()
    engine.dispose()
    return tuple(found)
