"""The `sluicegate` command: its verbs, and the options that they share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from cli import backups, hosting
from cli.client.commands import Command, Verb, Verbs, remember
from cli.client.session import Format, Session
from cli.verbs import (
    applying,
    chatting,
    downloading,
    operations,
    querying,
    resources,
    running,
    signing_in,
    sources,
    syncs,
    undoing,
    uploading,
    watching,
)

app = typer.Typer(
    cls=Verbs,
    help="A data platform that you build by chatting. Nothing changes until you confirm.\n\n"
    "With no command, it opens a shell.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def _start(
    session: Session,
    workspace: Annotated[
        Path | None,
        typer.Option(
            "--workspace",
            "-w",
            file_okay=False,
            callback=remember,
            expose_value=False,
            help="The folder of workspace files. By default, the current one.",
        ),
    ] = None,
    output: Annotated[
        Format | None,
        typer.Option(
            "--output", "-o", callback=remember, expose_value=False, help="How to print results."
        ),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", help="Print the release, and exit.")
    ] = False,
) -> None:
    if version:
        from importlib import metadata

        typer.echo(f"sluicegate {metadata.version('sluicegate')}")
        raise typer.Exit
    if session.invoked_subcommand is None:
        from cli.shell import open_shell

        raise typer.Exit(open_shell(session))


def _client_verbs(heading: str, *verbs: Callable[..., None]) -> None:
    """A verb has its function's name, less the `_` that keeps one apart from a builtin."""
    for verb in verbs:
        app.command(verb.__name__.rstrip("_"), cls=Verb, rich_help_panel=heading)(verb)


app.command(cls=Command)(hosting.serve)
app.command(cls=Command)(hosting.demo)
app.command(cls=Command)(hosting.recover)
app.command(cls=Command)(backups.backup)
app.command(cls=Command)(backups.restore)
app.command(cls=Command)(hosting.mcp)
app.command("eval", cls=Command)(hosting.evaluate)
_client_verbs(
    "Signing in", signing_in.connect, signing_in.login, signing_in.logout, signing_in.whoami
)
_client_verbs("Workspace files", applying.validate, applying.diff, applying.apply, applying.export)
_client_verbs("Things of any kind", resources.ls, resources.get, resources.delete)
_client_verbs("Data", uploading.upload, querying.query, downloading.download)
_client_verbs("Pipelines", querying.preview, running.deploy, running.run)
_client_verbs("Connections", sources.connectors, sources.test, sources.discover)
_client_verbs("Syncs", syncs.start, syncs.pause, syncs.resume, syncs.stop, syncs.metrics)
_client_verbs("Watching", watching.status, watching.logs)
_client_verbs("Going back", undoing.changes, undoing.undo)
_client_verbs("Anything else", chatting.chat, operations.call)
