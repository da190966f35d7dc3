"""`changes` and `undo`."""

from typing import Annotated

import typer

from cli.client.records import COLUMNS, as_rows
from cli.client.session import Session
from cli.verbs.running import Wait, report_runs


def changes(
    session: Session,
    text: Annotated[str, typer.Argument(help="Only those that mention this, such as a name.")] = "",
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many of the latest.")] = 20,
) -> None:
    """Show the audit log: who changed what, newest first."""
    found = session.call("list_audit_log", contains=text, limit=limit)["changes"]
    session.report_rows(found, *as_rows(found, COLUMNS["changes"]))


def undo(
    session: Session,
    change_id: Annotated[int, typer.Argument(min=1, help="As `changes` lists it.")],
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="If the data cannot go back, compute it again.")
    ] = False,
    wait: Wait = True,
) -> None:
    """Bring back the definitions and the data from before a change. It can itself be undone."""
    undone = session.call("undo", change_id=change_id, rebuild=rebuild)
    data = "The data is as it was before." if undone["data_restored"] else "No data was restored."
    session.announce(f"Undid change {change_id}. {data}")
    report_runs(session, undone, undone["run_ids"], wait)
