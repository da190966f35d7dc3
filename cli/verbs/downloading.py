"""`download`."""

import os
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlencode

import typer

from cli.client.asking import Yes, require_consent
from cli.client.output import waiting
from cli.client.session import Session
from cli.replacing import replacing

_FORMATS = (".csv", ".parquet", ".xlsx")


def download(
    session: Session,
    dataset: Annotated[str, typer.Argument(help="Its name.")],
    file: Annotated[
        Path | None,
        typer.Argument(
            dir_okay=False,
            allow_dash=True,
            help="A .csv, .parquet or .xlsx file, or - for CSV on stdout. By default, DATASET.csv.",
        ),
    ] = None,
    version: Annotated[int | None, typer.Option(min=1, help="An earlier version.")] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="CSV for a program, and not for a spreadsheet.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Save all of a dataset's rows as CSV, Parquet or Excel. It asks before it replaces a file."""
    file = file or Path(f"{dataset}.csv")
    is_piped = str(file) == "-"
    suffix = ".csv" if is_piped else file.suffix.lower()
    if suffix not in _FORMATS:
        raise typer.BadParameter(f"End the file's name with one of {', '.join(_FORMATS)}.")
    options = urlencode({"exact": exact} | ({"version": version} if version else {}))
    path = f"/export/{quote(dataset, safe='')}{suffix}?{options}"
    if is_piped:
        if sys.stdout.isatty():  # cells can hold commands to a terminal
            raise typer.BadParameter("Name a file, or use a pipe. `query` shows rows on screen.")
        session.server.download(path, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    if not file.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {str(file.parent)!r}.")
    if file.exists():
        require_consent(f"This replaces the file {file}.", yes)
    with waiting(f"Downloading `{dataset}`"), replacing(Path(os.path.realpath(file))) as draft:
        session.server.download(path, draft)
    session.report({"dataset": dataset, "path": str(file)}, f"Saved `{dataset}` as {file}.")
