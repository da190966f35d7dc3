"""What others did while a conversation went on, as calls that a replay can make."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import NamedTuple

from sqlmodel import col, or_, select

from assistant.entries import Json
from assistant.export.notebook import Notebook
from assistant.export.past import Past, Scope, versions_of
from core.catalog.tables import (
    App,
    AuditEntry,
    Card,
    Dataset,
    DatasetVersion,
    Pipeline,
    Run,
    RunState,
    Trigger,
)
from core.datasets.history import table_at
from core.datasets.table import Write, parse_values
from core.datasets.versions import Action
from core.undo.standing import PipelineStanding, Reversal

# These show as the versions that they wrote, or as the runs that they started.
_SEEN_OTHERWISE = {
    *("upload", "restore_version", "compact_dataset"),
    *("start_run", "start_backfill", "rebuild_outdated"),
}
_DEPLOYS = {"deploy_pipeline", "deploy_changes", "roll_back_pipeline"}


class Happening(NamedTuple):
    at: datetime
    what: str
    call: Callable[[], Json | None]  # gives None if it cannot be replayed
    matters: bool = True  # whether the data or a definition changed


class Outside:
    def __init__(
        self, start: Past, scope: Scope, cards: Sequence[Card], notebook: Notebook
    ) -> None:
        self._start, self._session, self._scope = start, start.session, scope
        self._notebook = notebook
        applied = [card for card in cards if card.audit_id]
        self._own_changes = {card.audit_id for card in applied}
        self._own_apps = [c.arguments["name"] for c in applied if c.operation == "create_app"]

    def happenings(self) -> Iterator[Happening]:
        """Oldest first, and read only as far as they are asked for."""
        return heapq.merge(self._changes(), self._writes(), self._runs(), key=lambda each: each.at)

    def _changes(self) -> Iterator[Happening]:
        names = {*self._scope.datasets, *self._scope.pipelines, *self._own_apps}
        merged = heapq.merge(*map(self._start.later_changes, names), key=lambda entry: entry.id)
        for _, (entry, *_) in groupby(merged, key=lambda entry: entry.id):
            if entry.id not in self._own_changes and entry.operation not in _SEEN_OTHERWISE:
                call = partial(self._change, entry)
                yield Happening(entry.at, entry.summary, call, matters=bool(entry.reversal))

    def _change(self, entry: AuditEntry) -> Json | None:
        if not entry.reversal:
            return None
        after, operation = Reversal.model_validate(entry.reversal).after, entry.operation
        if operation == "delete_dataset":
            return _call(operation, name=next(iter(after.datasets)))
        if not after.pipelines or not after.pipelines.keys() <= set(self._scope.pipelines):
            return None
        if operation in _DEPLOYS:
            return self._deploy(entry, after.pipelines)
        name, pipeline = next(iter(after.pipelines.items()))
        match operation:
            case "delete_pipeline":
                return _call(operation, name=name)
            case "set_pipeline_enabled" if pipeline:
                return _call(operation, name=name, enabled=pipeline.enabled)
            case "create_pipeline" | "update_pipeline" if pipeline:
                return _call(operation, **versions_of(self._session, pipeline)[-1].plain())
        return None

    def _deploy(
        self, entry: AuditEntry, pipelines: dict[str, PipelineStanding | None]
    ) -> Json | None:
        definitions = []
        values: Json = {}
        for pipeline in filter(None, pipelines.values()):
            definitions.append(versions_of(self._session, pipeline)[-1])
            first = select(Run.run_values).where(
                Run.pipeline_id == pipeline.id,
                Run.trigger == Trigger.SYSTEM,
                Run.queued_at >= entry.at,
            )
            found = self._session.exec(first.order_by(col(Run.id))).first()
            values |= parse_values(found or "{}")
        if not all(each.value_names <= values.keys() for each in definitions):
            return None
        given: Json = {"initial_run_context": {"run": values}} if values else {}
        if entry.operation == "deploy_pipeline":
            return _call(entry.operation, name=definitions[0].name, **given)
        return _call("deploy_changes", pipelines=[each.plain() for each in definitions], **given)

    def _writes(self) -> Iterator[Happening]:
        """Whatever wrote them: an upload, a webhook, or a pipeline that the transcript lacks."""
        at_start = [
            kept.dataset.id for kept in map(self._start.dataset, self._scope.datasets) if kept
        ]
        replayed_runs = (
            select(Run.id)
            .outerjoin(Pipeline)
            .outerjoin(App)
            .where(
                or_(
                    col(Pipeline.name).in_(self._scope.pipelines), col(App.name).in_(self._own_apps)
                )
            )
        )
        versions = (
            select(Dataset, DatasetVersion)
            .join(DatasetVersion)
            .where(or_(col(Dataset.name).in_(self._scope.datasets), col(Dataset.id).in_(at_start)))
            .where(DatasetVersion.written_at >= self._start.moment)
            .where(DatasetVersion.action != Action.COMPACT)
            .where(
                or_(
                    col(DatasetVersion.run_id).is_(None),
                    col(DatasetVersion.run_id).not_in(replayed_runs),
                )
            )
            .order_by(col(DatasetVersion.written_at))
        )
        own = self._own_versions()
        for dataset, version in self._session.exec(versions.execution_options(yield_per=50)):
            if (dataset.id, version.number) not in own:
                call = partial(self._write, dataset, version)
                yield Happening(version.written_at, f"Write `{dataset.name}`", call)

    def _own_versions(self) -> set[tuple[int, int]]:
        entries = (self._session.get_one(AuditEntry, each) for each in self._own_changes)
        reversals = (Reversal.model_validate(each.reversal) for each in entries if each.reversal)
        return {
            (after.id, after.version)
            for reversal in reversals
            for name, after in reversal.after.datasets.items()
            if after and (before := reversal.before.datasets[name]) and before != after
        }

    def _write(self, dataset: Dataset, version: DatasetVersion) -> Json | None:
        if dataset.name not in self._scope.datasets:  # it has been restored under another name
            return None
        table = table_at(self._session, dataset, version.number)
        how: Json = {}
        if version.number > 1:
            write = Write.between(table_at(self._session, dataset, version.number - 1), table)
            if version.action == Action.APPEND:
                table, how = write.added, {"mode": "append"}
            elif table.partition_by and not version.layout and not dataset.restricted:
                touched = write.partitions
                table = table.holding(each for each in table.files if each.partition in touched)
                how = {"partitions": touched}
        data = self._notebook.typed(dataset, table)
        return _call("upload", dataset=dataset.name, version=version.number, **how, **data)

    def _runs(self) -> Iterator[Happening]:
        started = (
            select(Run, Pipeline.name)
            .join(Pipeline)
            .where(col(Pipeline.name).in_(self._scope.pipelines))
            .where(Run.queued_at >= self._start.moment, Run.state != RunState.CANCELLED)
            .where(col(Run.trigger).in_([Trigger.MANUAL, Trigger.SCHEDULE]))
            .order_by(col(Run.id))
        )
        for run, name in self._session.exec(started.execution_options(yield_per=50)):
            values = {"run": parse_values(run.run_values)}
            call = partial(
                _call, "start_run", pipeline=name, run_context=values, rebuild=run.rebuild
            )
            yield Happening(run.queued_at, f"Run `{name}`", call)


def _call(operation: str, /, **arguments: object) -> Json:
    return {"name": operation, "arguments": arguments}
