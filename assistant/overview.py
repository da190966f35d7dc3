"""The short picture of the workspace that the model starts from. It does not grow with it."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import Row, bindparam, select
from sqlmodel import Session, col

from assistant.conversation import OpenConversation
from assistant.entries import Said
from assistant.frames import Message, Screen
from core.apps.lookup import find_app
from core.catalog.tables import App, Dataset, Pipeline
from core.landscape.sources import source_called
from core.names import MAX_NAME_LENGTH
from core.pipelines.lookup import require_pipeline, working_definition
from core.restricted.withholding import told_error
from core.runs.operations import RunDetails, find_run
from prompts import as_json, render

_LISTED, _COLUMNS_LISTED = 20, 12
_IN_FOCUS, _COLUMNS_IN_FOCUS, _COLUMNS_DESCRIBED = 8, 60, 20
_WORDS_LOOKED_UP = 2000


class _Listing:
    """The newest of one kind of thing, and others by name. It is read for every message."""

    def __init__(self, table: type[Dataset | Pipeline], *fields: str) -> None:
        columns = (getattr(table, field) for field in ("name", *fields))
        live = select(*columns).where(col(table.deleted_at).is_(None))
        self._newest = live.order_by(col(table.id).desc()).limit(_LISTED + 1)
        self._named = live.where(col(table.name).in_(bindparam("names", expanding=True)))

    def read(
        self, session: Session, wanted: Iterable[str | None]
    ) -> tuple[Sequence[Row[Any]], list[Row[Any]]]:
        names = list(dict.fromkeys(filter(None, wanted)))
        connection = session.connection()
        found = newest = connection.execute(self._newest).all()
        if len(newest) > _LISTED:
            found = connection.execute(self._named, {"names": names}).all()
        by_name = {row.name: row for row in found}
        return newest, [by_name[name] for name in names if name in by_name][:_IN_FOCUS]


_APPS = (
    select(col(App.name))
    .where(col(App.deleted_at).is_(None))
    .order_by(col(App.id).desc())
    .limit(_LISTED + 1)
)
_PIPELINES = _Listing(Pipeline, "produces", "enabled")
_DATASETS = _Listing(
    Dataset, "columns", "partition_by", "rows", "description", "column_descriptions", "restricted"
)


def with_picture(conversation: OpenConversation, message: Message, session: Session) -> Said:
    """The message, with those parts of the picture that the model has not already seen."""
    screen, named = message.viewing or Screen(), _possible_names(message.text)
    run = _run(session, screen.run)
    wanted = [screen.pipeline, run.pipeline if run else None, *named]
    pipelines, chosen = _PIPELINES.read(session, wanted)
    definitions = [
        working_definition(session, require_pipeline(session, each.name)) for each in chosen
    ]
    sources = [name for definition in definitions for name in definition.datasets]
    wanted = [screen.dataset, *message.attachments, *named, *sources]
    datasets, shown = _DATASETS.read(session, wanted)
    apps = session.connection().execute(_APPS).scalars().all()
    workspace = render(
        "workspace",
        datasets=[_dataset_line(each, _COLUMNS_LISTED) for each in datasets[:_LISTED]],
        pipelines=map(_pipeline_line, pipelines[:_LISTED]),
        apps=apps[:_LISTED],
        more=max(len(datasets), len(pipelines), len(apps)) > _LISTED,
    )
    focus = viewing = None
    if shown or chosen:
        focus = render(
            "focus",
            datasets=[(each, _dataset_line(each, _COLUMNS_IN_FOCUS)) for each in shown],
            pipelines=zip(definitions, map(_pipeline_line, chosen), strict=True),
            run=run,
            columns_described=_COLUMNS_DESCRIBED,
        )
    if message.viewing:
        opened = [
            *(f"dataset {each.name}" for each in shown if each.name == screen.dataset),
            *(f"pipeline {each.name}" for each in chosen if each.name == screen.pipeline),
            *([f"app {screen.app}"] if screen.app and find_app(session, screen.app) else []),
            *([source] if (source := source_called(session, screen.source)) else []),
            *([f"run {run.id}"] if run else []),
        ]
        viewing = render("viewing", opened=opened, unsaved=list(map(_quoted, screen.unsaved)))
    return Said(
        text=message.text,
        attachments=message.attachments,
        workspace=workspace if workspace != conversation.overview else None,
        focus=focus if focus != conversation.focus else None,
        viewing=viewing,
    )


def _possible_names(text: str) -> list[str]:
    """People write `order_lines` as "order lines" too."""
    words = re.findall(r"\w+", text.lower())
    return list(dict.fromkeys([*words, *map("_".join, pairwise(words))]))[:_WORDS_LOOKED_UP]


def _run(session: Session, run_id: int | None) -> RunDetails | None:
    run = find_run(session, run_id) if run_id else None
    if run and run.error:
        return run.model_copy(update={"error": told_error(session, run.owner, run.error)})
    return run


def _dataset_line(dataset: Row[Any], columns: int) -> str:
    shown = [f"{_quoted(each['name'])} {_cut(each['type'])}" for each in dataset.columns[:columns]]
    if len(dataset.columns) > columns:
        shown.append(f"{len(dataset.columns) - columns} more")
    mark = ", restricted" if dataset.restricted else ""
    partitions = ", ".join(map(_quoted, dataset.partition_by))
    partitions = partitions and f" partitioned by {partitions}"
    return f"{dataset.name}({', '.join(shown)}){partitions}{mark}"


def _pipeline_line(pipeline: Row[Any]) -> str:
    state = f"writes {pipeline.produces}" if pipeline.produces else "not deployed"
    return f"{pipeline.name}: {state}{'' if pipeline.enabled else ', disabled'}"


def _quoted(name: str) -> str:
    return _cut(name) if name.isidentifier() else as_json(_cut(name))


def _cut(text: str) -> str:
    return text if len(text) <= MAX_NAME_LENGTH else f"{text[:MAX_NAME_LENGTH]}…"
