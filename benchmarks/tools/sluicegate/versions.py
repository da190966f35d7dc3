"""A dataset with a long history, beside a new one with the same rows."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.jobs import COMMITS_PER_STEP, PURCHASES, RESULT, ROWS_PER_VERSION
from benchmarks.server import Api, serving
from benchmarks.tools.sluicegate.served import PACKAGES, check_types, digest_of, same
from benchmarks.trial import Seconds, Trial, timed

_QUERY = f"SELECT country, count(*), sum(amount) FROM {RESULT} GROUP BY ALL ORDER BY ALL"
_WARM_QUERIES = 9
_UPKEEP_SECONDS = 3


class Versions(Trial):
    packages = PACKAGES

    def set_up(self) -> None:
        self.old, self.new = self.folder / "old", self.folder / "new"
        rows = self.read_rows()
        with serving(self.old) as api:
            for file in self.in_files(rows):
                api.upload(file, dataset=RESULT, mode="append")
            _leave_idle(api)

    def prepare(self, step: int) -> None:
        """The new dataset is made afresh, or it would gain a history too."""
        rows, coming = self.read_rows(), COMMITS_PER_STEP * ROWS_PER_VERSION
        self.coming = rows[-coming:]
        shutil.rmtree(self.new, ignore_errors=True)
        with serving(self.new) as api:
            check_types(api.upload(self.as_file(rows[:-coming]), dataset=RESULT), PURCHASES)

    def measure(self, step: int) -> Seconds:
        self.outcomes: list[tuple[object, str]] = []
        sides = [(self.old, ""), (self.new, " when new")]
        return {
            name + suffix: seconds
            for data, suffix in (sides if step % 2 else sides[::-1])
            for name, seconds in self.restart(data).items()
        }

    def restart(self, data: Path) -> Seconds:
        started_at = time.perf_counter()
        with serving(data) as api:
            ready_at = time.perf_counter()
            answer = api.rows(_QUERY)
            seconds = {
                "start": ready_at - started_at,
                "first query": time.perf_counter() - ready_at,
                "warm query": median(timed(api.rows, _QUERY) for _ in range(_WARM_QUERIES)),
                "commit": median(
                    timed(api.upload, file, dataset=RESULT, mode="append")
                    for file in self.in_files(self.coming)
                ),
            }
            if data == self.old:
                _leave_idle(api)
            self.outcomes.append((answer, digest_of(api, RESULT)))
        return seconds

    def digest(self) -> str:
        return same(*self.outcomes)[1]

    def read_rows(self) -> list[bytes]:
        self.header, *rows = PURCHASES.csv(self.inputs).read_bytes().splitlines(keepends=True)
        return rows

    def in_files(self, rows: list[bytes]) -> Iterator[Path]:
        for at in range(0, len(rows), ROWS_PER_VERSION):
            yield self.as_file(rows[at : at + ROWS_PER_VERSION])

    def as_file(self, rows: list[bytes]) -> Path:
        file = PURCHASES.csv(self.folder)
        file.write_bytes(b"".join([self.header, *rows]))
        return file


def _leave_idle(api: Api) -> None:
    """Nobody asks for a compaction, but the server gets the time for those it makes by itself."""
    seen = None
    while seen != (seen := api.version(RESULT)):
        time.sleep(_UPKEEP_SECONDS)
