"""The files of a watched folder. They are only ever read."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from core.datasets.loading.name_dates import dates_in
from core.datasets.registered.paths import require_allowed, stamp_of, unavailable
from core.errors import LimitExceeded
from core.settings import EngineSettings

MAX_FILES = 100_000
# Hidden files, the locks of office programs, and what browsers and FTP call an unfinished file.
_PASSED_OVER = re.compile(
    r"^[.~]|(~|\.(tmp|temp|part|partial|filepart|crdownload|download|swp|lock))$"
    r"|^(thumbs\.db|desktop\.ini)$",
    re.IGNORECASE,
)


class StillChanging(Exception):
    """The file is no longer as it was when it was listed."""


@dataclass(frozen=True)
class Listed:
    path: str
    name: str
    stamp: str
    modified: float

    def place_in_line(self, date_order: str | None) -> tuple[float, float, str]:
        """Files that are copied in together have the copy's time, so a name's date comes first."""
        named = dates_in(self.name, date_order)
        day = (named[0] - date(1970, 1, 1)).days if len(named) == 1 else self.modified // 86_400
        return day, self.modified, self.name


def list_files(settings: EngineSettings, folder: str, pattern: str) -> list[Listed]:
    found = []
    try:
        with os.scandir(require_allowed(settings, Path(folder))) as entries:
            for entry in entries:
                name = os.fsencode(entry.name).decode(errors="backslashreplace")
                if _PASSED_OVER.search(name) or not fnmatchcase(name.lower(), pattern.lower()):
                    continue
                with suppress(OSError):  # gone since, or a link that leads nowhere
                    if entry.is_file():
                        status = entry.stat()
                        found.append(Listed(entry.path, name, _stamp(status), status.st_mtime))
                if len(found) > MAX_FILES:
                    raise LimitExceeded(f"A watched folder may hold {MAX_FILES:,} matching files.")
    except OSError as error:
        raise unavailable(error) from error
    return found


def copy_file(settings: EngineSettings, file: Listed, to: Path) -> None:
    """The copy is what gets loaded, so that nothing can change between the digest and the rows."""
    try:
        path = require_allowed(settings, Path(file.path))
        # Neither a link nor a pipe that has taken the file's place is followed or waited for.
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError as error:
        raise StillChanging from error
    except OSError as error:
        raise unavailable(error) from error
    with os.fdopen(descriptor, "rb") as source, to.open("wb") as copy:
        if _stamp(status := os.fstat(descriptor)) != file.stamp:
            raise StillChanging
        if status.st_size > settings.upload_mb * 10**6:
            raise LimitExceeded(f"A file may have up to {settings.upload_mb:,} MB.")
        shutil.copyfileobj(source, copy, 2**20)
        if _stamp(os.fstat(descriptor)) != file.stamp:
            raise StillChanging


def _stamp(status: os.stat_result) -> str:
    return " ".join(map(str, stamp_of(status)))
