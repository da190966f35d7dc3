"""The short picture of the workspace that the model starts from. It does not grow with it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

from sqlalchemy import bindparam, literal, union_all
from sqlmodel import Session, col, select

from assistant.frames import Message, Screen
from core.catalog.database import Catalog
from core.catalog.tables import Dataset, Pipeline, Run
from core.datasets.lookup import ALL_DATASETS, find_dataset
from core.names import MAX_NAME_LENGTH
from core.pipelines.lookup import ALL_PIPELINES, find_pipeline, working_definition
from core.runs.operations import RunDetails
from prompts import as_json, render

_LISTED, _COLUMNS_LISTED = 20, 12
_IN_FOCUS, _COLUMNS_IN_FOCUS, _COLUMNS_DESCRIBED = 8, 60, 20
_NEWEST_DATASETS = ALL_DATASETS.order_by(col(Dataset.id).desc()).limit(_LISTED + 1)
_NEWEST_PIPELINES = ALL_PIPELINES.order_by(col(Pipeline.id).desc()).limit(_LISTED + 1)
_NAMED = union_all(
    *(
        select(literal(kind), table.name).where(
            col(table.deleted_at).is_(None), col(table.name).in_(bindparam("words", expanding=True))
        )
        for kind, table in (("dataset", Dataset), ("pipeline", Pipeline))
    )
)
_WORDS_LOOKED_UP = 2000


@dataclass(frozen=True)
class Picture:
    workspace: str
    focus: str | None  # what is open, attached or named, in more detail
    viewing: str | None


def picture(catalog: Catalog, message: Message) -> Picture:
    screen = message.viewing or Screen()
    with catalog.read() as session:
        datasets = session.exec(_NEWEST_DATASETS).all()
        pipelines = session.exec(_NEWEST_PIPELINES).all()
        named = _named(session, message.text)
        run = _run(session, screen.run)
        wanted = [screen.pipeline, run.pipeline if run else None, *named["pipeline"]]
        chosen = _first(find_pipeline(session, name) for name in dict.fromkeys(wanted) if name)
        definitions = [working_definition(session, each) for each in chosen]
        wanted = [screen.dataset, *message.attachments, *named["dataset"]]
        wanted += (name for definition in definitions for name in definition.datasets)
        shown = _first(find_dataset(session, name) for name in dict.fromkeys(wanted) if name)
    workspace = render(
        "workspace",
        datasets=[_dataset_line(each, _COLUMNS_LISTED) for each in datasets[:_LISTED]],
        pipelines=map(_pipeline_line, pipelines[:_LISTED]),
        more=max(len(datasets), len(pipelines)) > _LISTED,
    )
    if not (shown or chosen or run or screen.unsaved):
        return Picture(workspace, None, None)
    focus = render(
        "focus",
        datasets=[(each, _dataset_line(each, _COLUMNS_IN_FOCUS)) for each in shown],
        pipelines=zip(definitions, map(_pipeline_line, chosen), strict=True),
        run=run,
        columns_described=_COLUMNS_DESCRIBED,
    )
    opened = [
        *(f"dataset {each.name}" for each in shown if each.name == screen.dataset),
        *(f"pipeline {each.name}" for each in chosen if each.name == screen.pipeline),
        *([f"run {run.id}"] if run else []),
    ]
    viewing = render("viewing", opened=opened, unsaved=[_quoted(name) for name in screen.unsaved])
    return Picture(workspace, focus if shown or chosen else None, viewing or None)


def _named(session: Session, text: str) -> dict[str, list[str]]:
    """The names in the text, in its order. People write `order_lines` as "order lines" too."""
    words = re.findall(r"\w+", text.lower())
    pairs = map("_".join, pairwise(words))
    candidates = list(dict.fromkeys([*words, *pairs]))[:_WORDS_LOOKED_UP]
    found = session.connection().execute(_NAMED, {"words": candidates}).all()
    found = sorted(found, key=lambda row: candidates.index(row[1]))
    return {kind: [name for its, name in found if its == kind] for kind in ("dataset", "pipeline")}


def _first(found: Iterable[Any]) -> list[Any]:
    return list(islice(filter(None, found), _IN_FOCUS))


def _run(session: Session, run_id: int | None) -> RunDetails | None:
    run = session.get(Run, run_id) if run_id else None
    return RunDetails.of(run, session.get_one(Pipeline, run.pipeline_id).name) if run else None


def _dataset_line(dataset: Dataset, columns: int) -> str:
    shown = [f"{_quoted(each['name'])} {_cut(each['type'])}" for each in dataset.columns[:columns]]
    if len(dataset.columns) > columns:
        shown.append(f"{len(dataset.columns) - columns} more")
    partitions = ", ".join(map(_quoted, dataset.partition_by))
    return f"{dataset.name}({', '.join(shown)}){partitions and f' partitioned by {partitions}'}"


def _pipeline_line(pipeline: Pipeline) -> str:
    state = f"writes {pipeline.produces}" if pipeline.produces else "not deployed"
    return f"{pipeline.name}: {state}{'' if pipeline.enabled else ', disabled'}"


def _quoted(name: str) -> str:
    return _cut(name) if name.isidentifier() else as_json(_cut(name))


def _cut(text: str) -> str:
    return text if len(text) <= MAX_NAME_LENGTH else f"{text[:MAX_NAME_LENGTH]}…"
