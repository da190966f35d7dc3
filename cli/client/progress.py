"""A bar or a spinner on stderr, once work turns out to be long. Quick work never loads Rich."""

import sys
import threading
import time
from typing import Self

_PATIENCE_SECONDS = 0.25
_FRAME_SECONDS = 0.1


class Progress:
    def __init__(self, what: str, total_bytes: int | None = None) -> None:
        self._what, self._total, self._done = what, total_bytes, 0
        self._over = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        if self._painter.is_alive():
            self._painter.join()

    def advance(self, sent_bytes: int) -> None:
        self._done += sent_bytes

    def now_waiting(self, what: str) -> None:
        self._what, self._total, self._done = what, None, 0

    def _paint(self) -> None:
        started = time.monotonic()
        if self._over.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.filesize import decimal
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        with Live(
            console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
        ) as live:
            while not self._over.wait(_FRAME_SECONDS):
                sizes = " of ".join(decimal(size) for size in (self._done, self._total) if size)
                line = Table.grid(padding=(0, 1))
                line.add_row(
                    Text(self._what),
                    ProgressBar(self._total, self._done, width=24),
                    Text(f"{sizes} {time.monotonic() - started:.0f} s".strip()),
                )
                live.update(line, refresh=True)
