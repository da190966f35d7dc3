"""The verbs that load the server's code. Each imports it itself, so the others start quickly."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from cli.loading import loading

Data = Annotated[Path, typer.Option(envvar="SLUICEGATE_DATA", help="The workspace's folder.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port, or 0 for any free one.")]


def serve(
    data: Data = Path("sluicegate-data"), host: Host = "127.0.0.1", port: Port = 8080
) -> None:
    """Start the server."""
    _serve(data, host, port, demo=False)


def demo(
    data: Annotated[Path, typer.Option(help="The demo's folder.")] = Path("sluicegate-demo"),
    host: Host = "127.0.0.1",
    port: Port = 8080,
) -> None:
    """Start the server with a sample shop and a guided tour. It needs no model."""
    _serve(data, host, port, demo=True)


def recover(
    name: Annotated[str, typer.Argument(help="The user who is locked out.")] = "admin",
    data: Data = Path("sluicegate-data"),
    url: Annotated[
        str, typer.Option(envvar="SLUICEGATE_URL", help="The server's address, for the link.")
    ] = "http://127.0.0.1:8080",
) -> None:
    """On the server's machine: remove a user's password and sessions, and print a sign-in link."""
    from core.accounts import recovery
    from core.settings import EngineSettings

    with refusals_as_messages():
        token = recovery.recover(EngineSettings(data=data), name)
    typer.echo(f"{name} is signed out everywhere, and has no password.")
    typer.echo("Open this link to sign in and set a new one. It works once:\n")
    typer.echo(f"    {url.rstrip('/')}/login?token={token}&next=/account\n")


def mcp(
    url: Annotated[
        str, typer.Option(envvar="SLUICEGATE_URL", help="The running server's address.")
    ] = "http://127.0.0.1:8080",
) -> None:
    """Serve MCP over stdio, as a client of a running server, with the key in SLUICEGATE_KEY."""
    import asyncio
    import os

    # Not an option, since other users of the machine can read a command line.
    if not (key := os.environ.get("SLUICEGATE_KEY", "").strip()):
        _fail("Set SLUICEGATE_KEY to a key from `create_key`.")
    from cli.mcp_relay import relay

    try:
        asyncio.run(relay(url, key))
    except Exception as error:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        _fail(f"Cannot use the Sluicegate server at {url}: {error}")


def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(exists=True, help="Transcripts, or folders of them. By default, ours."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Ask this litellm model in place of the recorded replies.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, help="How often to run each case.")] = 1,
    parallel: Annotated[int, typer.Option(min=1, max=32, help="How many trials run at once.")] = 1,
    tag: Annotated[
        list[str] | None, typer.Option(help="Only cases with this tag, or any of several.")
    ] = None,
    skip_tag: Annotated[list[str] | None, typer.Option(help="No case with this tag.")] = None,
    json: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the report here too.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write it here as a page.")
    ] = None,
) -> None:
    """Replay transcripts through the real loop, gate and engine, and score the end state."""
    from evals.display import as_page, evaluate_and_print
    from evals.transcript import find_cases

    with refusals_as_messages():
        cases = find_cases(paths or [], tag or [], skip_tag or [])
        for file in filter(None, (json, html)):
            file.open("a").close()  # a wrong path must fail before the trials are paid for
        report = evaluate_and_print(cases, model, trials, parallel)
        if json:
            json.write_text(report.model_dump_json(indent=2), encoding="utf-8")
        if html:
            html.write_text(as_page(report), encoding="utf-8")
    raise typer.Exit(0 if report.passed else 1)


def _serve(data: Path, host: str, port: int, demo: bool) -> None:
    with ExitStack() as starting:
        starting.enter_context(loading())
        _run_server(data, host, port, demo, on_ready=starting.close)


def _run_server(data: Path, host: str, port: int, demo: bool, on_ready: Callable[[], None]) -> None:
    import signal
    import sys
    from importlib.metadata import version

    from core.monitoring.logs import log_event
    from core.settings import EngineSettings
    from web.logs import start_logging
    from web.server import open_server
    from web.settings import WebSettings

    def stop(*_: object) -> None:
        """uvicorn raises the signal again once it has stopped, and the workspace must close."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, stop)
    with refusals_as_messages():
        web = WebSettings()
    start_logging(as_json=(as_json := web.log_format == "json"))
    with (
        refusals_as_messages(as_event=as_json),
        suppress(KeyboardInterrupt),
        open_server(EngineSettings(data=data), web, host, port, demo=demo) as server,
        suppress(KeyboardInterrupt),  # so that the server closes as it does without a signal
    ):
        folder = str(data.expanduser().resolve())
        if not as_json or sys.stdout.isatty():  # a log collector must not get the link
            typer.echo(f"Sluicegate keeps its data in {folder}")
            typer.echo(f"Open this link to sign in. It works once:\n\n    {server.sign_in_link}\n")
        release = version("sluicegate")
        log_event("server_started", {"url": server.url, "data": folder, "release": release})
        on_ready()
        server.run()
    log_event("server_stopped", {})


@contextmanager
def refusals_as_messages(*, as_event: bool = False) -> Iterator[None]:
    from pydantic import ValidationError

    from core.errors import InvalidArguments, Refusal
    from core.monitoring.logs import log_event

    try:
        yield
    except Refusal as refusal:
        message = f"{refusal.code()}: {refusal.problem}"
    except ValidationError as error:
        message = f"A SLUICEGATE_ setting is not valid: {InvalidArguments.explaining(error)}"
    except OSError as error:
        message = str(error)
    else:
        return
    if as_event:
        log_event("server_refused", {"message": message}, logging.ERROR)
        raise typer.Exit(1)
    _fail(message)


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
