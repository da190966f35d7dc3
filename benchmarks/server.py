"""A Sluicegate server with default settings in its own process, and one keep-alive client."""

import os
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from benchmarks.trial import BenchmarkFailed

_PATIENCE_SECONDS = 1800


class Api:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def call(self, operation: str, /, **arguments: Any) -> Any:
        return _result(self._http.post(f"/api/{operation}", json=arguments))

    def upload(self, path: Path, **fields: str) -> Any:
        with path.open("rb") as file:
            return _result(self._http.post("/api/upload", data=fields, files={"file": file}))

    def wait(self, run_id: int) -> None:
        run = self.call("get_run", id=run_id, wait_seconds=_PATIENCE_SECONDS)
        if run["state"] != "Completed":
            raise BenchmarkFailed(f"A run did not complete: {run}")


@contextmanager
def serving(data: Path) -> Iterator[Api]:
    key = secrets.token_urlsafe(32)
    with subprocess.Popen(
        [sys.executable, "-m", "cli", "serve", "--data", data, "--host=127.0.0.1", "--port=0"],
        env=os.environ | {"SLUICEGATE_ADMIN_KEY": key},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            with httpx.Client(
                base_url=_address(server),
                headers={"Authorization": f"Bearer {key}"},
                timeout=_PATIENCE_SECONDS,
                # Shorter than the server's, so that a request never meets a closing connection.
                limits=httpx.Limits(max_connections=1, keepalive_expiry=4),
                trust_env=False,
            ) as http:
                http.get("/healthz").raise_for_status()
                yield Api(http)
        finally:
            server.terminate()


def _address(server: subprocess.Popen[str]) -> str:
    for line in server.stdout or ():
        if found := re.search(r"http://127\.0\.0\.1:\d+", line):
            return found[0]
    raise BenchmarkFailed("The server did not start.")


def _result(response: httpx.Response) -> Any:
    if not response.is_success:
        raise BenchmarkFailed(f"{response.url.path} gave {response.status_code}: {response.text}")
    return response.json()
