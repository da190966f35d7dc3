"""`deploy` and `run`, which wait for the runs that they start."""

import re
from collections.abc import Sequence
from typing import Annotated

import typer

from cli.client.errors import Json, Refused
from cli.client.kinds import APP, PIPELINE, resolve
from cli.client.output import counted, note, say, waiting
from cli.client.records import is_at_rest, print_warnings, run_outcome
from cli.client.session import Session

Wait = Annotated[bool, typer.Option(help="Wait for the outcome.")]
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")


def deploy(
    session: Session,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME] [VALUES]...",
            help="The pipeline, then its first run's values, such as dt=2026-10-03.",
        ),
    ] = None,
    changed: Annotated[
        bool,
        typer.Option(
            "--changed", help="All applied ones whose Working version differs, or those named."
        ),
    ] = False,
    wait: Wait = True,
) -> None:
    """Deploy a pipeline's Working version, and run it once."""
    names = [word for word in words or () if "=" not in word]
    context = run_context([word for word in words or () if "=" in word])
    if changed:
        _deploy_changed(session, names, context, wait)
        return
    if len(names) != 1:
        raise typer.BadParameter(
            "Name one pipeline, and write run values as NAME=VALUE. For several, give --changed."
        )
    [name] = names
    with waiting(f"Trying `{name}`"):
        deployed = session.call("deploy_pipeline", name=name, initial_run_context=context)
    _announce(session, name, deployed)
    report_runs(session, deployed, [deployed["run_id"]] if deployed["run_id"] else [], wait)


def _deploy_changed(session: Session, names: list[str], context: Json | None, wait: bool) -> None:
    with waiting("Trying the pipelines that changed"):
        result = session.call("deploy_changed", names=names or None, initial_run_context=context)
    for name, deployed in result["pipelines"].items():
        _announce(session, name, deployed)
    if not result["pipelines"]:
        which = "applied pipeline" if result["left_out"] else "pipeline"
        session.announce(
            f"No {which} differs from its Deployed version. An edited file counts after `apply`."
        )
    if drafts := " ".join(result["left_out"]):
        note(f"Drafts saved on the server were left out. To deploy them: deploy --changed {drafts}")
    report_runs(session, result, result["run_ids"], wait)


def _announce(session: Session, name: str, deployed: Json) -> None:
    print_warnings(deployed["warnings"])
    if outdated := deployed["outdated_partitions"]:
        note(
            f"An earlier version wrote {counted(outdated, 'partition')}. To bring that up to date, "
            f"run `sluicegate call rebuild_outdated pipeline={name}`."
        )
    session.announce(f"Deployed version {deployed['deployed_version']} of `{name}`.")


def run(
    session: Session,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[KIND] NAME [VALUES]...",
            help="A pipeline or an app, then run values such as dt=2026-10-03.",
        ),
    ],
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Read `only_new_rows` sources from the start.")
    ] = False,
    wait: Wait = True,
) -> None:
    """Run a deployed pipeline, or an app."""
    named = 2 if len(words) > 1 and words[0] in ("pipeline", "app") and "=" not in words[1] else 1
    context = run_context(words[named:])
    kind, name = resolve(session.server, words[:named], (PIPELINE, APP))
    if kind is PIPELINE:
        started = session.call("start_run", pipeline=name, run_context=context, rebuild=rebuild)
    elif context or rebuild:
        raise typer.BadParameter("An app takes no run values, and no --rebuild.")
    else:
        started = session.call("run_app", name=name)
    report_runs(session, started, [started["run_id"]], wait)


def run_context(words: Sequence[str]) -> Json | None:
    """As in chat: a whole number is a number, and all else is text, so `1.10` and `01` stay."""
    values: Json = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not (name and equals):
            raise typer.BadParameter(f"Write the run value {word!r} as NAME=VALUE.")
        values[name.removeprefix("run.")] = int(text) if _WHOLE_NUMBER.fullmatch(text) else text
    return {"run": values} if values else None


def report_runs(session: Session, result: Json, run_ids: Sequence[int], wait: bool) -> None:
    """Reports `result` with the `runs` that it started, and raises the first one's failure."""
    runs = [
        _awaited(session, each) if wait else session.call("get_run", id=each) for each in run_ids
    ]

    def print_outcomes() -> None:
        for each in runs:
            say(run_outcome(each))

    session.report(result | {"runs": runs}, print_outcomes)
    for each in runs:
        if each["error"] and wait:
            raise Refused(**each["error"])


def _awaited(session: Session, run_id: int) -> Json:
    try:
        with waiting(f"Waiting for run {run_id}"):
            while not is_at_rest(run := session.call("get_run", id=run_id, wait_seconds=30)):
                pass
    except KeyboardInterrupt:
        note(f"Run {run_id} goes on. `sluicegate call cancel_run id:={run_id}` cancels it.")
        raise
    return run
