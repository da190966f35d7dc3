"""A dataset's tier, and what people say about it and its columns."""

from collections.abc import Iterator

from pydantic import BaseModel, Field

from core.catalog.database import Transaction
from core.catalog.tables import Dataset
from core.datasets.dataset_format import ColumnDescription, Tier
from core.datasets.lookup import layout_of, require_dataset
from core.errors import InvalidArguments
from core.names import Named
from core.operations.basis import Stale, on_schema
from core.operations.definition import Context, change
from core.operations.plan import Done, Effect, Plan, Preview
from core.sql.columns import find_columns, fold


def column_descriptions(dataset: Dataset) -> dict[str, str]:
    """Of the columns that it has now. The others' are kept, since a restore may bring them back."""
    stored = dataset.column_descriptions or {}
    names = (column["name"] for column in dataset.columns) if stored else ()
    return {name: stored[fold(name)] for name in names if stored.get(fold(name))}


class Wording(BaseModel, frozen=True):
    """What is None, or is not among the columns, stays as it is."""

    tier: str | None
    description: str | None
    columns: dict[str, str]

    def held_by(self, dataset: Dataset) -> "Wording":
        """What the dataset says in the same places."""
        described = column_descriptions(dataset)
        return Wording(
            tier=self.tier and dataset.tier,
            description=None if self.description is None else dataset.description,
            columns={name: described.get(name, "") for name in self.columns},
        )


class Describe(Effect, frozen=True):
    name: str
    before: Wording
    after: Wording

    def apply(self, transaction: Transaction) -> Done:
        dataset, after = require_dataset(transaction, self.name), self.after
        if after.held_by(dataset) not in (self.before, after):
            raise Stale(f"Dataset `{self.name}` was described anew in the meantime.")
        dataset.tier = after.tier or dataset.tier
        if after.description is not None:
            dataset.description = after.description
        changed = {fold(name): text for name, text in after.columns.items()}
        dataset.column_descriptions = (dataset.column_descriptions or {}) | changed
        return Done()


class Description(Named):
    tier: Tier | None = None
    description: str | None = Field(None, max_length=2000)
    columns: list[ColumnDescription] = []


@change(chat=True, agents=False)
def describe_dataset(context: Context, arguments: Description) -> Plan[Describe]:
    """Set a dataset's tier, description or column descriptions. What is left out stays."""
    if not (arguments.tier or arguments.description is not None or arguments.columns):
        raise InvalidArguments("Give a `tier`, a `description` or `columns`.")
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    names = (each.name for each in arguments.columns)
    columns = find_columns(layout_of(dataset).columns, names, "to describe")
    after = Wording(
        tier=arguments.tier,
        description=arguments.description,
        columns={
            column.name: each.description
            for column, each in zip(columns, arguments.columns, strict=True)
        },
    )
    before = after.held_by(dataset)
    preview = Preview(
        summary=f"Describe dataset `{dataset.name}`",
        consequences=list(_changes(before, after)) or ["It says just that already."],
    )
    effect = Describe(name=dataset.name, before=before, after=after)
    return Plan[Describe](preview=preview, basis=[on_schema(dataset)], effect=effect)


def _changes(before: Wording, after: Wording) -> Iterator[str]:
    if before.tier != after.tier:
        yield f"Its tier changes from {before.tier} to {after.tier}."
    texts = [("Its description", before.description, after.description)]
    texts += [
        (f"The description of `{name}`", before.columns[name], text)
        for name, text in after.columns.items()
    ]
    for subject, old, new in texts:
        if old != new:
            was = f" It was “{old}”." if old else ""
            yield f"{subject} {f'becomes “{new}”' if new else 'is removed'}.{was}"
