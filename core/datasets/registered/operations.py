"""Registering files as a dataset, and finding its columns again."""

import re
from collections import defaultdict

from pydantic import BaseModel, Field

from core.catalog.database import Transaction
from core.catalog.tables import Dataset, DatasetKind, Role
from core.datasets.in_place import point_at
from core.datasets.lookup import find_dataset, require_dataset
from core.datasets.readers.options import ReadOptions
from core.datasets.registered.files import Survey
from core.datasets.registered.paths import Location, locate
from core.errors import NameTaken, Refusal, counted, listed
from core.names import Name, Named
from core.operations.basis import Reliance, on_schema
from core.operations.definition import Context, change
from core.operations.plan import Effect, Plan, Preview, Touched
from core.sources.connections.external import ExternalSource
from core.sources.connections.external_datasets import Link, plan_link
from core.sql.columns import Column

_NOTES_SHOWN = 50


class DatasetNotRegistered(Refusal):
    """Only a registered dataset has files of its own to look at."""

    status = 409


class Registered(BaseModel):
    name: str
    path: str
    files: int
    rows: int
    columns: list[Column]
    notes: list[str]


class Register(Effect, frozen=True):
    location: Location
    found: Registered
    is_new: bool

    def apply(self, transaction: Transaction) -> Registered:
        found, kind = self.found, DatasetKind.REGISTERED
        location = self.location.model_dump(mode="json", exclude_defaults=True)
        point_at(transaction, found.name, kind, location, found.columns, found.rows)
        return found

    def touches(self) -> Touched | None:
        return Touched(datasets=[self.found.name]) if self.is_new else None


class Registration(ReadOptions, frozen=True):
    name: Name
    path: str = Field(
        pattern=r"^[^\x00]+$",
        max_length=4096,
        description="A file, a folder or a pattern such as `sales/**/*.csv`: whole, or from an "
        "allowed folder.",
    )
    replace: bool = Field(False, description="Give a registered dataset this path and options.")


@change(chat=False, agents=False, role=Role.ADMIN)
def register_dataset(context: Context, arguments: Registration) -> Plan[Register]:
    """Make files under an allowed folder a dataset. They stay where they are, and every query or
    run sees them as they are then."""
    with context.workspace.catalog.read() as session:
        dataset = find_dataset(session, arguments.name)
    if dataset and not arguments.replace:
        raise NameTaken(
            f"There is already a dataset `{dataset.name}`.",
            hint="Choose another name, or set `replace` if that one is registered.",
        )
    if dataset:
        _require_registered(dataset)
    options = ReadOptions(**arguments.model_dump(include=set(ReadOptions.model_fields)))
    location = locate(context.workspace.settings, arguments.path, options)
    return _plan(context, arguments.name, dataset, location)


class Refresh(Effect, frozen=True):
    effect: Register | Link

    def apply(self, transaction: Transaction) -> Registered:
        found = self.effect.apply(transaction)
        return Registered(**{"path": "", "files": 0, "notes": []} | dict(found))


@change(chat=False, agents=False)
def refresh_dataset(context: Context, arguments: Named) -> Plan[Refresh]:
    """Give a registered or external dataset the columns and types that its source has now."""
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    plan: Plan[Register] | Plan[Link]
    if dataset.kind == DatasetKind.EXTERNAL:
        source = ExternalSource.model_validate(dataset.location)
        plan = plan_link(context, dataset.name, dataset, source)
    else:
        _require_registered(dataset)
        plan = _plan(context, dataset.name, dataset, Location.model_validate(dataset.location))
    return Plan[Refresh](preview=plan.preview, basis=plan.basis, effect=Refresh(effect=plan.effect))


def _require_registered(dataset: Dataset) -> None:
    if dataset.kind != DatasetKind.REGISTERED:
        raise DatasetNotRegistered(f"`{dataset.name}` is {dataset.kind}, not registered.")


def _plan(
    context: Context, name: str, dataset: Dataset | None, location: Location
) -> Plan[Register]:
    survey = context.workspace.registered.survey(name, location)
    found = Registered(
        name=name,
        path=location.path,
        files=len(survey.notes),
        rows=survey.table.rows,
        columns=list(survey.table.columns),
        notes=_notes(survey),
    )
    return Plan[Register](
        preview=Preview(summary=f"Register `{location.path}` as `{name}`"),
        basis=[on_schema(dataset) if dataset else Reliance(on="schema", name=name)],
        effect=Register(location=survey.location, found=found, is_new=dataset is None),
    )


def _notes(survey: Survey) -> list[str]:
    """A note that many files share is given once."""
    notes = []
    if optional := survey.location.optional_columns:
        notes.append(f"Some files lack {listed(optional)}, and give NULL there.")
    base = str(survey.location.base)
    keys = {
        key for path in survey.notes for key in re.findall(r"/(\w+)=.*?(?=/)", path[len(base) :])
    }
    if unread := keys - {column.name for column in survey.table.columns}:
        notes.append(f"Folder names give {listed(sorted(unread))}, which is not read as a column.")
    files_by_note = defaultdict(list)
    for path, said in survey.notes.items():
        for note in said:
            files_by_note[note].append(path)
    for note, (first, *others) in files_by_note.items():
        more = f" and {counted(len(others), 'other file')}" if others else ""
        notes.append(f"`{first}`{more}: {note}" if len(survey.notes) > 1 else note)
    if len(notes) > _NOTES_SHOWN:
        return [*notes[:_NOTES_SHOWN], f"There are {len(notes) - _NOTES_SHOWN:,} more notes."]
    return notes
