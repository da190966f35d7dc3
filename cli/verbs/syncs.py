"""A sync's lifecycle. Each verb sets the desired state, and waits for the observed one."""

from typing import Annotated, Any

import typer

from cli.client.asking import Yes, require_consent
from cli.client.errors import Json, Refused
from cli.client.output import note, say, waiting
from cli.client.records import as_rows, heading, readable
from cli.client.session import Session
from cli.client.tables import print_fields, print_table

Sync = Annotated[str, typer.Argument(help="The sync.")]
Wait = Annotated[bool, typer.Option(help="Wait until the observed state has followed.")]

_PATIENCE_SECONDS = 60


def start(
    session: Session,
    name: Sync,
    afresh: Annotated[bool, typer.Option("--afresh", help="Clear its position first.")] = False,
    wait: Wait = True,
) -> None:
    """Start a sync that is NEW, STOPPED or COMPLETED, at its latest revision."""
    _command(session, "start_sync", name, wait, afresh=afresh)


def pause(session: Session, name: Sync, wait: Wait = True) -> None:
    """Pause a sync that is RUNNING."""
    _command(session, "pause_sync", name, wait)


def resume(session: Session, name: Sync, wait: Wait = True) -> None:
    """Let a PAUSED sync go on, unless its definition has changed."""
    _command(session, "resume_sync", name, wait)


def stop(
    session: Session,
    name: Sync,
    keep_state: Annotated[
        bool, typer.Option("--keep-state", help="Keep its position, to go on from there.")
    ] = False,
    yes: Yes = False,
    wait: Wait = True,
) -> None:
    """Stop a sync, and after asking, clear its position. No copied row is deleted."""
    if not (keep_state or yes):
        if "stop" in session.call("get_sync", name=name)["commands"]:
            loss = f"Stopping `{name}` clears its position, which --keep-state would keep."
            require_consent(loss, yes)
        else:
            keep_state = True  # the server words the refusal, and nothing is cleared unasked
    _command(session, "stop_sync", name, wait, keep_state=keep_state)


def metrics(session: Session, name: Sync) -> None:
    """Show a sync's rows, errors, lag and retained log."""
    sync = session.call("get_sync", name=name)
    figures, tables = sync["metrics"], sync["tables"]

    def print_all() -> None:
        known = {key: readable(key, value) for key, value in figures.items() if value is not None}
        print_fields([(heading(key), known.get(key, "-")) for key in figures])
        if tables:
            say()
            print_table(*as_rows(tables, ("name", "destination", "phase", "rows")))

    if session.format == "csv":
        session.report_rows(figures, *as_rows([figures], list(figures)))
    else:
        session.report(figures | {"tables": tables}, print_all)


def has_followed(sync: Json) -> bool:
    desired, observed = sync["desired_state"], sync["observed_state"]
    return bool(
        observed == desired or (desired == "RUNNING" and observed in ("COMPLETED", "FAILED"))
    )


def raise_if_failed(sync: Json) -> None:
    if sync["observed_state"] == "FAILED":
        raise Refused(**sync["error"])


def _command(session: Session, operation: str, name: str, wait: bool, **more: Any) -> None:
    with waiting(f"Waiting for `{name}`"):
        session.call(operation, name=name, **more)
        sync = session.call("get_sync", name=name, wait_seconds=_PATIENCE_SECONDS if wait else 0)
    session.report(sync, f"`{name}` is {sync['observed_state']}.")
    if has_followed(sync):
        raise_if_failed(sync)
    else:
        note(f"It is to become {sync['desired_state']}: see `sluicegate status {name} --watch`.")
