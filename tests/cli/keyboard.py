"""The command in a process of its own, on a real terminal."""

import os
import pty
import re
import select
import shlex
import subprocess
import sys
import termios
import time
from pathlib import Path

from tests.harness import eventually

ROOT = Path(__file__).parents[2]
_ON_ITS_TERMINAL = (
    "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); import cli.__main__"
)


def start(line, program=("-m", "cli"), **streams):
    """In a session of its own, so that it cannot reach the terminal that runs the tests."""
    return subprocess.Popen(
        [sys.executable, *program, *shlex.split(line)],
        env=os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm", "NO_COLOR": "1"},
        start_new_session=True,
        **streams,
    )


class Keyboard:
    def __init__(self, line, columns=100):
        self._terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (40, columns))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._process = start(line, ("-c", _ON_ITS_TERMINAL), **streams)
        os.close(theirs)
        self.screen, self._seen = "", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def type(self, keys):
        os.write(self._terminal, keys.encode())

    def press(self, keys, after=0):
        """Once the program has been reading single keys for `after` seconds."""
        eventually(lambda: not termios.tcgetattr(self._terminal)[3] & termios.ICANON, 60)
        time.sleep(after)
        self.type(keys)

    def sees(self, text):
        """What has come since the last call, up to and with `text`."""
        while (at := self.screen.find(text, self._seen)) < 0:
            assert self._read(), f"never saw {text!r} in:\n{self.screen}"
        shown, self._seen = self.screen[self._seen : at + len(text)], at + len(text)
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", shown)

    def exit_code(self):
        while self._read():
            pass
        assert "Traceback" not in self.screen
        return self._process.wait(30)

    def _read(self):
        try:
            is_ready = select.select([self._terminal], [], [], 30)[0]
            more = os.read(self._terminal, 2**16) if is_ready else b""
        except OSError:  # it has ended
            return False
        self.screen += more.decode(errors="replace")
        return bool(more)
