"""Loading a file into a dataset."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, InstanceOf, WithJsonSchema

from core.catalog.tables import Role
from core.datasets.loading.duplicates import earlier_load, judge_repeat, rows_held
from core.datasets.loading.effect import Load
from core.datasets.loading.modes import check_mode, keys_for, partitioning
from core.datasets.loading.options import LoadOptions, Mode
from core.datasets.loading.reading import Reader
from core.datasets.loading.saved import worth_saving
from core.datasets.loading.turns import in_turn
from core.datasets.lookup import find_dataset
from core.datasets.merge import Merger
from core.datasets.table import Table, Write
from core.errors import counted
from core.names import Name
from core.operations.basis import Reliance, on_data, on_schema
from core.operations.definition import Change, Context, change, read
from core.operations.plan import Plan, Preview
from core.pipelines.graph import require_writable
from core.runs.job import discarded_on_failure
from core.sql.columns import find_column
from core.sql.results import Rows, fetch
from core.sql.sandbox import Connection
from core.workspace import Workspace

PREVIEW_ROWS = 20


@dataclass(frozen=True)
class ReceivedFile:
    """A file that the server itself wrote. No JSON can make one, so no caller can name a path."""

    path: Path
    name: str = ""  # what its sender called it: text to find a date in, and never a path
    known_digest: str | None = None

    def digest(self) -> str:
        if self.known_digest:
            return self.known_digest
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


class Upload(LoadOptions, frozen=True):
    file: Annotated[
        InstanceOf[ReceivedFile], WithJsonSchema({"type": "string", "format": "binary"})
    ]
    dataset: Name
    remember: bool = Field(
        default=False, description="Save this upload's renames and options for later files."
    )


class _ChangeInTurn(Change):
    def plan_and_apply(self, context: Context, arguments: BaseModel) -> BaseModel:
        assert isinstance(arguments, Upload)
        attempt = partial(super().plan_and_apply, context, arguments)
        return in_turn(context.workspace, arguments.dataset, attempt)


@change(chat=False, agents=False, kind=_ChangeInTurn)
def upload(context: Context, arguments: Upload) -> Plan[Load]:
    """Load a file into a dataset, which is created if it is missing. `replace` starts it afresh,
    and the other modes keep its columns."""
    return plan_load(context.workspace, arguments)


class UploadPreview(Rows):
    total_rows: int = Field(description="All the rows that were read from the file.")
    notes: list[str]


@read(chat=False, agents=False, role=Role.EDITOR)
def preview_upload(context: Context, arguments: Upload) -> UploadPreview:
    """The first rows and the notes that an upload would give, or its refusal. It stores nothing."""
    store, first = context.workspace.store, []

    def look(connection: Connection, table: Table) -> None:
        first.append(fetch(connection, store.scan(table), PREVIEW_ROWS))

    load = plan_load(context.workspace, arguments, look).effect
    store.discard(load.kept_files())
    return UploadPreview(**vars(first[0]), total_rows=load.rows, notes=load.notes)


def plan_load(
    workspace: Workspace, asked: Upload, look: Callable[[Connection, Table], None] | None = None
) -> Plan[Load]:
    """`look` is shown the file's own rows, before any are merged."""
    name, mode, file, store = asked.dataset, asked.mode, asked.file, workspace.store
    is_checked = mode == Mode.APPEND and not asked.allow_duplicate
    with workspace.catalog.read() as session:
        require_writable(session, name)
        dataset = find_dataset(session, name)
    check_mode(asked, dataset)
    kept = dataset if mode != Mode.REPLACE else None
    current = workspace.snapshots.table(kept) if kept else None
    saved = (kept.loading if kept else None) or {}

    with ThreadPoolExecutor(1) as beside, workspace.heavy.connection() as connection:
        hashing = beside.submit(file.digest)  # only what follows the reading needs it
        columns = current.columns if current else None
        reader = Reader(
            workspace, connection, file.path, file.name, columns, partitioning(asked, dataset)
        )
        contents = reader.read(asked, saved)
        table, write = contents.table, Write(contents.table)
        with discarded_on_failure(store, table):
            digest, earlier = hashing.result(), None
            if dataset and is_checked:
                with workspace.catalog.read() as session:
                    earlier = earlier_load(session, dataset.id, digest)
            if look:
                look(connection, table)
            for key in asked.keys:
                find_column(table.columns, key, "to upsert by")
            if mode == Mode.UPSERT:
                before = table.holding(current.files if current else ())
                merger = Merger(connection, store, before, table)
                write = merger.upsert(keys_for(asked, dataset), of_file=True)
            elif earlier and current:
                held = rows_held(connection, store, current, table)
                contents.notes.append(judge_repeat(earlier, table.rows, held))

    to_save = worth_saving(asked, saved, is_first=not kept, remember=asked.remember)
    if not kept and (order := contents.shown_date_order):
        to_save.setdefault("date_order", order)
    relied_on = on_data if mode == Mode.UPSERT or earlier else on_schema
    return Plan[Load](
        preview=Preview(summary=f"Upload {counted(table.rows, 'row')} to `{name}`"),
        basis=[relied_on(dataset) if dataset else Reliance(on="schema", name=name)],
        effect=Load(
            dataset=name,
            mode=mode,
            write=write,
            rows=table.rows,
            named_day=contents.named_day,
            digest=digest,
            must_be_new=is_checked and not earlier,
            to_save=to_save,
            notes=contents.notes,
        ),
    )
