"""Saving, previewing, switching and deleting pipelines."""

from contextlib import suppress

from pydantic import Field

from core.datasets.lookup import find_dataset, planned_by, require_dataset
from core.datasets.query import DEFAULT_ROWS, RowLimit
from core.names import Name, Named, Strict
from core.operations.basis import Reliance, on_pipeline, on_schema
from core.operations.definition import Context, change, read
from core.operations.plan import SAMPLE_ROWS, Plan, Preview
from core.pipelines.changes import (
    Delete,
    Save,
    SetEnabled,
    require_free_name,
    require_working_version,
)
from core.pipelines.definition import Definition, RunContext, load_definition
from core.pipelines.graph import downstream_names
from core.pipelines.lookup import (
    find_pipeline,
    require_pipeline,
    working_definition,
)
from core.pipelines.preview import PreviewedRows, example_values, preview
from core.pipelines.program import compile_without_values
from core.sql.errors import TimeLimitExceeded


@change(chat=True, agents=True)
def create_pipeline(context: Context, arguments: Definition) -> Plan[Save]:
    """Save a new pipeline as Working version 1. It writes no data until it is deployed."""
    with context.workspace.catalog.read() as session:
        require_free_name(find_pipeline(session, arguments.name))
    return _plan_save(context, arguments, None, Reliance(on="pipeline", name=arguments.name))


class Update(Definition):
    expected_version: int | None = Field(None, description="Refuse if Working is not this version.")


@change(chat=True, agents=True)
def update_pipeline(context: Context, arguments: Update) -> Plan[Save]:
    """Replace a pipeline's whole definition, as its next Working version. The Deployed version
    stays until the next deploy."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
        previous = working_definition(session, pipeline)
    require_working_version(pipeline, arguments.expected_version)
    return _plan_save(context, load_definition(arguments.stored()), previous, on_pipeline(pipeline))


def _plan_save(
    context: Context, definition: Definition, previous: Definition | None, relied: Reliance
) -> Plan[Save]:
    """A draft that parses can be saved by hand. One that is put on a card must also run."""
    workspace = context.workspace
    compile_without_values(definition)
    with workspace.catalog.read() as session:
        sources = [
            require_dataset(session, name)
            for name in definition.datasets
            if find_dataset(session, name) or not planned_by(session, name)
        ]
    sample, values = None, None
    if context.makes_card and len(sources) == len(definition.datasets):
        values = example_values(workspace, definition)
        with suppress(TimeLimitExceeded):
            sample = None if values is None else preview(workspace, definition, values, SAMPLE_ROWS)
    card = Preview(
        summary=f"{'Update' if previous else 'Create'} pipeline `{definition.name}`",
        consequences=["This saves a Working version. No data changes until it is deployed."],
        definition=definition.plain(),
        previous_definition=previous.plain() if previous else None,
        warnings=sample.warnings if sample else [],
        sample=sample,
        run_context={"run": values} if values else None,
        source_versions={source.name: source.version for source in sources},
    )
    effect = Save(definition=definition, is_new=previous is None)
    return Plan[Save](preview=card, basis=[relied, *map(on_schema, sources)], effect=effect)


class PreviewOptions(Strict):
    stage: Name | None = Field(None, description="The stage to show, if not the last.")
    run_context: RunContext | None = None
    limit: RowLimit = DEFAULT_ROWS

    def show(self, context: Context, definition: Definition) -> PreviewedRows:
        values = (self.run_context or RunContext()).run
        return preview(context.workspace, definition, values, self.limit, self.stage)


class DraftPreview(PreviewOptions, Definition):
    pass


@read(chat=True, agents=True)
def preview_pipeline(context: Context, arguments: DraftPreview) -> PreviewedRows:
    """Try a draft pipeline, and see its rows and warnings. It saves nothing and runs no checks."""
    return arguments.show(context, arguments)


class SavedPreview(PreviewOptions, Named):
    pass


@read(chat=True, agents=True)
def run_pipeline(context: Context, arguments: SavedPreview) -> PreviewedRows:
    """Only preview a pipeline's saved Working version. It starts no run, and writes nothing."""
    with context.workspace.catalog.read() as session:
        definition = working_definition(session, require_pipeline(session, arguments.name))
    return arguments.show(context, definition)


class Switch(Named):
    enabled: bool


@change(chat=True, agents=True)
def set_pipeline_enabled(context: Context, arguments: Switch) -> Plan[SetEnabled]:
    """Enable or disable a pipeline. A disabled one starts no runs, and what it misses is not
    replayed."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
    card = Preview(
        summary=f"{'Enable' if arguments.enabled else 'Disable'} pipeline `{pipeline.name}`",
        consequences=[
            "It runs on later updates. Those that it missed are not replayed."
            if arguments.enabled
            else "It starts no runs, and its queued runs are cancelled. Its data stays."
        ],
    )
    effect = SetEnabled(name=pipeline.name, enabled=arguments.enabled)
    return Plan[SetEnabled](preview=card, basis=[on_pipeline(pipeline)], effect=effect)


@change(chat=True, agents=False)
def delete_pipeline(context: Context, arguments: Named) -> Plan[Delete]:
    """Delete a pipeline. Its destination dataset stays."""
    with context.workspace.catalog.read() as session:
        pipeline = require_pipeline(session, arguments.name)
        target = pipeline.produces
        card = Preview(
            summary=f"Delete pipeline `{pipeline.name}`",
            consequences=[
                f"`{target}` keeps its rows, but nothing updates it any more."
                if target
                else "It is not deployed, so no data is affected."
            ],
            destructive=True,
            definition=working_definition(session, pipeline).plain(),
            downstream=downstream_names(session, target, pipeline.name) if target else [],
        )
    return Plan[Delete](
        preview=card, basis=[on_pipeline(pipeline)], effect=Delete(name=pipeline.name)
    )
