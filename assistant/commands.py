"""Slash commands: the chat's tools, called by the person, through the same cards and gate."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from assistant.entries import Json
from core.errors import Refusal, did_you_mean
from core.operations.definition import Context
from core.operations.registry import ENGINE_OPERATIONS
from core.pipelines.lookup import require_pipeline, working_definition
from core.pipelines.program import tables_named_in

Call = tuple[str, str | Json]


class InvalidCommand(Refusal):
    """A slash command is unknown, or its words do not fit it."""


@dataclass(frozen=True)
class SlashCommand:
    usage: str
    purpose: str
    pattern: str
    to_call: Callable[..., Call]

    @property
    def name(self) -> str:
        return self.usage.split()[0]


def _create(_: Context, name: str, sql: str) -> Call:
    stage = {"name": "result", "sql": sql}
    sources = [{"dataset": dataset} for dataset in tables_named_in(sql)]
    while stage["name"] in (source["dataset"] for source in sources):
        stage["name"] += "_"
    pipeline = {
        "name": name,
        "sources": sources,
        "stages": [stage],
        "destination": {"dataset": name},
    }
    return "create_pipeline", pipeline


def _update(context: Context, name: str, sql: str) -> Call:
    """Only the last stage's SQL changes, and the sources with it."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, name.lower())
        current = working_definition(session, pipeline)
    *earlier, last = current.stages
    stages = [*earlier, last.model_copy(update={"sql": sql})]
    known = {
        source.table_name: source.model_dump(exclude_defaults=True) for source in current.sources
    }
    read = dict.fromkeys(table for stage in stages for table in tables_named_in(stage.sql))
    tables = (table for table in read if table not in {stage.name for stage in earlier})
    return "update_pipeline", {
        **current.plain(),
        "sources": [known.get(table, {"dataset": table}) for table in tables],
        "stages": [stage.model_dump() for stage in stages],
        "expected_version": pipeline.working_version,
    }


def _with_values(operation: str, field: str) -> Callable[..., Call]:
    def to_call(_: Context, name: str, words: str) -> Call:
        pairs = [word.partition("=") for word in shlex.split(words)]
        if not all(equals for _, equals, _ in pairs):
            raise ValueError("a run value needs a name")
        values = {
            key.removeprefix("run."): int(text)
            if re.fullmatch(r"0|-?[1-9]\d{0,17}", text)
            else text
            for key, _, text in pairs
        }
        return operation, {"name": name, **({field: {"run": values}} if values else {})}

    return to_call


def _plain(operation: str, *fields: str, **fixed: object) -> Callable[..., Call]:
    def to_call(_: Context, *words: str) -> Call:
        given = {field: word for field, word in zip(fields, words, strict=True) if word}
        return operation, {**given, **fixed}

    return to_call


COMMANDS = [
    SlashCommand("/sql SELECT ...", "Run a query", r"(.+)", _plain("query", "sql")),
    SlashCommand(
        "/create NAME SELECT ...",
        "Propose a pipeline that writes the dataset NAME",
        r"(\S+)\s+(.+)",
        _create,
    ),
    SlashCommand(
        "/update NAME SELECT ...",
        "Propose new SQL for a pipeline's last stage",
        r"(\S+)\s+(.+)",
        _update,
    ),
    SlashCommand(
        "/preview NAME [dt=VALUE ...]",
        "Preview a Working version",
        r"(\S+)(.*)",
        _with_values("run_pipeline", "run_context"),
    ),
    SlashCommand(
        "/deploy NAME [dt=VALUE ...]",
        "Propose to deploy a pipeline",
        r"(\S+)(.*)",
        _with_values("deploy_pipeline", "initial_run_context"),
    ),
    SlashCommand(
        "/enable NAME",
        "Propose to enable a pipeline",
        r"(\S+)",
        _plain("set_pipeline_enabled", "name", enabled=True),
    ),
    SlashCommand(
        "/disable NAME",
        "Propose to disable a pipeline",
        r"(\S+)",
        _plain("set_pipeline_enabled", "name", enabled=False),
    ),
    SlashCommand(
        "/delete pipeline|dataset NAME",
        "Propose to delete one",
        r"(pipeline|dataset)\s+(\S+)",
        lambda _, kind, name: (f"delete_{kind}", {"name": name}),
    ),
    SlashCommand(
        "/undo CHANGE_ID", "Propose to undo a change", r"(\d+)", _plain("undo", "change_id")
    ),
    SlashCommand(
        "/changes [TEXT]", "Show the audit log", r"(.*)", _plain("list_audit_log", "contains")
    ),
    SlashCommand("/datasets", "List the datasets", r"(\S*)", _plain("list_datasets", "contains")),
    SlashCommand(
        "/describe NAME", "Show a dataset's columns", r"(\S+)", _plain("get_dataset", "name")
    ),
    SlashCommand(
        "/pipelines", "List the pipelines", r"(\S*)", _plain("list_pipelines", "contains")
    ),
    SlashCommand(
        "/runs [NAME]", "List runs, newest first", r"(\S*)", _plain("list_runs", "pipeline")
    ),
]


def help_table() -> Json:
    rows = [[command.usage, command.purpose] for command in COMMANDS]
    rows.append(['/OPERATION {"name": ...}', "Call any chat operation with JSON arguments"])
    columns = [{"name": name, "type": "VARCHAR"} for name in ("command", "what it does")]
    return {"columns": columns, "rows": rows, "truncated": False}


def parse_command(context: Context, text: str) -> Call:
    name, words = [*text.strip().split(maxsplit=1), ""][:2]
    command = next((each for each in COMMANDS if each.name == name.lower()), None)
    if name[1:] in ENGINE_OPERATIONS and (command is None or words.startswith("{")):
        return name[1:], words
    if command is None:
        hint = did_you_mean(name, (each.name for each in COMMANDS)) or "/help lists the commands."
        raise InvalidCommand(f"There is no command `{name}`.", hint=hint)
    where = "/changes lists the changes, each with its id." if command.name == "/undo" else None
    misfit = InvalidCommand(f"Write it as `{command.usage}`.", hint=where)
    if not (found := re.fullmatch(command.pattern, words, re.DOTALL)):
        raise misfit
    try:
        return command.to_call(context, *found.groups())
    except ValueError as error:
        raise misfit from error
