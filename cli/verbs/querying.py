"""`query` and `preview`, which print rows and write nothing."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cli.client.errors import Json
from cli.client.output import print_json, waiting
from cli.client.records import column_names, note_if_cut, print_result_rows, print_warnings
from cli.client.session import Session
from cli.client.tables import print_csv
from cli.verbs.running import run_context

MOST_ROWS = 10_000
_ROWS_ON_A_SCREEN = 100

Limit = Annotated[
    int | None,
    typer.Option(min=1, max=MOST_ROWS, help="By default all 10,000, or 100 on a terminal."),
]
Exact = Annotated[
    bool, typer.Option("--exact", help="In CSV, put no ' before text that looks like a formula.")
]


def query(
    session: Session,
    sql: Annotated[
        str | None, typer.Argument(help="One SELECT. Without it, or with -, stdin is read.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", "-f", exists=True, dir_okay=False, help="Read the SQL from here."),
    ] = None,
    limit: Limit = None,
    exact: Exact = False,
) -> None:
    """Run one SELECT, and print its rows as a table, JSON or CSV."""
    _print_rows(session, "query", {"sql": _statement(sql, file)}, limit, exact)


def preview(
    session: Session,
    name: Annotated[str, typer.Argument(help="The pipeline.")],
    values: Annotated[
        list[str] | None, typer.Argument(help="Run values, such as dt=2026-10-03.")
    ] = None,
    stage: Annotated[str | None, typer.Option(help="By default, the last.")] = None,
    limit: Limit = None,
    exact: Exact = False,
) -> None:
    """Print the rows that a pipeline's Working version gives. It writes and checks nothing."""
    arguments = {"name": name, "stage": stage, "run_context": run_context(values or [])}
    _print_rows(session, "run_pipeline", arguments, limit, exact)


def _print_rows(
    session: Session, operation: str, arguments: Json, limit: int | None, exact: bool
) -> None:
    is_read_by_eye = session.format == "table" and sys.stdout.isatty()
    limit = limit or (_ROWS_ON_A_SCREEN if is_read_by_eye else MOST_ROWS)
    with waiting("Running the query"):
        result = session.call(operation, **arguments, limit=limit)
    match session.format:
        case "json":
            print_json(result)
        case "csv":
            print_csv(column_names(result), result["rows"], exact)
        case "table":
            print_result_rows(result)
    print_warnings(result.get("warnings", []))
    whole = "`sluicegate download` saves a whole dataset."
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
