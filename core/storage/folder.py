"""Files in a local or mounted folder."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from core.storage.files import Files


class Folder(Files):
    def __init__(self, path: Path) -> None:
        self.path, self.place = path, f"{path}{os.sep}"

    def keep(self, written: Mapping[str, Path]) -> None:
        for name, file in written.items():
            sync(file)
            file.replace(self.path / name)
        sync(self.path)

    def fetch(self, name: str, to: Path) -> None:
        """A hard link takes no room. None reaches another mount, or another user's file."""
        try:
            to.hardlink_to(self.path / name)
        except OSError:
            Path(shutil.copyfile(self.path / name, to.with_suffix(".part"))).replace(to)

    def has(self, names: Iterable[str]) -> bool:
        return all((self.path / name).exists() for name in names)

    def discard(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(OSError):
                (self.path / name).unlink()

    def written_before(self, moment: float) -> Iterator[str]:
        with suppress(FileNotFoundError), os.scandir(self.path) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    if entry.name.endswith(".parquet") and entry.stat().st_mtime < moment:
                        yield entry.name

    def note(self, name: str) -> bytes | None:
        file = self.path.parent / name
        return file.read_bytes() if file.exists() else None

    def put_note(self, name: str, content: bytes) -> None:
        draft = self.path.parent / f"{name}.new"
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        Folder(self.path.parent).keep({name: draft})


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
