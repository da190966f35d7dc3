"""Runs the command line's verbs in the test's own process."""

import json
import shlex
import socket
from contextlib import contextmanager

from typer.testing import CliRunner

from cli.main import app


class Terminal:
    def run(self, line, stdin=None):
        """The result has `exit_code`, `stdout` and `stderr`."""
        return CliRunner().invoke(app, shlex.split(line), input=stdin, catch_exceptions=False)

    def __call__(self, line, stdin=None):
        """What a verb prints, which must succeed."""
        result = self.run(line, stdin)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, line, stdin=None):
        return json.loads(self(f"-o json {line}", stdin))

    def refusal(self, line, stdin=None):
        """The `code`, `message` and `hint` of a verb that must be refused."""
        result = self.run(f"-o json {line}", stdin)
        assert result.exit_code == 1, result.output
        return json.loads(result.stderr.splitlines()[-1])["error"]

    @staticmethod
    @contextmanager
    def closed_port():
        """An address that is ours, and where nothing listens."""
        with socket.socket() as held:
            held.bind(("127.0.0.1", 0))
            yield f"http://127.0.0.1:{held.getsockname()[1]}"
