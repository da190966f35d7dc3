"""What `connect` and `login` remember. It lies outside the workspace, which goes into git."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import typer

_LAST = "last"


def folder() -> Path:
    path = Path(os.environ.get("SLUICEGATE_CONFIG") or typer.get_app_dir("sluicegate"))
    return path.expanduser()


def _private_folder() -> Path:
    """It ignores itself, for those who keep their whole home in git."""
    path = folder()
    with suppress(FileExistsError):
        path.mkdir(mode=0o700, parents=True)
        (path / ".gitignore").write_text("*\n")
    return path


def address_for(workspace: Path) -> str | None:
    """The server of this folder or the nearest above it, or else the one last connected to."""
    workspace = workspace.resolve()
    places = (*map(str, (workspace, *workspace.parents)), _LAST)
    return next(filter(None, (_read(_file("server", place)) for place in places)), None)


def save_address(workspace: Path, url: str) -> None:
    for place in (str(workspace.resolve()), _LAST):
        _write(_file("server", place), url)


def token_for(url: str) -> str | None:
    return _read(_file("token", url))


def save_token(url: str, token: str) -> None:
    _write(_file("token", url), token)


def forget_token(url: str) -> None:
    _file("token", url).unlink(missing_ok=True)


def history(name: str) -> list[str]:
    return (_read(folder() / f"{name}-history") or "").splitlines()


def save_history(name: str, lines: list[str]) -> None:
    _write(folder() / f"{name}-history", "\n".join(lines))


def _file(kind: str, key: str) -> Path:
    """A file for each fact, so that commands that run at once lose none of each other's."""
    return folder() / f"{kind}-{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}"


def _read(path: Path) -> str | None:
    try:
        return path.read_text("utf-8", "replace").strip()
    except FileNotFoundError:
        return None


def _write(path: Path, text: str) -> None:
    descriptor, draft = tempfile.mkstemp(dir=_private_folder())  # made with mode 0600
    with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)
    Path(draft).replace(path)
