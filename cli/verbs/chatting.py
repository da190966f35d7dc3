"""`chat`."""

from typing import Annotated

import typer

from cli.client.errors import Refused
from cli.client.records import as_rows
from cli.client.session import Session


def chat(
    session: Session,
    message: Annotated[str | None, typer.Argument(help="The first thing to say.")] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="ID", help="Go on with this conversation.")
    ] = None,
    latest: Annotated[
        bool, typer.Option("--continue", "-c", help="Go on with your latest conversation.")
    ] = False,
    listing: Annotated[bool, typer.Option("--list", help="List your conversations.")] = False,
    tour: Annotated[bool, typer.Option("--tour", help="Replay the demo's guided tour.")] = False,
) -> None:
    """Talk to the assistant. Each change waits on a card for you to confirm."""
    if sum(map(bool, (resume, latest, listing, tour))) > 1:
        raise typer.BadParameter("Give only one of --resume, --continue, --list and --tour.")
    if listing:
        found = session.call("list_conversations")["conversations"]
        session.report_rows(found, *as_rows(found, ("id", "updated_at", "title")))
        return
    if latest:
        if not (found := session.call("list_conversations", limit=1)["conversations"]):
            raise Refused("CONVERSATION_NOT_FOUND", "You have no conversation to go on with.")
        resume = found[0]["id"]
    from cli.chat.talking import talk

    if not talk(session, resume or session.call("create_conversation", tour=tour)["id"], message):
        raise typer.Exit(1)
