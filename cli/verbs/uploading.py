"""`upload`."""

import json
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer

from cli.client.errors import Refused
from cli.client.output import counted, note
from cli.client.sending import send_file
from cli.client.session import Session
from cli.client.tables import as_text

Mode = Literal["create", "append", "overwrite", "overwrite_partitions", "upsert", "replace"]


def _reading(meaning: str, *names: str) -> Any:
    return typer.Option(*names, help=meaning, rich_help_panel="Reading the file")


def upload(
    session: Session,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE... [DATASET]",
            help="CSV, Excel, JSON or Parquet, or - for stdin. Without a dataset's name, each is "
            "named after its file.",
        ),
    ],
    mode: Annotated[
        Mode,
        typer.Option(
            metavar="MODE", help=f"If the dataset exists: {', '.join(get_args(Mode)[1:])}."
        ),
    ] = "create",
    partition_by: Annotated[str | None, typer.Option(help="Columns, with commas between.")] = None,
    keys: Annotated[str | None, typer.Option(help="The columns that identify a row.")] = None,
    allow_duplicate: Annotated[
        bool, typer.Option("--allow-duplicate", help="Append content that was loaded before.")
    ] = False,
    remember: Annotated[
        bool, typer.Option("--remember", help="Save these options for later files.")
    ] = False,
    sheet: Annotated[str | None, _reading("A sheet's name, or its number from 1.")] = None,
    records: Annotated[str | None, _reading("The key of a JSON file's list of rows.")] = None,
    encoding: Annotated[str | None, _reading("Such as utf-8 or cp1250.")] = None,
    delimiter: Annotated[str | None, _reading("The character between fields, or `tab`.")] = None,
    ignore_quotes: Annotated[
        bool, _reading("Read double quotes as ordinary characters.", "--ignore-quotes")
    ] = False,
    header_line: Annotated[int | None, _reading("The line of column names, or 0.")] = None,
    last_line: Annotated[int | None, _reading("The line on which the last row starts.")] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _reading("For dates like 03/04/26.")
    ] = None,
    decimal_separator: Annotated[str | None, _reading("A point or a comma.")] = None,
    text_columns: Annotated[str | None, _reading("Columns to keep as typed.")] = None,
    date_from_name: Annotated[
        str | None, _reading("A column to fill with the date in the file's name.")
    ] = None,
    rename: Annotated[list[str] | None, _reading("OLD=NEW, once for each column.")] = None,
) -> None:
    """Load files into datasets, one after another."""
    files, dataset = _files_and_dataset(words)
    # The options have the names of the operation's fields. What is not given must not be sent,
    # or it would replace what the dataset has saved.
    options = {
        name: as_text(value)
        for name, value in (session.params | {"renames": _renames(rename)}).items()
        if name not in ("words", "rename") and value is not None and value is not False
    }
    names = [dataset or _named_after(file) for file in files]
    if len(set(names)) < len(names) and mode in ("create", "overwrite", "replace"):
        raise typer.BadParameter(
            "Several files would go into one dataset. "
            "Give --mode append, upsert or overwrite_partitions."
        )
    for file, name in zip(files, names, strict=True):
        try:
            _load(session, file, options | {"dataset": name})
        except Refused as refusal:
            if len(files) > 1:
                refusal.problem["message"] = f"Stopped at {file}. {refusal.message}"
            if refusal.hint:
                refusal.problem["hint"] = _with_flags(session, refusal.hint)
            raise


def _files_and_dataset(words: list[str]) -> tuple[list[Path], str | None]:
    """A last word with no dot or slash is the dataset."""
    *others, last = words
    names, dataset = (others, last) if others and not re.search("[./]", last) else (words, None)
    for name in names:
        if name == "-" and not dataset:
            raise typer.BadParameter("Name the dataset that stdin goes into.")
        if name != "-" and (Path(name).is_dir() or not Path(name).exists()):
            raise typer.BadParameter(f"There is no file {name!r}.")
    return [Path(name) for name in names], dataset


def _load(session: Session, file: Path, fields: dict[str, str]) -> None:
    is_piped = str(file) == "-"
    with nullcontext(sys.stdin.buffer) if is_piped else file.open("rb") as content:
        loaded = send_file(session.server, content, "stdin" if is_piped else file.name, fields)
    replaced = f", in place of {loaded['rows_replaced']:,}" if loaded["rows_replaced"] else ""
    session.report(
        loaded,
        f"Loaded {counted(loaded['rows'], 'row')} into `{loaded['dataset']}`{replaced}. "
        f"It is at version {loaded['version']}.",
    )
    if session.format != "json":
        for each in loaded["notes"]:
            note(_with_flags(session, each))


def _with_flags(session: Session, advice: str) -> str:
    """The server names an option as the API does. Its words stay, since they may quote a column."""
    flags = {f"`{each.name}`": each.opts[0] for each in session.command.params}
    flags |= {"`renames`": "--rename OLD=NEW", "the mode `": "--mode"}
    named = [flag for words, flag in flags.items() if words in advice and flag.startswith("--")]
    return f"{advice} (On the command line: {', '.join(named)})" if named else advice


def _named_after(file: Path) -> str:
    name = re.sub(r"[^a-z0-9]+", "_", Path(file.name.removesuffix(".gz")).stem.lower()).strip("_")
    if not name:
        raise typer.BadParameter("Name the dataset: the file's name does not make one.")
    return f"_{name}" if name[0].isdigit() else name


def _renames(pairs: list[str] | None) -> str | None:
    if not all("=" in pair for pair in pairs or ()):
        raise typer.BadParameter("Write --rename as OLD=NEW.")
    return json.dumps(dict(pair.rsplit("=", 1) for pair in pairs)) if pairs else None
