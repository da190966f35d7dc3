"""`validate`, `diff`, `apply` and `export`: the workspace as files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.client.errors import Json, Refused
from cli.client.output import counted, note, print_diff, say, waiting
from cli.client.session import Session
from cli.loading import loading
from cli.workspace.files import Folder

if TYPE_CHECKING:
    from cli.workspace.checkout import Checkout

Chosen = Annotated[
    Path | None, typer.Argument(help="A file or a folder. By default, the whole workspace.")
]


def validate(session: Session, path: Chosen = None) -> None:
    """Check workspace files, with no server."""
    with loading():  # each kind's code is loaded as a file needs it
        from core.resources.documents import File
        from core.resources.faults import InvalidWorkspace, Report, in_order
        from core.resources.validation import validate as check

        folder, report = _folder(session, path), Report(is_offline=True)
        resources = check([File(**each) for each in folder.files()], folder.variables(), report)
    _warn([each.model_dump() for each in in_order(report.warnings)])
    try:
        report.require_no_faults(outcome="")
    except InvalidWorkspace as refusal:
        raise Refused(**refusal.problem.model_dump()) from None
    valid = [each.key._asdict() | {"status": "VALID"} for each in resources]
    files = counted(len(folder.texts), "file")
    session.report(valid, f"No faults in {counted(len(valid), 'resource')}, in {files}.")


def diff(
    session: Session,
    path: Chosen = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 1 if anything differs.")
    ] = False,
) -> None:
    """Show what `apply` would change."""
    folder = _folder(session, path)
    found = _checkout(session, folder).call("diff_workspace")
    changed = [each for each in found["resources"] if each["status"] != "UNCHANGED"]

    def print_changes() -> None:
        for each in changed:
            say(f"{each['status']} {each['kind']} {each['name']} ({each['path']})", bold=True)
            if each["diff"]:
                print_diff(each["diff"])
            for secret in each["changed_secrets"]:
                say(f"The secret `{secret}` is set anew.")
            if conflict := each["conflict"]:
                say(f"{conflict['message']} `apply` would refuse it.", fg="yellow")
            say()
        say(f"With `apply`: {_tally(found['resources'])}." if changed else "Nothing differs.")
        if found["without_files"] and folder.chosen == folder.root:
            note(f"Only on the server: {', '.join(found['without_files'])}.")

    session.report(found["resources"], print_changes)
    if changed and exit_code:
        raise typer.Exit(1)


def apply(
    session: Session,
    path: Chosen = None,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite edits that the files do not know about.")
    ] = False,
) -> None:
    """Store workspace files on the server, all or none. It deploys and restarts nothing."""
    checkout = _checkout(session, _folder(session, path))
    with waiting("Applying"):
        applied = checkout.call("apply", force=force)
    checkout.remember(resources := applied["resources"])
    _report(session, resources, "kind", "name", "status")
    _warn(applied["warnings"])
    for each in (each for each in resources if each["remark"]):
        note(f"{each['kind']} {each['name']}: {each['remark']}")
    saved = any(each["kind"] == "pipeline" and each["status"] != "UNCHANGED" for each in resources)
    if saved and session.format == "table":
        note("Nothing was deployed. To deploy what differs, run `sluicegate deploy --changed`.")


def export(
    session: Session,
    folder: Annotated[
        Path | None, typer.Argument(file_okay=False, help="By default, the workspace.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="[KIND/]NAME", help="Only this. It may be repeated.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite edits that only the files have.")
    ] = False,
) -> None:
    """Write the server's definitions into workspace files, without secrets or rows."""
    root = (session.workspace / (folder or "")).resolve()
    root.mkdir(parents=True, exist_ok=True)
    checkout = _checkout(session, Folder(root, root))
    exported = checkout.call("export_workspace", names=only or [], force=force)
    for file in exported["files"]:
        checkout.folder.write(file["path"], file["text"])
    checkout.remember(resources := exported["resources"])
    _report(session, resources, "kind", "name", "status", "path")
    if any(each["status"] == "KEPT" for each in resources):
        note("A KEPT file has an edit that is yet to be applied.")


def _folder(session: Session, path: Path | None) -> Folder:
    folder = Folder.of(session.workspace, path)
    folder.require_files()
    return folder


def _checkout(session: Session, folder: Folder) -> "Checkout":
    from cli.workspace.checkout import Checkout

    return Checkout(folder, session.server)


def _report(session: Session, resources: Sequence[Json], *fields: str) -> None:
    shown = [{field: each[field] for field in fields} for each in resources]
    header = [field.capitalize() for field in fields]
    session.report_rows(shown, header, (list(each.values()) for each in shown))


def _warn(warnings: Sequence[Json]) -> None:
    for each in warnings:
        note(f"{each['path']}:{each['line']}: warning: {each['message']} {each['hint']}")


def _tally(resources: Sequence[Json]) -> str:
    counts = Counter(each["status"].lower() for each in resources)
    return ", ".join(f"{number:,} {status}" for status, number in sorted(counts.items()))
