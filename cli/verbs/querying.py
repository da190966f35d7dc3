"""`query`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cli.client.output import print_json, waiting
from cli.client.records import column_names, note_if_cut, print_result_rows
from cli.client.session import Session
from cli.client.tables import print_csv

MOST_ROWS = 10_000
_ROWS_ON_A_SCREEN = 100


def query(
    session: Session,
    sql: Annotated[
        str | None, typer.Argument(help="One SELECT. Without it, or with -, stdin is read.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", "-f", exists=True, dir_okay=False, help="Read the SQL from here."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=MOST_ROWS, help="By default all 10,000, or 100 on a terminal."),
    ] = None,
    exact: Annotated[
        bool,
        typer.Option("--exact", help="In CSV, put no ' before text that looks like a formula."),
    ] = False,
) -> None:
    """Run one SELECT, and print its rows as a table, JSON or CSV."""
    text = _statement(sql, file)
    is_read_by_eye = session.format == "table" and sys.stdout.isatty()
    limit = limit or (_ROWS_ON_A_SCREEN if is_read_by_eye else MOST_ROWS)
    with waiting("Running the query"):
        result = session.call("query", sql=text, limit=limit)
    match session.format:
        case "json":
            print_json(result)
        case "csv":
            print_csv(column_names(result), result["rows"], exact)
        case "table":
            print_result_rows(result)
    whole = f"{session.server.url}/export/DATASET.csv has a whole dataset."
    note_if_cut(result, f"--limit takes up to {MOST_ROWS:,}." if limit < MOST_ROWS else whole)


def _statement(sql: str | None, file: Path | None) -> str:
    if sql not in (None, "-") and not file:
        return str(sql)
    if (sql and file) or (not sql and not file and sys.stdin.isatty()):
        raise typer.BadParameter("Give the SQL in one way: in quotes, with --file, or on stdin.")
    try:
        return (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise typer.BadParameter("The SQL is not UTF-8 text.") from error
