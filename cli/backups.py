"""`backup` and `restore`, which run on the server's machine, with the server's settings."""

import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.hosting import Data, refusals_as_messages

if TYPE_CHECKING:
    from core.backups.manifest import Manifest


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder, for the backup.")],
    data: Data = Path("sluicegate-data"),
) -> None:
    """On the server's machine: write a backup of the workspace. The server may be running."""
    from core.backups.backup import back_up
    from core.settings import EngineSettings

    _tidy_up_if_terminated()
    with refusals_as_messages():
        manifest = back_up(EngineSettings(data=data), folder)
    typer.echo(f"Backed up {_contents(manifest)} to {folder}")
    typer.echo("It holds all data, and the key to the stored secrets. Keep it private.")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `backup` wrote.")],
    data: Data = Path("sluicegate-data"),
    take_over: Annotated[
        bool,
        typer.Option(
            "--take-over", help="The original will never run again, so its syncs go on here."
        ),
    ] = False,
) -> None:
    """On the server's machine: restore a backup into an empty folder, database or bucket."""
    from core.backups.restore import restore
    from core.errors import listed
    from core.settings import EngineSettings

    _tidy_up_if_terminated()
    with refusals_as_messages():
        restored = restore(EngineSettings(data=data), folder, take_over=take_over)
    manifest, detached = restored.manifest, restored.detached
    typer.echo(f"Restored {_contents(manifest)}, as of {manifest.taken_at:%Y-%m-%d %H:%M:%S} UTC.")
    if detached.paused:
        typer.echo(
            f"Syncs are paused, since the original may be running: {listed(detached.paused)}."
        )
    for label, connection in detached.left.items():
        typer.echo(f"Any replication slot `{label}` in `{connection}` stays the original's.")
    if detached.paused or detached.left:
        typer.echo("To replace the original instead, restore to an empty place with --take-over.")
    typer.echo(
        f"Start it, with the same settings: sluicegate serve --data {shlex.quote(str(data))}"
    )


def _contents(manifest: "Manifest") -> str:
    from rich.filesize import decimal

    from core.errors import counted

    files = counted(len(manifest.data_files), "data file")
    return f"the catalog and {files} ({decimal(manifest.size)})"


def _tidy_up_if_terminated() -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
