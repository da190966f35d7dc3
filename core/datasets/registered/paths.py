"""Which files a path or a pattern stands for. None lies outside the allowed folders."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import BaseModel

from core.datasets.readers.options import ReadOptions
from core.errors import InvalidArguments, LimitExceeded, Refusal, listed
from core.settings import EngineSettings

MAX_FILES = 10_000
MAX_FOLDERS = 50_000
_WILDCARD = re.compile(r"[*?\[]")
_DATA_FILE = re.compile(r"(?i)\.(parquet|xls[xmb]?|ods|(csv|tsv|json|jsonl|ndjson)(\.gz)?)$")
# Hidden files, Spark's markers and unfinished parts, and Excel's lock files.
_PASSED_OVER = (".", "_", "~$")


class PathNotAllowed(Refusal):
    """The path leads outside the allowed folders, or into the data folder."""

    status = 403


class FilesUnavailable(Refusal):
    """A registered file or folder has gone, is empty, or cannot be opened."""

    status = 409


class Location(BaseModel, frozen=True):
    """Where a registered dataset's files are, and how to read them."""

    base: Path  # links are kept, so that one can be pointed at a newer file
    pattern: tuple[str, ...] = ()
    options: ReadOptions = ReadOptions()
    optional_columns: tuple[str, ...] = ()  # some file lacked them when the columns were found

    @property
    def path(self) -> str:
        return str(self.base.joinpath(*self.pattern))


@dataclass(frozen=True)
class FoundFile:
    shown: str
    path: Path  # without links
    stamp: tuple[int, ...]  # differs whenever the file was written or replaced
    size: int


def locate(settings: EngineSettings, text: str, options: ReadOptions) -> Location:
    """What exists under its very name is no pattern, so `sales [final].csv` is one file."""
    given = Path(text)
    if ".." in given.parts:
        raise PathNotAllowed("A path cannot hold `..`.")
    splits = [_split(folder / given) for folder in settings.readable_folders] or [(given, ())]
    base, pattern = next((each for each in splits if os.path.lexists(each[0])), splits[0])
    require_allowed(settings, base)
    if any("**" in part and part != "**" for part in pattern):
        raise InvalidArguments("`**` must stand alone between slashes, as in `**/*.csv`.")
    return Location(base=base, pattern=pattern, options=options)


def require_allowed(settings: EngineSettings, path: Path) -> Path:
    """The path without links."""
    real, folders = Path(os.path.realpath(path)), settings.readable_folders
    if real.is_relative_to(settings.data_folder):
        raise PathNotAllowed(f"`{_shown(path)}` leads into Sluicegate's own data folder.")
    if not any(map(real.is_relative_to, folders)):
        allowed = listed(map(str, folders)) if folders else "none"
        raise PathNotAllowed(
            f"`{_shown(path)}` leads outside the allowed folders.",
            hint=f"SLUICEGATE_ALLOWED_FOLDERS allows {allowed}.",
        )
    return real


def find_files(settings: EngineSettings, location: Location) -> list[FoundFile]:
    """In order of name. No file at all is an error, since an unmounted share looks empty."""
    found: dict[Path, FoundFile] = {}
    try:
        for path, real in _Search(settings).start(location):
            status = real.stat()
            found.setdefault(real, FoundFile(_shown(path), real, stamp_of(status), status.st_size))
            if len(found) > MAX_FILES:
                raise LimitExceeded(f"A registered dataset may have up to {MAX_FILES:,} files.")
    except OSError as error:
        raise unavailable(error) from error
    if not found:
        raise FilesUnavailable(f"There is no data file at `{location.path}`.")
    return list(found.values())


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def unavailable(error: OSError) -> FilesUnavailable:
    return FilesUnavailable(f"`{_shown(error.filename)}` cannot be read: {error.strerror}.")


class _Search:
    """`Path.glob` would follow links unchecked, and pass over unreadable folders in silence."""

    def __init__(self, settings: EngineSettings) -> None:
        self._settings, self._data = settings, settings.data_folder
        self._visited: set[tuple[Path, int]] = set()

    def start(self, location: Location) -> Iterator[tuple[Path, Path]]:
        real = require_allowed(self._settings, location.base)
        if real.is_file() and not location.pattern:
            return iter([(location.base, real)])
        return self._below(location.base, real, location.pattern or ("**",))

    def _below(self, path: Path, real: Path, parts: Sequence[str]) -> Iterator[tuple[Path, Path]]:
        if real == self._data or (real, len(parts)) in self._visited:
            return
        self._visited.add((real, len(parts)))
        if len(self._visited) > MAX_FOLDERS:
            raise LimitExceeded(f"A registered dataset may span up to {MAX_FOLDERS:,} folders.")
        part, *rest = parts
        if part == "**" and rest:
            yield from self._below(path, real, rest)
        for entry in sorted(os.scandir(real), key=lambda each: each.name):
            if entry.name == "_delta_log":
                raise InvalidArguments(
                    f"`{_shown(path)}` is a Delta table, whose files also hold its removed rows.",
                    hint="Export the table as plain Parquet files, and register those.",
                )
            is_wanted = (rest or part == "**") if entry.is_dir() else not rest
            if not (is_wanted and _matches(entry, part)):
                continue
            child, target = path / entry.name, real / entry.name
            if entry.is_symlink():
                target = require_allowed(self._settings, child)
            if entry.is_dir():
                yield from self._below(child, target, parts if part == "**" else rest)
            elif entry.is_file() or not target.exists():  # a broken link is a missing file
                yield child, target


def _matches(entry: os.DirEntry[str], part: str) -> bool:
    """A name is passed over unless the pattern spells out the start or the end that it has."""
    if entry.name.startswith(_PASSED_OVER) and not part.startswith(_PASSED_OVER):
        return False
    if part.endswith("*") and not (entry.is_dir() or _DATA_FILE.search(entry.name)):
        return False
    return entry.name == part or fnmatchcase(entry.name, part)


def _split(path: Path) -> tuple[Path, tuple[str, ...]]:
    for at, part in enumerate(path.parts):
        if _WILDCARD.search(part) and not os.path.lexists(Path(*path.parts[: at + 1])):
            return Path(*path.parts[:at]), path.parts[at:]
    return path, ()


def _shown(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="replace")
