"""Storing a dataset's file, whether or not the dataset has been written yet."""

from typing import Any

from sqlmodel import Session, col, select

from core.alerts.operations import expect_updates
from core.catalog.tables import Dataset, DatasetKind
from core.datasets.awaited import SetFacts
from core.datasets.dataset_format import PLACE, ColumnDescription, DatasetDefinition, DatasetFormat
from core.datasets.delta import publish_as_delta
from core.datasets.describing import describe_dataset
from core.datasets.listing import list_datasets
from core.datasets.lookup import find_dataset, layout_of
from core.datasets.readers.options import ReadOptions
from core.datasets.registered.operations import Register, Registration, register_dataset
from core.datasets.registered.paths import Location, locate
from core.operations.definition import Operation
from core.operations.plan import Effect
from core.resources.documents import Json
from core.resources.kind import Batch, Kind
from core.resources.tables import AwaitedDataset
from core.restricted.operations import set_dataset_restricted
from core.sources.connections.connection_kind import connection_after
from core.sources.connections.external_datasets import (
    ExternalDataset,
    Link,
    create_external_dataset,
    plan_external,
)
from core.sql.columns import find_columns

_READING = set(ReadOptions.model_fields)
_FACTS = ("tier", "description", "update_by", "restricted", "published_as_delta")
_STORED = ("name", "kind", "location", "column_descriptions", "restricted_by", *_FACTS)
# Each switch's operation, and the argument that sets it.
_SWITCHES: dict[str, tuple[Operation, str]] = {
    "restricted": (set_dataset_restricted, "restricted"),
    "published_as_delta": (publish_as_delta, "enabled"),
}


class Datasets(DatasetFormat, Kind[DatasetDefinition]):
    listed_by = list_datasets

    def stored(self, session: Session) -> list[DatasetDefinition]:
        awaited = {each.name: each.facts for each in session.exec(select(AwaitedDataset))}
        # Not whole rows: loading one counts as reading the dataset, which may be restricted.
        rows = select(*(getattr(Dataset, name) for name in _STORED))
        existing = {
            row.name: row._asdict() | {"columns": row.column_descriptions or {}}
            for row in session.exec(rows.where(col(Dataset.deleted_at).is_(None)))
        }
        return [_definition(name, held) for name, held in (awaited | existing).items()]

    def settled(
        self, wanted: DatasetDefinition, current: DatasetDefinition | None, batch: Batch
    ) -> DatasetDefinition:
        """Only a delete can take away where a dataset lies, so a file may leave that out."""
        fields: Json = {"tier": wanted.tier or (current.tier if current else _tier(wanted, batch))}
        if current:
            left_out = (name for name in _SWITCHES if getattr(wanted, name) is None)
            fields |= {name: getattr(current, name) for name in left_out}
        if wanted.restricted and _inherits_restriction(wanted.name, batch):
            fields["restricted"] = False  # as `stored` has it
        if current and not wanted.place:
            fields |= {name: getattr(current, name) for name in PLACE}
        elif wanted.path and not (current and current.path == wanted.path):
            settings = batch.context.workspace.settings
            fields["path"] = locate(settings, wanted.path, ReadOptions()).path
        return wanted.model_copy(update=fields)

    def plain(self, definition: DatasetDefinition) -> Json:
        columns = [
            ColumnDescription(name=name, description=text)
            for name, text in definition.facts.columns.items()
        ]
        switches = {name: getattr(definition, name) or None for name in _SWITCHES}
        plain = super().plain(definition.model_copy(update={"columns": columns} | switches))
        return {name: plain[name] for name in plain if name not in _READING} | plain

    def is_blank(self, current: DatasetDefinition, batch: Batch) -> bool:
        return self.canonical(current) == {"name": current.name, "tier": _tier(current, batch)}

    def needs(
        self, wanted: DatasetDefinition, current: DatasetDefinition | None
    ) -> list[Operation]:
        before, after = (current or DatasetDefinition(name=wanted.name)), wanted
        wording = [
            each.facts.model_dump(exclude={"update_by", *_SWITCHES}) for each in (before, after)
        ]
        changes = {
            create_external_dataset if wanted.connection else register_dataset: before.place
            != after.place,
            describe_dataset: wording[0] != wording[1],
            expect_updates: before.update_by != after.update_by,
        }
        needed = [operation for operation, is_needed in changes.items() if is_needed]
        return needed + [_SWITCHES[name][0] for name in _switched(wanted, current)]

    def plan(
        self, wanted: DatasetDefinition, current: DatasetDefinition | None, batch: Batch
    ) -> list[Effect]:
        effects: list[Effect] = []
        with batch.context.workspace.catalog.read() as session:
            dataset = find_dataset(session, wanted.name)
        columns = layout_of(dataset).columns if dataset else None
        if wanted.place != (current.place if current else {}):
            effects.append(effect := _placing(wanted, batch))
            columns = tuple(effect.found.columns)
        described = current.facts.columns if current else {}
        if columns is not None:
            added = (name for name in wanted.facts.columns if name not in described)
            find_columns(columns, added, "to describe")
        for name in _switched(wanted, current) if dataset else ():
            operation, argument = _SWITCHES[name]
            arguments = operation.parse({"name": wanted.name, argument: getattr(wanted, name)})
            effects.append(operation.function(batch.context, arguments).effect)
        # First, so that a dataset which is registered now gets them as it is made.
        return [SetFacts(name=wanted.name, facts=wanted.facts), *effects]

    def remark(
        self, wanted: DatasetDefinition, current: DatasetDefinition | None, batch: Batch
    ) -> str | None:
        if current or wanted.place or wanted.name in batch.writers:
            return None
        return "There is no such dataset yet. The file takes effect with its first upload."


def _placing(wanted: DatasetDefinition, batch: Batch) -> Register | Link:
    arguments: Json = {"name": wanted.name, "replace": True} | wanted.place
    if wanted.connection:
        connection = connection_after(batch, wanted.connection)
        return plan_external(batch.context, ExternalDataset(**arguments), connection).effect
    effect: Register = register_dataset.function(batch.context, Registration(**arguments)).effect
    return effect


def _inherits_restriction(name: str, batch: Batch) -> bool:
    live = (Dataset.name == name, col(Dataset.deleted_at).is_(None))
    with batch.context.workspace.catalog.read() as session:
        return bool(session.exec(select(Dataset.restricted_by).where(*live)).first())


def _switched(wanted: DatasetDefinition, current: DatasetDefinition | None) -> list[str]:
    return [
        name
        for name in _SWITCHES
        if bool(getattr(wanted, name)) != bool(current and getattr(current, name))
    ]


def _tier(definition: DatasetDefinition, batch: Batch) -> str:
    """What its first write gives a dataset."""
    writer = batch.writers.get(definition.name)
    return "Silver" if writer and writer.kind == "pipeline" else "Bronze"


def _definition(name: str, held: dict[str, Any]) -> DatasetDefinition:
    place: Json = {}
    if held.get("kind") == DatasetKind.REGISTERED:
        location = Location.model_validate(held["location"])
        place = {"path": location.path, **location.options.model_dump()}
    elif held.get("kind") == DatasetKind.EXTERNAL:
        place = held["location"]
    facts = {field: held[field] for field in _FACTS}
    if held.get("restricted_by"):  # it follows its sources, which say so in their own files
        facts["restricted"] = False
    return DatasetDefinition(
        name=name,
        columns=[{"name": each, "description": text} for each, text in held["columns"].items()],
        **facts,
        **place,
    )


KIND = Datasets()
