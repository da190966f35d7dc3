"""The real `sluicegate serve`, in a process that a test may kill or stall."""

import multiprocessing
import os
import re
import signal
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.harness import ADMIN_KEY, HttpClient, eventually

# Each is forked from a process that has done the imports, which are most of the time to start.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["cli.main", "web.server", "psycopg2", __name__])


def _serve(folder, environment, log):
    from cli.main import app

    os.environ.clear()
    os.environ.update(environment)
    with log.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    app(["serve", "--data", str(folder), "--port", "0"])


class ServerProcess(HttpClient):
    def __init__(self, folder, log, settings):
        given = {"admin_key": ADMIN_KEY} | settings
        variables = {f"SLUICEGATE_{name.upper()}": str(value) for name, value in given.items()}
        self.log, self.is_killed = log, False
        self.process = _FORKS.Process(target=_serve, args=(folder, os.environ | variables, log))
        self.process.start()

    def connect(self):
        def link():
            assert self.process.is_alive(), self.log.read_text()
            return re.search(r"(http\S+)/login\S+\s", self.log.read_text())

        super().__init__(eventually(link, 120)[1])

    def kill(self):
        self.process.kill()
        self.is_killed = True
        self.process.join()

    @contextmanager
    def stalled(self):
        os.kill(self.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(self.process.pid, signal.SIGCONT)


@contextmanager
def serving(folder, **settings):
    """Ends with `kill -9`. After a failure, the end of the server's log is printed."""
    with tempfile.NamedTemporaryFile(prefix="sluicegate-test-") as log:
        server = ServerProcess(folder, Path(log.name), settings)
        try:
            server.connect()
            yield server
        except BaseException:
            print(server.log.read_text()[-8000:], file=sys.stderr)
            raise
        finally:
            server.kill()
