"""The worker processes, which are kept between runs because a type can be slow to warm up."""

import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress

from core.apps.worker import WorkerAnswer, WorkerJob
from core.errors import Problem, Refusal
from core.sql.errors import StorageUnavailable, TimeLimitExceeded

_Process = subprocess.Popen[bytes]
_SECRETS = ("_KEY", "_TOKEN", "_SECRET", "PASSWORD")


class WorkerLost(Refusal):
    """The app's process ended in the middle of the run."""


def environment() -> dict[str, str]:
    """A worker imports what the server does, from any folder, and gets none of its secrets."""
    shared = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("SLUICEGATE_") and not name.endswith(_SECRETS)
    }
    return shared | {"PYTHONPATH": os.pathsep.join(sys.path)}


class Workers:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._lock = threading.Lock()
        self._all: dict[_Process, str] = {}
        self._idle: dict[str, list[_Process]] = defaultdict(list)
        self._closed = False

    def keep_warm(self, types: set[str]) -> None:
        """Starts a worker for each of these types that has none, and ends the others' idle ones."""
        with self._lock:
            for name in types - set(self._all.values()):
                self._idle[name].append(self._start(name))
            unwanted = [each for name in self._idle.keys() - types for each in self._idle.pop(name)]
        for process in unwanted:
            self._end(process)

    def run(self, type_name: str, job: WorkerJob) -> Problem | None:
        with self._lock:
            idle = self._idle[type_name]
            process = idle.pop() if idle else self._start(type_name)
        assert process.stdin is not None
        assert process.stdout is not None
        started = time.monotonic()
        deadline = threading.Timer(self._seconds, process.kill)
        deadline.start()
        answer = b""
        with suppress(BrokenPipeError, ValueError):  # it has died, or been closed
            process.stdin.write(job.model_dump_json().encode() + b"\n")
            process.stdin.flush()
            answer = process.stdout.readline()
        deadline.cancel()
        if not answer.endswith(b"\n"):
            self._end(process)
            if time.monotonic() - started >= self._seconds:
                raise TimeLimitExceeded(f"The app was stopped after {self._seconds:g} seconds.")
            raise WorkerLost
        with self._lock:
            self._idle[type_name].append(process)
        problem = WorkerAnswer.model_validate_json(answer).problem
        if problem and problem.code == StorageUnavailable.code():
            raise StorageUnavailable(problem.message)  # not the app's fault, and it may pass
        return problem

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for process in list(self._all):
            self._end(process)

    def _start(self, type_name: str) -> _Process:
        if self._closed:
            raise WorkerLost
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "core.apps.worker", type_name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
            start_new_session=True,  # Ctrl-C is for the server, which then ends its workers
        )
        self._all[process] = type_name
        return process

    def _end(self, process: _Process) -> None:
        process.kill()
        with suppress(BrokenPipeError), process:  # closes its pipes, and waits for it
            pass
        with self._lock:
            self._all.pop(process, None)
