"""docs/tutorial.md, typed into a shell. Only the server's port and its link are the test's own."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness import ADMIN_KEY, HttpClient, eventually

ROOT = Path(__file__).parent.parent
PAGE = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
STEPS = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.S)
LINK = r"(http://[\d.:]+)/login\?token=[\w.-]+"
# What differs between readers.
VARYING = re.compile(rf"{LINK}|http://[\d.:]+\d|\S+/sluicegate-data|\d{{4}}-\d\d-\d\d [\d:]{{8}}")


def comparable(output):
    return VARYING.sub("...", output).strip()


@pytest.fixture
def shell(tmp_path):
    """Starts a script in the reader's folder, where `sluicegate` is this checkout's."""
    (tmp_path / "shop").mkdir()
    command = tmp_path / "sluicegate"
    command.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m cli "$@"\n')
    command.chmod(0o700)
    environment = os.environ | {
        "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "SLUICEGATE_CONFIG": str(tmp_path / "config"),
    }
    return lambda script, **variables: subprocess.Popen(
        ["sh", "-ec", script],
        cwd=tmp_path / "shop",
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_the_tutorial_prints_what_it_shows(shell):
    assert len(STEPS) == PAGE.count("```sh")
    (serve, greeting), *steps = STEPS
    with shell(f"exec {serve.strip()} --port 0", SLUICEGATE_ADMIN_KEY=ADMIN_KEY) as process:
        try:
            printed = "".join(process.stdout.readline() for _ in greeting.splitlines())
            assert comparable(printed) == comparable(greeting)
            link = re.search(LINK, printed)
            server = HttpClient(link[1])
            with closing(server.http):
                for script, shown in steps:
                    step = shell(re.sub(LINK, link[0], script))
                    printed = step.communicate()[0]
                    assert (comparable(printed), step.returncode) == (comparable(shown), 0), script
                    eventually(lambda: has_settled(server), 60)  # as it has, once a person has read
                confirm_the_slash_commands(server)
        finally:
            process.kill()


def has_settled(server):
    return all(run["finished_at"] for run in server.call("list_runs")["runs"])


def confirm_the_slash_commands(server):
    with server.chat() as chat:
        for command in re.findall(r"^/.+", PAGE, re.M):
            chat.confirm(chat.say(command).one("proposal"))
    eventually(lambda: has_settled(server), 60)
    totals = server.rows("FROM country_totals ORDER BY ALL")
    assert totals == [["DE", "32.90"], ["FR", "42.00"], ["NO", "30.00"]]
