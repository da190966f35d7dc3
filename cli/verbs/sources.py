"""`connectors`, `test` and `discover`. It is the server that contacts the source."""

from typing import Annotated

import typer

from cli.client.output import waiting
from cli.client.records import as_rows
from cli.client.session import Session

Connection = Annotated[str, typer.Argument(help="The connection.")]


def connectors(session: Session) -> None:
    """List the kinds of database and service that the server can connect to."""
    found = session.call("list_connectors")["connectors"]
    session.report_rows(found, *as_rows(found, ("name", "title", "captures_changes", "is_target")))


def test(session: Session, name: Connection) -> None:
    """Have the server sign in to a connection."""
    with waiting(f"Testing `{name}`"):
        result = session.call("test_connection", name=name)
    session.report(result, f"`{name}` works: {result['answer']}")


def discover(
    session: Session,
    name: Connection,
    table: Annotated[str | None, typer.Argument(help="List this table's columns.")] = None,
) -> None:
    """List a connection's tables, with their primary keys."""
    with waiting(f"Looking into `{name}`"):
        only = None if table is None else [table]
        tables = session.call("discover_tables", connection=name, tables=only)["tables"]
    if table is None:
        counted = [each | {"columns": len(each["columns"])} for each in tables]
        session.report_rows(tables, *as_rows(counted, ("name", "key", "columns", "estimated_rows")))
        return
    [found] = tables
    columns = [each | {"key": each["name"] in found["key"] or None} for each in found["columns"]]
    session.report_rows(found, *as_rows(columns, ("name", "type", "source_type", "key")))
