"""The options that a dataset keeps for its later files."""

from typing import Any

from pydantic import BaseModel, Field

from core.catalog.database import Transaction
from core.catalog.tables import Dataset
from core.datasets.loading.options import FileOptions
from core.datasets.lookup import layout_of, require_dataset
from core.datasets.readers.names import name_key
from core.errors import InvalidArguments, listed
from core.names import Name, Named
from core.operations.basis import on_schema
from core.operations.definition import Context, change, read
from core.operations.plan import Effect, Plan, Preview
from core.sql.columns import find_column

Options = dict[str, Any]

# A table ends on another line each day, and `text_columns` lives on in the dataset's types.
_NEVER_SAVED = {"last_line", "text_columns"}
_SAVED = set(FileOptions.model_fields) - _NEVER_SAVED


def savable(options: FileOptions) -> Options:
    return options.model_dump(mode="json", include=_SAVED, exclude_defaults=True)


def worth_saving(given: FileOptions, saved: Options, *, is_first: bool, remember: bool) -> Options:
    """Unasked, a later file changes nothing that is saved, and no file saves a rename."""
    unasked = _SAVED - {"renames"} if is_first else {"keys", "date_from_name"} - saved.keys()
    return {name: value for name, value in savable(given).items() if remember or name in unasked}


def combined(older: Options, newer: Options) -> Options:
    """Renames add up. Any other option takes the older one's place."""
    renames = {
        name_key(given): (given, name)
        for options in (older, newer)
        for given, name in options.get("renames", {}).items()
    }
    return older | newer | ({"renames": dict(renames.values())} if renames else {})


def save(dataset: Dataset, options: Options) -> None:
    dataset.loading = combined(dataset.loading or {}, options) or None


class SavedOptions(BaseModel):
    options: Options


@read(chat=False, agents=False)
def get_saved_options(context: Context, arguments: Named) -> SavedOptions:
    """The renames, keys and read options that a dataset's later files are loaded with."""
    with context.workspace.catalog.read() as session:
        return SavedOptions(options=require_dataset(session, arguments.name).loading or {})


class ChangeSaved(Effect, frozen=True):
    name: str
    added: Options = {}
    forgotten: list[str] = []

    def apply(self, transaction: Transaction) -> SavedOptions:
        dataset = require_dataset(transaction, self.name)
        before = dataset.loading or {}
        dataset.loading = {name: before[name] for name in before if name not in self.forgotten}
        save(dataset, self.added)
        return SavedOptions(options=dataset.loading or {})


class ToSave(FileOptions, frozen=True):
    name: Name


@change(chat=False, agents=False)
def save_options(context: Context, arguments: ToSave) -> Plan[ChangeSaved]:
    """Save renames, keys or read options for a dataset's later files, beside those it has."""
    _require_savable(arguments.model_fields_set - {"name"})
    with context.workspace.catalog.read() as session:
        dataset = require_dataset(session, arguments.name)
    for name in filter(None, (*arguments.keys, arguments.date_from_name)):
        find_column(layout_of(dataset).columns, name, f"in `{dataset.name}`")
    return Plan[ChangeSaved](
        preview=Preview(summary=f"Save options for the files of `{dataset.name}`"),
        basis=[on_schema(dataset)],
        effect=ChangeSaved(name=dataset.name, added=savable(arguments)),
    )


class ToForget(Named):
    options: list[str] | None = Field(None, description="Their names. By default, all of them.")


@change(chat=False, agents=False)
def forget_saved_options(context: Context, arguments: ToForget) -> Plan[ChangeSaved]:
    """Forget options that were saved for a dataset's later files."""
    forgotten = _SAVED if arguments.options is None else set(arguments.options)
    _require_savable(forgotten)
    return Plan[ChangeSaved](
        preview=Preview(summary=f"Forget saved options of `{arguments.name}`"),
        effect=ChangeSaved(name=arguments.name, forgotten=sorted(forgotten)),
    )


def _require_savable(names: set[str]) -> None:
    if others := names - _SAVED:
        raise InvalidArguments(
            f"A dataset does not save {listed(sorted(others), 'or')}.",
            hint=f"It saves {listed(sorted(_SAVED))}.",
        )
